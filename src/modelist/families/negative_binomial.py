"""Poisson counts whose rate is gamma, with the mean μ = exp η and the SD `noise` × μ.

So var(y) = μ + μ² / θ, where θ = 1 / noise² (Venables and Ripley, 2002).
"""

import numpy as np
from scipy import special

from modelist.common.arrays import Floats
from modelist.families.base import DiscreteFamily, Values


def _theta(noise: Values) -> Floats:
    return np.asarray(1 / np.maximum(np.square(noise), 1e-10))


class NegativeBinomial(DiscreteFamily):
    name = "negative_binomial"

    def log_likelihood(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        theta = _theta(noise)
        odds = eta - np.log(theta)
        ways = -special.betaln(theta, y + 1) - np.log(theta + y)
        return np.asarray(ways + y * odds - (y + theta) * np.logaddexp(0, odds))

    def cdf(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        theta = _theta(noise)
        return np.asarray(special.betainc(theta, y + 1, special.expit(np.log(theta) - eta)))

    def variance(self, eta: Floats, noise: Values, trials: Values) -> Floats:
        mean = self.inverse_link(eta)
        return mean + (noise * mean) ** 2
