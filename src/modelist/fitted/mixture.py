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
_MAX_ITERATIONS = 200


def log_student_density(t: Floats, dof: Floats | float) -> Floats:
    """The log density of Student's t, without the start-up cost of each call to `scipy.stats`."""
    height = special.poch(dof / 2, 0.5) / np.sqrt(dof * np.pi)
    density: Floats = np.log(height) - (dof + 1) / 2 * np.log1p(t * t / dof)
    return density


def _sides(t: Floats, skew: float) -> Floats:
    return 1 + skew * np.sign(t)


def skewed_moments(dof: Floats | float, skew: Floats | float) -> tuple[Floats, Floats]:
    """The mean and variance of a t whose sides have the scales 1 - skew and 1 + skew.

    That is the two-piece t of Fernández and Steel (1998). Under 3 degrees of freedom, where the
    variance soon becomes infinite, both are as at 3.
    """
    dof = np.clip(dof, 3, _NORMAL_DOF)
    mean = 4 * skew * dof / (dof - 1) * np.exp(log_student_density(np.zeros(()), dof))
    return mean, (1 + 3 * skew**2) * dof / (dof - 2) - mean**2


def skewed_cdf(t: Floats, dof: float, skew: float) -> Floats:
    """Its distribution function, with the mode at 0."""
    sides = _sides(t, skew)
    return np.asarray((1 - skew) / 2 + sides * (special.stdtr(dof, t / sides) - 0.5))


@lru_cache(maxsize=256)
def _cubics(dof: float, skew: float) -> Floats:
    """The four coefficients of each cell's cubic, with shape (cells, 4)."""
    u = np.linspace(-1, 1, _CELLS + 1)[1:-1]
    t = _KNEE * u / (1 - np.abs(u))
    density = np.exp(log_student_density(t / _sides(t, skew), dof))
    value = np.concatenate(([0.0], skewed_cdf(t, dof, skew), [1.0]))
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
    probabilities: Floats,
    guesses: Floats,
    sds: Floats,
    locations: Floats,
    precisions: Floats,
    weights: Floats,
    tables: Ints,
    cubics: Floats,
    starts: Ints,
    targets: Floats,
) -> Floats:
    """Newton's method for each row, bisecting whenever it leaves the bracket or stalls.

    A row whose probability is NaN gets the distribution function at its guess instead.
    """
    roots = np.empty(len(locations))
    for row in range(len(roots)):
        probability, y, reach = probabilities[row], guesses[row], sds[row]
        tolerance = 1e-5 * min(probability, 1 - probability)  # the step that follows squares this
        low, high, stride = -np.inf, np.inf, 4 * reach
        for _ in range(_MAX_ITERATIONS):
            total, density = _distribution(
                y, locations[row], precisions[row], weights, tables, cubics, starts, targets
            )
            if np.isnan(probability):
                y = total
                break
            gap = total - probability
            low, high = (y, high) if gap < 0 else (low, y)
            step = -gap / density
            trusted = low < y + step < high and abs(step) < stride / 2
            if abs(gap) < tolerance:
                y += step if trusted else 0.0
                break
            if not trusted and high - low == np.inf:
                step, reach = (reach if gap < 0 else -reach), 2 * reach
            elif not trusted:
                step = (low + high) / 2 - y
            stride, y = abs(step), y + step
            if stride <= 1e-12 * sds[row]:
                break
        roots[row] = y
    return roots


class Mixture:
    """For each row, a mixture of Student-t components, in groups that share a target scale.

    `locations` and `scales` hold an array of shape (components, rows) for each group. With a
    `skew` the components are two-piece, and their locations are still their means.
    """

    def __init__(
        self,
        targets: list[TargetScale],
        locations: list[Floats],
        scales: list[Floats],
        weights: Floats,
        dof: Floats,
        skew: float = 0.0,
    ) -> None:
        self._targets, self._skew = targets, skew
        self._starts = starts_of(np.array([len(part) for part in locations]))
        self._weights = weights / weights.sum()
        self._dofs, self._tables = np.unique(np.minimum(dof, _NORMAL_DOF), return_inverse=True)
        shifts, factors = (part[self._tables] for part in skewed_moments(self._dofs, skew))
        self._moments(locations, scales, factors)
        self._scales = np.ascontiguousarray(np.concatenate(scales).T)
        self._modes = np.ascontiguousarray(np.concatenate(locations).T)
        if skew:
            self._modes -= shifts * self._scales
        self._arrays = (
            self._modes,
            1 / np.maximum(self._scales, 1e-150),
            self._weights,
            self._tables,
            np.concatenate([_cubics(dof, skew) for dof in self._dofs.tolist()]),
            self._starts,
            np.array([(t.centre, t.scale, t.bend) for t in targets], dtype=np.float64),
        )

    def _moments(self, locations: list[Floats], scales: list[Floats], factors: Floats) -> None:
        """Set `mean` and `sd`, taking a group on a bent scale as normal there."""
        shares, means, variances = [], [], []
        for k, target in enumerate(self._targets):
            own = slice(self._starts[k], self._starts[k + 1])
            shares.append(self._weights[own].sum())
            weights = self._weights[own] / max(shares[-1], 1e-300)
            mean = weights @ locations[k]
            variance = (
                weights @ (locations[k] - mean) ** 2 + weights * factors[own] @ scales[k] ** 2
            )
            means.append(target.inverse(mean + target.bend * variance / 2))
            variances.append(variance * target.slope(means[-1]) ** 2)
        self.mean: Floats = np.array(shares) @ means
        self.sd: Floats = np.sqrt(np.array(shares) @ (variances + (means - self.mean) ** 2))

    def log_density(self, y: Floats) -> Floats:
        """At one value for each row. It does not use the tables, which are coarse far out."""
        sizes = np.diff(self._starts)
        z = np.repeat([target.forward(y) for target in self._targets], sizes, axis=0).T
        slopes = np.repeat([target.slope(y) for target in self._targets], sizes, axis=0).T
        scales = np.maximum(self._scales, 1e-100)
        t = (z - self._modes) / scales
        each = log_student_density(t / _sides(t, self._skew), self._dofs[self._tables])
        each = np.where(slopes > 0, each - np.log(scales * np.maximum(slopes, 1e-100)), -np.inf)
        return np.asarray(special.logsumexp(each, b=self._weights, axis=1))

    def cdf(self, y: Floats) -> Floats:
        """At one finite value for each row."""
        return _solve(np.full(len(y), np.nan), np.array(y), self.sd, *self._arrays).clip(0, 1)

    def quantile(self, probability: Floats | float) -> Floats:
        """One value for each row, for probabilities between 0 and 1."""
        probabilities = np.full(len(self.sd), probability)
        guesses = self.mean + self.sd * special.ndtri(probabilities)
        return _solve(probabilities, guesses, self.sd, *self._arrays)
