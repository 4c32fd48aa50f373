"""Learn the metric of a radial list by the marginal likelihood of a Gaussian process.

The covariance is amplitude² profile(distance) + slope² (linear kernel) + 1 + noise². The rows are
cut into blocks whose likelihoods multiply, so the cost is linear in their number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs
from scipy.optimize import minimize

from modelist.common.arrays import Floats
from modelist.search.candidates import Problem
from modelist.search.smooth.inputs import Inputs
from modelist.terms.radial import ROUGH, profile, profile_decay, squared_distances, warp

JITTER = 1e-10
_BLOCK_ROWS = 200
_FAILED = 1e10
AMPLITUDE, NOISE, SLOPE, SMOOTHNESS, BEND = range(5)
_SCALAR_MEANS = np.array([-0.3, -1.0, -1.0, 1.0, 0.0])
_SCALAR_SDS = np.array([2.0, 3.0, 1.5, 2.0, 1.0])
_SCALAR_BOUNDS = [(-5, 6), (-9, 1), (-8, 3), (-2, 7), (-4, 4)]


@dataclass(frozen=True)
class Recipe:
    """A kind of radial list. The spreads are of Student-t priors on log scales and on warps."""

    name: str
    rough: bool
    bends: bool  # whether it may warp the target
    scale_spread: float
    warp_spread: float
    steps: int


class Metric(NamedTuple):
    """The parameters. `scalars` holds the logs of all but the last, the target's warp."""

    log_scales: Floats  # for each feature
    warps: Floats  # for each input
    scalars: Floats
    directions: Floats  # (ridges, inputs)

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: Floats) -> "Metric":
        scales, warps, scalars, directions = np.split(flat, np.cumsum([len(p) for p in self[:3]]))
        return Metric(scales, warps, scalars, directions.reshape(self.directions.shape))


