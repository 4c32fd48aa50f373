"""Least squares for a list of models, each by modified Gram-Schmidt on the triangle's columns."""

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import fast_kernel
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.triangle import ALIASED


def fit_models(columns: Floats, starts: Ints, centres: Floats, members: Bools) -> Fits:
    """Fit each row of `members`. It is quickest if neighbours start with the same candidates."""
    fits = Fits.zeros(len(members), len(centres))
    widest = int((members @ np.diff(starts)).max(initial=0))
    most = min(widest, columns.shape[1]) + 1
    _fit_each(columns, starts, centres, np.ascontiguousarray(members), most, *fits[:5])
    return fits


@fast_kernel
def orthogonalise(columns: Floats, term: int, basis: Floats, rank: int, overlaps: Floats) -> float:
    """Put in `basis[rank]` the direction that a term adds, and return its length."""
    n_rows = min(term + 1, columns.shape[1])  # the triangle is zero below its diagonal
    for row in range(columns.shape[1]):
        basis[rank, row] = columns[term, row]
    new = basis[rank]
    for earlier in range(rank):
        old, overlap = basis[earlier], 0.0
        for row in range(n_rows):
            overlap += old[row] * new[row]
        for row in range(n_rows):
            new[row] -= overlap * old[row]
        overlaps[earlier] = overlap
    squares = 0.0
    for row in range(n_rows):
        squares += new[row] * new[row]
    length = float(np.sqrt(squares))
    for row in range(n_rows):
        new[row] /= max(length, ALIASED)
    return length


@fast_kernel
def shared_candidates(members: Bools, model: int) -> int:
    """How many leading candidates a model decides as the model before it did."""
    shared = 0
    while model and shared < members.shape[1]:
        if members[model, shared] != members[model - 1, shared]:
            break
        shared += 1
    return shared


@fast_kernel
def _fit_each(
    columns: Floats,
    starts: Ints,
    centres: Floats,
    members: Bools,
    most: int,
    ranks: Ints,
    unexplained: Floats,
    log_determinants: Floats,
    slopes: Floats,
    leverages: Floats,
) -> None:
    target, n_candidates = len(columns) - 1, members.shape[1]
    basis, overlaps = np.empty((most, columns.shape[1])), np.empty(most)
    inverse = np.zeros((most, most))  # row i: direction i as a sum of the used terms
    used, offsets = np.zeros(most, np.int64), np.empty(most)
    rank_before, log_before = np.zeros(n_candidates + 1, np.int64), np.zeros(n_candidates + 1)
    for model in range(len(members)):
        for candidate in range(shared_candidates(members, model), n_candidates):
            rank, log_determinant = int(rank_before[candidate]), log_before[candidate]
            stop = starts[candidate + 1] if members[model, candidate] else 0
            for term in range(starts[candidate], stop):
                length = orthogonalise(columns, term, basis, rank, overlaps)
                log_determinant += 2 * np.log(max(length, ALIASED))
                if length > ALIASED and rank < most - 1:
                    used[rank] = term
                    offsets[rank] = _invert_next(inverse, rank, overlaps, length, centres, used)
                    rank += 1
            rank_before[candidate + 1], log_before[candidate + 1] = rank, log_determinant

        rank = int(rank_before[n_candidates])
        ranks[model], log_determinants[model] = rank, log_before[n_candidates]
        unexplained[model] = orthogonalise(columns, target, basis, rank, overlaps) ** 2
        for i in range(rank):
            slopes[model, target] += offsets[i] * overlaps[i]
            leverages[model, target] += offsets[i] ** 2
            for j in range(i + 1):
                slopes[model, used[j]] += inverse[i, j] * overlaps[i]
                leverages[model, used[j]] += inverse[i, j] ** 2


@fast_kernel
def _invert_next(
    inverse: Floats, rank: int, overlaps: Floats, length: float, centres: Floats, used: Ints
) -> float:
    """Add a row to the inverse of the model's triangle, and return it times the centres."""
    new = inverse[rank]
    for j in range(rank):
        new[j] = 0.0
    new[rank] = 1 / length
    for i in range(rank):
        old, multiple = inverse[i], overlaps[i] / length
        for j in range(i + 1):
            new[j] -= multiple * old[j]
    offset = 0.0
    for j in range(rank + 1):
        offset += new[j] * centres[used[j]]
    return offset
