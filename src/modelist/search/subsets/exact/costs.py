"""What an enumeration will cost, and the batches that make it cheapest.

These are formulas rather than timings, so that every machine makes the same choices.
"""

from typing import NamedTuple

import numpy as np

from modelist.search.subsets.problem import SubsetProblem

_BATCH_MODELS = 2**16  # enough to hide Python's share of the time, and few enough for the cache
_BATCH_CELLS = 2**22
_SMALL_SPACE = 26
_LANES = (1, 8, 16, 32, 64)


class TreePlan(NamedTuple):
    n_lanes: int
    batch_size: int
    seconds_a_model: float


def plan_tree(problem: SubsetProblem) -> TreePlan:
    """More lanes vectorise better, but each must first rotate the whole triangle."""
    widths, size = problem.widths[::-1], problem.n_terms + 1
    # The share of models whose last candidate is each of these falls geometrically.
    rate = min((problem.max_size + 1) / (problem.n_candidates + 1), 0.5)
    shares, open_terms = rate * (1 - rate) ** np.arange(len(widths)), np.cumsum(widths) + 2
    # The largest spaces are run on many threads at once, and each holds a batch in memory.
    cut = 1 if problem.n_candidates <= _SMALL_SPACE else 2
    batch_size = int(
        np.clip(_BATCH_CELLS / (shares @ (widths * open_terms) + 1), 128, _BATCH_MODELS // cut)
    )
    block = shares @ (widths * open_terms**2)
    depth = min(problem.max_size + 1, 16)

    def nanoseconds(n_lanes: int) -> float:
        start = size**3 * (0.05 * n_lanes + 1) + 0.2 * depth * size**2 * n_lanes
        return float(20 + block * (0.3 + 3.5 / n_lanes) + 150 / n_lanes + start / batch_size)

    fitting = [n for n in _LANES if n == 1 or n * depth * size**2 <= _BATCH_CELLS]
    n_lanes = min((n for n in fitting if n * cut <= _LANES[-1]), key=nanoseconds)
    return TreePlan(n_lanes, batch_size, 1e-9 * nanoseconds(n_lanes))


def seconds_alone(problem: SubsetProblem) -> float:
    """The cost of fitting a typical model by itself."""
    share = min(problem.max_size / problem.n_candidates, 0.5)
    forced = problem.starts[1]
    return problem.fitter.seconds(forced + share * (problem.n_terms - forced))


def seconds_a_model(problem: SubsetProblem) -> float:
    """The cost of a model by the cheaper way."""
    in_tree = plan_tree(problem).seconds_a_model if problem.fitter.is_plain else np.inf
    return min(in_tree, seconds_alone(problem))
