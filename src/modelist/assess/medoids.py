"""Partitioning around medoids (Kaufman and Rousseeuw, 1990) on a matrix of distances."""

from collections.abc import Iterator

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel

# Costs closer than this share of the total are ties, so rounding never decides between them.
TIE = 1e-12


def partitions(distances: Floats, most: int) -> Iterator[Ints]:
    """Yield the medoids for 2, 3, ... `most` clusters, stopping once every point is a medoid."""
    built: list[int] = []
    nearest = np.full(len(distances), distances.max())
    while len(built) < most and nearest.any():
        costs = np.minimum(distances, nearest).sum(axis=1)
        built.append(int(np.flatnonzero(costs <= costs.min() * (1 + TIE))[-1]))
        nearest = np.minimum(nearest, distances[built[-1]])
        if len(built) > 1:
            yield _swap(distances, np.sort(built))


def _swap(distances: Floats, medoids: Ints) -> Ints:
    """Make the best exchange of a medoid for another point, until none lowers the cost."""
    while True:
        owners = distances[medoids].argmin(axis=0)
        nearest, second = np.sort(distances[medoids], axis=0)[:2]
        costs = np.zeros((len(distances), len(medoids)))
        _fill_swap_costs(distances, owners, nearest, second, costs)
        if costs.min() >= nearest.sum() * (1 - TIE):
            return medoids
        entering, leaving = np.argwhere(costs <= costs.min() * (1 + TIE))[0]
        medoids = np.sort(np.append(np.delete(medoids, leaving), entering))


@fast_kernel
def _fill_swap_costs(
    distances: Floats, owners: Ints, nearest: Floats, second: Floats, costs: Floats
) -> None:
    """The total cost after every exchange, in one pass (Schubert and Rousseeuw, 2019).

    A point falls back on its second medoid only when its own leaves, so the rest is shared.
    """
    for entering in range(len(distances)):
        shared = 0.0
        for point in range(len(distances)):
            distance = distances[entering, point]
            kept = min(distance, nearest[point])
            shared += kept
            costs[entering, owners[point]] += min(distance, second[point]) - kept
        for leaving in range(costs.shape[1]):
            costs[entering, leaving] += shared
