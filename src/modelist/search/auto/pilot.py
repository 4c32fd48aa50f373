"""Pilot fits, by which the family is chosen and the noise is first measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.families import FAMILIES
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.noise import Errors, NoiseFit, fit_dispersion, fit_noise
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import Sampler
from modelist.search.auto.radial.recipes import SMOOTH, radial_list

# In log likelihood for each row. The Gaussian lists can bend the target, which the pilot cannot,
# so the lognormal must win clearly. A count family, whose noise is far simpler, wins a tie.
_HANDICAPS = {"gaussian": 0.0, "lognormal": 0.06, "negative_binomial": -0.04}
_QUICK = 0.2
_MOST_COST, _FEW = 0.35, 4.0


@dataclass(frozen=True, eq=False)
class Pilot:
    """Chains that have warmed up on a problem, and the better of their and the formulas' cases."""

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

    @cached_property
    def best(self) -> Member:
        problem = replace(self.problem, eta=self.fitted)
        rng = np.random.default_rng(0)  # no model is kept
        short = formulas(problem, self.inputs, rng)
        smooth = radial_list(replace(problem, effort=_QUICK), self.inputs, SMOOTH, rng)[0]
        return min(self.chains, smooth, *short, key=problem.error)

    def noise(self, member: Member, rows: Bools | slice) -> NoiseFit:
        """Of some of the checked rows."""
        problem = self.problem
        cases = np.arange(len(problem.checked))[rows]
        counts, variances = problem.rows.weights[problem.checked[cases]], member.variances[cases]
        if not problem.counts:
            errors = Errors((problem.observed - member.held_out)[cases], variances, counts)
            return fit_noise(errors, member.held_out[cases])
        eta = (problem.z_of(member.held_out) + problem.origins[problem.cases])[cases]
        errors = Errors(problem.observed[cases], variances, counts)
        return fit_dispersion(problem.counts, errors, eta, problem.case_trials[cases])


def in_family(problem: Problem, family: str) -> Problem:
    """The problem of a plain target, posed in another family."""
    problem, rows = replace(problem, family=family), problem.rows
    if family in ("poisson", "negative_binomial"):  # any excess variance must not pass for signal
        return replace(problem, family="negative_binomial", dispersion=0.5)
    if family != "lognormal":
        return problem
    return problem.with_target(np.log(rows.y) - rows.table.offset)


def plausible_families(y: Floats) -> list[str]:
    """Those besides the Gaussian. A target far from zero for its spread needs neither."""
    if y.min() < 0 or y.std() < 0.25 * y.mean() or len(np.unique(y)) <= 2:
        return []
    whole = bool((y == np.round(y)).all() and y.max() < 1e9)
    return ["lognormal"] * bool(y.min() > 0) + ["negative_binomial"] * whole


def _means(pilot: Pilot) -> Floats:
    """The pilot's held-out predictions of the checked rows' targets, in their own units."""
    problem, known = pilot.problem, ~pilot.problem.new_unit
    if problem.counts:
        return pilot.best.held_out[known]
    eta = problem.target.inverse(pilot.best.held_out[known])
    if problem.family == "gaussian":
        return eta
    medians = np.exp(eta.clip(max=problem.rows.y.max()))
    return medians * np.exp(problem.rows.y[problem.checked]).sum() / medians.sum()


def _log_likelihood(pilot: Pilot, y: Floats, rows: Bools, rounded: bool) -> float:
    """Of the targets `y` of some checked rows. If `rounded`, of the values that round to them."""
    problem, noise = pilot.problem, pilot.noise(pilot.best, rows)
    family, counts = FAMILIES[problem.family], problem.rows.weights[problem.checked][rows]
    if problem.counts:
        return noise.log_likelihood
    if not rounded:
        return noise.log_likelihood + float(
            (counts * (family.log_slope(y) - np.log(problem.target.scale))).sum()
        )
    edges = problem.target.forward(
        family.link(np.array([np.where(y > 0, y - 0.5, -1e100), y + 0.5]))
    )
    below = noise.cdf(edges - pilot.best.held_out[: len(rows)][rows])
    return float(counts @ np.log(below[1] - below[0] + 1e-12))


def choose_family(plain: Problem, pilots: list[Pilot]) -> Pilot:
    """The pilot that gives held-out targets the greatest likelihood. The Gaussian comes first.

    Rows that it capped are not counted. Means on a log scale are often the less accurate, so a
    family also pays, up to a point, for any squared error beyond the Gaussian's.
    """
    kept = (plain.rows.y == pilots[0].problem.rows.y)[plain.checked]
    y, counts = (part[plain.checked][kept] for part in (plain.rows.y, plain.rows.weights))
    rounded = any(pilot.problem.counts for pilot in pilots)
    squares = np.array([counts @ (_means(pilot)[kept] - y) ** 2 for pilot in pilots]) + 1e-300
    costs = np.log(squares / squares[0]).clip(0, _MOST_COST)
    scores = [
        _log_likelihood(pilot, y, kept, rounded)
        - (cost + _HANDICAPS[pilot.problem.family]) * counts.sum()
        - _FEW * (pilot.problem.family == "lognormal")
        for pilot, cost in zip(pilots, costs, strict=True)
    ]
    return pilots[int(np.argmax(scores))]
