"""The one rule that spends the effort: grow the list that promises most for its cost.

A list's next size costs about as much as all its earlier ones. It is expected to cut the list's
error by the factor that the last size did, and its gain is the fall in the log of the best blend's
error that would follow. Until a list has had two sizes, its gain is a share, its `hope`, of the
room that is left: the error that the lists put down to their own doubt and disagreement.

A list stops when its error rises. Growth ends when no gain is both more than the rows could show
by chance and worth its cost, or when the budget is spent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats
from modelist.fitted.weights import stacking_weights
from modelist.search.auto.members import Member, error_vectors, pooled
from modelist.search.auto.problem import N_FOLDS, Problem

_LEAST_EVIDENCE = 5.0  # the log likelihood that a gain must be worth
_PRICE = 0.25  # the gain that the whole budget must buy
_BUDGET_A_ROW, _OVERHEAD_ROWS = 4.5e-4, 1_500


class Step(NamedTuple):
    """A list's next size. `fit` gives None if the list shows on the way that it has no chance.

    `cost` is reckoned from the sizes, in about seconds. A clock would make results vary.
    """

    cost: float
    hope: float
    fit: Callable[[], Member | None]


@dataclass
class Growing:
    """One kind of list: its sizes to come, and its best member so far."""

    steps: Iterator[Step]
    member: Member | None = None
    fall: float | None = None  # the member's error over that of the size before

    def __post_init__(self) -> None:
        self.step = next(self.steps, None)

    def grow(self, problem: Problem) -> None:
        assert self.step
        found, self.step = self.step.fit(), None
        if found and self.member:
            self.fall = found.error(problem) / self.member.error(problem)
        if found and (self.fall or 0) < 1:
            self.member, self.step = found, next(self.steps, None)


def grown(problem: Problem, settled: list[Member], kinds: list[Growing]) -> list[Member]:
    """The `settled` members, and the best of each kind that was tried."""
    left = budget = problem.effort * _BUDGET_A_ROW * (len(problem.z) + _OVERHEAD_ROWS)
    while True:
        members = settled + [kind.member for kind in kinds if kind.member]
        outlook, offers = _Outlook(problem, members), []
        for kind in kinds:
            if kind.step and kind.step.cost <= left:
                gain, cost = outlook.gain(kind), kind.step.cost
                if gain > max(_PRICE * cost / budget, 2 * _LEAST_EVIDENCE / problem.rows.count):
                    offers.append((gain / cost, cost, kind))
        if not offers:
            return members
        _, cost, kind = max(offers, key=lambda offer: offer[0])
        left -= cost
        kind.grow(problem)
        problem.advance(N_FOLDS * cost / budget)  # the budget counts as much as the chains


class _Outlook:
    """The error of the members' best blend, and the `floor` that would be left without doubt."""

    def __init__(self, problem: Problem, members: list[Member]) -> None:
        self._problem, self._members = problem, members
        self._errors = error_vectors(problem, members, problem.case_weights)
        shares, self._loss = _stacked(self._errors)
        doubts = problem.doubts(*pooled(problem, members, shares))
        self._floor = self._loss**2 / (self._loss + float(problem.case_weights @ doubts))

    def gain(self, kind: Growing) -> float:
        assert kind.step
        if kind.member is None or kind.fall is None:
            return kind.step.hope * (1 - self._floor / self._loss)
        errors, fall = self._errors.copy(), self._floor / kind.member.error(self._problem)
        errors[self._members.index(kind.member)] *= np.sqrt(max(kind.fall, fall))
        return float(np.log(self._loss / _stacked(errors)[1]))


def _stacked(errors: Floats) -> tuple[Floats, float]:
    shares = stacking_weights(errors.T)
    return shares, float(np.sum((shares @ errors) ** 2)) + 1e-14
