"""Successes in some trials: y ~ Binomial(trials, 1 / (1 + exp -η)).

`noise` is usually 0. Otherwise it is the SD of a normal effect of each row on η, by which trials
that share a row vary together (Williams, 1982).
"""

import numpy as np
from scipy import special

from modelist.common.arrays import Floats
from modelist.families.base import DiscreteFamily, Values

_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(24)


class Binomial(DiscreteFamily):
    name = "binomial"
    size = "trials"

    def link(self, mean: Floats) -> Floats:
        return np.asarray(special.logit(np.clip(mean, 0, 1)))

    def inverse_link(self, eta: Floats) -> Floats:
        return np.asarray(special.expit(eta))

    def mean(self, eta: Floats, variance: Values = 0.0) -> Floats:
        if not np.any(variance):
            return self.inverse_link(eta)
        sd, weights = np.sqrt(variance), _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
        pairs = zip(_NODES, weights, strict=True)
        return np.asarray(sum(weight * special.expit(eta + node * sd) for node, weight in pairs))

    def log_slope(self, y: Floats) -> Values:
        return -np.log(y * (1 - y))

    def log_likelihood(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        ways = -special.betaln(y + 1, np.maximum(trials - y + 1, 0)) - np.log1p(trials)
        return np.asarray(ways + y * eta - trials * np.logaddexp(0, eta))

    def cdf(self, y: Floats, eta: Floats, noise: Values, trials: Values) -> Floats:
        below = special.betainc(np.maximum(trials - y, 1), y + 1, special.expit(-eta))
        return np.where(y < trials, below, 1.0)

    def variance(self, eta: Floats, noise: Values, trials: Values) -> Floats:
        return self.mean_slope(eta, trials)

    def latent(self, eta: Floats, sd: Floats, noise: Values) -> tuple[Floats, Floats]:
        # The stretch keeps the mean where it was (Zeger, Liang and Albert, 1988).
        stretch = np.sqrt(1 + 0.346 * np.square(noise))
        return stretch * eta, np.hypot(stretch * sd, noise)

    def mean_slope(self, eta: Floats, trials: Values) -> Floats:
        return np.asarray(trials * special.expit(eta) * special.expit(-eta))

    def check(self, y: Floats, trials: Values, what: str) -> None:
        super().check(y, trials, what)
        self._refuse(y > trials, y, what, "no more successes than trials (1 unless given)")
