"""George's tessellation prior: a model's share of the directions to which its span is nearest."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.common.jit import fast_kernel
from modelist.common.progress import progress
from modelist.search.subsets.fitters.least_squares import orthogonalise, shared_candidates
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.triangle import ALIASED

MAX_MODELS = 2**16
MAX_WORK = 32 * MAX_MODELS  # models times terms
FLOOR = 0.5  # the wins of a model that wins no direction
_CHUNK = 1024


def tessellated(problem: SubsetProblem, given: Bools | None) -> SubsetProblem:
    """The problem with this prior over its valid models, or over those given."""
    space = problem.space
    count = space.count(space.root) if given is None else len(given)
    most = min(MAX_MODELS, MAX_WORK // max(problem.n_terms, 1))
    if count > most:
        raise InputError(
            f"The tessellation prior compares every model, and allows {most:,} of them with "
            f"{problem.n_terms} terms; there are {space.count_text()}. Use fewer columns "
            "(16 at most), set max_size, or use model_prior='dilution'."
        )
    members = space.models(space.root, space.empty_model()) if given is None else given
    keys = (model.tobytes() for model in members)
    return replace(problem, tabled_prior=dict(zip(keys, _log_prior(problem, members), strict=True)))


def _log_prior(problem: SubsetProblem, members: Bools) -> Floats:
    """The log prior of each model. The priors of the models of each rank sum to 1."""
    # Only a direction's part in the terms' span matters, and there it is standard normal.
    n_rows, n_directions = problem.columns.shape[1], problem.prior.n_directions
    rng = np.random.default_rng(0)  # a prior must be the same at every fit
    wins, ranks = np.zeros(len(members)), np.zeros(len(members), dtype=np.int64)
    marks = np.zeros(len(members))
    with progress("Tessellating", n_directions) as advance:
        for done in range(0, n_directions, _CHUNK):
            directions = rng.standard_normal((n_rows, min(_CHUNK, n_directions - done)))
            _count_wins(problem.columns, problem.starts, members, directions, wins, ranks, marks)
            advance(directions.shape[1])
    # Models with one span tie along every direction, so they share what any of them won.
    order = np.lexsort((marks, ranks))
    differs = (np.diff(marks[order]) > 1e-11) | (np.diff(ranks[order]) > 0)
    spans = np.empty_like(ranks)
    spans[order] = np.append(0, np.cumsum(differs))
    shares = (np.maximum(np.bincount(spans, wins), FLOOR) / np.bincount(spans))[spans]
    return np.asarray(np.log(shares / np.bincount(ranks, shares)[ranks]))


@fast_kernel
def _count_wins(
    columns: Floats,
    starts: Ints,
    members: Bools,
    directions: Floats,
    wins: Floats,
    ranks: Ints,
    marks: Floats,
) -> None:
    """Add each model's wins. `marks` gets the first direction's squared length in each span."""
    (n_rows, n_directions), n_candidates = directions.shape, members.shape[1]
    basis, overlaps = np.empty((n_rows + 1, n_rows)), np.empty(n_rows + 1)
    along = np.empty(n_directions)
    lengths = np.zeros((n_rows + 1, n_directions))  # squared, in the first so many of the basis
    longest = np.full((n_rows + 1, n_directions), -1.0)
    winners = np.full((n_rows + 1, n_directions), -1)
    rank_before = np.zeros(n_candidates + 1, np.int64)
    for model in range(len(members)):
        for candidate in range(shared_candidates(members, model), n_candidates):
            rank = rank_before[candidate]
            stop = starts[candidate + 1] if members[model, candidate] else 0
            for term in range(starts[candidate], stop):
                if orthogonalise(columns, term, basis, rank, overlaps) > ALIASED and rank < n_rows:
                    along[:] = 0.0
                    for row in range(min(term + 1, n_rows)):
                        entry = basis[rank, row]
                        for k in range(n_directions):
                            along[k] += entry * directions[row, k]
                    for k in range(n_directions):
                        lengths[rank + 1, k] = lengths[rank, k] + along[k] * along[k]
                    rank += 1
            rank_before[candidate + 1] = rank
        ranks[model] = rank = rank_before[n_candidates]
        marks[model] = lengths[rank, 0]
        for k in range(n_directions):
            nearer = lengths[rank, k] > longest[rank, k]
            longest[rank, k] = lengths[rank, k] if nearer else longest[rank, k]
            winners[rank, k] = model if nearer else winners[rank, k]
    for winner in winners.ravel():
        if winner >= 0:
            wins[winner] += 1
