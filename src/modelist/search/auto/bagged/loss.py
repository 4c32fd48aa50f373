"""What a learner descends: the family's deviance on some of the rows, with the units' effects."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.auto.problem import MAX_ETA, Problem


class Loss:
    """Rows count for their `weights`. The learner keeps `fit`, without the effects, up to date."""

    def __init__(self, problem: Problem, weights: Floats) -> None:
        self._problem, self.weights = problem, weights
        self.fit: Floats = np.zeros(len(weights))
        self.effects: Floats = np.zeros(problem.units.size if problem.units else 1)
        self.effect_variances: Floats = np.zeros(len(self.effects))  # over the noise's
        self._units = problem.units.codes if problem.units else np.zeros(len(weights), dtype=int)

    @property
    def with_effects(self) -> Floats:
        return self.fit + self.effects[self._units]

    def derivatives(self, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """Minus the loss's slope in the fit at some rows, and its curvature."""
        problem, eta = self._problem, self.fit[rows] + self.effects[self._units[rows]]
        curvatures = self.weights[rows]
        if problem.counts:
            eta = eta.clip(-MAX_ETA, MAX_ETA)
            z, information = problem.scoring(eta, rows)
            curvatures = curvatures * information
        else:  # a prediction stops at an end where targets pile up, so passing it costs nothing
            z, (low, high) = problem.z[rows], problem.ends
            z = np.where(((z <= low) & (eta < z)) | ((z >= high) & (eta > z)), eta, z)
        return curvatures * (z - eta), curvatures

    def refit_effects(self) -> None:
        """One Newton step for each unit's effect, under its normal prior."""
        if units := self._problem.units:
            pulls, masses = (np.bincount(units.codes, each) for each in self.derivatives())
            self.effect_variances = 1 / (masses + 1 / units.ratio)
            steps = (pulls - self.effects / units.ratio) * self.effect_variances
            self.effects += steps.clip(-1, 1)
