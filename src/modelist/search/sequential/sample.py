"""The bounded sample of rows that a stream keeps."""

from dataclasses import dataclass, replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain, require_array


@plain("stream_sample")
@dataclass(frozen=True, eq=False)
class Sample:
    """The last `n_latest` rows, and a priority sample of the earlier ones, in order of arrival.

    That sample is the rows of greatest count / uniform draw (Duffield, Lund and Thorup, 2007).
    `cutoff` is the greatest priority of a row that was let go, and 0 while every row is here.
    """

    values: Floats  # of every input column, in use or not
    y: Floats
    counts: Floats  # each row's own weight, after forgetting
    priorities: Floats
    precisions: Floats  # lower for a row with gaps
    complete: float = 1.0  # the precision of a row without
    cutoff: float = 0.0
    n_latest: int = 0

    def verify(self) -> None:
        require_array(self.values, "f", (None, len(self.y)), "sample")
        for part in (self.y, self.counts, self.priorities, self.precisions):
            require_array(part, "f", (len(self.y),), "sample")
        require((self.counts > 0).all() and (self.precisions > 0).all(), "sample")
        require(
            self.cutoff >= 0 and self.complete > 0 and 0 <= self.n_latest <= len(self), "sample"
        )

    @classmethod
    def empty(cls, n_columns: int) -> "Sample":
        return cls(np.zeros((n_columns, 0)), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0))

    @classmethod
    def of(cls, values: Floats, y: Floats, counts: Floats, rng: np.random.Generator) -> "Sample":
        return cls(values, y, counts, counts / (1 - rng.random(len(y))), np.ones(len(y)))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def stands_for(self) -> Floats:
        """Counts under which a sum over the sample is unbiased for the sum over the stream."""
        counts, earlier = self.counts.copy(), slice(len(self) - self.n_latest)
        counts[earlier] = np.maximum(counts[earlier], self.cutoff)
        return counts

    @property
    def weights(self) -> Floats:
        return self.stands_for * self.precisions

    @property
    def share(self) -> float:
        """About how much of the stream's weight the rows hold: exactly 1 until one is let go."""
        if self.cutoff == 0:
            return 1.0
        return min(float(self.counts.sum() / self.stands_for.sum()), 1 - 1e-12)

    def with_precisions(self, precisions: Floats, complete: float) -> "Sample":
        return replace(self, precisions=precisions, complete=complete)

    def followed_by(self, later: "Sample", decay: float) -> "Sample":
        """Add later rows, after weighting the earlier ones by `decay`."""
        return Sample(
            np.hstack([self.values, later.values]),
            np.append(self.y, later.y),
            np.append(np.maximum(decay * self.counts, 1e-200), later.counts),
            np.append(decay * self.priorities, later.priorities),
            np.append(self.precisions, later.precisions),
            self.complete,
            max(decay * self.cutoff, 1e-200) if self.cutoff else 0.0,
            self.n_latest + len(later),
        )

    def thinned(self, size: int, n_latest: int) -> "Sample":
        """At most `size` of the rows, among them the latest."""
        n_latest = min(n_latest, self.n_latest)
        if len(self) <= size:
            return replace(self, n_latest=n_latest)
        n_earlier, room = len(self) - n_latest, size - n_latest
        order = np.argsort(-self.priorities[:n_earlier], kind="stable")
        cutoff = max(self.cutoff, float(self.priorities[order[room]]), 1e-200)
        kept = np.append(np.sort(order[:room]), np.arange(n_earlier, len(self)))
        parts = (part[kept] for part in (self.y, self.counts, self.priorities, self.precisions))
        y, counts, priorities, precisions = parts
        values = self.values.take(kept, axis=1)
        return Sample(values, y, counts, priorities, precisions, self.complete, cutoff, n_latest)
