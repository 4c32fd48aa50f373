"""Reduce the rows to one triangular matrix, from which every subset can be fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.data.columns import check_magnitude
from modelist.data.rows import Rows
from modelist.linalg.qr import chunked_qr
from modelist.search.aliases import dependent, first_copies
from modelist.terms.products import ProductTerms

# A term is aliased if the model leaves under this share of its norm: the rule of R's `lm`.
ALIASED = 1e-7
_ROUNDING = 1e-15  # a term that varies by less than this share of its mean is constant


@dataclass(frozen=True)
class Triangle:
    """R of the QR factorisation of [terms, target], each centred and divided by its `scales`.

    Columns have unit length, or are zero for a constant term. A scale has the sign of the term's
    correlation with the target, so that R does not depend on the units or direction of a column.
    """

    factor: Floats
    means: Floats
    scales: Floats
    y_mean: float
    y_scale: float

    @property
    def correlations(self) -> Floats:
        """Each term's correlation with the target, which is never negative."""
        return np.asarray(self.factor[:, -1] @ self.factor[:, :-1])

    @cached_property
    def columns(self) -> Floats:
        """The columns, as rows."""
        return np.ascontiguousarray(self.factor.T)

    @property
    def is_regular(self) -> bool:
        """Whether no term is aliased by those before it."""
        return bool((np.diag(self.factor)[: len(self.means)] > ALIASED).sum() == len(self.means))

    def aliased(self, rank: int) -> Bools:
        """Flag the terms that the others determine, given the rank of them all.

        Where they span all the rows that is every term, so only exact copies are flagged.
        """
        terms = self.columns[:-1]
        if rank == len(terms):
            return np.zeros(rank, dtype=bool)
        if rank == terms.shape[1]:
            return np.asarray(np.bincount(self.first_copies)[self.first_copies] > 1)
        return dependent(terms @ terms.T, rank)

    @cached_property
    def first_copies(self) -> Ints:
        """For each term, the first that equals it but for its units."""
        return first_copies(self.columns[:-1])

    def take(self, terms: Ints) -> "Triangle":
        """The triangle of the terms in another order."""
        factor = chunked_qr([self.columns[np.append(terms, -1)]])
        return Triangle(factor, self.means[terms], self.scales[terms], self.y_mean, self.y_scale)


def reduce_rows(rows: Rows, terms: ProductTerms, names: Sequence[str]) -> Triangle:
    """Factorise the rows a few at a time."""
    width, shift = len(terms) + 2, terms.evaluate(rows.table.take(slice(0, 1)))

    def blocks() -> Iterator[Floats]:
        for some in row_chunks(len(rows.y), width, cells=max(2**16, 8 * width**2)):
            chunk = rows.take(some)
            values = terms.evaluate(chunk.table)
            if values.size:
                largest = int(np.abs(values).max(axis=1).argmax())
                check_magnitude(values[largest], f"The term {names[largest]!r}")
            block = np.vstack((np.ones(len(chunk.y)), values - shift, chunk.y - rows.y_mean))
            yield block * np.sqrt(chunk.weights)

    factor = chunked_qr(blocks())
    # The first row is the intercept's, and the others are those of the centred columns.
    means = shift[:, 0] + factor[0, 1:-1] / factor[0, 0]
    centred = factor[1:, 1:] if len(factor) > 1 else np.zeros((1, width - 1))
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > np.append(np.abs(means), 0.0) * _ROUNDING * factor[0, 0]
    scales = np.where(varies, lengths, 1.0) * np.where(centred[:, -1] @ centred < 0, -1.0, 1.0)
    centred = centred * varies / scales
    if not varies[-1]:  # a constant target stands as one that no term explains, at scale zero
        centred = np.vstack((centred, np.arange(width - 1) == width - 2))
    return Triangle(centred, means, scales[:-1], rows.y_mean, float(lengths[-1]))
