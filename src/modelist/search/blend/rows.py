"""Put the training rows in the form whose held-out errors mean the most."""

from dataclasses import replace

import numpy as np

from modelist.data.training import Training

_FEW_ROWS = 30
_MOST_COPIES = 1_000


def working_rows(training: Training) -> Training:
    """The canonical rows, with counts that a flexible list can believe.

    A continuous target does not repeat by chance. Where it does, the table was resampled or the
    weights are on another scale, and taking them as counts would make the lists fit the noise.
    Repeats that are real, of a discrete target or in a tiny table, are split into copies again,
    so that one can be held out while the others stay.
    """
    training = training.canonical()
    weights, y = training.weights, training.y
    if len(y) >= _FEW_ROWS:
        gaps = np.diff(y, prepend=-np.inf, append=np.inf) > 0
        alone = gaps[1:] & gaps[:-1]
        if alone.any():
            weights = weights / max(float(weights[alone].mean()), 1.0)
    if weights.mean() < 1.5:
        return replace(training, weights=weights)
    most = _MOST_COPIES if len(y) >= _FEW_ROWS else 4 * _FEW_ROWS
    copies = np.maximum(np.floor(weights * min(1, most / weights.sum()) + 1e-9), 1).astype(int)
    return replace(training, weights=weights / copies).take(np.repeat(np.arange(len(y)), copies))
