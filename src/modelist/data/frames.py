"""Turn arrays and frames of any library into named columns of numbers or text."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, quoted

SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Numbers:
    """Numeric cells, NaN where missing. A date is its days since 1970."""

    values: Floats
    kind: str = "number"  # or "boolean", or "date"


@dataclass(frozen=True)
class Labels:
    """Text cells, as positions in `labels`, and -1 where missing."""

    codes: Ints
    labels: list[str]


Cells = Numbers | Labels


class Frame:
    """The user's X. A column is converted only when asked for, so unused ones cost nothing."""

    def __init__(self, X: Any) -> None:
        self.named = True
        if not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
            X = _to_pandas(nw.from_native(X, eager_only=True))
        if isinstance(X, pd.DataFrame):
            self.names = [str(name) for name in X.columns]
            if 0 in X.shape:
                raise InputError(f"X has {X.shape[0]} rows and {X.shape[1]} columns.")
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            if repeated:
                raise InputError(f"More than one column is named {quoted(repeated)}.")
        else:
            X = _to_matrix(X)
            self.named = False
            self.names = [f"x{position}" for position in range(X.shape[1])]
        self._data = X
        self.n_rows: int = X.shape[0]

    def cells(self, position: int, as_labels: bool = False) -> Cells:
        """One column, as numbers or labels by its type, or as labels whatever its type."""
        data = self._data
        column = data[data.columns[position]] if self.named else data[:, position]
        return _labels(column) if as_labels else read_cells(column, self.names[position])


def _to_pandas(frame: nw.DataFrame[Any]) -> pd.DataFrame:
    # Polars lists a plain categorical's levels in order of appearance, which is no order at all.
    unordered = [name for name, dtype in frame.schema.items() if dtype == nw.Categorical]
    return frame.with_columns(nw.col(name).cast(nw.String) for name in unordered).to_pandas()


def _to_matrix(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data.astype(object))
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # else one word would turn every number into text
    try:
        return check_array(X, dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from None


def read_cells(column: Any, name: str) -> Cells:
    """Read an array or pandas Series as numbers, or as labels if it holds text or categories."""
    kind = column.dtype.kind
    if kind in "fiub":
        if not isinstance(column.dtype, np.dtype):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return Numbers(np.asarray(column, dtype=np.float64), "boolean" if kind == "b" else "number")
    series = pd.Series(column, copy=False)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _labels(series)
    held = pd.api.types.infer_dtype(series, skipna=True)
    if held in ("string", "bytes", "time"):
        return _labels(series)
    if held == "period":
        series, held = pd.Series(series.dt.to_timestamp()), "datetime"
    if held in ("date", "datetime", "datetime64"):
        moments = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()
        return Numbers((moments - np.datetime64(0, "s")) / np.timedelta64(1, "D"), "date")
    if held in ("timedelta", "timedelta64"):
        return Numbers(pd.to_timedelta(series).dt.total_seconds().to_numpy() / SECONDS_A_DAY)
    if held == "complex":
        raise InputError(f"Complex data not supported: column {name!r}.")
    cells = series.to_numpy(dtype=object, na_value=np.nan)
    words = [cell for cell in cells if isinstance(cell, str)]
    if words:
        raise InputError(
            f"Column {name!r} mixes numbers with text, such as {words[0]!r}. Mend those cells, "
            "or name the column in `factors`."
        )
    return Numbers(cells.astype(np.float64), "boolean" if held == "boolean" else "number")


def label_of(value: object) -> str:
    """A level's text. 2 and 2.0 are one level, since a missing cell turns one into the other."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _labels(column: Any) -> Labels:
    codes, levels = pd.factorize(column, sort=True)
    position: dict[str, int] = {}
    merged = [position.setdefault(label_of(level), len(position)) for level in levels]
    return Labels(np.array([*merged, -1])[codes], list(position))
