"""Which lists the default search fits, and in what order."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from modelist.search.candidates import N_FOLDS, Candidate, Problem
from modelist.search.sampled.sampler import Sampler
from modelist.search.smooth import recipes
from modelist.search.smooth.inputs import Inputs
from modelist.search.smooth.lines import line_list, product_list
from modelist.search.smooth.polynomial import polynomial_list

RunAll = Callable[[list[Callable[[], Any]]], list[Any]]

_LOW_NOISE, _FAINT_NOISE = 0.2, 0.03  # as shares of the target's variance
_CONTENDER = 1.25  # a specialist is tried if its error may be within this of the best
_FAR_AHEAD = 0.7  # a radial list this far ahead of the chains points to a smooth function
_DECISIVE = 0.25  # products of raw columns extrapolate so far that a narrow lead is not worth it
_CLEAR_WINNER = 0.85  # in a noisy table, where one rarely helps, it has to promise more


def candidate_lists(problem: Problem, run_all: RunAll, rng: np.random.Generator) -> list[Candidate]:
    """The three general lists, then the specialists where they stand a chance.

    The smooth list comes first, since it finds the warp of the target that the chains use.
    Each task has its own generator, so the number of threads cannot change the result.
    """
    inputs = Inputs.of(problem)
    for_smooth, for_rough, for_specialists, *for_chains = rng.spawn(3 + N_FOLDS)
    (smooth, learnt), (rough, _) = run_all(
        [
            partial(recipes.general_list, problem, inputs, recipes.SMOOTH, for_smooth),
            partial(recipes.general_list, problem, inputs, recipes.ROUGH, for_rough),
        ]
    )
    sampler = Sampler(problem, learnt.bend)
    chains = run_all([partial(sampler.run_chain, *chain) for chain in enumerate(for_chains)])
    general = [sampler.gather(chains), rough, smooth]
    rival = min(general, key=problem.estimated_error)
    by_chains, by_smooth, best = map(problem.estimated_error, (general[0], smooth, rival))
    bagged = len(smooth.groups) > 1

    def smooth_specialists() -> list[Candidate]:
        found, start = [], learnt
        if bagged:  # no metric has seen every row yet
            tuned, start = recipes.radial_list(problem, inputs, recipes.TUNED, for_specialists)
            found.append(tuned)
        return found + recipes.ridge_list(problem, start, for_specialists)

    # With rows enough not to bag, the general lists leave the specialists less to gain.
    margin = _CONTENDER if best < (_LOW_NOISE if bagged else _FAINT_NOISE) else _CLEAR_WINNER
    specialists: list[Callable[[], Any]] = [
        partial(polynomial_list, problem, inputs, rival, margin)
    ]
    may_overfit = recipes.is_wide(problem, inputs) and best > _FAINT_NOISE
    if (by_smooth <= margin * best or best < _FAR_AHEAD * by_chains) and not may_overfit:
        specialists.append(smooth_specialists)
    # One that merely differs from the others would add its wilder extrapolation to the blend.
    found = [candidate for lists in run_all(specialists) for candidate in lists]
    found += [c for c in line_list(problem, inputs) if problem.estimated_error(c) <= best]
    to_beat = _DECISIVE * min(map(problem.estimated_error, general + found))
    found += [c for c in product_list(problem, inputs) if problem.estimated_error(c) < to_beat]
    return general + [c for c in found if problem.estimated_error(c) <= _CONTENDER * best]
