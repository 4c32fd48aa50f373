"""Which columns and pairs matter, from how the predictions move when their values are shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.fitted.model_list import FittedList

_ROWS, _SCREENING_ROWS = 100, 25
_CELLS = 900  # a narrow table can afford more rows
_MOST_COLUMNS = 64
_MODELS = 12  # of each group
_PAIRED_COLUMNS = 5
_LEAST_EFFECT = 1e-4  # of the target's variance


@dataclass(frozen=True)
class Effects:
    """Variances, as shares of the target's, that go with each column and with leading pairs.

    A column's includes its interactions (Sobol's total effect); a pair's is what the two do
    together beyond the sum of each. `inclusion` is the weight of the models in which the column's
    effect is more than noise could have put there.
    """

    columns: Floats
    pairs: dict[tuple[int, int], float]
    inclusion: Floats


def _representatives(fitted: FittedList) -> tuple[Ints, Floats]:
    """A few models of each group at even steps of its weight, and the weight each stands for."""
    weights = np.zeros(len(fitted))
    for _, span in fitted.spans():
        running = np.cumsum(fitted.posterior[span])
        picks = np.searchsorted(running, (np.arange(_MODELS) + 0.5) / _MODELS * running[-1])
        np.add.at(weights, span.start + picks, running[-1] / _MODELS)
    models = np.flatnonzero(weights)
    return models, weights[models]


class _Shuffler:
    """Some rows, and how the leading models' predictions move when cells come from other rows."""

    def __init__(self, fitted: FittedList, n_rows: int, rng: np.random.Generator) -> None:
        self._fitted, self._sd = fitted, fitted.guard.sd if fitted.guard else 1.0
        self._models, self.weights = _representatives(fitted)
        uniforms = rng.random((2, len(fitted.schema.columns), n_rows))
        self._rows, self._donors = map(fitted.schema.copula.at, uniforms)

    def changes(self, shuffles: Sequence[Ints]) -> Floats:
        """In SDs of the target, with shape (models, shuffles, rows). Each shuffle lists columns."""
        fitted, parts = self._fitted, []
        shuffles = [np.zeros(0, dtype=int), *shuffles]
        for first in range(0, len(shuffles), 16):
            batch = shuffles[first : first + 16]
            values = np.repeat(self._rows[:, None], len(batch), axis=1)
            for copy, columns in enumerate(batch):
                values[columns, copy] = self._donors[columns]
            table = Table(fitted.schema, values.reshape(len(values), -1))
            parts += [fitted.predict_each(chunk, self._models) for chunk in fitted.chunks(table, 0)]
        each = np.concatenate(parts, axis=1).reshape(len(self._models), len(shuffles), -1)
        return (each[:, 1:] - each[:, :1]) / self._sd

    def effects(self, changes: Floats) -> Floats:
        return np.asarray((np.tensordot(self.weights, changes, 1) ** 2).mean(axis=1) / 2)


def _suspects(fitted: FittedList, rng: np.random.Generator) -> Ints:
    """The columns worth measuring. A wide table's are halved, in blocks, until few are left."""
    columns = np.arange(len(fitted.schema.columns))
    while len(columns) > _MOST_COLUMNS:
        shuffler = _Shuffler(fitted, _SCREENING_ROWS, rng)
        blocks = np.array_split(rng.permutation(columns), _MOST_COLUMNS)
        ranked = np.argsort(-shuffler.effects(shuffler.changes(blocks)))
        columns = np.concatenate([blocks[k] for k in ranked[: _MOST_COLUMNS // 2]])
    return columns


def measure_effects(fitted: FittedList, error: float, rng: np.random.Generator) -> Effects:
    """`error` is the list's mean squared error, as a share of the target's variance."""
    columns = _suspects(fitted, rng)
    shuffler = _Shuffler(fitted, max(_ROWS, _CELLS // (len(columns) + 2)), rng)
    changes = shuffler.changes([*(np.array([column]) for column in columns), columns])
    # Shuffling every column should give the variance explained, which corrects the rows' luck.
    luck = max(1 - error, 0) / (shuffler.effects(changes[:, -1:])[0] + 1e-14)
    stretch = np.sqrt(np.clip(luck, 0.5, 2))
    changes = stretch * changes[:, :-1]
    by_chance = max(error * 2 * np.log(fitted.count) / fitted.count, _LEAST_EFFECT)
    effects, inclusion = np.zeros((2, len(fitted.schema.columns)))
    effects[columns] = shuffler.effects(changes)
    inclusion[columns] = shuffler.weights @ ((changes**2).mean(axis=2) / 2 > by_chance)
    ranked = np.argsort(-effects[columns])[:_PAIRED_COLUMNS]
    leading = [k for k in ranked if inclusion[columns[k]] > 0.5]
    places = [list(pair) for pair in combinations(leading, 2)]
    together, pairs = stretch * shuffler.changes([columns[pair] for pair in places]), {}
    for place, pair in enumerate(places):
        beyond = shuffler.weights @ (together[:, place] - changes[:, pair].sum(axis=1))
        if (share := float((beyond**2).mean() / 4)) > by_chance:
            pairs[int(columns[pair[0]]), int(columns[pair[1]])] = share
    return Effects(effects, pairs, inclusion)


def inclusion_of(fitted: FittedList) -> Floats:
    """The list's own inclusion probabilities, or else measured ones."""
    if fitted.inclusion is not None:
        return fitted.inclusion
    return measure_effects(fitted, 0.1, np.random.default_rng(0)).inclusion
