"""Read a target of classes."""

from typing import Any

import numpy as np
import pandas as pd

from modelist.common.arrays import Ints
from modelist.common.errors import InputError, quoted
from modelist.data.rows import refuse_missing, target_column, target_name


def read_classes(y: Any) -> tuple[Ints, list[Any]]:
    """Each row's position among the sorted labels, and the labels."""
    what = f"The target {target_name(y)!r}"
    column = pd.Series(target_column(y)).infer_objects()
    refuse_missing(column.isna().to_numpy(), what)
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {what} holds complex numbers.")
    if column.dtype.kind == "f" and (odd := ~np.isfinite(column) | (column % 1 != 0)).any():
        raise InputError(
            f"Unknown label type: {what} is continuous, with values such as "
            f"{quoted(column[odd].tolist()[:1])}. Use a regressor, or give the classes as text."
        )
    try:
        labels = sorted(column.drop_duplicates().tolist())
    except TypeError:
        raise InputError(f"{what} mixes numbers with text; give labels of one type.") from None
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places[label] for label in column.tolist()], dtype=np.int64), labels


def label_position(labels: tuple[Any, ...], label: Any) -> int:
    if label not in labels:
        raise InputError(f"label must be one of {quoted(labels)}; got {label!r}.")
    return labels.index(label)
