"""Which columns and pairs matter, from how the predictions move when their values are shuffled."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.table import Table
from modelist.data.training import Training
from modelist.fitted.model_list import FittedList

_ROWS = 100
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


def _representatives(fitted: FittedList) -> tuple[np.ndarray, Floats]:
    """A few models of each group at even steps of its weight, and the weight each stands for."""
    weights = np.zeros(len(fitted))
    for _, span in fitted.spans():
        running = np.cumsum(fitted.posterior[span])
        picks = np.searchsorted(running, (np.arange(_MODELS) + 0.5) / _MODELS * running[-1])
        np.add.at(weights, span.start + picks, running[-1] / _MODELS)
    models = np.flatnonzero(weights)
    return models, weights[models]


def measure_effects(
    fitted: FittedList, training: Training, error: float, rng: np.random.Generator
) -> Effects:
    """`error` is the list's mean squared error, as a share of the target's variance."""
    models, weights = _representatives(fitted)
    order = np.resize(rng.permutation(len(training.y)), _ROWS + 1)
    base, donors = training.table.values[:, order[:-1]], training.table.values[:, order[1:]]

    def predict(shuffles: list[tuple[int, ...]]) -> Floats:
        """Shape (models, shuffles, rows), with the listed columns of each taken from other rows."""
        parts = []
        for first in range(0, len(shuffles), 16):
            batch = shuffles[first : first + 16]
            values = np.repeat(base[:, None], len(batch), axis=1)
            for copy, columns in enumerate(batch):
                values[list(columns), copy] = donors[list(columns)]
            table = Table(training.schema, values.reshape(len(base), -1))
            parts += [fitted.predict_each(chunk, models) for chunk in fitted.chunks(table, 0)]
        return np.concatenate(parts, axis=1).reshape(len(models), -1, _ROWS) / training.y_sd

    shuffled = predict([(), *((column,) for column in range(len(base)))])
    changes = shuffled[:, 1:] - shuffled[:, :1]
    columns = (np.tensordot(weights, changes, 1) ** 2).mean(axis=1) / 2
    by_chance = max(error * 2 * np.log(training.count) / training.count, _LEAST_EFFECT)
    inclusion = weights @ ((changes**2).mean(axis=2) / 2 > by_chance)
    leading = [int(k) for k in np.argsort(-columns)[:_PAIRED_COLUMNS] if inclusion[k] > 0.5]
    pairs = {}
    if len(leading) > 1:
        listed = list(combinations(leading, 2))
        together = predict(list(listed)) - shuffled[:, :1]
        for place, (first, second) in enumerate(listed):
            beyond = weights @ (together[:, place] - changes[:, first] - changes[:, second])
            if (share := float((beyond**2).mean() / 4)) > by_chance:
                pairs[first, second] = share
    return Effects(columns, pairs, inclusion)
