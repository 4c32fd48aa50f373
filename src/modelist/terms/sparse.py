"""Rows of coefficients, each over a few of many terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices


def require_starts(starts: Ints, n_entries: int, what: str) -> None:
    """Check that `starts` cuts `n_entries` entries into consecutive runs."""
    require_array(starts, "i", (None,), what)
    require(len(starts) and starts[0] == 0 and starts[-1] == n_entries, what)
    require((starts[1:] >= starts[:-1]).all(), what)


def starts_of(sizes: Ints) -> Ints:
    """Where each of consecutive runs starts, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def gather_runs(starts: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The new starts of some runs, and the positions of their entries."""
    sizes = starts[runs + 1] - starts[runs]
    taken = starts_of(sizes)
    return taken, np.arange(taken[-1]) + np.repeat(starts[runs] - taken[:-1], sizes)


@plain("sparse_rows")
@dataclass(frozen=True, eq=False)
class SparseRows:
    """A matrix whose row k has `values[starts[k]:starts[k + 1]]` at those `indices`.

    It is SciPy's CSR layout, checked so that kernels can trust it. Use int64 and float64.
    """

    starts: Ints
    indices: Ints
    values: Floats
    width: int

    def __post_init__(self) -> None:
        require_indices(self.indices, self.width, "coefficients")
        require_array(self.values, "f", self.indices.shape, "coefficients")
        require_starts(self.starts, len(self.indices), "coefficients")

    @classmethod
    def from_dense(cls, matrix: Floats, held: np.ndarray | None = None) -> "SparseRows":
        """Keep the entries that the mask `held` marks, or else those that are not zero."""
        held = matrix != 0 if held is None else held
        indices = np.flatnonzero(held) % max(matrix.shape[1], 1)
        return cls(starts_of(held.sum(axis=1)), indices, matrix[held], matrix.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    def row(self, k: int) -> tuple[Ints, Floats]:
        """The indices and values of one row."""
        run = slice(self.starts[k], self.starts[k + 1])
        return self.indices[run], self.values[run]

    def take(self, rows: Ints) -> "SparseRows":
        """Some of the rows."""
        starts, entries = gather_runs(self.starts, rows)
        return SparseRows(starts, self.indices[entries], self.values[entries], self.width)

    def beside(self, matrix: Floats) -> "SparseRows":
        """These columns, followed by those of a dense matrix."""
        count, ends = matrix.shape[1], np.repeat(self.starts[1:], matrix.shape[1])
        indices = np.insert(self.indices, ends, np.tile(self.width + np.arange(count), len(self)))
        values = np.insert(self.values, ends, matrix.ravel())
        return SparseRows(starts_of(self.sizes + count), indices, values, self.width + count)

    def split(self, width: int) -> tuple["SparseRows", Floats]:
        """The first `width` columns; and the others as a dense matrix, with a column of zeros."""
        if width not in self._splits:  # a long table asks again for each chunk
            self._splits[width] = self._split(width)
        return self._splits[width]

    @cached_property
    def _splits(self) -> dict[int, tuple["SparseRows", Floats]]:
        return {}

    def _split(self, width: int) -> tuple["SparseRows", Floats]:
        first = self.indices < width
        rest = np.zeros((len(self), self.width - width + 1))
        owners = np.repeat(np.arange(len(self)), self.sizes)
        rest[owners[~first], self.indices[~first] - width] = self.values[~first]
        starts = starts_of(first.astype(np.int64))[self.starts]
        return SparseRows(starts, self.indices[first], self.values[first], width), rest

    def first_columns(self, width: int) -> "SparseRows":
        if width == self.width:
            return self
        held = self.indices < width
        starts = starts_of(held.astype(np.int64))[self.starts]
        return SparseRows(starts, self.indices[held], self.values[held], width)

    def weighted_sum(self, weights: Floats) -> Floats:
        """The dense vector weights @ matrix."""
        scaled = self.values * np.repeat(weights, self.sizes)
        return np.bincount(self.indices, scaled, self.width).astype(np.float64)

    def dense(self) -> Floats:
        """The whole matrix."""
        cells = np.repeat(np.arange(len(self)) * self.width, self.sizes) + self.indices
        matrix = np.bincount(cells, self.values, len(self) * self.width)
        return matrix.astype(np.float64, copy=False).reshape(len(self), self.width)
