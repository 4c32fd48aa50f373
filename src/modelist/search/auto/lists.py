"""Which lists the default search fits, and in what order."""

from functools import partial
from typing import NamedTuple

import numpy as np

from modelist.search.auto.bagged.bagging import bagged_steps
from modelist.search.auto.bagged.networks import Networks
from modelist.search.auto.bagged.trees import Trees
from modelist.search.auto.growth import Growing, grown
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.polynomial import polynomial_steps
from modelist.search.auto.members import Member
from modelist.search.auto.noise import Regressors
from modelist.search.auto.precisions import (
    informed,
    less_dispersed,
    with_first_dispersion,
    with_precisions,
)
from modelist.search.auto.problem import Problem, RunAll
from modelist.search.auto.products.sampler import Sampler
from modelist.search.auto.radial import recipes

N_FIRST = 3
"""The general lists that are always fitted, and come first: the chains and two radial lists."""


class Lists(NamedTuple):
    """The problem as the lists saw it, and what they found."""

    problem: Problem
    members: list[Member]  # the formulas come last, with the simplest at the end
    between_chains: float  # the variance of their predictions
    regressors: Regressors | None


def fit_lists(
    problem: Problem, inputs: Inputs, sampler: Sampler, run_all: RunAll, rng: np.random.Generator
) -> Lists:
    """The chains, the formulas and two small radial lists; then whatever growth pays.

    The smooth list follows the chains' warm-up: it can tell whether their larger errors were of
    noise, or only of their own fit. Each list has a generator, so threads cannot change the result.
    """
    for_smooth, for_rough, for_formulas, for_ridges, for_polynomials, *for_bags = rng.spawn(7)
    problem = with_first_dispersion(problem, partial(formulas, problem, inputs, for_formulas))
    problem, warm = sampler.warm_up(problem)
    problem, regressors = informed(problem, warm)
    smooth, learnt = recipes.radial_list(problem, inputs, recipes.SMOOTH, for_smooth)
    while closer := less_dispersed(problem, smooth):
        problem = closer
        smooth, learnt = recipes.radial_list(problem, inputs, recipes.SMOOTH, for_smooth)
    if not problem.counts:
        problem = with_precisions(problem, problem.precisions**learnt.power, smooth)
    chains, between = sampler.sample(problem)
    (rough, _), short = run_all(
        [
            partial(recipes.radial_list, problem, inputs, recipes.ROUGH, for_rough),
            partial(formulas, problem, inputs, for_formulas),
        ]
    )
    rival = min((chains, rough, smooth), key=lambda each: each.error(problem))
    lead = 1 - smooth.error(problem) / chains.error(problem)
    kinds = [
        Growing(recipes.radial_steps(learnt, for_smooth), smooth),
        Growing(recipes.ridge_steps(learnt, lead, for_ridges)),
        Growing(polynomial_steps(problem, inputs, rival, for_polynomials)),
    ]
    if shared := inputs.without(problem.rows.schema.group):  # a group has only its own effect
        for method, own in zip((Trees, Networks), for_bags, strict=True):
            kinds.append(Growing(bagged_steps(method(problem, shared, own), run_all)))
    members = grown(problem, [chains, rough, *short], kinds)
    return Lists(problem, sorted(members, key=lambda each: each.simplicity), between, regressors)
