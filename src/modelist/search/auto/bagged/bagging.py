"""A list from learners that have no posterior, by bagging over folds (Breiman, 1996).

Each learner leaves out one fold, which gives the held-out errors. All of them also leave out a few
*probes*, at which their disagreement is what it will be at new rows. If the list gets a share, its
learners go on with every row, and its models are normal draws with their mean and covariance.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from modelist.common.arrays import Floats
from modelist.fitted.group import ModelGroup
from modelist.search.auto.bagged.loss import Loss
from modelist.search.auto.growth import Step
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem, RunAll
from modelist.search.auto.units import drawn_group
from modelist.terms.base import Terms
from modelist.terms.sparse import SparseRows

N_KEPT = 4
"""The learners that a fitted list holds."""
_SPELLS = (4, 4, 8, 16, 32, 64, 128, 256)  # in rounds; each doubles the training so far
_ROWS_A_PROBE = 16
_CATCHING_UP = 3.0  # further training with every row, for each share of them that was left out
_N_DRAWS = 32
_AVERAGED_AWAY = 0.65  # of the learners' variance; 3/4 if they stayed as far apart with every row
# Four learners give an SD on three degrees of freedom, whose t reaches about so much further.
_WIDENING = 1.5


class Learner(ABC):
    loss: Loss

    @abstractmethod
    def train(self, rounds: int) -> None:
        """Go on for some rounds, and leave `loss` up to date at every row."""


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """What the learners of one kind share."""

    name: ClassVar[str]
    hope: ClassVar[float]
    problem: Problem
    inputs: Inputs
    rng: np.random.Generator

    @property
    def n_folds(self) -> int:
        return N_KEPT

    @property
    @abstractmethod
    def round_cost(self) -> float:
        """Of one learner, as in `Step`."""

    @abstractmethod
    def learner(self, loss: Loss, rng: np.random.Generator) -> Learner: ...

    @abstractmethod
    def terms(self, learners: Sequence[Any]) -> Terms:
        """One term for each learner."""


def bagged_steps(method: Method, run_all: RunAll) -> Iterator[Step]:
    bags = _Bags(method, run_all)
    for rounds in _SPELLS:
        cost = (method.n_folds + N_KEPT * bags.catching_up) * rounds * method.round_cost
        yield Step(cost, method.hope, partial(bags.grow, rounds))


class _Bags:
    def __init__(self, method: Method, run_all: RunAll) -> None:
        self._method, self._run_all, self._rng = method, run_all, method.rng
        self._learners: list[Learner] = []
        self._rounds, problem = 0, method.problem
        # A continuous target's precisions are left out: they play down what the chains missed.
        self._weights = problem.rows.weights * (problem.precisions if problem.counts else 1)
        self._probes = np.zeros(len(problem.z), dtype=bool)
        self._probes[self._rng.permutation(problem.checked)[::_ROWS_A_PROBE]] = True
        self._folded = folded = problem.with_folds(method.n_folds)
        self._seen = [~(folded.left_out(fold) | self._probes) for fold in range(method.n_folds)]
        self.catching_up = _CATCHING_UP * float(1 - np.mean(self._seen))

    def _copies(self, learners: list[Learner]) -> list[Learner]:
        """To train further, as the smaller list may yet prove the better."""
        return deepcopy(learners, {id(part): part for part in (self._method, self._method.problem)})

    def grow(self, rounds: int) -> Member:
        method, problem = self._method, self._method.problem
        self._learners = learners = self._copies(self._learners) or [
            method.learner(Loss(problem, self._weights * seen), own)
            for seen, own in zip(self._seen, self._rng.spawn(len(self._seen)), strict=True)
        ]
        self._run_all([partial(learner.train, rounds) for learner in learners])
        self._rounds += rounds
        fits = np.array([(each.loss.with_effects, each.loss.fit) for each in learners])
        fits = fits[:, problem.new_unit * 1, problem.cases]
        folds, probes = np.arange(len(fits))[:, None], self._probes[problem.cases]
        own, peers = self._folded.case_folds == folds, np.ones(fits.shape, dtype=bool)
        if units := self._folded.units:  # a learner that lacks a known unit is no witness to it
            peers = (units.folds[problem.cases] != folds) | problem.new_unit
        each, weights = problem.predictions(fits, problem.new_unit_variances), problem.case_weights
        held_out, spreads = each.sum(axis=0, where=own), each.var(axis=0, where=peers, ddof=1)
        between = np.average(spreads, weights=weights * probes) * weights.sum()
        # Learners agree more where they have seen the row, and the one that has not would leak it.
        variances = fits.var(axis=0, where=peers & (~own | probes), ddof=1)
        variances[~probes] *= variances[probes].mean() / (variances[~probes].mean() + 1e-30)
        error = problem.mean_square(held_out)
        return Member(
            held_out,
            variances * _WIDENING**2,
            method.name,
            _N_DRAWS,
            partial(self._group, learners[:N_KEPT], self._rounds, max(error - between, error / 10)),
            wander=_AVERAGED_AWAY * min(between / error, 1),
        )

    def _group(self, learners: list[Learner], rounds: int, left: float) -> ModelGroup:
        method, problem, learners = self._method, self._method.problem, self._copies(learners)
        for learner in learners:
            learner.loss.weights = self._weights
        rounds = math.ceil(self.catching_up * rounds)
        self._run_all([partial(learner.train, rounds) for learner in learners])
        shares = 1 / N_KEPT + _WIDENING * _contrasts(self._rng)
        noise = np.full(_N_DRAWS, 1.0 if problem.counts else np.sqrt(left))
        effects = shares @ np.array([learner.loss.effects for learner in learners])
        normals = self._rng.standard_normal((_N_DRAWS // 2, effects.shape[1]))
        doubts = noise[0] * np.sqrt(learners[0].loss.effect_variances) * normals
        return drawn_group(
            problem,
            method.name,
            method.terms(learners),
            np.zeros(_N_DRAWS),
            SparseRows.from_dense(shares),
            noise,
            effects + np.vstack((doubts, -doubts)),
            problem.units.ratio if problem.units else 0.0,
        )


def _contrasts(rng: np.random.Generator) -> Floats:
    """Rows c, in mirrored pairs, such that c @ x has the sample variance of x, whatever x is."""
    normals = rng.standard_normal((_N_DRAWS // 2, N_KEPT))
    left, _, right = np.linalg.svd(normals - normals.mean(axis=1, keepdims=True))
    half = left[:, : N_KEPT - 1] @ right[:-1] * np.sqrt(len(normals) / (N_KEPT - 1))
    return np.vstack((half, -half))
