"""The evidence for a linear model, from its rank k and its unexplained share ρ = 1 - R².

Every kind is written in one form, so that one kernel serves them all:

    log evidence = by_rank[k] - power · log(ρ + offset) + table(k, ρ),

where only mixtures of g-priors have a table. The intercept alone scores zero. A search among
thousands of terms meets few of the ranks, so the table is filled as they are asked for; until
then `by_rank` is minus infinity.

A generalised linear model has a known scale. There ρ = n / (n + Q), for Wald's statistic Q, and
the form gives what is added to the log likelihood: a criterion's penalty, or under Li and Clyde's
(2018) g-prior -(k log(1 + g) + Q / (1 + g)) / 2.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.evidence import mixtures

CRITERIA = ("bic", "aic", "aicc")
MIXTURES = tuple(density.__name__ for density in mixtures.DENSITIES)
EVIDENCES = (*CRITERIA, "g", *MIXTURES)

# Residuals under 1e-12 of the target's SD are rounding, so all such fits count as equally exact.
EXACT_FIT = 1e-24
_RUN = 32  # ranks that are tabulated together


class Shrinkage(NamedTuple):
    """Each model's posterior, given its least-squares slopes b and its Gram matrix G.

    The slopes have mean `factor` b, and second moment `squared` bb' + `spread` G⁻¹. Variances
    are shares of the target's sum of squares. The criteria give the usual standard errors.
    """

    factor: Floats
    squared: Floats
    spread: Floats
    noise: Floats  # the mean of σ²

    @property
    def factor_variance(self) -> Floats:
        """What an unknown g adds; zero where the difference would be only rounding."""
        return np.where(self.factor < 1 - 1e-7, np.maximum(self.squared - self.factor**2, 0), 0)


class Evidence(NamedTuple):
    """One kind of evidence, set up for a number of rows by `build_evidence`."""

    n_rows: float
    power: float
    offset: float
    by_rank: Floats
    table: Floats
    resolution: float  # zero without a table
    mixture: int  # its position in MIXTURES
    bayesian: bool  # False for the criteria, whose models keep their least-squares fit
    floor: float  # the least ρ that is told apart
    known_scale: bool
    maximum_likelihood: bool  # whether a criterion's standard errors take σ² as RSS / n

    def prepare(self, ranks: Ints) -> None:
        """Tabulate any of these ranks that is missing. Threads at worst do so twice."""
        if self.by_rank.min() > -np.inf:
            return
        for first in _RUN * np.unique(ranks[self.by_rank[ranks] == -np.inf] // _RUN):
            run = np.arange(first, min(first + _RUN, len(self.by_rank)))
            density, n_cells = mixtures.DENSITIES[self.mixture], self.table.shape[2]
            self.table[:, run] = mixtures.tabulate(
                density, self.n_rows, self.known_scale, run, n_cells, self.resolution
            )
            self.by_rank[run] = 0.0

    def log_evidence(self, ranks: Ints, unexplained: Floats) -> Floats:
        """The log Bayes factor of each model against the intercept alone."""
        self.prepare(ranks)
        share = np.clip(unexplained, self.floor, 1.0)
        score = self.by_rank[ranks] - self.power * np.log(share + self.offset)
        if self.known_scale and self.offset:
            score -= self.n_rows * (1 - share) / share * self.offset / (1 + self.offset) / 2
        if self.resolution:
            score += self._look_up(mixtures.LOG_INTEGRAL, ranks, self._log_ratio(share))
        return np.asarray(score)

    def shrinkage(self, ranks: Ints, unexplained: Floats) -> Shrinkage:
        """The posterior of each model's slopes and noise, with g integrated out."""
        self.prepare(ranks)
        share = np.clip(unexplained, self.floor, 1.0)
        gap, squared, shrunk_gap = self._moments(ranks, share)
        factor, squared = np.full(len(ranks), 1 - gap), np.full(len(ranks), squared)
        if self.known_scale:
            return Shrinkage(factor, squared, factor, np.ones(len(ranks)))
        inverse = 1 / self._divisor(ranks)
        # Written as (1 - s) + sρ, 1 - sR² has no difference of near-equal numbers.
        spread = (shrunk_gap + squared * share) * inverse
        noise = (gap + (1 - gap) * share) * inverse
        return Shrinkage(factor, squared, spread, noise)

    def dof(self, ranks: Ints) -> Floats:
        """The degrees of freedom of each model's Student-t distributions."""
        if self.known_scale:
            return np.full(len(ranks), np.inf)
        return np.asarray(self.n_rows - 1 - (0 if self.bayesian else 1) * ranks)

    def scale_ratios(self, ranks: Ints) -> Floats:
        """A Student-t's squared scale over the variance that `shrinkage` gives for it."""
        return np.ones(len(ranks)) if self.known_scale else self._divisor(ranks) / self.dof(ranks)

    def _divisor(self, ranks: Ints) -> Floats | float:
        if self.bayesian:  # the posterior variance of under four rows is infinite
            return max(self.n_rows - 3, 1.0)
        return self.n_rows if self.maximum_likelihood else self.dof(ranks)

    def _moments(self, ranks: Ints, share: Floats) -> tuple[Floats | float, ...]:
        """E(1 - s), E s² and E s(1 - s), for s = g / (1 + g)."""
        if not self.resolution:
            factor = 1 / (1 + self.offset)
            return self.offset * factor, factor**2, self.offset * factor**2
        log_ratio = self._log_ratio(share)
        return (
            np.exp(self._look_up(mixtures.LOG_GAP, ranks, log_ratio)),
            self._look_up(mixtures.SHRINKAGE_SQUARED, ranks, log_ratio),
            np.exp(self._look_up(mixtures.LOG_SHRUNK_GAP, ranks, log_ratio)),
        )

    def _log_ratio(self, share: Floats) -> Floats:
        return np.asarray(np.log(1 + self.n_rows * (1 - share) / share))

    def _look_up(self, quantity: int, ranks: Ints, log_ratio: Floats) -> Floats:
        values = np.empty(len(ranks))
        mixtures.interpolate_all(self.table, self.resolution, quantity, ranks, log_ratio, values)
        return values


