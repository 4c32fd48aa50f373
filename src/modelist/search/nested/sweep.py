"""Fit every nested model in one pass of modified Gram-Schmidt.

The terms are followed by the target, so what is left of the target after k steps is the residual
of the model with k terms. Held-out rows take no part in the inner products but receive every
update, and so end up holding each model's prediction errors. No Gram matrix is formed.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import fast_kernel

# A term is aliased, and skipped, if the terms before it leave less than this share of its length.
ALIASED = 1e-12
_LANES = 8  # rows are padded with zeros to whole vector registers


class Sweep(NamedTuple):
    """The fits of one table, or of a stack of tables along the leading axes.

    `factor` (..., terms + 1, terms + 1) is the triangular factor R of the fitted rows, with a row
    of zeros for an aliased term. `errors` (..., terms, held-out rows) has a row for each model.
    """

    factor: Floats
    errors: Floats

    @property
    def aliased(self) -> Bools:
        """Whether each term adds nothing to those before it."""
        return np.asarray(np.diagonal(self.factor, axis1=-2, axis2=-1)[..., :-1] == 0)

    @property
    def ranks(self) -> Ints:
        """Each model's number of terms that are not aliased."""
        return np.cumsum(~self.aliased, axis=-1)

    @property
    def rss(self) -> Floats:
        """Each model's residual sum of squares, added up from the end so that nothing cancels."""
        return np.cumsum(self.factor[..., :0:-1, -1] ** 2, axis=-1)[..., ::-1]


def sweep(table: Floats, held_out: Bools | None = None) -> Sweep:
    """Fit by least squares. `table` is (..., terms + 1, rows), with the target last."""
    *stack, size, n_rows = table.shape
    held = np.zeros(n_rows, bool) if held_out is None else held_out
    fitted_rows, held_rows = (~held).nonzero()[0], held.nonzero()[0]
    factor = np.zeros((*stack, size, size))
    errors = np.empty((*stack, size - 1, len(held_rows)))
    count = factor.size // size**2
    _sweep_each(
        np.ascontiguousarray(table, float).reshape(count, size, n_rows),
        fitted_rows,
        held_rows,
        factor.reshape(count, size, size),
        errors.reshape(count, size - 1, len(held_rows)),
    )
    return Sweep(factor, errors)


@fast_kernel
def _sweep_each(tables: Floats, fitted: Ints, held: Ints, factors: Floats, errors: Floats) -> None:
    size = tables.shape[1]
    split = -(-len(fitted) // _LANES) * _LANES
    width = split - (-len(held) // _LANES) * _LANES
    memory = np.zeros((size + 1) * width + _LANES)
    start = -(memory.ctypes.data // 8) % _LANES  # aligned loads are a third faster
    work = memory[start : start + size * width].reshape(size, width)
    pivot = memory[start + size * width :]
    lengths = np.empty(size)
    for table in range(len(tables)):
        for term in range(size):
            length = 0.0
            for row in range(len(fitted)):
                value = tables[table, term, np.uint64(fitted[row])]
                work[term, row] = value
                length += value * value
            lengths[term] = length
            for row in range(len(held)):
                work[term, np.uint64(split + row)] = tables[table, term, np.uint64(held[row])]
        _eliminate(work, pivot, split, lengths, factors[table], errors[table])


@fast_kernel
def _eliminate(
    work: Floats, pivot: Floats, split: int, lengths: Floats, factor: Floats, errors: Floats
) -> None:
    """Take each term out of those after it. Rows from `split` on are held out."""
    size, width = work.shape
    for term in range(size):
        left = 0.0
        for row in range(split):
            left += work[term, row] * work[term, row]
        if left > ALIASED**2 * lengths[term]:
            factor[term, term] = np.sqrt(left)
            scale = 1 / factor[term, term]
            for row in range(width):
                pivot[row] = work[term, row] * scale
            for later in range(term + 1, size):
                overlap = 0.0
                for row in range(split):
                    overlap += pivot[row] * work[later, row]
                factor[term, later] = overlap
                for row in range(width):
                    work[later, row] -= overlap * pivot[row]
        if term < size - 1:
            for row in range(errors.shape[1]):
                errors[term, row] = work[size - 1, np.uint64(split + row)]
