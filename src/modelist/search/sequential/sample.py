"""The bounded sample of rows that a stream keeps."""

from dataclasses import dataclass, replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array


@plain("stream_sample")
@dataclass(frozen=True, eq=False)
class Sample:
    """A priority sample (Duffield, Lund and Thorup): the rows of greatest weight / uniform draw.

    `values` has a row for every input column, in use or not. `cutoff` is the greatest priority
    of a row that was let go, and 0 while every row is still here.
    """

    values: Floats
    y: Floats
    counts: Floats  # each row's own weight, after forgetting
    priorities: Floats
    cutoff: float = 0.0

    def verify(self) -> None:
        require_array(self.y, "f", (None,), "sample")
        require_array(self.values, "f", (None, len(self.y)), "sample")
        require_array(self.counts, "f", self.y.shape, "sample")
        require_array(self.priorities, "f", self.y.shape, "sample")
        require(self.cutoff >= 0, "sample")

    @classmethod
    def empty(cls, n_columns: int) -> "Sample":
        return cls(np.zeros((n_columns, 0)), np.zeros(0), np.zeros(0), np.zeros(0))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats:
        """Weights under which a sum over the sample is unbiased for the sum over the stream."""
        return np.maximum(self.counts, self.cutoff)

    @property
    def share(self) -> float:
        """About how much of the stream's weight the rows hold: exactly 1 until one is let go."""
        if self.cutoff == 0:
            return 1.0
        return min(float(self.counts.sum() / self.weights.sum()), 1 - 1e-12)

    def scaled(self, shares: Floats) -> "Sample":
        """The same rows, each with a share of its weight."""
        return replace(self, counts=shares * self.counts, priorities=shares * self.priorities)

    def followed_by(self, later: "Sample", decay: float, size: int) -> "Sample":
        """Add later rows, after weighting the earlier ones by `decay`, and keep at most `size`."""
        pooled = Sample(
            np.hstack([self.values, later.values]),
            np.append(self.y, later.y),
            np.append(np.maximum(decay * self.counts, 1e-200), later.counts),
            np.append(decay * self.priorities, later.priorities),
            max(decay * self.cutoff, 1e-200) if self.cutoff else 0.0,
        )
        if len(pooled) <= size:
            return pooled
        order = np.argsort(-pooled.priorities, kind="stable")
        cutoff = max(pooled.cutoff, float(pooled.priorities[order[size]]), 1e-200)
        return replace(pooled._take(np.sort(order[:size])), cutoff=cutoff)

    def _take(self, rows: Ints) -> "Sample":
        values = self.values.take(rows, axis=1)
        return Sample(values, self.y[rows], self.counts[rows], self.priorities[rows])
