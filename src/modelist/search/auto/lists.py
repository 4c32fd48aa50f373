"""Which lists the default search fits, and in what order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.polynomial import polynomial_list
from modelist.search.auto.noise import Errors, Regressors, fit_noise
from modelist.search.auto.pilot import Pilot
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import RunAll
from modelist.search.auto.radial import recipes

_LOW_NOISE, _FAINT_NOISE = 0.2, 0.03  # as shares of the target's variance
_CONTENDER = 1.25  # a specialist is tried if its error may be within this of the best
_FAR_AHEAD = 0.7  # a radial list this far ahead of the chains points to a smooth function
_CLEAR_WINNER = 0.85  # in a noisy table, where one rarely helps, it has to promise more
_LEAST_UNIT_RATIO = 0.05


class Lists(NamedTuple):
    """The problem as the lists saw it, and what they found."""

    problem: Problem
    general: list[Member]  # sampled products, rough radial, smooth radial
    challengers: list[Member]  # the simplest last
    between_chains: float
    regressors: Regressors | None


def _with_dispersion(pilot: Pilot) -> Problem:
    """The problem of a discrete family, about the pilot's fit and with its dispersion."""
    problem, family = replace(pilot.problem, eta=pilot.fitted), pilot.problem.counts
    assert family
    trials, dispersion, precisions = problem.rows.table.n_trials, 0.0, np.ones(len(pilot.fitted))
    if family.name != "binomial" or np.max(trials) > 1:
        dispersion = float(np.median(pilot.noise(pilot.chains, slice(None)).scales))
    if family.name == "binomial":  # Williams' (1982) weights
        precisions /= 1 + dispersion**2 * family.variance(
            pilot.fitted + problem.origins, 0, trials - 1
        )
    eta = problem.z_of(pilot.chains.held_out) + problem.origins[problem.cases]
    expected = family.variance(eta, dispersion, problem.case_trials) / precisions[problem.cases]
    expected += pilot.chains.variances * family.mean_slope(eta, problem.case_trials) ** 2
    expected += 0.1 * np.median(expected)
    return replace(problem, dispersion=dispersion, precisions=precisions, case_variances=expected)


def _noise_variances(pilot: Pilot, regressors: Regressors) -> Floats:
    """How the pilot's squared error varies from row to row."""
    problem, known, member = pilot.problem, ~pilot.problem.new_unit, pilot.chains
    errors = (problem.observed - member.held_out)[known]
    found = Errors(errors, member.variances[known], problem.rows.weights[problem.checked])
    model = fit_noise(found, member.held_out[known], regressors, shaped=False).model
    return model.at(pilot.fitted, problem.rows.table) ** 2 + 1 * np.median(found.variances)


def _with_case_variances(problem: Problem, pilot: Pilot) -> Problem:
    variances = 1 / problem.precision_of_cases
    if problem.units:
        squares = ((pilot.chains.held_out - problem.observed) ** 2).reshape(2, -1).mean(axis=1)
        variances = variances + problem.new_unit * max(squares[1] / (squares[0] + 1e-14) - 1, 0)
    return replace(problem, case_variances=variances * np.mean(1 / variances))


def fit_lists(pilot: Pilot, run_all: RunAll, rng: np.random.Generator) -> Lists:
    """The three general lists and the formulas, then the specialists where they stand a chance.

    The smooth list comes first: it can tell whether the pilot's larger errors were of noise, or
    only of its own fit. Each task has its own generator, so threads cannot change the result.
    """
    problem, inputs, regressors = pilot.problem, pilot.inputs, None
    for_smooth, for_rough, for_specialists, for_polynomials, for_formulas = rng.spawn(5)
    if problem.counts:
        problem = _with_dispersion(pilot)
    else:
        sizes = np.abs(problem.observed - pilot.chains.held_out)[~problem.new_unit]
        regressors = Regressors.of(problem.checked_table, problem.column_order, sizes)
        problem = _with_case_variances(
            problem.with_precisions(1 / _noise_variances(pilot, regressors)), pilot
        )
    undeclared = problem.units and problem.rows.schema.group is None
    if undeclared and problem.units.ratio * np.mean(problem.weights) < _LEAST_UNIT_RATIO:
        problem = replace(
            problem, units=None, case_variances=problem.case_variances[~problem.new_unit]
        )
    smooth, learnt = recipes.general_list(problem, inputs, recipes.SMOOTH, for_smooth)
    if not problem.counts:
        problem = _with_case_variances(
            problem.with_precisions(problem.precisions ** (learnt.lean * 1)), pilot
        )
    chains, between = pilot.sampler.sample(problem)
    (rough, _), short = run_all(
        [
            partial(recipes.general_list, problem, inputs, recipes.ROUGH, for_rough),
            partial(formulas, problem, inputs, for_formulas),
        ]
    )
    general = [chains, rough, smooth]
    if problem.counts:
        return Lists(problem, general, short, between, regressors)
    rival = min(general, key=problem.error)
    by_chains, by_smooth, best = map(problem.error, (chains, smooth, rival))
    bagged = len(smooth.groups) > 1

    def smooth_specialists() -> list[Member]:
        found, start = [], learnt
        if bagged:  # no metric has seen every row yet
            tuned, start = recipes.radial_list(problem, inputs, recipes.TUNED, for_specialists)
            found.append(tuned)
        return found + recipes.ridge_list(problem, start, for_specialists)

    # With rows enough not to bag, the general lists leave the specialists less to gain.
    margin = _CONTENDER if best < (_LOW_NOISE if bagged else _FAINT_NOISE) else _CLEAR_WINNER
    tasks: list[Callable[[], Any]] = [
        partial(polynomial_list, problem, inputs, rival, margin, for_polynomials)
    ]
    may_overfit = recipes.is_wide(problem, inputs) and best > _FAINT_NOISE
    if (by_smooth <= margin * best or best < _FAR_AHEAD * by_chains) and not may_overfit:
        tasks.append(smooth_specialists)
    polynomials, *others = run_all(tasks)
    return Lists(
        problem,
        general,
        [*(m for found in others for m in found), *polynomials, *short],
        between,
        regressors,
    )
