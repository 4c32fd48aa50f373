"""A quick fit, by which one target is judged against another before the real search."""

from dataclasses import dataclass, replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem
from modelist.search.auto.radial.recipes import SMOOTH, radial_list

_EFFORT = 0.1
_TIE = 1.03  # a formula wins if its squared error is within this


@dataclass(frozen=True, eq=False)
class Pilot:
    """The best of the formulas and a small smooth list. It takes the rows as independent."""

    problem: Problem
    best: Member

    @classmethod
    def of(cls, problem: Problem, inputs: Inputs) -> "Pilot":
        rng, evenly = np.random.default_rng(0), np.ones(len(problem.checked))
        problem = replace(problem, units=None, case_variances=evenly, effort=_EFFORT)
        found = formulas(problem, inputs, rng)
        if problem.counts and found:  # the metric is learnt about the lines' fit
            z = found[-1].build().locations(problem.rows.table, np.zeros(1, dtype=np.int64))[0]
            problem = replace(problem, eta=z.clip(max=problem.peak - problem.target.centre))
        smooth = radial_list(problem, inputs, SMOOTH, rng)[0]
        as_good = [each for each in found if each.error(problem) < _TIE * smooth.error(problem)]
        return cls(problem, min(as_good, key=lambda each: each.error(problem), default=smooth))

    @property
    def means(self) -> Floats:
        """Its predictions of the checked rows, in the units of the problem's target."""
        held_out = self.best.held_out
        return held_out if self.problem.counts else self.problem.target.inverse(held_out)
