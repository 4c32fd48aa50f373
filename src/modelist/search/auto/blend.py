"""How much weight each list gets, from its errors on rows that it did not see."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr

from modelist.common.arrays import Floats
from modelist.fitted.weights import normalise, stacking_weights
from modelist.search.auto.lists import Lists

_LEAST_SHARE = 0.02
_STEPS = 30
_GRID = (
    np.array([(a, b, _STEPS - a - b) for a in range(_STEPS + 1) for b in range(_STEPS + 1 - a)])
    / _STEPS
)


class Blend:
    def __init__(self, lists: Lists) -> None:
        self.lists, self.problem = lists, lists.problem
        self.members = [*lists.general, *lists.specialists, *lists.formulas]
        self.held_out = np.array([member.held_out for member in self.members])
        self.errors = self.held_out - self.problem.observed
        self.optimism = np.array([member.optimism for member in self.members])
        self.gram = self._gram(self.problem.case_weights, self.optimism)
        self.shares = self._shares()

    def _gram(self, weights: Floats, optimism: Floats) -> Floats:
        gram = self.errors * weights @ self.errors.T + np.diag(np.minimum(optimism, 0))
        values, vectors = np.linalg.eigh(gram)
        hopeful = np.maximum(optimism, 0)
        return vectors * np.maximum(values, 1e-14) @ vectors.T + (hopeful[:, None] + hopeful) / 2

    def _shares(self) -> Floats:
        problem = self.problem
        n = min(len(problem.checked), problem.rows.count)
        squares = self.errors**2 + 1e-14
        typical = np.median(squares[:3], axis=0) / problem.case_variances
        cap = 4 if not problem.counts else 30
        weights = problem.case_weights * np.minimum(1, cap * typical.mean() / typical)
        optimism = self.optimism * (squares @ weights) / (squares @ problem.case_weights)
        optimism[1:] += (squares @ weights)[1:] * 0.0
        gram = self._gram(weights, optimism)
        losses = np.einsum("ij,jk,ik->i", _GRID, gram[:3, :3], _GRID)
        usual = np.array([0.55, 0.21, 0.24])
        prior = np.exp(-((_GRID - usual) ** 2).sum(axis=1) / (2 * 0.08**2))
        prior = prior / prior.sum() + 0.003 / len(_GRID)
        shares = np.zeros(len(gram))
        shares[:3] = normalise(np.log(prior) - 1 * n / 2 * np.log(losses)) @ _GRID
        clusters = problem.units.codes[problem.cases] if problem.units else problem.cases
        for k in range(3, len(gram)):
            gain = n / 2 * np.log(shares @ gram @ shares / gram[k, k])
            ours, theirs = weights * (shares @ self.errors) ** 2 + 1e-20, weights * squares[k]
            se = (
                n
                / 2
                * np.linalg.norm(np.bincount(clusters, ours / ours.sum() - theirs / theirs.sum()))
            )
            bonus = 0 if k >= 3 + len(self.lists.specialists) else -4
            share = ndtr((gain + bonus) / (se + 1e-9) - 0.5)
            shares *= 1 - share
            shares[k] = share
        shares[shares < _LEAST_SHARE] = 0
        return shares / shares.sum()

    @cached_property
    def stacking(self) -> Floats:
        """The blend of least estimated error, of the lists that have a share."""
        kept, stacking = self.shares > 0, np.zeros(len(self.shares))
        values, vectors = np.linalg.eigh(self.gram[np.ix_(kept, kept)])
        stacking[kept] = stacking_weights((vectors * np.sqrt(np.maximum(values, 1e-14))).T)
        return stacking

    @property
    def error(self) -> float:
        """The estimated mean squared error."""
        return float(self.shares @ self.gram @ self.shares)

    @cached_property
    def predictions(self) -> Floats:
        return self.shares @ self.held_out

    @cached_property
    def variances(self) -> Floats:
        """Of z at each case: within the lists, and between them."""
        each = self.problem.z_of(self.held_out)
        within = np.array([member.variances for member in self.members])
        return np.asarray(self.shares @ (within + (each - self.shares @ each) ** 2))

    @cached_property
    def residuals(self) -> Floats:
        """The cases' errors, with the size to expect on new ones."""
        honest = np.sqrt(self.error / self.problem.mean_square(self.predictions))
        return np.asarray(honest * (self.problem.observed - self.predictions))
