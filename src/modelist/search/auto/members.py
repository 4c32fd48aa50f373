"""What each kind of list gives back, and how several predict together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.fitted.group import ModelGroup
from modelist.search.auto.problem import Problem


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions of the cases, and the predictor's own uncertainty about z there."""

    held_out: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class Member(HeldOut):
    """One list of equally weighted models, which `build` finishes if the list gets a share.

    A formula has a `simplicity`: its prior odds of being the truth are its signal-to-noise ratio
    to this power. `optimism` is the share by which the cases understate the squared error, where
    they helped to choose the model. `wander` is the share by which they overstate it, where each
    was predicted by one chain or learner, whose own error the average of all loses.
    """

    name: str
    n_models: int
    build: Callable[[], ModelGroup]
    simplicity: float = 0.0
    optimism: float = 0.0
    wander: float = 0.0

    def error(self, problem: Problem) -> float:
        """The weighted mean squared error to expect on new cases."""
        return problem.mean_square(self.held_out) * (1 + self.optimism) * (1 - self.wander)


def error_vectors(problem: Problem, members: list[Member], weights: Floats) -> Floats:
    """Short rows E, such that the blend with shares s should have the squared error |sE|²."""
    errors = np.array([(problem.observed - m.held_out) * (1 + m.optimism) ** 0.5 for m in members])
    products = errors * weights @ errors.T
    products[np.diag_indices(len(members))] *= [1 - member.wander for member in members]
    strengths, axes = np.linalg.eigh(products)
    return np.asarray(axes * np.sqrt(strengths.clip(0)))


def pooled(problem: Problem, members: list[Member], shares: Floats) -> tuple[Floats, Floats]:
    """A blend's predictions; and its variances of z, within the lists and between them."""
    held_out = np.array([member.held_out for member in members])
    within, each = np.array([member.variances for member in members]), problem.z_of(held_out)
    return shares @ held_out, shares @ (within + (each - shares @ each) ** 2)
