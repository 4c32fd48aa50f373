"""The marginal likelihood of a metric, as that of a Gaussian process, and its gradient.

The covariance is amplitude² profile(distance) + slope² (linear kernel) + 1 + noise², plus unit² for
rows of one unit. The rows are cut into blocks whose likelihoods multiply, so the cost is linear in
their number.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

from modelist.common.arrays import Floats, Ints
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.problem import Problem
from modelist.search.auto.radial.metric import (
    AMPLITUDE,
    BEND,
    NOISE,
    POWER,
    SLOPE,
    SMOOTHNESS,
    UNIT,
    Metric,
    Recipe,
)
from modelist.terms.radial import profile_decay, profiles, squared_distances, warp

JITTER = 1e-10
_BLOCK_ROWS, _WHOLE_ROWS = 128, 256


class _Target(NamedTuple):
    """The warped, standardised target and the log Jacobian, with their derivatives in the warp."""

    values: Floats
    change: Floats
    log_jacobian: float
    jacobian_change: float


def _warped_target(unit: Floats, bend: float) -> _Target:
    bend = bend if abs(bend) > 1e-5 else 1e-5
    warped, change = warp(unit, bend)
    sd = warped.std() + 1e-9
    z = (warped - warped.mean()) / sd
    sd_change = (z * change).mean() / sd
    growth = np.expm1(bend)
    stretch = 1 + growth * unit
    return _Target(
        values=z,
        change=(change - change.mean()) / sd - z * sd_change,
        log_jacobian=np.log(growth / (bend * sd * stretch)).sum(),
        jacobian_change=((growth + 1) * (1 / growth - unit / stretch) - 1 / bend - sd_change).sum(),
    )


def _divide(rows: Ints, points: Floats, rng: np.random.Generator | None) -> list[Ints]:
    """Cut rows into blocks: as they come or, given a generator, by planes at random angles."""
    count = -(-len(rows) // _BLOCK_ROWS)
    if count == 1:
        return [rows]
    if rng is not None:
        rows = rows[np.argsort(rng.standard_normal(len(points)) @ points[:, rows], kind="stable")]
    cut = len(rows) * (count // 2) // count
    return _divide(rows[:cut], points, rng) + _divide(rows[cut:], points, rng)


def _solve(covariance: Floats, z: Floats) -> tuple[float, Floats, Floats]:
    """Minus the log likelihood of z; K^-1 z; and twice the former's gradient in K. Spoils K."""
    root, failed = dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    dual = dpotrs(root, z, lower=True)[0]
    loss = dual @ z / 2 + np.log(root.diagonal()).sum()
    inverse = dpotri(root, lower=True, overwrite_c=True)[0]
    excess = np.add(inverse, inverse.T, order="C")
    excess.flat[:: len(z) + 1] /= 2
    excess -= np.outer(dual, dual)
    return loss, dual, excess


class Misfit(NamedTuple):
    """Minus the log likelihood, its gradient, and the fit's unscaled slopes at the points."""

    loss: float
    gradient: Metric
    slopes: Floats


