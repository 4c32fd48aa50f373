"""Columns that have so far been copies of each other.

The search keeps them apart, as a later batch may tell them apart. Until then a prediction
spreads each atom evenly over the copies, so that none is favoured for being met first.
"""

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.table import Axis
from modelist.search.aliases import twin_columns, with_twins
from modelist.search.sequential.memory import Memory
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows
from modelist.terms.sums import SumTerms

_FEWEST_UNUSUAL = 10  # rows off the median: with fewer, two columns may agree by chance
_FIRST_LOOK = 200  # rows that rule out most pairs
_CHECK = np.sin(np.arange(1.0, _FIRST_LOOK + 1))


def stream_twins(memory: Memory) -> dict[int, list[int]]:
    """Each distinct column, with all those that equal it on the sample, itself included."""
    axis = Axis.RANGE if memory.settings.scale else Axis.RAW
    some = memory.inputs.table(memory.sample.values[:, :_FIRST_LOOK])
    checksums = np.sort(some.coordinates(axis) @ _CHECK[: some.n_rows])
    if (checksums[1:] - checksums[:-1] > 1e-5 * np.abs(checksums[1:]) + 1e-5).all():
        return {column: [column] for column in range(len(checksums))}
    twins = {}
    for first, group in twin_columns(some).items():
        if len(group) == 1 or _agree(memory.table.coordinates(axis)[group]):
            twins[first] = group
        else:
            twins.update({column: [column] for column in group})
    return twins


def spread_over(twins: dict[int, list[int]], atoms: ProductTerms, loadings: Floats) -> SumTerms:
    """Sums of atoms, in which each atom gives way to the mean of its copies."""
    by_column = {column: group for group in twins.values() for column in group}
    copies, sources = with_twins(atoms, by_column)
    shares = loadings[:, sources] / np.bincount(sources)[sources]
    return SumTerms(copies, SparseRows.from_dense(shares))


def _agree(coordinates: Floats) -> bool:
    first = coordinates[0]
    unusual = (first != np.median(first)).sum()
    return bool(unusual >= _FEWEST_UNUSUAL and np.allclose(coordinates, first, atol=1e-6))
