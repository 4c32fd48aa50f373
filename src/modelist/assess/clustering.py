"""The search for subpopulations in section 5.2 of the 2013 paper, as R's `fpc::pamk` does it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import InputError, check_choice, check_count, check_number
from modelist.common.jit import fast_kernel

CRITERIA = ("silhouette", "calinski_harabasz")
# Costs closer than this share of the total are ties, so rounding never decides between them.
TIE = 1e-12


@dataclass(frozen=True)
class Clustering:
    """The partition that one criterion prefers."""

    criterion: str
    labels: Ints
    """Each point's cluster, numbered from 0 in order of first appearance."""
    medoids: Ints
    """The row of each cluster's medoid."""
    scores: dict[int, float]
    """The criterion, by number of clusters."""
    p_value: float
    """The Duda-Hart test of one normal cluster against two."""

    @property
    def n_clusters(self) -> int:
        return len(self.medoids)


def cluster(points: ArrayLike, criterion: str = "silhouette", **options: Any) -> Clustering:
    """Partition points around medoids, and choose the number of clusters, as `fpc::pamk` does.

    Parameters
    ----------
    points : array of shape (n_rows, n_columns)
        Distances are Euclidean and unscaled.
    criterion : {"silhouette", "calinski_harabasz"}
    **options
        `max_clusters` (10); `alpha` (0.001), the level at which the Duda-Hart test must reject
        one cluster; `max_rows` (1,000) and `random_state` (0), for the sample of a longer table.

    Returns
    -------
    Clustering
        It has `n_clusters`, `labels`, `medoids`, `scores` and `p_value`.

    References
    ----------
    Kaufman and Rousseeuw (1990), Finding Groups in Data, chapter 2.

    Examples
    --------
    >>> cluster(np.r_[np.linspace(0, 1, 30), np.linspace(9, 10, 30)]).n_clusters
    2
    """
    check_choice("criterion", criterion, CRITERIA)
    return clusterings(points, **options)[criterion]


def clusterings(
    points: ArrayLike,
    *,
    max_clusters: int = 10,
    alpha: float = 0.001,
    max_rows: int = 1000,
    random_state: int = 0,
) -> dict[str, Clustering]:
    """Partition `points` (rows, columns) around medoids, choosing the count by each criterion.

    Distances are Euclidean and unscaled. One cluster is chosen unless the Duda-Hart test rejects
    it at level `alpha`. Past `max_rows`, a random sample decides the medoids, the scores and
    the test, and every row then joins its nearest medoid.
    """
    everyone = _check_points(points)
    size = min(len(everyone), check_count("max_rows", max_rows, 3, 10_000))
    most = min(check_count("max_clusters", max_clusters, 2), size - 1)
    rng = np.random.default_rng(check_count("random_state", random_state, 0))
    rows = np.sort(rng.choice(len(everyone), size, replace=False))
    sample = everyone[rows]
    distances = cdist(sample, sample)

    medoids = {len(found): found for found in partitions(distances, most)}
    labels = {count: distances[found].argmin(axis=0) for count, found in medoids.items()}
    p_value = duda_hart(sample, labels[2]) if labels else 1.0
    several = p_value < check_number("alpha", alpha, 0, 1)

    def choose(criterion: str, scores: dict[int, float]) -> Clustering:
        centre = distances.sum(axis=1).argmin(keepdims=True)
        best = medoids[max(scores, key=scores.__getitem__)] if several else centre
        return Clustering(criterion, *_assign(everyone, rows[best]), scores, p_value)

    widths = {count: silhouette(distances, each) for count, each in labels.items()}
    ratios = {count: calinski_harabasz(sample, each) for count, each in labels.items()}
    return dict(zip(CRITERIA, map(choose, CRITERIA, (widths, ratios)), strict=True))


def partitions(distances: Floats, most: int) -> Iterator[Ints]:
    """Yield the medoids for 2, 3, ... `most` clusters, by PAM (Kaufman and Rousseeuw, 1990)."""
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


def silhouette(distances: Floats, labels: Ints) -> float:
    """The mean silhouette width. A point alone in its cluster counts as zero."""
    members = np.eye(labels.max() + 1)[labels]
    sums, sizes = distances @ members, members.sum(axis=0)
    others = sizes[labels] - 1
    within = (sums * members).sum(axis=1) / np.maximum(others, 1)
    between = np.where(members, np.inf, sums / sizes).min(axis=1)
    return float(np.mean((others > 0) * (between - within) / np.maximum(within, between)))


def calinski_harabasz(points: Floats, labels: Ints) -> float:
    """The variance between clusters over that within them; infinite if none is left within."""
    count, share = int(labels.max()) + 1, _share_within(points, labels)
    return (len(points) - count) / (count - 1) * (1 - share) / share if share else np.inf


def duda_hart(points: Floats, labels: Ints) -> float:
    """The p-value of one spherical normal cluster against the two in `labels`."""
    n_rows, width = points.shape
    expected = 1 - 2 / (np.pi * width)
    variance = 2 * (1 - 8 / (np.pi**2 * width)) / (n_rows * width)
    return float(ndtr((_share_within(points, labels) - expected) / np.sqrt(variance)))


def _share_within(points: Floats, labels: Ints) -> float:
    groups = (points[labels == label] for label in range(labels.max() + 1))
    within = sum(len(group) * group.var(axis=0).sum() for group in groups)
    return float(within / (len(points) * points.var(axis=0).sum()))


def _assign(points: Floats, medoids: Ints) -> tuple[Ints, Ints]:
    chunks = row_chunks(len(points), len(medoids))
    labels = np.concatenate([cdist(points[rows], points[medoids]).argmin(1) for rows in chunks])
    order = np.argsort(np.unique(labels, return_index=True)[1])
    return np.argsort(order)[labels], medoids[order]


def _check_points(points: ArrayLike) -> Floats:
    try:
        values = np.asarray(points, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points to cluster must be numbers: {error}") from error
    if values.ndim not in (1, 2) or not values.size or not np.isfinite(values).all():
        raise InputError("The points to cluster must be a table of finite numbers, not empty.")
    return values.reshape(len(values), -1)
