"""Keep predictions sane, and intervals honest, away from the training data."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.plain import plain
from modelist.data.table import Table
from modelist.data.training import Training

PREDICTION_RANGES = 2.0
INTERVAL_RANGES = 3.0
LINE_REACH = 2.0
"""How far outside a column's training range a line is trusted, in such ranges."""
_UNKNOWN_CELL_DOUBT = 0.5


@plain("guard")
@dataclass(frozen=True)
class Guard:
    """The training target's mean, range (greatest less least) and SD."""

    mean: float
    range: float
    sd: float

    @classmethod
    def of(cls, training: Training) -> "Guard":
        return cls(training.y_mean, float(training.y.max() - training.y.min()), training.y_sd)

    def bounds(self, table: Table, ranges: float, unbounded: bool) -> tuple[Floats, Floats]:
        """The least and greatest value allowed at each row.

        Nearly collinear columns can send a row that is inside every range arbitrarily far.
        Terms that follow a line outside the range get room in proportion to the distance, as far
        as they are trusted.
        """
        room = np.full(table.n_rows, ranges * self.range)
        if unbounded:
            room += self.range * np.minimum(table.overshoot.max(axis=0, initial=0.0), LINE_REACH)
        return self.mean - room, self.mean + room

    def doubt(self, table: Table, inclusion: Floats, unbounded: bool) -> Floats:
        """The SD added at each row for what no model can know, up to the target's own SD.

        It grows with the distance past the point at which the terms level off, with an unseen
        level, and with a gap in a column that had none, each in proportion to the column's
        inclusion.
        """
        strangeness = np.clip(table.overshoot - LINE_REACH * unbounded, 0, 1)
        strangeness += _UNKNOWN_CELL_DOUBT * table.unseen
        for place in np.flatnonzero(table.missing.any(axis=1)):
            if not table.schema.columns[place].has_missing:
                strangeness[place] += _UNKNOWN_CELL_DOUBT * table.missing[place]
        worst: Floats = (strangeness * inclusion[:, None]).max(axis=0, initial=0.0)
        return self.sd * worst
