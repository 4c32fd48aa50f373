"""A pilot fit: chains that have warmed up, and can go on if their problem is the one chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import Sampler
from modelist.search.auto.radial.recipes import SMOOTH, radial_list

_QUICK_EFFORT = 0.2


@dataclass(frozen=True, eq=False)
class Pilot:
    problem: Problem
    sampler: Sampler
    inputs: Inputs
    chains: Member
    fitted: Floats  # the chains' z at every row, held out where it is checked

    @classmethod
    def of(cls, problem: Problem, sampler: Sampler, inputs: Inputs) -> "Pilot":
        sampler = sampler.restarted()
        held_out, variances, fitted = sampler.warm_up(problem)
        if problem.units:
            problem = replace(problem, units=problem.units._replace(ratio=sampler.unit_ratio))
        fitted[problem.checked] = problem.z_of(held_out)[~problem.new_unit]
        return cls(problem, sampler, inputs, Member((), held_out, variances), fitted)

    def again(self, problem: Problem) -> "Pilot":
        """The pilot fit of another target at the same rows."""
        return Pilot.of(problem, self.sampler, self.inputs)

    @cached_property
    def best(self) -> Member:
        """Of the chains, a quick smooth list and the formulas: to judge one pilot by another."""
        problem, rng = replace(self.problem, eta=self.fitted), np.random.default_rng(0)
        smooth = radial_list(replace(problem, effort=_QUICK_EFFORT), self.inputs, SMOOTH, rng)[0]
        return min(self.chains, smooth, *formulas(problem, self.inputs, rng), key=problem.error)

    @property
    def means(self) -> Floats:
        """Its predictions of the checked rows, in the units of the problem's target."""
        held_out = self.best.held_out[~self.problem.new_unit]
        return held_out if self.problem.counts else self.problem.target.inverse(held_out)
