"""How much a row may count if it repeats another: at full worth, its noise would be fitted."""

from collections.abc import Sequence

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import kernel
from modelist.data.columns import IDENTIFIER
from modelist.data.replicates import find_replicates
from modelist.search.sequential.inputs import TEXT, Input

_COPY = 1e-3  # not zero, so that a batch of copies is still a batch
_LEAST_VALUES = 10
_HALF, _MIXER = np.uint64(32), np.uint64(0x9E3779B97F4A7C15)


def most_counts(columns: Sequence[Input], values: Floats, y: Floats, n_new: int) -> Floats:
    """The most that each row may count for: no limit, unless it is a copy or a replicate.

    The last `n_new` rows are the batch. If none of them repeats a setting, nothing is to be learnt.
    """
    limits = np.full(len(y), np.inf)
    telling = values[[column.learnt != IDENTIFIER for column in columns]]
    settings = _hashed(np.zeros(len(y), np.uint64), telling.view(np.uint64))
    if _n_repeats(settings) == _n_repeats(settings[:-n_new]):
        return limits
    distinct = np.unique(_hashed(settings, y[None].view(np.uint64)), return_index=True)[1]
    if len(distinct) < len(y) and not _may_repeat([y, *telling], len(distinct)):
        limits[:] = _COPY
        limits[distinct] = np.inf
    numbers = (v[distinct] for v, c in zip(values, columns, strict=True) if c.kind != TEXT)
    if (replicates := find_replicates(settings[distinct], numbers)) is not None:
        limits[distinct] = _shares(replicates, y[distinct])
    return limits


@kernel
def _hashed(start: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Stir some columns into a 64-bit key for each row."""
    keys = start.copy()
    for column in range(len(bits)):
        for row in range(len(keys)):
            key = keys[row] + bits[column, row]
            key = (key ^ (key >> _HALF)) * _MIXER
            keys[row] = (key ^ (key >> _HALF)) * _MIXER
    return keys


def _n_repeats(keys: np.ndarray) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _may_repeat(columns: list[Floats], n_distinct: int) -> bool:
    """Whether copies can happen by chance, as the target and every column take few values."""
    return all(len(np.unique(cells)) < max(_LEAST_VALUES, n_distinct / 2) for cells in columns)


def _shares(settings: Ints, y: Floats) -> Floats:
    """What a replicate is worth, if all the variance between settings were an error they share."""
    sizes = np.bincount(settings)
    deviations = y - (np.bincount(settings, y) / sizes)[settings]
    within = deviations @ deviations / (len(y) - len(sizes))
    correlation = max(1 - float(within) / max(float(y.var()), 1e-300), 0.0)
    return np.where(sizes > 1, 1 / (1 + (sizes - 1) * correlation), np.inf)[settings]
