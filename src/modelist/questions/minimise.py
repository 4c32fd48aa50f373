"""The least of a function over a region, for functions that are cheap only many points at a time.

Differential evolution (Storn and Price, 1997) picks the basin and the discrete columns, ranking
first by how far a point breaks the constraints (Deb, 2000). Where sums tie discrete columns
together, linearised mixed-integer programmes move them as one. SLSQP then refines the continuous
columns. SciPy's own evolution cannot keep to an equality, and loops over its population in Python.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import linalg, optimize

from modelist.common.arrays import Floats
from modelist.questions.region import TOLERANCE, Region

Score = Callable[[Floats], Floats]
"""From points to (1 + margins, points): the value, then margins that must not be negative."""

_FIRST, _PARENTS, _CHILDREN = 1024, 32, 128
_IDLE_ROUNDS = 4
_STEP = 1e-5
_REACHES = (1.0, 0.5, 0.25, 0.25, 0.1, 0.1, 0.01)


def minimise(
    region: Region,
    score: Score,
    rng: np.random.Generator,
    start: Floats | None = None,
    steps: int = 40,
) -> tuple[Floats, bool]:
    """The best point, with shape (columns, 1), and whether it meets every constraint.

    Given a `start`, it is the best point near that. Each stage takes at most so many `steps`.
    """

    def assess(points: Floats) -> Floats:
        """Rows: the points, their values, and how far they break the constraints."""
        scores = score(points)
        excess = (np.abs(region.excess(points)) - TOLERANCE).clip(0).sum(axis=0)
        return np.vstack((points, scores[0], 1e3 * excess - scores[1:].clip(max=0).sum(axis=0)))

    def fittest(*assessed: Floats) -> Floats:
        joined = np.hstack(assessed)
        joined = joined[:, np.lexsort(joined[-2:])]
        return joined[:, np.r_[True, np.diff(joined[:-2]).any(axis=0)]][:, :_PARENTS]

    if start is None:
        runs = rng.permutation(region.runs, axis=1)[:, :_FIRST]
        first = assess(region.repair(np.c_[region.witness, runs, region.sample(_FIRST, rng)]))
        parents, idle = fittest(first), 0
        for _ in range(steps if region.free.any() else 0):
            before = parents[-2:, 0]
            near = region.neighbours(parents[:-2, :1], _CHILDREN, rng)
            children = np.c_[near, _children(region, parents[:-2], rng)]
            parents = fittest(parents, assess(region.repair(children)))
            gains = before - parents[-2:, 0] > 1e-3 * first[-2:].std(axis=1) * [1, 0]
            if (idle := 0 if gains.any() else idle + 1) == _IDLE_ROUNDS:
                break
    else:
        parents = assess(start)
    for reach in _REACHES if region.sums[:, region.whole | region.listed].any() else ():
        point = parents[:-2, :1]
        if (leap := region.lowest(point, *_secants(region, score, point), reach)) is not None:
            parents = fittest(parents, assess(leap))
    best = fittest(parents, assess(_refined(region, score, parents[:-2, :1], steps)))
    return best[:-2, :1], not best[-1, 0]


def _children(region: Region, parents: Floats, rng: np.random.Generator) -> Floats:
    """Steps along the parents' differences, with a little noise and a few columns drawn anew."""
    picks = rng.random((3, _CHILDREN)) ** [[2], [1], [1]] * parents.shape[1]
    base, towards, away = parents[:, picks.astype(np.int64)].transpose(1, 0, 2)
    children = base + rng.random(_CHILDREN) * (towards - away)
    noise = rng.standard_normal(children.shape) * 10 ** rng.uniform(-3, -0.7, _CHILDREN)
    children += noise * region.span[:, None]
    children[region.is_factor] = np.where(rng.random(base.shape) < 0.8, base, away)[
        region.is_factor
    ]
    anew = rng.random(children.shape) < 0.5 / region.free.sum()
    return np.where(anew, region.sample(_CHILDREN, rng), children)


def _secants(region: Region, score: Score, point: Floats) -> tuple[Floats, Floats]:
    """The scores at a point, and their slopes on the unit box, over short steps inward."""
    steps = np.where(region.unit(point)[:, 0] > 0.5, -0.01, 0.01)
    scores = score(np.c_[point, point + np.diag(steps * region.span * ~region.is_factor)])
    return scores[:, 0], (scores[:, 1:] - scores[:, :1]) / steps


def _refined(region: Region, score: Score, point: Floats, steps: int) -> Floats:
    """Move the continuous columns, within the null space of the equalities."""
    moves = np.eye(len(point))[:, region.continuous]
    if region.equal.any() and moves.size:
        moves = moves @ linalg.null_space(region.sums[region.equal] @ moves, 1e-8)
    if not (width := moves.shape[1]):
        return point
    stencil = _STEP * np.c_[np.zeros(width), np.eye(width), -np.eye(width)]
    box = np.eye(len(point))[region.continuous]
    sums = np.r_[region.sums[~region.equal], box]
    here = sums @ region.unit(point)[:, 0]
    least = np.r_[region.least[~region.equal], np.zeros(len(box))] - here
    most = np.r_[region.most[~region.equal], np.ones(len(box))] - here

    def at(offsets: Floats) -> Floats:
        return np.asarray(point + region.span[:, None] * (moves @ offsets))

    @lru_cache(maxsize=2)
    def around(step: tuple[float, ...]) -> tuple[Floats, Floats]:
        scores = score(at(np.array(step)[:, None] + stencil))
        slopes = (scores[:, 1 : width + 1] - scores[:, width + 1 :]) / (2 * _STEP)
        return scores[:, 0], slopes

    values, slopes = around((0.0,) * width)
    scale = np.linalg.norm(slopes[0]) or 1.0
    margins = {
        "type": "ineq",
        "fun": lambda step: around(tuple(step))[0][1:] - 1e-7,  # so that it ends inside them
        "jac": lambda step: around(tuple(step))[1][1:],
    }
    found = optimize.minimize(
        lambda step: (around(tuple(step))[0][0] - values[0]) / scale,
        np.zeros(width),
        jac=lambda step: around(tuple(step))[1][0] / scale,
        method="SLSQP",
        constraints=[optimize.LinearConstraint(sums @ moves, least, most), margins],
        options={"maxiter": steps, "ftol": 1e-10},
    )
    moved = at(np.nan_to_num(found.x)[:, None])
    for edge in (region.low[:, None], region.high[:, None]):  # rounding leaves it just short of one
        moved = np.where(np.abs(moved - edge) < 1e-12 * region.span[:, None], edge, moved)
    return region.repair(moved)
