"""The kernel that fits every model of a list from one Gram matrix."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel


@fast_kernel
def solve_subsets(
    gram: Floats, cross: Floats, members: Ints, most: int, tolerance: float
) -> tuple[Ints, Floats, Floats, Floats]:
    """Solve gram[S, S] b = cross[S] for each row S of `members`, which ends at its first -1.

    A term is aliased, and skipped, if those before it leave at most `tolerance` of its sum of
    squares, or if they already number `most`. Neighbours in a list mostly begin with the same
    terms, and then share that part of the Cholesky factor.

    Returns each model's unaliased terms (padded with -1), their coefficients, the sum of squares
    that they explain, and the log determinant of their Gram matrix.
    """
    n_models, width = members.shape
    kept = np.full((n_models, most), -1)
    coefficients = np.zeros((n_models, most))
    explained, log_det = np.zeros(n_models), np.zeros(n_models)
    factor, effects, logs = np.zeros((most, most)), np.zeros(most), np.zeros(most)
    terms, rank_before = np.full(most, -1), np.full(width + 1, 0)
    for model in range(n_models):
        shared = 0
        while model and shared < width and members[model, shared] == members[model - 1, shared]:
            shared += 1
        rank = rank_before[shared]
        for position in range(shared, width):
            term = members[model, position]
            if term >= 0 and rank < most:
                pivot, effect = gram[term, term], cross[term]
                for i in range(rank):
                    entry = gram[term, terms[i]]
                    for j in range(i):
                        entry -= factor[rank, j] * factor[i, j]
                    entry /= factor[i, i]
                    factor[rank, i] = entry
                    pivot -= entry * entry
                    effect -= entry * effects[i]
                if pivot > tolerance * gram[term, term]:
                    factor[rank, rank] = np.sqrt(pivot)
                    effects[rank] = effect / factor[rank, rank]
                    logs[rank], terms[rank] = np.log(pivot), term
                    rank += 1
            rank_before[position + 1] = rank
        solution = coefficients[model]
        for i in range(rank):
            kept[model, i], solution[i] = terms[i], effects[i]
            explained[model] += effects[i] ** 2
            log_det[model] += logs[i]
        for i in range(rank - 1, -1, -1):
            value = solution[i] / factor[i, i]
            solution[i] = value
            for j in range(i):
                solution[j] -= factor[i, j] * value
    return kept, coefficients, explained, log_det
