"""Which lists the default search fits, and in what order."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.polynomial import polynomial_list
from modelist.search.auto.noise import Regressors
from modelist.search.auto.pilot import Pilot
from modelist.search.auto.precisions import informed, with_precisions
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import RunAll
from modelist.search.auto.radial import recipes

_LOW_NOISE, _FAINT_NOISE = 0.2, 0.03  # as shares of the target's variance
_CONTENDER = 1.25  # a specialist is tried if its error may be within this of the best
_FAR_AHEAD = 0.7  # a radial list this far ahead of the chains points to a smooth function
_CLEAR_WINNER = 0.85  # in a noisy table, where one rarely helps, it has to promise more


class Lists(NamedTuple):
    """The problem as the lists saw it, and what they found."""

    problem: Problem
    general: list[Member]  # sampled products, rough radial, smooth radial
    challengers: list[Member]  # the simplest last
    between_chains: float  # the variance of their predictions
    regressors: Regressors | None


def fit_lists(pilot: Pilot, run_all: RunAll, rng: np.random.Generator) -> Lists:
    """The three general lists and the formulas, then the specialists where they stand a chance.

    The smooth list comes first: it can tell whether the pilot's larger errors were of noise, or
    only of its own fit. Each task has its own generator, so threads cannot change the result.
    """
    (problem, regressors), inputs = informed(pilot), pilot.inputs
    for_smooth, for_rough, for_formulas, for_specialists = rng.spawn(4)
    smooth, learnt = recipes.general_list(problem, inputs, recipes.SMOOTH, for_smooth)
    if not problem.counts:
        problem = with_precisions(problem, problem.precisions**learnt.power, pilot)
    chains, between = pilot.sampler.sample(problem)
    (rough, _), short = run_all(
        [
            partial(recipes.general_list, problem, inputs, recipes.ROUGH, for_rough),
            partial(formulas, problem, inputs, for_formulas),
        ]
    )
    general = [chains, rough, smooth]
    tasks = [] if problem.counts else _specialists(problem, general, learnt, for_specialists)
    specialists = [member for found in run_all(tasks) for member in found]
    return Lists(problem, general, specialists + short, between, regressors)


def _specialists(
    problem: Problem, general: list[Member], learnt: recipes.Learnt, rng: np.random.Generator
) -> list[Callable[[], Any]]:
    """The costly lists for smooth functions with little noise."""
    inputs, (for_radial, for_polynomials) = learnt.prior.inputs, rng.spawn(2)
    rival, bagged = min(general, key=problem.error), len(general[2].groups) > 1
    by_chains, by_smooth, best = map(problem.error, (general[0], general[2], rival))

    def radial() -> list[Member]:
        if not bagged:
            return recipes.ridge_list(learnt, for_radial)
        tuned, start = recipes.radial_list(problem, inputs, recipes.TUNED, for_radial)
        return [tuned, *recipes.ridge_list(start, for_radial)]

    # With rows enough not to bag, the general lists leave the specialists less to gain.
    margin = _CONTENDER if best < (_LOW_NOISE if bagged else _FAINT_NOISE) else _CLEAR_WINNER
    polynomials = partial(polynomial_list, problem, inputs, rival, margin, for_polynomials)
    may_overfit = recipes.is_wide(problem, inputs) and best > _FAINT_NOISE
    promising = by_smooth <= margin * best or best < _FAR_AHEAD * by_chains
    return [radial, polynomials] if promising and not may_overfit else [polynomials]
