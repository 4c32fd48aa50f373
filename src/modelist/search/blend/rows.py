"""Put the training rows in the form whose held-out errors mean the most."""

import math
from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.data.weights import tempered

_FEW_ROWS = 30
_FEW_VALUES = 6
_MOST_COPIES = 1_000


def working_rows(training: Rows, rng: np.random.Generator) -> tuple[Rows, Floats]:
    """The rows to search with, and for each a target as it was observed.

    Replicates at a continuous setting may share an error, which a flexible list would take for
    signal. They are merged into their mean, and one of them stands for a new observation.
    """
    training = training.canonical()
    settings = training.replicates
    if settings is None:
        rows = _with_credible_counts(training)
        return rows, rows.y
    shuffled = rng.permutation(len(settings))
    rows = training.take(shuffled[np.unique(settings[shuffled], return_index=True)[1]])
    counts = np.bincount(settings, training.weights).astype(float)
    means = np.bincount(settings, training.weights * training.y) / counts
    order = np.argsort(means, kind="stable")
    return replace(rows, y=means, weights=tempered(counts)[0]).take(order), rows.y[order]


def _with_credible_counts(training: Rows) -> Rows:
    """Distinct rows, with counts that a flexible list can believe.

    Most rows could not repeat by chance. Where they do, the table was resampled or the weights
    are on another scale, and taking them as counts would make the lists fit the noise. Repeats
    that are real are split into copies again, so that one can be held out while the others stay.
    """
    weights, n_rows = training.weights, len(training.y)
    if weights.mean() < 1.5 or not _repeats_are_real(training):
        return replace(training, weights=tempered(weights)[0])
    most = _MOST_COPIES if n_rows >= _FEW_ROWS else 10 * _FEW_ROWS
    copies = np.maximum(np.floor(weights * min(1, most / weights.sum()) + 1e-9), 1).astype(int)
    return replace(training, weights=weights / copies).take(np.repeat(np.arange(n_rows), copies))


def _repeats_are_real(training: Rows) -> bool:
    """Whether the columns take few settings, at each of which the target is discrete or exact."""
    n_rows, values = len(training.y), np.nan_to_num(training.table.values, nan=np.inf)
    outcomes = np.unique(values, axis=1, return_counts=True)[1]
    varying = outcomes[outcomes > 1].sum() / n_rows  # rows whose setting has another target too
    sizes = [len(np.unique(column)) for column in values]
    small_design = n_rows < _FEW_ROWS and max(sizes, default=0) <= max(n_rows / 2, _FEW_VALUES)
    discrete_target = 2 * len(np.unique(training.y)) <= n_rows
    if not varying:
        filled_grid = len(sizes) > 1 and math.prod(sizes) <= 2 * n_rows
        return (small_design or (filled_grid and discrete_target)) and training.count >= 3 * n_rows
    return discrete_target and (small_design or bool(varying >= 0.5))
