"""Turn arrays and frames of any library into named columns of numbers or text."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, quoted

SECONDS_A_DAY = 86_400
_FEW_ROWS = 1_000


class UnreadableError(InputError, TypeError):
    """Input of a type that cannot be read. scikit-learn expects a TypeError for that."""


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
    """The user's X. A column is converted only when asked for, so unused ones cost little."""

    def __init__(self, X: Any) -> None:
        self.named = not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)
        self.text_names = True  # scikit-learn does not take numbers as names
        if not self.named:
            X = _to_matrix(X)
            self.names = [f"x{position}" for position in range(X.shape[1])]
        elif isinstance(X, pd.DataFrame):
            self.names = [str(name) for name in X.columns.tolist()]
            self.text_names = self.names == X.columns.tolist()
        else:
            X = nw.from_native(X, eager_only=True)
            self.names = X.columns
        if 0 in X.shape:
            raise InputError(f"X has {X.shape[0]} rows and {X.shape[1]} columns.")
        if len(set(self.names)) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"More than one column is named {quoted(repeated)}.")
        self._data = X
        self.n_rows: int = X.shape[0]

    def cells(self, position: int, as_labels: bool = False) -> Cells:
        """One column, as numbers or labels by its type, or as labels whatever its type."""
        data, name = self._data, self.names[position]
        if not self.named:
            column = data[:, position]
        elif not isinstance(data, pd.DataFrame):
            column = _from_narwhals(data.get_column(name), as_labels)
        elif not as_labels and position in self._block[0]:
            rows, numbers = self._block
            return Numbers(numbers[rows[position]])
        else:
            column = data.iloc[:, position]
        return read_cells(column, f"Column {name!r}", as_labels)

    def plain_numbers(self, positions: list[int]) -> Floats | None:
        """Some columns, with shape (columns, rows), if they are all to be had in one go."""
        rows, numbers = self._block
        found = [rows[position] for position in positions if position in rows]
        return np.ascontiguousarray(numbers[found]) if len(found) == len(positions) else None

    @cached_property
    def _block(self) -> tuple[dict[int, int], Floats]:
        """The row of each column in a matrix of the plain numbers.

        It is only for a short table, where taking a column costs more than reading it.
        """
        data, width = self._data, len(self.names)
        places: list[int] = []
        numbers = np.empty((self.n_rows, 0))
        if self.n_rows <= _FEW_ROWS and not self.named and data.dtype.kind in "fiu":
            places, numbers = list(range(width)), np.asarray(data, np.float64)
        elif self.n_rows <= _FEW_ROWS and isinstance(data, pd.DataFrame):
            types = enumerate(data.dtypes.tolist())
            places = [at for at, held in types if isinstance(held, np.dtype) and held.kind in "fiu"]
            numbers = (data if len(places) == width else data.take(places, axis=1)).to_numpy(float)
        return {place: row for row, place in enumerate(places)}, numbers.T


def _from_narwhals(column: nw.Series[Any], as_labels: bool) -> Any:
    held = column.dtype
    if held.is_numeric() and not as_labels:
        return column.cast(nw.Float64).to_numpy()
    # Polars lists a plain categorical's levels in order of appearance, which is no order at all.
    return (column.cast(nw.String) if held == nw.Categorical else column).to_pandas()


def unmasked(values: Any) -> Any:
    """The values with NaN for any that a NumPy mask hides, as `np.asarray` ignores the mask."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data.astype(object))
    return values


def _to_matrix(X: Any) -> Any:
    X = unmasked(X)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if nw.dependencies.is_polars_lazyframe(X):
        raise UnreadableError("X is a lazy frame; pass X.collect().")
    try:
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # else one word would turn every number into text
        return check_array(X, dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from None
    except TypeError as error:
        raise UnreadableError(str(error)) from None


def read_cells(column: Any, what: str, as_labels: bool = False) -> Cells:
    """Read an array or pandas Series as numbers, or as labels if it holds text or categories."""
    try:
        if isinstance(column.dtype, pd.ArrowDtype):  # pandas does not see into all of these
            column = pa.array(column).to_pandas()
        return _labels(column) if as_labels else _by_type(column, what)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise UnreadableError(
            f"{what} must hold only numbers, or only text, or only dates ({str(error)[:200]})."
        ) from None


def _by_type(column: Any, what: str) -> Cells:
    kind = column.dtype.kind
    if kind in "fiub":
        if not isinstance(column.dtype, np.dtype):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return Numbers(np.asarray(column, dtype=np.float64), "boolean" if kind == "b" else "number")
    series = pd.Series(column, copy=False)
    held = pd.api.types.infer_dtype(series, skipna=True)
    if held in ("string", "bytes", "time", "categorical", "interval"):
        return _labels(series)
    if held == "period":
        series, held = pd.Series(pd.PeriodIndex(series).to_timestamp()), "datetime"
    if held in ("date", "datetime", "datetime64"):
        moments = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()
        return Numbers((moments - np.datetime64(0, "s")) / np.timedelta64(1, "D"), "date")
    if held in ("timedelta", "timedelta64"):
        return Numbers(pd.to_timedelta(series).dt.total_seconds().to_numpy() / SECONDS_A_DAY)
    if held == "complex":
        raise InputError(f"Complex data not supported: {what} holds complex numbers.")
    cells = series.to_numpy(dtype=object, na_value=np.nan)
    words = [str(cell) for cell in cells if isinstance(cell, str)]
    if words and len(words) == series.count():
        return _labels(series)
    if words:
        raise InputError(
            f"{what} mixes numbers with text, such as {quoted(words[:1])}. Mend those cells, "
            "or if it is a predictor, name it in `factors`."
        )
    return Numbers(cells.astype(np.float64), "boolean" if held == "boolean" else "number")


def label_of(value: object) -> str:
    """A level's text. 2 and 2.0 are one level, since a missing cell turns one into the other."""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else str(float(value))
    if isinstance(value, date | np.datetime64):  # each library prints a date in its own way
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value)


def _labels(column: Any) -> Labels:
    codes, levels = pd.factorize(column, sort=True)
    position: dict[str, int] = {}
    merged = [position.setdefault(label_of(level), len(position)) for level in levels]
    return Labels(np.array([*merged, -1])[codes], list(position))
