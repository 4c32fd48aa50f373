"""Look for signal that a predictor left behind: rows that are close should not err alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtri

from modelist.common.arrays import Floats, Ints

NEIGHBOURS = 6
MOST_ROWS = 2000
JOINT_COLUMNS = 5
FALSE_ALARMS = 0.002
LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Pattern:
    """Columns along which the errors could still be predicted."""

    columns: tuple[str, ...]
    share: float
    """The correlation of neighbours' errors: about the share of squared error at stake."""


def find_pattern(
    places: Floats, names: Sequence[str], errors: Floats, predictions: Floats, units: Ints
) -> Pattern | None:
    """The strongest pattern in `errors` that is beyond chance and large enough to matter.

    `places` is (columns, rows) on a common scale, with the columns that matter most first. Each
    column is tried alone, and the leading ones in pairs and all together. Rows of one unit err
    alike whatever the model, so they are never each other's neighbours.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(errors))[:MOST_ROWS]
    if len(rows) <= 2 * NEIGHBOURS or not names:
        return None
    # A prior's shrinkage leaves errors that follow the prediction. That is not a missing term.
    line = np.column_stack([np.ones(len(rows)), predictions[rows] - predictions[rows].mean()])
    left = errors[rows] - line @ np.linalg.lstsq(line, errors[rows])[0]
    if left.std() <= 1e-6 * predictions.std():  # an exact fit: only rounding is left
        return None
    # Jitter gives each of many tied rows neighbours of its own.
    points = places[:, rows].T + rng.normal(0, 1e-9, (len(rows), len(places)))
    views = _views(len(names))
    scaled, labels = left / left.std(), units[rows]
    shares, z = np.transpose([_likeness(points[:, view], scaled, labels) for view in views])
    real = (z > -ndtri(FALSE_ALARMS / len(views))) & (shares > LEAST_SHARE)
    if not real.any():
        return None
    # Views run from simple to complex: take the first that is nearly as strong as any.
    best = np.flatnonzero(real & (shares >= 0.8 * shares[real].max()))[0]
    return Pattern(tuple(names[column] for column in views[best]), float(shares[best]))


def _views(n_columns: int) -> list[tuple[int, ...]]:
    leading = tuple(range(min(n_columns, JOINT_COLUMNS)))
    together = [leading] if len(leading) > 2 else []
    return [*combinations(range(n_columns), 1), *combinations(leading, 2), *together]


def _likeness(points: Floats, errors: Floats, units: Ints) -> tuple[float, float]:
    """Moran's correlation over pairs of neighbours, and a z-score that allows uneven noise.

    All the pairs that join the same two units count as one piece of evidence.
    """
    pairs = _neighbours(points)
    pairs = pairs[:, units[pairs[0]] != units[pairs[1]]]
    first, second = errors[pairs]
    low, high = np.sort(units[pairs], axis=0)
    products = np.bincount(pd.factorize(low * (units.max() + 1) + high)[0], first * second)
    share = 2 * products.sum() / ((first @ first + second @ second) or 1.0)
    return float(share), float(products.sum() / (np.linalg.norm(products) or 1.0))


def _neighbours(points: Floats) -> Ints:
    """Pairs of rows that lie close, each pair once, with shape (2, pairs)."""
    n_rows, width = points.shape
    if width == 1:  # a sort is far quicker than a tree, which tells with hundreds of columns
        order = np.argsort(points[:, 0])
        return np.hstack([(order[:-lag], order[lag:]) for lag in range(1, NEIGHBOURS // 2 + 1)])
    own, others = np.arange(n_rows)[:, None], KDTree(points).query(points, NEIGHBOURS + 1)[1][:, 1:]
    pairs = np.unique(np.minimum(own, others) * n_rows + np.maximum(own, others))
    return np.array(np.divmod(pairs, n_rows))
