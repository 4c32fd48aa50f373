"""Pilot fits, by which the family is chosen and the noise is first measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.families import FAMILIES
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.posterior import linear_member
from modelist.search.auto.noise import Errors, NoiseFit, Regressors, fit_dispersion, fit_noise
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import Sampler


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
        short = [linear_member(problem, each, rng) for each in formulas(problem, self.inputs)]
        return min(self.chains, *short, key=problem.error) if short else self.chains

    def noise(self, member: Member, rows: Bools | slice, regressors: Regressors | None) -> NoiseFit:
        """Of some of the checked rows."""
        problem = self.problem
        cases = np.arange(len(problem.checked))[rows]
        counts, variances = problem.rows.weights[problem.checked[cases]], member.variances[cases]
        if not problem.counts:
            errors = Errors((problem.observed - member.held_out)[cases], variances, counts)
            return fit_noise(errors, member.held_out[cases], regressors)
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


def choose_family(plain: Problem, pilots: list[Pilot]) -> Pilot:
    """The pilot that gives held-out targets the greatest likelihood. The Gaussian comes first.

    Rows that it capped are not counted. It keeps a narrow contest, since its lists can bend the
    target and its noise can follow the mean; and one in which its means are clearly better.
    """
    kept = (plain.rows.y == pilots[0].problem.rows.y)[plain.checked]
    y, counts = (part[plain.checked][kept] for part in (plain.rows.y, plain.rows.weights))
    whole, scores, info = any(pilot.problem.counts for pilot in pilots), [], {}
    for pilot in pilots:
        problem, found = pilot.problem, pilot.noise(pilot.best, kept, None)
        score = found.log_likelihood
        if not problem.counts:
            slopes = FAMILIES[problem.family].log_slope(y) - np.log(problem.target.scale)
            score += (counts * slopes).sum()
            if whole:  # a whole number's probability is at most 1
                score -= counts @ np.log1p(np.exp(2 * slopes) / (6 * found.scales**2)) / 2
        own, theirs = (_means(pilot)[kept] - y) ** 2, (_means(pilots[0])[kept] - y) ** 2
        losses = counts * (own - theirs)
        z = losses.sum() / (np.linalg.norm(losses) + 1e-300)
        info[problem.family] = (
            round((score - (scores or [score])[0]) / counts.sum(), 3),
            round(z, 2),
            round(np.sqrt(own.sum() / theirs.sum()), 3),
        )
        if problem.family == "lognormal":
            score -= 2 + 0.04 * counts.sum()
        scores.append(-np.inf if z > 1.5 else score)
    return pilots[int(np.argmax(scores))]
