"""Split the terms into their means by the levels of a factor, and what is left within them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from modelist.common.arrays import Floats, Ints
from modelist.linalg.qr import chunked_qr

Blocks = Callable[[], Iterator[tuple[slice, Floats]]]


@dataclass(frozen=True, eq=False)
class Groups:
    """`blocks` gives the terms and the target, some rows at a time, as the triangle scales them.

    `codes` has each row's level of `column`. Rows with no level are numbered on from the last.
    """

    column: int
    codes: Ints
    weights: Floats
    blocks: Blocks

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(np.bincount(self.codes, self.weights), float)

    @cached_property
    def means(self) -> Floats:
        """With shape (terms and target, groups)."""
        count = len(self.codes)
        shares = self.weights / self.sizes[self.codes]
        averaging = csr_array((shares, self.codes, np.arange(count + 1)), (count, len(self.sizes)))
        return np.asarray(sum(block @ averaging[rows] for rows, block in self.blocks()))

    @cached_property
    def within(self) -> Floats:
        """The columns, as rows, of the triangle of the deviations from those means."""
        factor = chunked_qr(
            (block - self.means[:, self.codes[rows]]) * np.sqrt(self.weights[rows])
            for rows, block in self.blocks()
        )
        if not factor[:, -1].any() and not self.means[-1].any():  # constant, as in the triangle
            factor = np.vstack((factor, np.arange(len(self.means)) == len(self.means) - 1))
        return np.ascontiguousarray(factor.T)

    def reliabilities(self, ratios: Floats) -> Floats:
        """λ n / (1 + λ n): the share of a group's mean residual that is its effect, for each λ."""
        return 1 - 1 / (1 + np.outer(ratios, self.sizes))