class Likelihood:
    """Some of the checked rows, in blocks.

    A smooth list learns best from blocks of neighbours, which show what happens close by, and a
    rough one from blocks that each cover the whole table.
    """

    def __init__(
        self, problem: Problem, inputs: Inputs, recipe: Recipe, most: int, rng: np.random.Generator
    ) -> None:
        self._inputs, self._recipe = inputs, recipe
        rows, units = rng.permutation(len(problem.checked)), None
        if problem.units:  # whole units, each of which stays in one block
            units = problem.units.codes[problem.checked]
            rows = rows[np.argsort(rng.permutation(problem.units.size)[units[rows]], kind="stable")]
        rows = rows[:most]
        blocks: list[Ints] = [rows]
        if len(rows) > _WHOLE_ROWS * min(2 * problem.effort, 1):
            points = inputs.standardise(warp(inputs.values, inputs.usual_warps[:, None])[0])
            if units is not None:
                _, firsts, codes = np.unique(units, return_index=True, return_inverse=True)
                points = points[:, firsts[codes]]
            blocks = _divide(rows, points, None if recipe.rough else rng)
        rows, self.n_rows = np.concatenate(blocks), len(rows)
        self._blocks = [slice(*cut) for cut in pairwise(np.cumsum([0, *map(len, blocks)]))]
        self._values = np.ascontiguousarray(inputs.values[:, rows])
        self._units = None if units is None else units[rows]
        self._counts, z = problem.weights[problem.checked][rows], problem.z[problem.checked][rows]
        self._unit_z, self._working = (z - problem.z.min()) / np.ptp(problem.z), None
        self._log_precisions = np.log(problem.precisions[problem.checked][rows])
        if problem.counts:  # its scale is known
            self._working = _Target(z / problem.eta_scale, np.zeros(len(z)), 0.0, 0.0)
        else:
            self._counts = self._counts / problem.rows.weights.mean()

    def misfit(self, metric: Metric) -> Misfit:
        """Raises `LinAlgError` where rounding leaves the covariance not positive."""
        inputs = self._inputs
        warped, warp_change = warp(self._values, metric.warps[:, None])
        standard, scales = (
            inputs.standardise(warped),
            np.exp(metric.log_scales)[inputs.features, None],
        )
        points = np.concatenate((standard * scales, metric.directions @ standard))
        target = self._working or _warped_target(self._unit_z, metric.scalars[BEND])
        parts = [
            self._block(metric, rows, points[:, rows], standard[:, rows], target)
            for rows in self._blocks
        ]
        losses, scalars, *by_rows = zip(*parts, strict=True)
        by_point, by_input, slopes = (np.concatenate(part, axis=1) for part in by_rows)
        by_scaled, by_ridge = by_point[: len(scales)], by_point[len(scales) :]
        by_input += by_scaled * scales + metric.directions.T @ by_ridge
        by_log_scale = (by_scaled * standard * scales).sum(axis=1)
        gradient = Metric(
            log_scales=np.bincount(inputs.features, by_log_scale).astype(float),
            warps=(by_input * warp_change).sum(axis=1) / inputs.spreads * inputs.continuous,
            scalars=np.sum(scalars, axis=0),
            directions=by_ridge @ standard.T,
        )
        gradient.scalars[BEND] -= target.jacobian_change
        return Misfit(sum(losses) - target.log_jacobian, gradient, slopes)

    def _block(
        self, metric: Metric, rows: slice, points: Floats, linear: Floats, target: _Target
    ) -> tuple[float, Floats, Floats, Floats, Floats]:
        """The loss; its gradients in the scalars, the points and the linear inputs; the slopes."""
        amplitude, noise, slope, unit = np.exp(2 * metric.scalars[:SMOOTHNESS])
        slope, noises = slope / self._inputs.n_features, noise / self._counts[rows]
        noises *= np.exp((1 - metric.scalars[POWER]) * self._log_precisions[rows])
        smoothness = self._recipe.smoothness(metric)
        distances = squared_distances(points, points)
        shape = profiles(points, points, smoothness)
        covariance = amplitude * shape + (slope * linear.T) @ linear + 1
        covariance.flat[:: len(shape) + 1] += noises + JITTER * amplitude
        if self._units is not None:
            together = self._units[rows, None] == self._units[rows]
            covariance += unit * together
        loss, dual, excess = _solve(covariance, target.values[rows])

        decay = profile_decay(distances, shape, smoothness)
        pull = excess * decay
        by_point = 2 * amplitude * (points @ pull - points * pull.sum(axis=0))
        by_input = slope * linear @ excess
        scalars = np.zeros(len(metric.scalars))
        scalars[AMPLITUDE] = amplitude * np.vdot(excess, shape)
        scalars[NOISE] = excess.diagonal() @ noises
        scalars[POWER] = -excess.diagonal() * noises @ self._log_precisions[rows] / 2
        scalars[SLOPE] = np.vdot(by_input, linear)
        scalars[UNIT] = 0 if self._units is None else unit * np.vdot(excess, together)
        scalars[BEND] = dual @ target.change[rows]
        if not self._recipe.rough:
            shape *= np.log(shape + 1e-300)
            scalars[SMOOTHNESS] = (
                amplitude / 2 * (np.vdot(excess, shape) + np.vdot(pull, distances))
            )
        return loss, scalars, by_point, by_input, (points * dual) @ decay - points * (decay @ dual)
