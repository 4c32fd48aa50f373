"""Which lists the default search fits, and in what order."""

from functools import partial
from typing import NamedTuple

import numpy as np

from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.polynomial import polynomial_list
from modelist.search.auto.noise import Regressors
from modelist.search.auto.precisions import informed, with_precisions
from modelist.search.auto.problem import Member, Problem
from modelist.search.auto.products.sampler import RunAll, Sampler
from modelist.search.auto.radial import recipes

_LOW_NOISE, _FAINT_NOISE = 0.2, 0.03  # as shares of the target's variance
_CONTENDER = 1.25  # a specialist is tried if its error may be within this of the best
_CLEAR_WINNER = 0.85  # in a noisy table, where one rarely helps, it has to promise more
_FAR_AHEAD = 0.7  # a radial list this far ahead of the chains points to a smooth function
_MANY_ROWS = 560  # from here on, the general lists leave the specialists less to gain


class Lists(NamedTuple):
    """The problem as the lists saw it, and what they found."""

    problem: Problem
    general: list[Member]  # sampled products, rough radial, smooth radial
    challengers: list[Member]  # the simplest last
    between_chains: float  # the variance of their predictions
    regressors: Regressors | None


def fit_lists(
    problem: Problem, inputs: Inputs, sampler: Sampler, run_all: RunAll, rng: np.random.Generator
) -> Lists:
    """The three general lists and the formulas, then the specialists where they stand a chance.

    The smooth list follows the chains' warm-up: it can tell whether their larger errors were of
    noise, or only of their own fit. Each task has a generator, so threads cannot change the result.
    """
    for_smooth, for_rough, for_formulas, for_ridges, for_polynomials = rng.spawn(5)
    problem, warm = sampler.warm_up(problem)
    problem, regressors = informed(problem, warm, partial(formulas, problem, inputs, for_formulas))
    smooth, learnt = recipes.radial_list(problem, inputs, recipes.SMOOTH, for_smooth)
    if not problem.counts:
        problem = with_precisions(problem, problem.precisions**learnt.power, warm)
    chains, between = sampler.sample(problem)
    (rough, _), short = run_all(
        [
            partial(recipes.radial_list, problem, inputs, recipes.ROUGH, for_rough),
            partial(formulas, problem, inputs, for_formulas),
        ]
    )
    general, tasks = [chains, rough, smooth], []
    if not problem.counts:
        rival = min(general, key=problem.error)
        by_chains, by_smooth, best = map(problem.error, (chains, smooth, rival))
        quiet = best < (_LOW_NOISE if len(problem.z) < _MANY_ROWS else _FAINT_NOISE)
        margin = _CONTENDER if quiet else _CLEAR_WINNER
        if by_smooth <= margin * best or best < _FAR_AHEAD * by_chains:
            tasks.append(partial(recipes.ridge_list, learnt, for_ridges))
        tasks.append(partial(polynomial_list, problem, inputs, rival, margin, for_polynomials))
    specialists = [member for found in run_all([*tasks]) for member in found]
    return Lists(problem, general, specialists + short, between, regressors)
