"""Which columns and pairs matter: Sobol's (1993) shares of the variance of a function.

Take independent rows A and B, and let d_S = f(A with the columns S from B) - f(A). Then

    total variance of S        E d_S² / 2                    (Jansen, 1999)
    first-order variance of S  E (f(B) - E f) d_S            (Saltelli and others, 2010)
    variance of a pair alone   E (d_jk - d_j - d_k)² / 4     (Liu and Owen, 2006)

Each column is drawn apart from the others, whatever its correlation with them in the data.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from scipy.stats import qmc

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.fitted.model_list import POSTERIOR, FittedList

Function = Callable[[Table], Floats]
"""From rows to values whose last axis is the rows."""

_MOST_COLUMNS, _PAIRED_COLUMNS = 64, 5
_EVALUATIONS = 2**14
_LEAST_EFFECT, _LEAST_PAIR = 1e-4, 1e-3
_TWINS = 0.9999  # a correlation


class Sobol:
    """A and B, from Sobol's sequence. `at` turns uniforms, (columns, rows), into values."""

    def __init__(self, schema: Schema, at: Callable[[Floats], Floats], n_rows: int) -> None:
        width = len(schema.columns)
        uniforms = qmc.Sobol(2 * width, rng=0).random_base2(n_rows.bit_length() - 1).T
        self.first, self.second = (Table(schema, at(part)) for part in np.split(uniforms, 2))

    def changes(self, function: Function, sets: Sequence[Sequence[int] | Ints]) -> Floats:
        """d_S for each set of columns, with shape (..., sets, rows)."""
        first, second, parts = self.first.values, self.second.values, []
        sets = [[], *sets]
        for batch in row_chunks(len(sets), first.size, least=1):
            values = np.repeat(first[:, None], len(sets[batch]), axis=1)
            for copy, columns in enumerate(sets[batch]):
                values[list(columns), copy] = second[list(columns)]
            rows = values.reshape(len(values), values.shape[1] * values.shape[2])
            found = function(replace(self.first, values=rows))
            parts.append(found.reshape(*found.shape[:-1], *values.shape[1:]))
        each = np.concatenate(parts, axis=-2)
        return each[..., 1:, :] - each[..., :1, :]

    def indices(self, function: Function, columns: Ints) -> Floats:
        """The first-order and the total index of some columns, with shape (2, ..., columns)."""
        changes = self.changes(function, columns[:, None].tolist())
        both = np.concatenate((function(self.first), function(self.second)), axis=-1)[..., None, :]
        centred = both - both.mean(axis=-1, keepdims=True)
        first_order = (centred[..., changes.shape[-1] :] * changes).mean(axis=-1)
        variances = np.array([first_order, total_variances(changes)])
        return np.asarray(variances / both.var(axis=-1).clip(1e-300))


def total_variances(changes: Floats) -> Floats:
    return np.asarray((changes**2).mean(axis=-1) / 2)


def suspects(schema: Schema, at: Callable[[Floats], Floats], function: Function) -> Ints:
    """The columns worth measuring. A wide table's are halved, in blocks, until few are left."""
    columns, rng = np.arange(len(schema.columns)), np.random.default_rng(0)
    sobol = Sobol(schema, at, 32)
    while len(columns) > _MOST_COLUMNS:
        blocks = np.array_split(rng.permutation(columns), min(2 * _MOST_COLUMNS, len(columns)))
        ranked = np.argsort(-total_variances(sobol.changes(function, blocks)), kind="stable")
        columns = np.concatenate([blocks[k] for k in ranked[:_MOST_COLUMNS]])
    return np.sort(columns)


