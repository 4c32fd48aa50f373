"""Rows of the tables that the studies of the 2013 paper share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from modelist.assess.errors import lp_error
from modelist.assess.selection import histogram_verdict
from modelist.common.arrays import Floats, Ints
from modelist.studies.predictors import CHOOSERS
from modelist.studies.runner import Arrays

Row = dict[str, object]
Tables = dict[str, pd.DataFrame]


def joined(results: Sequence[Arrays]) -> Arrays:
    """The results of several batches as one. Replicates run along the last axis."""
    return {name: np.concatenate([each[name] for each in results], axis=-1) for name in results[0]}


def error_rows(errors: Mapping[str, Floats], powers: Iterable[float]) -> Iterator[Row]:
    """Each rule's final predictive error, the mean of |error|^p, with its standard error."""
    for p in powers:
        for rule, values in errors.items():
            fpe, se = lp_error(values, p)
            yield {"rule": rule, "fpe": fpe, "se": se, "p": p}


def selection_rows(sizes: Ints, smallest: int, largest: int) -> Iterator[Row]:
    """How often each chooser used the model of each size, and what the histogram's shape says."""
    for rule, used in zip(CHOOSERS, sizes, strict=True):
        counts = np.bincount(used, minlength=largest + 1)[smallest:]
        shape = histogram_verdict(counts)
        for size, count in enumerate(counts, start=smallest):
            yield {"rule": rule, "size": size, "share": count / len(used), "shape": shape}


def rules_across(errors: pd.DataFrame) -> pd.DataFrame:
    """A table of errors as the paper prints it: a row for each cell, and a column for each rule."""
    if "p" in errors:  # lowest power first, as a terminal shows only the first rows
        errors = errors.sort_values("p", kind="stable")
    keys = list(errors.columns.drop(["rule", "fpe", "se"]))
    cells = errors.groupby(keys, sort=False, dropna=False)
    return pd.DataFrame(
        dict(zip(keys, cell, strict=True))
        | dict(zip(rows["rule"], rows["fpe"], strict=True))
        | {"largest se": rows["se"].max()}
        for cell, rows in cells
    )[[*keys, *errors["rule"].unique(), "largest se"]]
