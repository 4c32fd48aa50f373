"""Quantiles of a mixture of Student-t distributions, each on its own scale of the target."""

from functools import lru_cache

import numpy as np
from scipy import special

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel, inline_kernel
from modelist.fitted.target import TargetScale
from modelist.terms.sparse import starts_of

# The distribution function is tabulated against u = t / (|t| + _KNEE) and read by cubic Hermite
# interpolation, good to 1e-9. SciPy's own is some fifty times slower, and kernels cannot call it.
_CELLS = 1024
_KNEE = 4.0
_NORMAL_DOF = 1e10
_MAX_ITERATIONS = 100


def log_student_density(t: Floats, dof: Floats | float) -> Floats:
    """The log density of Student's t, without the start-up cost of each call to `scipy.stats`."""
    height = special.poch(dof / 2, 0.5) / np.sqrt(dof * np.pi)
    density: Floats = np.log(height) - (dof + 1) / 2 * np.log1p(t * t / dof)
    return density


@lru_cache(maxsize=256)
def _cubics(dof: float) -> Floats:
    """The four coefficients of each cell's cubic, with shape (cells, 4)."""
    u = np.linspace(-1, 1, _CELLS + 1)[1:-1]
    t = _KNEE * u / (1 - np.abs(u))
    density = np.exp(log_student_density(t, dof))
    value = np.concatenate(([0.0], special.stdtr(dof, t), [1.0]))
    slope = np.pad(density * _KNEE / (1 - np.abs(u)) ** 2 * 2 / _CELLS, 1)
    rise, left, right = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack((value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise))


@inline_kernel
def _look_up(cubics: Floats, table: int, t: float) -> tuple[float, float]:
    """The distribution function and the density at t."""
    shrink = 1.0 / (abs(t) + _KNEE)
    place = (t * shrink + 1.0) * (_CELLS / 2)
    if not place < _CELLS:  # NaN too, which must never become an index
        return 1.0, 0.0
    cell = max(int(place), 0)
    s, at = place - cell, table * _CELLS + cell
    c1, c2, c3 = cubics[at, 1], cubics[at, 2], cubics[at, 3]
    slope = (c1 + s * (2 * c2 + 3 * s * c3)) * (_CELLS / 2 * _KNEE) * shrink * shrink
    return cubics[at, 0] + s * (c1 + s * (c2 + s * c3)), slope


@fast_kernel
def _distribution(
    y: float,
    locations: Floats,
    precisions: Floats,
    weights: Floats,
    tables: Ints,
    cubics: Floats,
    starts: Ints,
    targets: Floats,
) -> tuple[float, float]:
    """The mixture's distribution function and density at y, for one row."""
    total, density = 0.0, 0.0
    for group in range(len(targets)):
        centre, scale, bend = targets[group, 0], targets[group, 1], targets[group, 2]
        z = (y - centre) / scale
        stretch = max(1.0 + bend * z, 1e-300)
        if bend != 0:
            z = np.log(stretch) / bend
        steepness = 0.0
        for k in range(starts[group], starts[group + 1]):
            below, slope = _look_up(cubics, tables[k], (z - locations[k]) * precisions[k])
            total += weights[k] * below
            steepness += weights[k] * slope * precisions[k]
        if stretch > 1e-300:  # there is no mass past the origin of a bent scale
            density += steepness / (scale * stretch)
    return total, density


@fast_kernel
def _solve(
    probability: float,
    brackets: Floats,
    locations: Floats,
    precisions: Floats,
    weights: Floats,
    tables: Ints,
    cubics: Floats,
    starts: Ints,
    targets: Floats,
) -> Floats:
    """Newton's method for each row, bisecting whenever it leaves the bracket or stalls."""
    roots = np.empty(len(locations))
    tolerance = 1e-5 * min(probability, 1 - probability)  # the step that follows squares this
    for row in range(len(roots)):
        low, y, high = brackets[0, row], brackets[1, row], brackets[2, row]
        stride = 2 * (high - low)
        for _ in range(_MAX_ITERATIONS):
            if not low < high:
                break
            total, density = _distribution(
                y, locations[row], precisions[row], weights, tables, cubics, starts, targets
            )
            gap = total - probability
            low, high = (y, high) if gap < 0 else (low, y)
            step = -gap / density
            trusted = low < y + step < high and abs(step) < stride / 2
            if abs(gap) < tolerance:
                y += step if trusted else 0.0
                break
            following = y + step if trusted else (low + high) / 2
            stride, y = abs(following - y), following
            if stride == 0:
                break
        roots[row] = y
    return roots


class Mixture:
    """For each row, a mixture of Student-t components, in groups that share a target scale.

    `locations` and `scales` hold an array of shape (components, rows) for each group.
    """

    def __init__(
        self,
        targets: list[TargetScale],
        locations: list[Floats],
        scales: list[Floats],
        weights: Floats,
        dof: Floats,
    ) -> None:
        self._targets = targets
        self._starts = starts_of(np.array([len(part) for part in locations]))
        self._locations = np.ascontiguousarray(np.concatenate(locations).T)
        self._scales = np.ascontiguousarray(np.concatenate(scales).T)
        self._weights = weights / weights.sum()
        self._dofs, self._tables = np.unique(np.minimum(dof, _NORMAL_DOF), return_inverse=True)
        self._arrays = (
            self._locations,
            1 / np.maximum(self._scales, 1e-150),
            self._weights,
            self._tables,
            np.concatenate([_cubics(dof) for dof in self._dofs.tolist()]),
            self._starts,
            np.array([(t.centre, t.scale, t.bend) for t in targets], dtype=np.float64),
        )

    def log_density(self, y: Floats) -> Floats:
        """At one value for each row. It does not use the tables, which are coarse far out."""
        sizes = np.diff(self._starts)
        z = np.repeat([target.forward(y) for target in self._targets], sizes, axis=0).T
        slopes = np.repeat([target.slope(y) for target in self._targets], sizes, axis=0).T
        scales = np.maximum(self._scales, 1e-100)
        each = log_student_density((z - self._locations) / scales, self._dofs[self._tables])
        each = np.where(slopes > 0, each - np.log(scales * np.maximum(slopes, 1e-100)), -np.inf)
        return np.asarray(special.logsumexp(each, b=self._weights, axis=1))

    def quantile(self, probability: float) -> Floats:
        """One value for each row."""
        own = self._scales * special.stdtrit(self._dofs, probability)[self._tables]
        own += self._locations
        # The mixture's quantile lies among its components', and usually near their average.
        lows, guess, highs = [], np.zeros(len(own)), []
        for target, start, stop in zip(self._targets, self._starts, self._starts[1:], strict=False):
            part, weights = own[:, start:stop], self._weights[start:stop]
            lows.append(target.inverse(part.min(axis=1)))
            highs.append(target.inverse(part.max(axis=1)))
            guess += weights.sum() * target.inverse(
                np.einsum("ij,j->i", part, weights) / weights.sum()
            )
        low, high = np.min(lows, axis=0), np.max(highs, axis=0)
        return _solve(probability, np.array([low, guess.clip(low, high), high]), *self._arrays)
