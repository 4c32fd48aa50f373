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
    earlier, later = np.vstack((sample.y, sample.values)), np.vstack((y, values))
    seen = {row.tobytes() for row in earlier[:, np.isin(sample.y, y)].T}
    shares = np.ones(len(y))
    for place, row in enumerate(later.T):
        if row.tobytes() in seen:
            shares[place] = _COPY
        seen.add(row.tobytes())
    if shares.min() == 1:
        return shares
    rows = np.hstack((earlier, later))
    enough = max(_LEAST_VALUES, len({row.tobytes() for row in rows.T}) / 2)
    return shares if any(len(np.unique(cells)) >= enough for cells in rows) else np.ones(len(y))
