"""The search for subpopulations in section 5.2 of the 2013 paper, as R's `fpc::pamk` does it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from modelist.assess.medoids import partitions
from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import InputError, check_choice, check_count, check_number

CRITERIA = ("silhouette", "calinski_harabasz")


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
    """Cluster `points` by one criterion. The options are those of `clusterings`."""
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
