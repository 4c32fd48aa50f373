"""Order terms by forward selection, as a pivoted Cholesky factorisation."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel

_TIE = 1 + 1e-7  # gains this close are equal but for rounding, and the earlier term wins
_NO_GAIN = 1e-14  # as are all gains below this share of the target's sum of squares


def forward_factor(gram: Floats, ridge: Floats, tiers: Ints, length: int) -> tuple[Ints, Floats]:
    """The first `length` terms, and their factor with shape (length, length + 1).

    `gram` holds the inner products of the terms and then the target. Each step takes, from the
    lowest tier that has terms left, the one that most lowers the penalised sum of squares.
    """
    order, rows = np.empty(length, np.int64), np.empty((length, len(gram)))
    _select(gram, ridge, tiers, order, rows)
    return order, np.triu(rows[:, np.append(order, -1)])


@fast_kernel
def _select(gram: Floats, ridge: Floats, tiers: Ints, order: Ints, rows: Floats) -> None:
    n_terms = len(ridge)
    lengths, overlaps = np.empty(n_terms), np.empty(n_terms)  # of what the chosen terms leave
    taken = np.zeros(n_terms, np.bool_)
    for term in range(n_terms):
        lengths[term], overlaps[term] = gram[term, term] + ridge[term], gram[n_terms, term]
    slack = _NO_GAIN * gram[n_terms, n_terms]
    for step in range(len(order)):
        best, to_beat = -1, -1.0
        for term in range(n_terms):
            if taken[term]:
                continue
            if best >= 0 and tiers[term] > tiers[best]:
                break
            gain = overlaps[term] ** 2 / max(lengths[term], ridge[term])
            if best < 0 or gain > to_beat:
                best, to_beat = term, gain * _TIE + slack
        order[step], taken[best] = best, True
        for term in range(n_terms + 1):
            rows[step, term] = gram[best, term]
        current = rows[step]
        for earlier in range(step):
            share, other = rows[earlier, best], rows[earlier]
            for term in range(n_terms + 1):
                current[term] -= share * other[term]
        pivot = np.sqrt(max(lengths[best], ridge[best]))
        for term in range(n_terms + 1):
            current[term] /= pivot
        current[best] = pivot
        for term in range(n_terms):
            lengths[term] -= current[term] ** 2
            overlaps[term] -= current[term] * current[n_terms]
