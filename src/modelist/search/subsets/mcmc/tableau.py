"""A model held as Goodnight's sweep tableau of the correlations, with only the swept rows stored.

Among swept terms the tableau is minus the inverse Gram matrix; between a swept term and another
column it is a regression coefficient; elsewhere it is a residual covariance. Sweeping term j in
or out changes ρ by -tableau[j, target]² / tableau[j, j], so one move is scored in constant time,
and made in time proportional to the model's rank times the number of terms.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import bare_kernel, inline_kernel

# Working on squares leaves half the digits: a term is aliased under this share of its variance.
ALIASED_VARIANCE = 1e-10
RANK, HELD, SIZE = range(3)  # swept terms, terms of the model's candidates, and free candidates
LOG_DETERMINANT, ROUNDING, WORK = range(3)  # WORK is in rough nanoseconds


def padded(gram: Floats) -> Floats:
    """The correlations, with zeros that fill each row up to whole vector instructions."""
    return np.pad(gram, ((0, 0), (0, -len(gram) % 16)))


class Tableau(NamedTuple):
    """A model's state. A term of the model that is aliased is left unswept."""

    gram: Floats  # from `padded`
    starts: Ints
    members: Bools
    rows: Floats  # by slot
    swept: Ints  # the term in each slot
    slots: Ints  # the slot of each term, or -1
    diagonal: Floats
    cross: Floats  # the target's row, with ρ in its own place
    counts: Ints
    totals: Floats
    asked: Bools  # the ranks whose evidence has been looked up
    line: Floats  # scratch, as are the rest
    terms: Ints
    block: Floats
    pair: Ints

    @classmethod
    def empty(cls, gram: Floats, starts: Ints, max_rank: int) -> "Tableau":
        size = gram.shape[1]
        return cls(
            gram=gram,
            starts=starts,
            members=np.arange(len(starts) - 1) == 0,
            rows=np.zeros((max_rank, size)),
            swept=np.zeros(max_rank, dtype=np.int64),
            slots=np.full(size, -1),
            diagonal=np.zeros(size),
            cross=np.zeros(size),
            counts=np.zeros(3, dtype=np.int64),
            totals=np.zeros(3),
            asked=np.zeros(max_rank + 1, dtype=bool),
            line=np.zeros(size),
            terms=np.zeros(size, dtype=np.int64),
            block=np.empty((size, size)),
            pair=np.zeros(2, dtype=np.int64),
        )


@bare_kernel
def sweep(state: Tableau, term: int) -> None:
    """Sweep a term in, or out if it is in. There must be a free slot."""
    gram, rows, line, swept, slots = state.gram, state.rows, state.line, state.swept, state.slots
    diagonal, cross = state.diagonal, state.cross
    size, rank, slot = len(line), state.counts[RANK], slots[term]
    if slot >= 0:
        rank -= 1
        for k in range(size):
            line[k] = rows[slot, k]
        for k in range(size):
            rows[slot, k] = rows[rank, k]
        swept[slot] = swept[rank]
        slots[swept[slot]] = slot
        slots[term] = -1
    else:
        for k in range(size):
            line[k] = gram[term, k]
        for i in range(rank):
            multiple = gram[term, swept[i]]
            for k in range(size):
                line[k] -= multiple * rows[i, k]
        for i in range(rank):
            line[swept[i]] = rows[i, term]
    pivot = diagonal[term]
    inverse, sign = 1 / pivot, 1.0 if slot < 0 else -1.0
    for i in range(rank):
        multiple = line[swept[i]] * inverse
        for k in range(size):
            rows[i, k] -= multiple * line[k]
        rows[i, term] = sign * multiple
    multiple = cross[term] * inverse
    for k in range(size):
        diagonal[k] -= line[k] * line[k] * inverse
        cross[k] -= line[k] * multiple
    diagonal[term], cross[term] = -inverse, sign * multiple
    if slot < 0:
        for k in range(size):
            rows[rank, k] = line[k] * inverse
        rows[rank, term], swept[rank], slots[term] = -inverse, term, rank
        rank += 1
    state.counts[RANK] = rank
    state.totals[WORK] += (rank + 3) * (5 + size / 4)
    state.totals[ROUNDING] += max(abs(inverse), abs(pivot))  # roughly, in epsilons


@bare_kernel
def rebuild(state: Tableau) -> None:
    """Sweep the model afresh from the correlations, which discards all rounding."""
    target = len(state.gram) - 1
    for k in range(target + 1):
        state.slots[k] = -1
        state.diagonal[k], state.cross[k] = state.gram[k, k], state.gram[target, k]
    state.counts[RANK], state.counts[HELD], state.counts[SIZE] = 0, 0, -1
    log_determinant = 0.0
    for candidate in range(len(state.members)):
        if state.members[candidate]:
            state.counts[SIZE] += 1
            for term in range(state.starts[candidate], state.starts[candidate + 1]):
                state.counts[HELD] += 1
                pivot = state.diagonal[term]
                if pivot > ALIASED_VARIANCE and state.counts[RANK] < len(state.swept):
                    log_determinant += np.log(pivot)
                    sweep(state, term)
    state.totals[LOG_DETERMINANT], state.totals[ROUNDING] = log_determinant, 0.0


@inline_kernel
def _entry(
    gram: Floats, rows: Floats, swept: Ints, slots: Ints, rank: int, i: int, j: int
) -> float:
    if slots[i] >= 0:
        return float(rows[slots[i], j])
    if slots[j] >= 0:
        return float(rows[slots[j], i])
    value = float(gram[i, j])
    for slot in range(rank):
        value -= gram[i, swept[slot]] * rows[slot, j]
    return value


@bare_kernel
def trial_sweep(state: Tableau, count: int) -> tuple[int, float, float]:
    """Sweep the first `count` of `terms` on a copy of their block, passing over aliased ones.

    Swept terms must come first. Those that were swept move to the front of `terms`. Returns their
    number, the new ρ, and the change in the log determinant.
    """
    gram, rows, swept, slots = state.gram, state.rows, state.swept, state.slots
    terms, block = state.terms, state.block
    rank, unexplained = state.counts[RANK], state.cross[len(gram) - 1]
    n_entering = 0
    for i in range(count):
        n_entering += slots[terms[i]] < 0
        block[i, i], block[i, count] = state.diagonal[terms[i]], state.cross[terms[i]]
        for j in range(i + 1, count):
            block[i, j] = _entry(gram, rows, swept, slots, rank, terms[i], terms[j])
    state.totals[WORK] += 40 + count * count * (2 + count / 20) + n_entering**2 * rank / 2
    n_swept, change = 0, 0.0
    for i in range(count):
        pivot = block[i, i]
        if slots[terms[i]] >= 0 or pivot > ALIASED_VARIANCE:
            unexplained -= block[i, count] ** 2 / pivot
            change += np.log(abs(pivot))
            for j in range(i + 1, count):
                multiple = block[i, j] / pivot
                source, row = block[i, j : count + 1], block[j, j : count + 1]
                for k in range(len(row)):
                    row[k] -= multiple * source[k]
            terms[n_swept] = terms[i]
            n_swept += 1
    return n_swept, unexplained, change
