"""Five folds, drawn several times for a small table, as the weight that each row holds out."""

import numpy as np
import pandas as pd

from modelist.common.arrays import Bools, Floats
from modelist.data.rows import Rows
from modelist.search.nested.settings import N_FOLDS

_MOST_REPEATS = 4
_ENOUGH_ROWS = 600
_GRAM_CELLS = 3_000_000  # each fold keeps a Gram matrix, so a large pool gets fewer repeats


def held_out_weights(training: Rows, n_terms: int) -> Floats:
    """How much of each row each fold holds out, with shape (folds, rows).

    The rows are in order of their targets, and each run of five is dealt out among the folds.
    The deal is fixed, so the same rows always give the same list.
    """
    n_rows = len(training.y)
    repeats = max(min(_ENOUGH_ROWS // n_rows, _GRAM_CELLS // (n_terms + 1) ** 2, _MOST_REPEATS), 1)
    runs = np.tile(np.arange(N_FOLDS), (repeats, -(-n_rows // N_FOLDS), 1))
    deals = np.random.default_rng(0).permuted(runs, axis=-1).reshape(repeats, 1, -1)[..., :n_rows]
    if training.replicates is not None:  # one would give away another
        deals = deals[..., pd.factorize(training.replicates)[0]]
    spread = np.where(_replicated(training), training.weights // N_FOLDS, 0.0)
    rest = training.weights - N_FOLDS * spread
    held: Floats = spread + rest * (deals == np.arange(N_FOLDS)[:, None])
    return held.reshape(-1, n_rows)


def _replicated(training: Rows) -> Bools:
    """The rows whose counts are shared among the folds, rather than held out together.

    Copies of a row normally stay together, lest one give away the other. But where the same
    inputs come with several targets, as in a tally, holding out one target would bias the fit.
    """
    frequent = training.weights >= N_FOLDS
    if frequent.any() and len(frequent) >= 2 * N_FOLDS:
        inputs = np.nan_to_num(training.table.values[:, frequent], nan=np.inf)
        _, kinds, counts = np.unique(inputs, axis=1, return_inverse=True, return_counts=True)
        frequent[frequent] = counts[kinds.ravel()] > 1
    return frequent
