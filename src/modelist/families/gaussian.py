"""Noise that adds to the target, or to its logarithm. `noise` is its SD."""

from modelist.common.arrays import Floats
from modelist.families.base import Family, Values


class Gaussian(Family):
    """y = η + noise."""

    name = "gaussian"

    def link(self, mean: Floats) -> Floats:
        return mean

    def inverse_link(self, eta: Floats) -> Floats:
        return eta

    def mean(self, eta: Floats, variance: Values = 0.0) -> Floats:
        return eta

    def log_slope(self, y: Floats) -> Values:
        return 0.0

    def check(self, y: Floats, trials: Values, what: str) -> None:
        """Any number will do."""


class Lognormal(Family):
    """log y = η + noise."""

    name = "lognormal"

    def check(self, y: Floats, trials: Values, what: str) -> None:
        self._refuse(y <= 0, y, what, "positive values")
