"""What each column does to the prediction."""

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.errors import InputError
from modelist.data.columns import Factor, Number
from modelist.data.schema import Schema, find_columns
from modelist.data.table import Table
from modelist.fitted import rules
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive

_SHUFFLED_COLUMNS = 40
_SHUFFLED_ROWS = 300
_GRID = 80
_LEVELS = 20


def locate_column(schema: Schema, column: str | int) -> int:
    """The place among the columns in use of one that the user gives by name or position."""
    name = schema.input_names[find_columns(schema.input_names, [column], "column")[0]]
    if name in schema.left_out:
        raise InputError(f"The model left out {name!r}, which is {schema.left_out[name]}.")
    return schema.names.index(name)


def influence(fitted: FittedList, table: Table) -> pd.Series:
    """How far each column moves the prediction, as an SD in the target's units, largest first.

    This is Jansen's total effect, from shuffling the column, so it counts interactions. Only the
    40 columns of greatest inclusion are tried; the others get NaN.
    """
    rng = np.random.default_rng(0)
    rows = np.resize(rng.permutation(table.n_rows), _SHUFFLED_ROWS)
    sample = table.take(rows)
    before = rules.predict(fitted, sample, "bma")
    sizes = np.full(len(fitted.inclusion), np.nan)
    for place in np.argsort(-fitted.inclusion, kind="stable")[:_SHUFFLED_COLUMNS]:
        shuffled = with_column(sample, place, rng.permutation(sample.values[place]))
        sizes[place] = np.sqrt(np.mean((rules.predict(fitted, shuffled, "bma") - before) ** 2) / 2)
    series = pd.Series(sizes, pd.Index(fitted.schema.names, name="column"), name="influence")
    return series.sort_values(ascending=False, kind="stable")


def with_column(table: Table, place: int, values: Floats) -> Table:
    """The table with one column replaced."""
    changed = table.values.copy()
    changed[place] = values
    return Table(table.schema, changed)


def typical_rows(fitted: FittedList, place: int, values: Floats) -> Table:
    """Rows with these values in one column, and the median or commonest level in the others."""
    typical = [
        column.median if isinstance(column, Number) else column.shares.argmax()
        for column in fitted.schema.columns
    ]
    rows = np.repeat(np.array(typical, dtype=float)[:, None], len(values), axis=1)
    return with_column(Table(fitted.schema, rows), place, values)


def effect(fitted: FittedList, place: int, rule: str, level: float) -> pd.DataFrame:
    """The prediction along a column of a typical row, with the regression function's interval."""
    column = fitted.schema.columns[place]
    if isinstance(column, Factor):
        grid = np.sort(np.argsort(-column.shares, kind="stable")[:_LEVELS]).astype(float)
    elif column.kind == "boolean":
        grid = column.knots
    else:  # even along the rank axis, so that a skewed column is drawn finely where its rows are
        grid = np.interp(np.linspace(-1, 1, _GRID), column.rank_axis, column.knots)
    rows = typical_rows(fitted, place, grid)
    lower, upper = Predictive(fitted, rows, "mean").interval(level)
    prediction = rules.predict(fitted, rows, rule)
    return pd.DataFrame({"x": grid, "prediction": prediction, "lower": lower, "upper": upper})
