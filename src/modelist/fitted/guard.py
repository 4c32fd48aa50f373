"""Keep predictions sane, and intervals honest, away from the training data."""

from dataclasses import dataclass, replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.plain import plain
from modelist.data.rows import Rows
from modelist.data.table import LINE_REACH, Table

PREDICTION_RANGES = 2.0
INTERVAL_RANGES = 3.0
_NEAR = 0.1  # of a range: ordinary new rows fall this far outside it
_PILE_ROWS, _PILE_SHARE, _SIGNED_ROWS = 5, 0.02, 30


@plain("guard")
@dataclass(frozen=True)
class Guard:
    """The target's mean, range (greatest less least), SD and any hard ends, on the scale of η."""

    mean: float
    range: float
    sd: float
    floor: float | None = None
    ceiling: float | None = None
    peak: float | None = None  # on a log scale, the greatest prediction inside the data

    @classmethod
    def of(cls, training: Rows) -> "Guard":
        return cls(training.y_mean, float(training.y.max() - training.y.min()), training.y_sd)

    def with_ends(self, training: Rows, keeps_sign: bool) -> "Guard":
        """Take an end at which many rows pile up, such as a count of 0, as one not to pass.

        If the target `keeps_sign`, so is 0, when enough rows all lie above it.
        """
        y, enough = training.y, max(_PILE_ROWS, _PILE_SHARE * len(training.y))
        floor, ceiling = (
            float(end) if (y == end).sum() >= enough else None for end in (y.min(), y.max())
        )
        if floor is None and keeps_sign and y.min() >= 0 and len(y) >= _SIGNED_ROWS:
            floor = 0.0
        return replace(self, floor=floor, ceiling=ceiling)

    def bounds(self, table: Table, ranges: float, unbounded: bool) -> tuple[Floats, Floats]:
        """The least and greatest value allowed at each row.

        Nearly collinear columns can send a row that is inside every range arbitrarily far.
        Terms that follow a line outside the range get room in proportion to the distance, as far
        as they are trusted. A hard end gives way with that distance too.
        """
        room = np.full(table.n_rows, ranges * self.range)
        if unbounded:
            room += self.range * np.minimum(table.overshoot.max(axis=0, initial=0.0), LINE_REACH)
        low, high = self.mean - room, self.mean + room
        if self.floor is not None or self.ceiling is not None:
            slack = 2 * self.range * (table.overshoot.max(axis=0, initial=_NEAR) - _NEAR)
            low = low if self.floor is None else np.maximum(low, self.floor - slack)
            high = high if self.ceiling is None else np.minimum(high, self.ceiling + slack)
        if self.peak is not None and ranges == PREDICTION_RANGES:
            reach = np.minimum(table.overshoot.max(axis=0, initial=0.0), LINE_REACH)
            high = np.minimum(high, self.peak + np.log1p(4 * reach * unbounded))
        return low, high

    def edge_sds(self, table: Table, unbounded: bool) -> Floats:
        """The prior SD of what each column does to the function past the point where terms stop.

        No row can say what happens there, so a column that matters gets a further slope, normal
        with one SD of the target for each range of the column, for as far as one range.
        """
        return np.asarray(self.sd * np.clip(table.overshoot - LINE_REACH * unbounded, 0, 1))
