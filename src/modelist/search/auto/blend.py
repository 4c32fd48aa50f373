"""How much weight each list gets, from its errors on cases that it did not see.

With n rows, shares s have the log likelihood -(n / 2) log(the mean squared error of their blend).
The general lists get their posterior mean under a heavy-tailed prior, which many rows overrule. It
is centred on equal shares for those that are always fitted, and on none for those that growth adds.
Each formula in turn then takes, from all before it, the probability that it predicts better than
their blend.
"""

from functools import cache, cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.fitted.weights import normalise, stacking_weights
from modelist.search.auto.lists import N_FIRST, Lists
from modelist.search.auto.members import error_vectors, pooled

_SHARE_SD, _PRIOR_DOF = 0.15, 4
# No case counts for more than so many average squared errors or, among many, this share of all.
_CASE_CAP, _CAPPED_SHARE = 3.0, 0.01
_LOG_ODDS_AGAINST, _MARGIN = 4.0, 0.5  # for a formula; the margin is in standard errors
_LEAST_SHARE = 0.04


@cache
def _grid(size: int) -> Floats:
    """Every way to deal twenty equal parts to this many lists."""
    bars = np.array([*combinations(range(19 + size), size - 1)])
    return np.asarray((np.diff(bars, prepend=-1, append=19 + size) - 1) / 20)


class Blend:
    """The lists' `shares`, and how their blend predicts the cases.

    `observed` are the problem's rows before any outliers were capped.
    """

    def __init__(self, lists: Lists, observed: Rows) -> None:
        self.lists, self.problem, self.observed = lists, lists.problem, observed
        self.members = lists.members
        self.errors = self.problem.observed - np.array([each.held_out for each in self.members])
        self.shares = self._shares()
        self.predictions, self.variances = pooled(self.problem, self.members, self.shares)

    def _shares(self) -> Floats:
        problem, weights = self.problem, self.problem.case_weights
        half = min(len(problem.checked), problem.rows.count) / 2
        n_general = sum(not member.simplicity for member in self.members)
        if not problem.counts:  # a few wild errors would otherwise pick the blend
            typical = np.median(self.errors[:n_general] ** 2, axis=0) * weights + 1e-30
            cap = max(_CASE_CAP, _CAPPED_SHARE * len(typical)) * typical.mean()
            weights = weights * np.minimum(1, cap / typical)
        vectors, grid = error_vectors(problem, self.members, weights), _grid(n_general)
        losses = ((grid @ vectors[:n_general]) ** 2).sum(axis=1) + 1e-14
        usual = (np.arange(n_general) < N_FIRST) / N_FIRST
        prior = np.log1p(((grid - usual) ** 2).sum(axis=1) / (2 * _PRIOR_DOF * _SHARE_SD**2))
        shares = np.zeros(len(vectors))
        shares[:n_general] = normalise(-_PRIOR_DOF * prior - half * np.log(losses)) @ grid
        clusters = problem.units.codes[problem.cases] if problem.units else problem.cases
        for place in range(n_general, len(shares)):
            ours, theirs = np.array([shares @ vectors, vectors[place]]) ** 2 + 1e-20
            gain = half * np.log(ours.sum() / theirs.sum()) + self._log_prior_odds(place)
            ours, theirs = (
                np.array([shares @ self.errors, self.errors[place]]) ** 2 * weights + 1e-20
            )
            parts = np.bincount(clusters, ours / ours.sum() - theirs / theirs.sum())
            share = ndtr(gain / (half * np.linalg.norm(parts) + 1e-9) - _MARGIN)
            shares *= 1 - share
            shares[place] = share
        shares[shares < _LEAST_SHARE] = 0
        return np.asarray(shares / shares.sum())

    def _log_prior_odds(self, place: int) -> float:
        """A simple formula that leaves little error is likely to be the truth."""
        problem, member = self.problem, self.members[place]
        left = np.mean(self.errors[place] ** 2)
        if problem.counts:
            of_mean = problem.predictions(np.zeros(len(problem.cases)))
            left = problem.mean_square(member.held_out) / problem.mean_square(of_mean)
        bonus = -member.simplicity * np.log(np.clip(left, 1e-8, 1)) * (problem.family != "binomial")
        return float(bonus - _LOG_ODDS_AGAINST)

    @cached_property
    def stacking(self) -> Floats:
        """The blend of least squared error, of the lists that have a share."""
        kept, stacking = self.shares > 0, np.zeros(len(self.shares))
        stacking[kept] = stacking_weights(
            (self.errors[kept] * np.sqrt(self.problem.case_weights)).T
        )
        return stacking

    @cached_property
    def residuals(self) -> Floats:
        """The errors to expect on new cases, whose targets will not be capped.

        Optimism adds to them all. Wander goes only from those that are the lists' and not noise.
        """
        problem, errors = self.problem, self.shares @ self.errors
        capping = (self.observed.y - problem.rows.y)[problem.cases] / problem.target.scale
        optimism = self.shares @ [member.optimism for member in self.members]
        wander = self.shares**2 @ [m.wander * problem.mean_square(m.held_out) for m in self.members]
        doubts = problem.doubts(self.predictions, self.variances)
        own = doubts / (doubts + np.quantile(errors**2, 0.68) + 1e-30)
        lost = own * min(wander / (problem.case_weights @ (own * errors**2) + 1e-30), 0.75)
        return np.asarray(np.sqrt(1 + optimism - lost) * errors + capping)
