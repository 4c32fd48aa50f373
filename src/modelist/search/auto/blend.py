"""How much weight each list gets, from its errors on cases that it did not see.

With n rows, shares s have the log likelihood -(n / 2) log(the mean squared error of their blend).
The three general lists get their posterior mean under a heavy-tailed prior. Each other list in turn
then takes, from all before it, the probability that it predicts better than their blend.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.fitted.weights import normalise, stacking_weights
from modelist.search.auto.lists import Lists

_USUAL_SHARES, _SHARE_SD, _PRIOR_DOF = np.array([0.5, 0.2, 0.3]), 0.15, 4
_GRID = np.array([(a, b, 20 - a - b) for a in range(21) for b in range(21 - a)]) / 20
_CASE_CAP = 3.0  # no case counts for more than this many average squared errors
_LOG_ODDS_AGAINST, _MARGIN = 4.0, 0.5  # for a challenger; the margin is in standard errors
_LEAST_SHARE = 0.02


class Blend:
    """The lists' `shares`, and how their blend predicts the cases.

    `observed` are the problem's rows before any outliers were capped.
    """

    def __init__(self, lists: Lists, observed: Rows) -> None:
        self.lists, self.problem, self.observed = lists, lists.problem, observed
        self.members = [*lists.general, *lists.challengers]
        self._held_out = np.array([member.held_out for member in self.members])
        self.errors = self.problem.observed - self._held_out
        self.optimism = np.array([member.optimism for member in self.members])
        self.shares = self._shares()

    def _shares(self) -> Floats:
        problem, weights = self.problem, self.problem.case_weights
        half = min(len(problem.checked), problem.rows.count) / 2
        if not problem.counts:  # a few wild errors would otherwise pick the blend
            typical = np.median(self.errors[:3] ** 2, axis=0) * weights + 1e-30
            weights = weights * np.minimum(1, _CASE_CAP * typical.mean() / typical)
        errors = self.errors * np.sqrt(np.outer(1 + self.optimism, weights))
        losses = np.einsum("ij,jk,ik->i", _GRID, errors[:3] @ errors[:3].T, _GRID) + 1e-14
        prior = _PRIOR_DOF * np.log1p(
            ((_GRID - _USUAL_SHARES) ** 2).sum(axis=1) / (2 * _PRIOR_DOF * _SHARE_SD**2)
        )
        shares = np.zeros(len(errors))
        shares[:3] = normalise(-prior - half * np.log(losses)) @ _GRID
        clusters = problem.units.codes[problem.cases] if problem.units else problem.cases
        for place in range(3, len(errors)):
            ours, theirs = (shares @ errors) ** 2 + 1e-20, errors[place] ** 2 + 1e-20
            gain = half * np.log(ours.sum() / theirs.sum()) + self._log_prior_odds(place)
            parts = np.bincount(clusters, ours / ours.sum() - theirs / theirs.sum())
            share = ndtr(gain / (half * np.linalg.norm(parts) + 1e-9) - _MARGIN)
            shares *= 1 - share
            shares[place] = share
        shares[shares < _LEAST_SHARE] = 0
        return np.asarray(shares / shares.sum())

    def _log_prior_odds(self, place: int) -> float:
        """A simple formula that leaves little error is likely to be the truth.

        A list with optimism has paid already for being one of many that were tried.
        """
        problem, member = self.problem, self.members[place]
        left = np.mean(self.errors[place] ** 2)
        if problem.counts:
            of_mean = problem.predictions(np.zeros(len(problem.cases)))
            left = problem.mean_square(member.held_out) / problem.mean_square(of_mean)
        bonus = -member.simplicity * np.log(np.clip(left, 1e-8, 1)) * (problem.family != "binomial")
        return float(bonus - _LOG_ODDS_AGAINST * (not member.optimism))

    @cached_property
    def stacking(self) -> Floats:
        """The blend of least squared error, of the lists that have a share."""
        kept, stacking = self.shares > 0, np.zeros(len(self.shares))
        stacking[kept] = stacking_weights(
            (self.errors[kept] * np.sqrt(self.problem.case_weights)).T
        )
        return stacking

    @cached_property
    def predictions(self) -> Floats:
        return self.shares @ self._held_out

    @cached_property
    def variances(self) -> Floats:
        """Of z at each case: within the lists, and between them."""
        each = self.problem.z_of(self._held_out)
        within = np.array([member.variances for member in self.members])
        return np.asarray(self.shares @ (within + (each - self.shares @ each) ** 2))

    @cached_property
    def residuals(self) -> Floats:
        """The errors to expect on new cases, whose targets will not be capped."""
        problem = self.problem
        capping = (self.observed.y - problem.rows.y)[problem.cases] / problem.target.scale
        inflation = np.sqrt(1 + self.shares @ self.optimism)
        return np.asarray(inflation * self.shares @ self.errors + capping)
