"""What the fitted list and the searches ask of a family.

η is the linear predictor, with any offset added. `noise` is the family's dispersion, and `trials`
is 1 for every family but the binomial. All arguments broadcast.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.common.errors import InputError

Values = Floats | float
MAX_LOG = 230.0
"""The logarithm of the largest value that a table may hold."""


class Family(ABC):
    """A continuous family: link(y) is η plus noise. As written here, the link is the logarithm."""

    name: ClassVar[str]
    discrete: ClassVar[bool] = False
    size: ClassVar[str | None] = None  # the role of the column, if any, that multiplies the mean

    def link(self, mean: Floats) -> Floats:
        """η for a mean, which is that of one trial. It is infinite outside the family's range."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(mean, 0))

    def inverse_link(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, MAX_LOG))

    def mean(self, eta: Floats, variance: Values = 0.0) -> Floats:
        """The mean of the inverse link, where η is uncertain: normal, with this variance."""
        return self.inverse_link(eta + variance / 2)

    def log_slope(self, y: Floats) -> Values:
        """log dη/dy, which turns a density of link(y) into one of y."""
        return -self.link(y)

    @abstractmethod
    def check(self, y: Floats, trials: Values, what: str) -> None:
        """Raise unless the family can give these targets."""

    def _refuse(self, wrong: Bools, y: Floats, what: str, needs: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{what} is {y[row]:g} at row {row} (counting from 0), "
                f"but the family {self.name!r} needs {needs}."
            )


class DiscreteFamily(Family):
    """A family of counts, whose mean is `trials` times the inverse link of η."""

    discrete = True
    size = "exposure"

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        """The log probability of each count."""

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        """The probability of at most y, a whole number that is not negative."""

    @abstractmethod
    def variance(self, eta: Floats, noise: Values, trials: Values) -> Floats:
        """The variance of a count."""

    def mean_slope(self, eta: Floats, trials: Values) -> Floats:
        """The derivative of the mean in η."""
        return self.inverse_link(eta)

    def latent(self, eta: Floats, sd: Floats, noise: Values) -> tuple[Floats, Floats]:
        """The mean and SD of the η of one observation, from those of the regression function."""
        return eta, sd

    def working(
        self, y: Floats, eta: Floats, noise: Values, trials: Values
    ) -> tuple[Floats, Floats]:
        """The working response and weights of Fisher scoring (McCullagh and Nelder, 1989).

        They are η + (y - μ) / μ' and μ'² / var(y).
        """
        slope = np.maximum(self.mean_slope(eta, trials), 1e-12)
        weights = slope**2 / np.maximum(self.variance(eta, noise, trials), 1e-12)
        return eta + (y - trials * self.inverse_link(eta)) / slope, weights

    def check(self, y: Floats, trials: Values, what: str) -> None:
        self._refuse(y < 0, y, what, "counts, which are never negative")
        self._refuse(y != np.round(y), y, what, "counts, which are whole numbers, not fractional")
