"""Columns that have so far been copies of each other.

The search keeps them apart, as a later batch may tell them apart. Until then the fitted list
spreads each atom evenly over the copies, so that none is favoured for being met first.
"""

import numpy as np

from modelist.data.table import Axis
from modelist.search.nested.aliases import twin_columns
from modelist.search.sequential.memory import Memory

_FEWEST_UNUSUAL = 10  # rows off the median: with fewer, two columns may agree by chance


def stream_twins(memory: Memory) -> dict[int, list[int]]:
    """Each distinct column, with all those that equal it on the sample, itself included."""
    axis = Axis.RANGE if memory.settings.scale else Axis.RAW
    twins = {}
    for first, group in twin_columns(memory.table).items():
        if len(group) == 1 or _agree(memory.table.coordinates(axis)[group]):
            twins[first] = group
        else:
            twins.update({column: [column] for column in group})
    return twins


def _agree(coordinates: np.ndarray) -> bool:
    first = coordinates[0]
    unusual = (first != np.median(first)).sum()
    return bool(unusual >= _FEWEST_UNUSUAL and np.allclose(coordinates, first, atol=1e-6))