class Importance:
    """What a list's prediction owes to each column, as the columns vary over their training values.

    It is the same on every call, and each part is measured when it is first read.
    """

    def __init__(self, fitted: FittedList) -> None:
        self._fitted, self._schema = fitted, fitted.schema

    @cached_property
    def variances(self) -> Floats:
        """Each column's total variance, in the target's units squared. Twins share one figure."""
        variances = np.zeros(len(self._schema.columns))
        variances[self._columns] = total_variances(self._changes)
        return variances

    @cached_property
    def effects(self) -> Floats:
        """Those as shares of the target's variance: that of the prediction, plus the noise's."""
        return self.variances / self._whole

    @cached_property
    def pairs(self) -> dict[tuple[int, int], float]:
        """The share that two leading columns have beyond the sum of each, the greatest first."""
        ranked = np.argsort(-self.variances[self._columns], kind="stable")[:_PAIRED_COLUMNS]
        leading = [k for k in ranked if len(self._sets[k]) == 1]
        leading = [k for k in leading if self.variances[self._columns[k]] > self._by_chance]
        if not (places := [list(pair) for pair in combinations(leading, 2)]):
            return {}
        together = self._sobol.changes(self._mean, self._columns[places].tolist())
        variances = total_variances(together - self._changes[places].sum(axis=1)) / 2
        return {
            tuple(self._columns[places[k]].tolist()): float(variances[k] / self._whole)
            for k in np.argsort(-variances, kind="stable")[:_PAIRED_COLUMNS]
            if variances[k] > max(self._by_chance, _LEAST_PAIR * self._whole)
        }

    @cached_property
    def inclusion(self) -> Floats:
        """The weight of the models in which a column's variance is more than noise could cause."""
        inclusion, weights = np.zeros(len(self._schema.columns)), self._thinned(12)
        fitted, models = self._fitted, np.flatnonzero(weights)

        def each(table: Table) -> Floats:
            return np.hstack([fitted.predict_each(part, models) for part in fitted.chunks(table)])

        variances = total_variances(self._rough.changes(each, self._sets))
        inclusion[self._columns] = weights[models] @ (variances > self._by_chance)
        return inclusion

    def _thinned(self, count: int) -> Floats:
        """Weights on a few models of each group, which stand at even steps of its posterior."""
        weights = np.zeros(len(self._fitted))
        for _, span in self._fitted.spans():
            running = np.cumsum(self._fitted.posterior[span])
            picks = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
            np.add.at(weights, span.start + picks, running[-1] / count)
        return weights

    @cached_property
    def _mean(self) -> Function:
        """The prediction. Off a straight link, each model must be evaluated by itself."""
        fitted = self._fitted
        if fitted.family == "gaussian":
            return partial(fitted.predict_average, name=POSTERIOR, weights=fitted.posterior)
        return partial(fitted.predict_average, name="thinned", weights=self._thinned(32))

    @cached_property
    def _columns(self) -> Ints:
        return suspects(self._schema, self._at, self._mean)

    @cached_property
    def _twins(self) -> tuple[Ints, Bools]:
        """Each column's first twin, or itself, and whether it falls as that one rises."""
        first = np.arange(len(self._schema.columns))
        falls = np.zeros(len(first), dtype=bool)
        if (ellipsoid := self._schema.ellipsoid) is not None:
            root = np.linalg.inv(ellipsoid.whitener)
            root /= np.linalg.norm(root, axis=1, keepdims=True)
            twins = (np.abs(root @ root.T) > _TWINS).argmax(axis=1)
            first[ellipsoid.columns] = ellipsoid.columns[twins]
            falls[ellipsoid.columns] = (root * root[twins]).sum(axis=1) < 0
        return first, falls

    def _at(self, uniforms: Floats) -> Floats:
        """Twins are one variable, whichever of them a model reads, so they move together."""
        first, falls = self._twins
        return self._schema.copula.at(np.abs(falls[:, None] - uniforms[first]))

    @cached_property
    def _sets(self) -> list[Ints]:
        first = self._twins[0]
        return [np.flatnonzero(first == first[column]) for column in self._columns]

    @cached_property
    def _sobol(self) -> Sobol:
        n_rows = min(_EVALUATIONS // (len(self._columns) + 1), 2048)
        return Sobol(self._schema, self._at, max(n_rows, 256))

    @cached_property
    def _rough(self) -> Sobol:
        return Sobol(self._schema, self._at, 64)

    @cached_property
    def _changes(self) -> Floats:
        return self._sobol.changes(self._mean, self._sets)

    @cached_property
    def _noise(self) -> float:
        """The variance of a row about the regression function; of its rate, if it has a size."""
        from modelist.fitted.predictive import KINDS, Predictive  # which reads `inclusion_of`

        rows = self._rough.first.with_size(self._schema.usual_size)
        # With an inclusion of its own, the list never asks for the one that is being measured.
        fitted = replace(self._fitted, inclusion=np.zeros(len(self._schema.columns)))
        whole, unsure = (Predictive(fitted, rows, kind).var() for kind in KINDS)
        return max(float(np.mean(whole - unsure)), 0.0) / (self._schema.usual_size or 1) ** 2

    @cached_property
    def _whole(self) -> float:
        both = np.r_[self._mean(self._sobol.first), self._mean(self._sobol.second)]
        return float(both.var() + self._noise) or 1.0

    @cached_property
    def _by_chance(self) -> float:
        count, signal = self._fitted.count, float(self._mean(self._rough.first).var())
        return max(float(self._noise * 2 * np.log(count) / count), _LEAST_EFFECT * signal)


def importance(fitted: FittedList) -> Importance:
    """A list's importance, which it keeps among its caches."""
    kept: Importance = vars(fitted).setdefault("_importance", Importance(fitted))
    return kept


def inclusion_of(fitted: FittedList) -> Floats:
    """The list's own inclusion probabilities, or else measured ones."""
    return importance(fitted).inclusion if fitted.inclusion is None else fitted.inclusion