def build_evidence(
    kind: str,
    n_rows: float,
    max_rank: int,
    g: float | None = None,
    floor: float = EXACT_FIT,
    *,
    n_variances: int = 1,
    known_scale: bool = False,
) -> Evidence:
    """Set up `kind` for models of up to `max_rank` terms whose ρ is at least `floor`.

    `n_variances` counts a model's parameters beside its coefficients. With more than one, they
    are found by maximum likelihood, and so are the standard errors, as in lme4.
    """
    ranks, bayesian = np.arange(max_rank + 1.0), kind not in CRITERIA
    power = 0.0 if known_scale else (n_rows - bayesian) / 2
    table: Floats = np.zeros((0, 0, 0, 0))
    offset, resolution, mixture = 0.0, 0.0, 0
    if not bayesian:
        penalties = penalty(kind, n_rows, ranks + 1 + n_variances)
        by_rank = (penalties[0] - penalties) / 2
    elif kind == "g":
        g = n_rows if g is None else g
        offset = 1 / g
        by_rank = power * np.log1p(offset) - ranks / 2 * np.log1p(g)
    else:
        table, resolution = mixtures.empty_table(n_rows, max_rank, floor)
        by_rank, mixture = np.full_like(ranks, -np.inf), MIXTURES.index(kind)
    parts = (by_rank, table, resolution, mixture, bayesian, floor, known_scale, n_variances > 1)
    evidence = Evidence(float(n_rows), power, offset, *parts)
    evidence.prepare(np.zeros(1, dtype=np.int64))
    return evidence


def penalty(criterion: str, n_rows: float, n_parameters: Floats) -> Floats:
    """What a criterion adds to minus twice the log likelihood."""
    if criterion != "aicc":
        return np.asarray(n_parameters * (np.log(n_rows) if criterion == "bic" else 2.0))
    # The correction has a pole where no rows are spare: there it is huge, not infinite.
    spare = np.maximum(n_rows - n_parameters - 1, 0.01)
    return np.asarray(2 * n_parameters * (1 + (n_parameters + 1) / spare))
