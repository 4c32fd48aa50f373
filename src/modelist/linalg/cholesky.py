"""Cholesky factors of a Gram matrix, and of its blocks at many subsets of the terms.

Neighbours in a list of subsets mostly begin with the same terms, and share that part of the factor.
"""

import numpy as np
from scipy.linalg import lapack

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import bare_kernel, fast_kernel, inline_kernel


def cholesky(gram: Floats, ridge: Floats) -> Floats:
    """The lower factor of a Gram matrix, which is overwritten, with a ridge on its diagonal."""
    gram.flat[:: len(gram) + 1] += ridge
    factor: Floats
    factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The sums of squares are not positive definite.")
    return factor


@inline_kernel
def _append(gram: Floats, terms: Ints, lower: Floats, last: int, tolerance: float) -> float:
    """Fill the factor's row for `terms[last]`, and return the reciprocal of its pivot.

    The diagonal holds those reciprocals. It holds 0 for an aliased term: one of whose sum of
    squares the terms before it leave at most `tolerance`.
    """
    term = terms[last]
    left = gram[term, term]
    for j in range(last):
        entry = gram[term, terms[j]]
        for k in range(j):
            entry -= lower[last, k] * lower[j, k]
        lower[last, j] = entry = entry * lower[j, j]
        left -= entry * entry
    lower[last, last] = 1.0 / np.sqrt(left) if left > tolerance * gram[term, term] else 0.0
    return lower[last, last]  # type: ignore[no-any-return]


@fast_kernel
def solve_subsets(
    gram: Floats, cross: Floats, members: Ints, most: int, tolerance: float
) -> tuple[Ints, Floats, Floats, Floats]:
    """Solve gram[S, S] b = cross[S] for each row S of `members`, which ends at its first -1.

    A term is skipped if it is aliased, or if those before it already number `most`.
    Returns each model's other terms (padded with -1), their coefficients, the sum of squares
    that they explain, and the log determinant of their Gram matrix.
    """
    n_models, width = members.shape
    kept, coefficients = np.full((n_models, most), -1), np.zeros((n_models, most))
    explained, log_det = np.zeros(n_models), np.zeros(n_models)
    lower, effects, logs = np.zeros((most, most)), np.zeros(most), np.zeros(most)
    terms, rank_before = np.full(most, -1), np.full(width + 1, 0)
    for model in range(n_models):
        shared = 0
        while model and shared < width and members[model, shared] == members[model - 1, shared]:
            shared += 1
        rank = rank_before[shared]
        for position in range(shared, width):
            if members[model, position] >= 0 and rank < most:
                terms[rank] = members[model, position]
                reciprocal = _append(gram, terms, lower, rank, tolerance)
                if reciprocal:
                    effect = cross[terms[rank]]
                    for j in range(rank):
                        effect -= lower[rank, j] * effects[j]
                    effects[rank], logs[rank] = effect * reciprocal, -2 * np.log(reciprocal)
                    rank += 1
            rank_before[position + 1] = rank
        solution = coefficients[model]
        for i in range(rank):
            kept[model, i], solution[i] = terms[i], effects[i]
            explained[model] += effects[i] ** 2
            log_det[model] += logs[i]
        for i in range(rank - 1, -1, -1):
            solution[i] = value = solution[i] * lower[i, i]
            for j in range(i):
                solution[j] -= lower[i, j] * value
    return kept, coefficients, explained, log_det


@fast_kernel
def subset_leverages(
    gram: Floats, values: Floats, starts: Ints, indices: Ints, largest: int, tolerance: float
) -> Floats:
    """v[S]' gram[S, S]⁻¹ v[S] for each subset S and each column v of `values`.

    Subset k is `indices[starts[k] : starts[k + 1]]`, and has at most `largest` terms.
    """
    n_rows = values.shape[1]
    leverages = np.zeros((len(starts) - 1, n_rows))
    lower, white = np.zeros((largest, largest)), np.empty((largest, n_rows))
    held = np.full(largest + 1, -1)
    for model in range(len(leverages)):
        terms, total = indices[starts[model] : starts[model + 1]], leverages[model]
        for i in range(len(terms)):
            current = white[i]
            if held[i] != terms[i]:
                held[i], held[i + 1] = terms[i], -1
                reciprocal, source = _append(gram, held, lower, i, tolerance), values[terms[i]]
                for row in range(n_rows):
                    current[row] = source[row] * reciprocal
                for j in range(i):
                    entry, earlier = lower[i, j] * reciprocal, white[j]
                    for row in range(n_rows):
                        current[row] -= entry * earlier[row]
            for row in range(n_rows):
                total[row] += current[row] * current[row]
    return leverages


@bare_kernel
def factorise(gram: Floats, terms: Ints, lower: Floats, tolerance: float) -> bool:
    """Fill `lower` for the block at `terms`, as `_append` does. False if a term is aliased."""
    regular = True
    for last in range(len(terms)):
        regular &= _append(gram, terms, lower, last, tolerance) > 0
    return regular


@bare_kernel
def solve_in_place(lower: Floats, size: int, vector: Floats) -> float:
    """Replace v by gram⁻¹ v, given the factor from `factorise`, and return v' gram⁻¹ v."""
    squares = 0.0
    for i in range(size):
        effect = vector[i]
        for j in range(i):
            effect -= lower[i, j] * vector[j]
        vector[i] = effect = effect * lower[i, i]
        squares += effect * effect
    for i in range(size - 1, -1, -1):
        vector[i] = value = vector[i] * lower[i, i]
        for j in range(i):
            vector[j] -= lower[i, j] * value
    return squares


@bare_kernel
def invert(lower: Floats, size: int, inverse: Floats) -> None:
    """The inverse of the factor from `factorise`, on and below the diagonal."""
    for i in range(size):
        for j in range(i):
            entry = 0.0
            for k in range(j, i):
                entry -= lower[i, k] * inverse[k, j]
            inverse[i, j] = entry * lower[i, i]
        inverse[i, i] = lower[i, i]
