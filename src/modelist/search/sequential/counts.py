"""How much each new row counts.

Noisy rows that are taken at many times their worth look free of noise, and get fitted exactly.
"""

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.sequential.sample import Sample

_COPY = 1e-3  # not zero, so that a batch of copies is still a batch
_LEAST_VALUES = 10


def weight_unit(so_far: float | None, weights: Floats) -> float:
    """The weight that counts as one row: the least of the batches' medians, but not under 1."""
    median = max(float(np.sort(weights)[(len(weights) - 1) // 2]), 1.0)
    return median if so_far is None else min(so_far, median)


def novelties(sample: Sample, values: Floats, y: Floats) -> Floats:
    """1 for each row, or next to nothing for a copy of one before it or in the sample.

    Copies count in full where they can happen by chance: while the target and every column take
    few values.
    """
    targets = np.concatenate((sample.y, y))
    if len(np.unique(targets)) == len(targets):
        return np.ones(len(y))
    cells = np.hstack((sample.values.reshape(len(values), -1), values))
    mixed = np.where(np.isnan(cells), np.pi, cells) * np.sin(np.arange(1, len(cells) + 1))[:, None]
    firsts = np.unique(targets + 1j * mixed.sum(axis=0), return_index=True)[1]
    enough = max(_LEAST_VALUES, len(firsts) / 2)
    variety = (len(np.unique(column)) for column in (targets, *cells))
    if len(firsts) == len(targets) or not any(count >= enough for count in variety):
        return np.ones(len(y))
    shares = np.full(len(targets), _COPY)
    shares[firsts] = 1
    return shares[len(sample.y) :]
