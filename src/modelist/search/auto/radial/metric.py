"""The parameters of a radial list, and their prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.problem import Problem
from modelist.terms.radial import ROUGH

AMPLITUDE, NOISE, SLOPE, UNIT, SMOOTHNESS, POWER, BEND = range(7)
_SCALAR_MEANS = np.array([-0.3, -1.0, -1.0, -1.5, 1.0, 0.7, 0.0])
_SCALAR_SDS = np.array([2.0, 3.0, 1.5, 1.5, 2.0, 0.5, 1.0])
_SCALAR_BOUNDS = [(-5, 6), (-9, 1), (-8, 3), (-7, 2), (-2, 7)]
_LEVEL_SD = 1.5  # of the mean of the log scales


class Metric(NamedTuple):
    """`scalars` holds the logs of the first five; the power of the problem's precisions that the
    noise follows; and the warp of the target.
    """

    log_scales: Floats  # for each feature
    warps: Floats  # for each input
    scalars: Floats
    directions: Floats  # (ridges, inputs)

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: Floats) -> "Metric":
        """The metric of this shape whose `flat` is given."""
        scales, warps, scalars, directions = np.split(flat, np.cumsum([len(p) for p in self[:3]]))
        return Metric(scales, warps, scalars, directions.reshape(self.directions.shape))


@dataclass(frozen=True)
class Recipe:
    """A kind of radial list. The spreads are of Student-t priors on log scales and on warps.

    A rough list has the exponential profile and leaves the target as it is. The others learn the
    smoothness of their profile and a warp of the target.
    """

    name: str
    rough: bool
    scale_spread: float
    warp_spread: float
    steps: int

    def smoothness(self, metric: Metric) -> float:
        return ROUGH if self.rough else float(np.exp(metric.scalars[SMOOTHNESS]))


def _student_penalty(deviations: Floats, spread: Floats | float) -> tuple[float, Floats]:
    """Minus the log density of Student's t with 3 degrees of freedom, and its gradient."""
    base = 3 * spread**2
    return float(2 * np.log1p(deviations**2 / base).sum()), 4 * deviations / (base + deviations**2)


@dataclass(frozen=True)
class MetricPrior:
    """Scales near each other, and warps near those that remove skew, unless the data insist.

    `reaches` are the SDs of the entries of a ridge's direction.
    """

    inputs: Inputs
    recipe: Recipe
    reaches: Floats | float = 1.0

    @property
    def _usual_log_scale(self) -> float:
        return float(-0.5 * np.log(self.inputs.n_features) - 0.3)

    def mode(self) -> Metric:
        log_scales = np.full(self.inputs.n_features, self._usual_log_scale)
        no_ridges = np.zeros((0, len(self.inputs.atoms)))
        return Metric(log_scales, self.inputs.usual_warps, _SCALAR_MEANS, no_ridges)

    def bounds(self, metric: Metric, problem: Problem) -> list[tuple[float, float]]:
        """For each entry of `metric.flat()`."""
        bends = not (self.recipe.rough or problem.has_few_values or problem.units)
        scalars: list[tuple[float, float]] = [*_SCALAR_BOUNDS, (0, 1), (-4, 4) if bends else (0, 0)]
        if problem.counts or self.recipe.rough:
            scalars[POWER] = (1, 1)
        if problem.counts:
            scalars[NOISE] = (-np.log(problem.eta_scale),) * 2
        columns = [(-9, 4)] * len(metric.log_scales) + [(-7, 7)] * len(metric.warps)
        return [*columns, *scalars, *[(-30, 30)] * metric.directions.size]

    def penalty(self, metric: Metric) -> tuple[float, Metric]:
        """Minus the log density, and its gradient."""
        level, usual_warps = metric.log_scales.mean(), self.inputs.usual_warps
        scales, by_scale = _student_penalty(metric.log_scales - level, self.recipe.scale_spread)
        drift = (level - self._usual_log_scale) / _LEVEL_SD
        by_scale += drift / _LEVEL_SD / len(by_scale) - by_scale.mean()
        warp_spreads = self.recipe.warp_spread + 0.2 * np.abs(usual_warps)
        warps, by_warp = _student_penalty(metric.warps - usual_warps, warp_spreads)
        scalars = (metric.scalars - _SCALAR_MEANS) / _SCALAR_SDS
        directions = metric.directions / self.reaches
        loss = scales + warps + (drift**2 + scalars @ scalars + np.vdot(directions, directions)) / 2
        return float(loss), Metric(
            by_scale, by_warp, scalars / _SCALAR_SDS, directions / self.reaches
        )

    def freedom(self, metric: Metric) -> float:
        """Roughly how many parameters the data decided: those that moved against their priors."""
        moves = np.concatenate(
            (
                (metric.log_scales - metric.log_scales.mean()) / self.recipe.scale_spread,
                (metric.warps - self.inputs.usual_warps) / self.recipe.warp_spread,
                metric.directions.ravel() / (0.05 * np.abs(metric.directions).max(initial=1e-9)),
            )
        )
        return 2 + len(metric.log_scales) / 4 + float((moves**2 / (1 + moves**2)).sum())