def _symmetrising_warps(inputs: Inputs) -> Floats:
    """The warp that best removes each input's skew, which is the centre of its prior."""
    strengths = np.linspace(-5, 5, 21)
    values = inputs.values[:, :: max(1, inputs.values.shape[1] // 500)]
    costs = []
    for strength in strengths:
        warped = warp(values, strength)[0]
        warped -= warped.mean(axis=1, keepdims=True)
        squares = warped * warped
        skews = (squares * warped).mean(axis=1) / (squares.mean(axis=1) + 1e-12) ** 1.5
        costs.append(
            np.maximum(np.abs(skews), 2 * np.sqrt(2 / values.shape[1])) + 0.03 * abs(strength)
        )
    return np.asarray(strengths[np.argmin(costs, axis=0)] * inputs.continuous)


def _student_penalty(deviations: Floats, spread: Floats | float) -> tuple[float, Floats]:
    """Minus the log density of Student's t with 3 degrees of freedom, and its gradient."""
    base = 3 * spread**2
    return float(2 * np.log1p(deviations**2 / base).sum()), 4 * deviations / (base + deviations**2)


class Evidence:
    """The posterior of a metric, given some of the checked rows."""

    def __init__(self, problem: Problem, inputs: Inputs, rng: np.random.Generator) -> None:
        self.inputs, self._advance = inputs, problem.advance
        self.prior_warps = _symmetrising_warps(inputs)
        warped = warp(inputs.values, self.prior_warps[:, None])[0]
        self.centres = warped.mean(axis=1)
        self.spreads = np.where(inputs.continuous, warped.std(axis=1) + 1e-3, 0.7)
        self.n_features = int(inputs.features[-1]) + 1
        self.usual_log_scale = -0.5 * np.log(self.n_features) - 0.3
        most = int(3 * _BLOCK_ROWS * np.clip(problem.effort, 1 / 3, 5))
        rows = rng.permutation(len(problem.checked))[:most]
        self._values, self._counts = (
            inputs.values[:, rows],
            problem.training.weights[problem.checked][rows],
        )
        low, high = problem.z.min(), problem.z.max()
        self._unit_z = (problem.z[problem.checked][rows] - low) / (high - low)
        cuts = np.linspace(0, len(rows), -(-len(rows) // _BLOCK_ROWS) + 1).astype(int)
        self._blocks = [slice(*cut) for cut in zip(cuts, cuts[1:], strict=False)]
        self.n_rows = len(rows)

    def start(self) -> Metric:
        log_scales = np.full(self.n_features, self.usual_log_scale)
        return Metric(log_scales, self.prior_warps, _SCALAR_MEANS, np.zeros((0, len(self.centres))))

    def _target(self, bend: float) -> tuple[Floats, Floats, float, float]:
        """The warped, standardised target, and the log Jacobian, each with its derivative."""
        bend = bend if abs(bend) > 1e-5 else 1e-5
        warped, change = warp(self._unit_z, bend)
        sd = warped.std() + 1e-9
        z = (warped - warped.mean()) / sd
        sd_change = (z * change).mean() / sd
        growth = np.expm1(bend)
        stretch = 1 + growth * self._unit_z
        log_jacobian = np.log(growth / (bend * sd * stretch)).sum()
        its_change = (
            (growth + 1) * (1 / growth - self._unit_z / stretch) - 1 / bend - sd_change
        ).sum()
        return z, (change - change.mean()) / sd - z * sd_change, log_jacobian, its_change

    def _points(self, metric: Metric) -> tuple[Floats, Floats, Floats]:
        """The standardised inputs, their derivatives in the warps, and the points."""
        warped, change = warp(self._values, metric.warps[:, None])
        standard = (warped - self.centres[:, None]) / self.spreads[:, None]
        scales = np.exp(metric.log_scales)[self.inputs.features, None]
        points = np.concatenate((standard * scales, metric.directions @ standard))
        return standard, change / self.spreads[:, None], points

    def misfit(self, metric: Metric, rough: bool) -> tuple[float, Metric, Floats]:
        """Minus the log likelihood, its gradient, and the fit's slopes at the points."""
        standard, standard_change, points = self._points(metric)
        amplitude, noise, slope = np.exp(2 * metric.scalars[:SMOOTHNESS])
        slope /= self.n_features
        smoothness = ROUGH if rough else float(np.exp(metric.scalars[SMOOTHNESS]))
        z, z_change, log_jacobian, jacobian_change = self._target(metric.scalars[BEND])
        loss, scalars = -log_jacobian, np.array([0, 0, 0, 0, -jacobian_change])
        by_point, by_input, slopes = (
            np.empty_like(points),
            np.empty_like(standard),
            np.empty_like(points),
        )
        for rows in self._blocks:
            here, linear = points[:, rows], standard[:, rows]
            distances = squared_distances(here, here)
            shape = profile(distances, smoothness)
            covariance = amplitude * shape + (slope * linear.T) @ linear + 1
            covariance.flat[:: len(shape) + 1] += noise / self._counts[rows] + JITTER * amplitude
            root, failed = dpotrf(covariance.T, lower=True, overwrite_a=True)
            if failed:
                return _FAILED, metric.like(np.zeros_like(metric.flat())), np.zeros_like(points)
            dual = dpotrs(root, z[rows], lower=True)[0]
            loss += dual @ z[rows] / 2 + np.log(root.diagonal()).sum()
            inverse = dpotri(root, lower=True, overwrite_c=True)[0]
            excess = inverse + inverse.T  # twice the gradient in the covariance, once complete
            excess.flat[:: len(shape) + 1] /= 2
            excess -= np.outer(dual, dual)
            decay = profile_decay(distances, shape, smoothness)
            slopes[:, rows] = (here * dual) @ decay - here * (decay @ dual)
            pull = excess * decay
            by_point[:, rows] = 2 * amplitude * (here @ pull - here * pull.sum(axis=0))
            by_input[:, rows] = slope * linear @ excess
            scalars[AMPLITUDE] += amplitude * np.vdot(excess, shape)
            scalars[NOISE] += noise * excess.diagonal() @ (1 / self._counts[rows])
            scalars[SLOPE] += np.vdot(by_input[:, rows], linear)
            scalars[BEND] += dual @ z_change[rows]
            if not rough:
                shape *= np.log(shape + 1e-300)
                scalars[SMOOTHNESS] += (
                    amplitude / 2 * (np.vdot(excess, shape) + np.vdot(pull, distances))
                )
        features = self.inputs.features
        by_scaled, by_ridge = by_point[: len(features)], by_point[len(features) :]
        by_input += (
            by_scaled * np.exp(metric.log_scales)[features, None] + metric.directions.T @ by_ridge
        )
        gradient = Metric(
            np.bincount(features, (by_scaled * points[: len(features)]).sum(axis=1)),
            (by_input * standard_change).sum(axis=1) * self.inputs.continuous,
            scalars,
            by_ridge @ standard.T,
        )
        return float(loss), gradient, slopes

    def penalty(self, metric: Metric, recipe: Recipe, reaches: Floats) -> tuple[float, Metric]:
        """Minus the log prior, and its gradient. `reaches` are the prior SDs of the directions."""
        level = metric.log_scales.mean()
        scales, by_scale = _student_penalty(metric.log_scales - level, recipe.scale_spread)
        drift = (level - self.usual_log_scale) / 1.5
        by_scale += drift / 1.5 / self.n_features - by_scale.mean()
        warp_spreads = recipe.warp_spread + 0.2 * np.abs(self.prior_warps)
        warps, by_warp = _student_penalty(metric.warps - self.prior_warps, warp_spreads)
        scalars, directions = (
            (metric.scalars - _SCALAR_MEANS) / _SCALAR_SDS,
            metric.directions / reaches,
        )
        loss = scales + warps + (drift**2 + scalars @ scalars + np.vdot(directions, directions)) / 2
        return float(loss), Metric(by_scale, by_warp, scalars / _SCALAR_SDS, directions / reaches)

    def optimise(
        self, start: Metric, recipe: Recipe, steps: int, reaches: Floats
    ) -> tuple[Metric, float]:
        """The most probable metric that L-BFGS finds from `start`, and its misfit."""

        def objective(flat: Floats) -> tuple[float, Floats]:
            self._advance(0)
            metric = start.like(flat)
            misfit, gradient, _ = self.misfit(metric, recipe.rough)
            penalty, pull = self.penalty(metric, recipe, reaches)
            scale = 10 / self.n_rows  # so that the first step, along the gradient, is a fair size
            return scale * (misfit + penalty), scale * (gradient.flat() + pull.flat())

        bounds = [(-9, 4)] * len(start.log_scales) + [(-7, 7)] * len(start.warps) + _SCALAR_BOUNDS
        if not recipe.bends:
            bounds[-1] = (0, 0)
        bounds += [(-30, 30)] * start.directions.size
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4, "maxcor": 20}
        found = minimize(
            objective, start.flat(), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        metric = start.like(found.x)
        return metric, found.fun * self.n_rows / 10 - self.penalty(metric, recipe, reaches)[0]
