"""Counts of independent events: y ~ Poisson(exp η). There is no `noise`."""

import numpy as np
from scipy import special

from modelist.common.arrays import Floats
from modelist.families.base import DiscreteFamily, Values


class Poisson(DiscreteFamily):
    name = "poisson"

    def log_likelihood(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        return np.asarray(y * eta - self.inverse_link(eta) - special.gammaln(y + 1))

    def cdf(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        return np.asarray(special.gammaincc(y + 1, self.inverse_link(eta)))

    def variance(self, eta: Floats, noise: Values, trials: Values) -> Floats:
        return self.inverse_link(eta)
