"""The distribution of the target at a few rows, given the mixture for η there.

Each method takes and gives one value for each row.
"""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from modelist.common.arrays import Floats
from modelist.data.table import Table
from modelist.families import DiscreteFamily
from modelist.fitted.guard import INTERVAL_RANGES
from modelist.fitted.mixture import Mixture
from modelist.fitted.model_list import FittedList

# Even steps, rather than Gauss's, so that large counts do not gather round a few nodes.
_NODES = np.linspace(-5.5, 5.5, 45)[:, None]
_NODE_WEIGHTS = np.exp(-(_NODES[:, 0] ** 2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class ContinuousLaw:
    """trials × the inverse link of (η + `shift`), where the guard's bounds censor η.

    Integrals over η take it as `normal`, or else follow the mixture's shape, which costs more.
    """

    def __init__(
        self,
        fitted: FittedList,
        table: Table,
        mixture: Mixture,
        shift: Floats | float,
        normal: bool,
    ) -> None:
        self._mixture, self._family, self._normal = mixture, fitted.likelihood, normal
        self._shift, self._trials = shift + table.offset, table.n_trials
        ends = np.full((2, table.n_rows), [[-np.inf], [np.inf]])
        self._low, self._high = fitted.bounded(ends, table, INTERVAL_RANGES)

    def _value(self, eta: Floats) -> Floats:
        return self._trials * self._family.inverse_link(self._eta(eta))

    def _eta(self, eta: Floats) -> Floats:
        return np.asarray(eta.clip(self._low, self._high) + self._shift)

    @cached_property
    def _nodes(self) -> Floats:
        """η at the nodes of a quadrature. Student's tails are cut where a normal's end."""
        normal: Floats = self._mixture.mean + self._mixture.sd * _NODES
        if self._normal:
            return normal
        quantiles = np.array([self._mixture.quantile(q) for q in ndtr(_NODES[:, 0])])
        return quantiles.clip(normal[0], normal[-1])

    def ppf(self, q: Floats) -> Floats:
        inside = self._mixture.quantile(np.where((q > 0) & (q < 1), q, 0.5))
        return self._value(np.where(q <= 0, -np.inf, np.where(q >= 1, np.inf, inside)))

    def cdf(self, y: Floats) -> Floats:
        eta = self._family.link(y / self._trials) - self._shift
        below = self._mixture.cdf(eta.clip(-1e140, 1e140))
        return np.where(
            y >= self._value(self._high), 1, np.where(y < self._value(self._low), 0, below)
        )

    def log_density(self, y: Floats) -> Floats:
        eta = self._family.link(y / self._trials) - self._shift
        possible = np.isfinite(eta)
        slope = self._family.log_slope(np.where(possible, y / self._trials, 0.5))
        density = self._mixture.log_density(np.where(possible, eta, 0)) + slope
        return np.where(possible, density - np.log(self._trials), -np.inf)

    def variance(self) -> Floats:
        values = self._value(self._nodes)
        return np.asarray(_NODE_WEIGHTS @ (values - _NODE_WEIGHTS @ values) ** 2)


class CountLaw(ContinuousLaw):
    """A count from the list's family, with the list's average dispersion."""

    _family: DiscreteFamily

    def __init__(self, fitted: FittedList, table: Table, mixture: Mixture, normal: bool) -> None:
        super().__init__(fitted, table, mixture, 0.0, normal)
        noises = np.concatenate([group.noise for group in fitted.groups])
        noise: Floats | float = float(np.sqrt(fitted.posterior @ noises**2))
        if fitted.noise is not None:
            noise = fitted.noise.at(mixture.mean + table.offset, table)
        centre, sd = self._family.latent(mixture.mean + self._shift, mixture.sd, noise)
        moves = centre - self._shift - mixture.mean + (sd - mixture.sd) * _NODES
        nodes = self._eta(self._nodes + moves)
        self._given = nodes, np.full(table.n_rows, noise), np.full(table.n_rows, self._trials)

    def ppf(self, q: Floats) -> Floats:
        """The least count whose `cdf` reaches q, by doubling steps from a guess, then bisection."""
        mean = _NODE_WEIGHTS @ (self._trials * self._family.inverse_link(self._given[0]))
        goal, sd = q.clip(1e-14, 1 - 1e-14), np.sqrt(self.variance())
        guess = np.floor(np.clip(mean + sd * ndtri(goal), 0, 2.0**52))
        low, high, step = np.full(len(q), -1.0), np.full(len(q), np.inf), np.ceil(sd / 4 + 1e-9)
        while len(rows := np.flatnonzero((high - low > 1) & (low < 2.0**52))):
            reached = self._cdf(guess[rows], rows) >= goal[rows]
            high[rows[reached]], low[rows[~reached]] = guess[rows[reached]], guess[rows[~reached]]
            inward = np.maximum(np.floor((low + high) / 2), high - np.minimum(step, 2.0**52))
            guess, step = np.where(high < np.inf, inward, low + step), 2 * step
        most = self._trials if self._family.name == "binomial" else np.inf
        return np.where(q >= 1, most, np.where(high < np.inf, high, low))

    def _cdf(self, counts: Floats, rows: np.ndarray) -> Floats:
        given = (part[..., rows] for part in self._given)
        return np.asarray(_NODE_WEIGHTS @ self._family.cdf(counts, *given))

    def cdf(self, y: Floats) -> Floats:
        below = self._cdf(np.floor(y.clip(0, 1e100)), np.arange(len(y)))
        return np.where(y < 0, 0, below.clip(0, 1))

    def log_density(self, y: Floats) -> Floats:
        possible = (y >= 0) & (y == np.floor(y)) & (y < np.inf)
        each = self._family.log_likelihood(np.where(possible, y, 0), *self._given)
        return np.where(possible, logsumexp(each, b=_NODE_WEIGHTS[:, None], axis=0), -np.inf)

    def variance(self) -> Floats:
        means = self._trials * self._family.inverse_link(self._given[0])
        within = self._family.variance(*self._given)
        return np.asarray(_NODE_WEIGHTS @ (within + (means - _NODE_WEIGHTS @ means) ** 2))
