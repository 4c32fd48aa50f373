"""The prediction along one or two columns, averaged over some rows (Friedman, 2001)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.data.columns import Column, Factor
from modelist.data.table import Axis, Table
from modelist.fitted import rules
from modelist.fitted.importance import Function
from modelist.fitted.predictive import central_tails
from modelist.questions.values import (
    is_two_valued,
    read_fixed,
    typical_row,
    with_columns,
)

_MOST_LEVELS = 20
_DRAWS, _DRAWN_ROWS = 400, 32


def is_discrete(column: Column) -> bool:
    return isinstance(column, Factor) or is_two_valued(column)


def grid_of(column: Column, count: int) -> Floats:
    """The commonest levels, or values that are close together where a column's rows are."""
    if isinstance(column, Factor):
        return np.sort(column.commonest(_MOST_LEVELS)).astype(np.float64)
    if is_two_valued(column):
        return column.knots
    return np.unique(np.interp(np.linspace(-1, 1, count), column.rank_axis, column.knots))


class Profile:
    """The rows are those of X, or else typical ones. `at` then sets some of their columns."""

    def __init__(self, model: Any, X: Any, at: Any, label: Any) -> None:
        self.model, self.label, self.schema = model, label, model._schema
        self.given: Table | None = None if X is None else model._table(X, warn=False)
        self.held, self.size = read_fixed(self.schema, at, "at")

    def predict(self, table: Table) -> Floats:
        if hasattr(self.model, "classes_") or self.label is not None:
            return np.asarray(self.model._mean(table, self.label))
        return rules.predict(self.model._list_for(self.model.rule), table, self.model.rule)

    def means(self, settings: Mapping[int, Floats], most_rows: int) -> Floats:
        """The average prediction at each setting of some columns, over at most so many rows."""
        return self._averaged(self.predict, settings, self._rows(most_rows))

    def band(self, settings: Mapping[int, Floats], means: Floats, level: float) -> Floats:
        """The two limits of the regression function's average, about `means`.

        Draws cost more than the mean, so their spread is taken at fewer rows.
        """
        tails, rows = central_tails(level), self._rows(_DRAWN_ROWS)
        draws = self._averaged(self.model._functions(_DRAWS, 0, self.label), settings, rows)
        shift = means - self._averaged(self.predict, settings, rows)
        limits = np.quantile(draws, tails, axis=0) + shift
        if self.model._list.family == "gaussian":
            return np.asarray(limits)
        return np.asarray(limits.clip(0, 1 if hasattr(self.model, "classes_") else np.inf))

    def _rows(self, most: int) -> Table:
        """Rows at even steps of the prediction, whose average is near that of them all."""
        if self.given is None:  # over the levels too, rather than at one that stands for nobody
            rows = typical_row(self.schema).take(np.zeros(most, dtype=np.int64))
            steps = np.tile((np.arange(most) + 0.5) / most, (len(rows.values), 1))
            spread = self.schema.copula.at(np.random.default_rng(0).permuted(steps, axis=1))
            factors = np.flatnonzero(self.schema.scales.is_factor).tolist()
            rows = with_columns(rows, {place: spread[place] for place in factors})
            rows = rows if factors else rows.take(slice(1))
        else:  # a gap that is left open would be integrated over at every setting
            rows = self.given.take(_evenly(np.arange(self.given.n_rows), 20 * most))
            rows = with_columns(rows, dict(enumerate(rows.coordinates(Axis.RAW))))
            rows = rows.take(_evenly(np.argsort(self.predict(rows), kind="stable"), most))
        return with_columns(rows, self.held).with_size(self.size)

    @staticmethod
    def _averaged(function: Function, settings: Mapping[int, Floats], rows: Table) -> Floats:
        count, parts = len(next(iter(settings.values()))), []
        for cut in row_chunks(count, rows.n_rows * max(len(rows.values), 64), least=1):
            cells = {place: values[cut].repeat(rows.n_rows) for place, values in settings.items()}
            tiled = rows.take(np.tile(np.arange(rows.n_rows), len(range(count)[cut])))
            found = function(with_columns(tiled, cells))
            parts.append(found.reshape(*found.shape[:-1], -1, rows.n_rows).mean(axis=-1))
        return np.concatenate(parts, axis=-1)


def _evenly(order: Ints, most: int) -> Ints:
    count = min(len(order), most)
    return order[((np.arange(count) + 0.5) * len(order) / count).astype(np.int64)]
