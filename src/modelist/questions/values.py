"""Values that a user gives for some columns, as a model reads them, and the way back."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_number, quoted
from modelist.data.columns import UNSEEN, Column, Factor, Number
from modelist.data.frames import Frame, read_cells
from modelist.data.schema import Schema, find_columns, locate_column
from modelist.data.table import Table

_TRUTHS: dict[str, Any] = {"true": 1, "yes": 1, "false": 0, "no": 0}


class Bound(NamedTuple):
    """A range, or if there are `choices`, only those encoded values."""

    low: float
    high: float
    choices: Floats | None = None

    @classmethod
    def among(cls, choices: Floats) -> "Bound":
        return cls(choices.min(), choices.max(), np.unique(choices))

    def at(self, uniforms: Floats) -> Floats:
        """Values spread evenly, from numbers in [0, 1)."""
        if self.choices is None:
            return self.low + (self.high - self.low) * uniforms
        return self.choices[(uniforms * len(self.choices)).astype(np.int64)]


def is_two_valued(column: Column) -> bool:
    """Whether a numeric column holds only 0 and 1, as far as its quantiles tell."""
    return isinstance(column, Number) and column.knots.tolist() == [0, 1]


def encode(column: Column, values: Iterable[Any], option: str) -> Floats:
    """Numbers, dates or levels, which may be spelt as text. None may be missing or new."""
    given, what = list(values), f"{option} for {column.name!r}"
    series = pd.Series(given, dtype=object)
    try:
        if isinstance(column, Number) and column.kind == "date":
            series = series.map(lambda value: pd.Timestamp(str(value)))
        elif isinstance(column, Number):
            series = pd.Series([float(_TRUTHS.get(str(v).lower(), v)) for v in given], dtype=float)
        encoded = column.encode(read_cells(series, what, isinstance(column, Factor)))
    except (TypeError, ValueError):
        encoded = np.array([np.nan])
    if isinstance(column, Factor) and not (len(encoded) and (encoded >= 0).all()):
        raise InputError(
            f"{what} gives {quoted(given)}, but its levels are {quoted(column.levels)}."
        )
    if isinstance(column, Number) and (not len(encoded) or np.isnan(encoded).any()):
        raise InputError(f"{what} must give finite {column.kind}s; got {quoted(given)}.")
    return encoded


def _items(given: object, option: str) -> list[tuple[Any, Any]]:
    if given is not None and not isinstance(given, Mapping | pd.Series):
        raise InputError(f"{option} must map columns to values, as a dict does; got {given!r}.")
    return [] if given is None else list(given.items())


def read_bounds(schema: Schema, bounds: object) -> dict[int, Bound]:
    """A pair is a number's range. A factor's levels, a set or any other list are choices."""
    found = {}
    for name, given in _items(bounds, "bounds"):
        column = schema.columns[place := locate_column(schema, name, "bounds")]
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        values = encode(column, given if listed else [given], "bounds")
        is_range = isinstance(column, Number) and column.kind != "boolean" and len(values) == 2
        if not is_range or isinstance(given, set | frozenset | range):
            found[place] = Bound.among(values)
        elif values[0] <= values[1]:
            found[place] = Bound(*values)
        else:
            raise InputError(f"bounds for {column.name!r} must be (low, high); got {given!r}.")
    return found


def read_fixed(schema: Schema, fixed: object, option: str) -> tuple[dict[int, float], float | None]:
    """The encoded value of each column that is named, and the exposure or trials if they are."""
    values, size = {}, None
    for name, value in _items(fixed, option):
        known = schema.input_names[find_columns(schema.input_names, [name], option)[0]]
        if known in (schema.exposure, schema.trials):
            number = pd.to_numeric(value, errors="coerce") if isinstance(value, str) else value
            size = check_number(f"{option} for {known!r}", number, 1 if schema.trials else 1e-100)
            if schema.trials and size != round(size):
                raise InputError(f"{option} for {known!r} must be a whole number; got {value!r}.")
        else:
            place = locate_column(schema, name, option)
            values[place] = float(encode(schema.columns[place], [value], option)[0])
    return values, size


def typical_row(schema: Schema) -> Table:
    """Each number at its median, each factor at its commonest level, and no group in particular."""
    cells = [c.median if isinstance(c, Number) else c.shares.argmax() for c in schema.columns]
    row = Table(schema, np.array(cells, dtype=np.float64).reshape(-1, 1))
    return row if schema.group is None else with_columns(row, {schema.group: UNSEEN})


def with_columns(table: Table, settings: Mapping[int, Floats | float]) -> Table:
    """The rows with some columns replaced."""
    values = table.values.copy()
    for place, setting in settings.items():
        values[place] = setting
    return replace(table, values=values)


def decode(points: Table, X: Any, runs: Table) -> pd.DataFrame:
    """Encoded points in the columns and types of X, whose own encoding is `runs`."""
    schema, frame = points.schema, Frame(X)
    if not frame.named:
        X = pd.DataFrame(X, columns=list(schema.input_names)).infer_objects()
    elif not isinstance(X, pd.DataFrame):
        X = nw.from_native(X, eager_only=True).to_pandas()
    needed = [name for name in schema.names if name != schema.random_effect]
    places = {str(label): place for place, label in enumerate(X.columns)}
    places |= dict(zip(needed, schema.locate(frame, needed), strict=True))
    columns: dict[Any, Any] = {}
    for name in sorted(schema.input_names, key=lambda name: places.get(name, len(places))):
        given = X.iloc[:, places[name]] if name in places else pd.Series([None])
        if name in schema.names:
            place = schema.names.index(name)
            cells = _cells(schema.columns[place], points.values[place], given, runs.values[place])
        elif name in (schema.exposure, schema.trials):
            cells = points.sizes.round(10)
        else:  # left out, as a constant or an identifier is
            cells = [given.iloc[0] if given.nunique() == 1 else None] * points.n_rows
        columns[name if given.name is None else given.name] = cells
    return pd.DataFrame(columns, index=pd.RangeIndex(points.n_rows))


def _cells(column: Column, values: Floats, given: "pd.Series[Any]", encoded: Floats) -> Any:
    if isinstance(column, Factor):
        spelt = dict(enumerate(column.levels)) | dict(zip(encoded, given, strict=False))
        cells = pd.Series([None if code == UNSEEN else spelt[code] for code in values])
        is_categorical = isinstance(given.dtype, pd.CategoricalDtype) and cells.isin(given).all()
        return cells.astype(given.dtype) if is_categorical else cells
    if column.kind == "date":
        return pd.to_datetime(values, unit="D").round("s")
    if column.kind == "boolean":
        return values > 0.5
    is_whole = given.dtype.kind in "iu" and (values == values.round()).all()
    return values.astype(np.int64) if is_whole else values
