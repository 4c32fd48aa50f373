"""The scales of all of a table's columns, packed so that one call serves them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import kernel
from modelist.data.columns import UNSEEN, Column, Number

REACH = 0.5
"""How far past [-1, 1] a scaled axis follows a value: a quarter of the range."""


class Scales(NamedTuple):
    """The first four have shape (columns, 1). Column c's knots begin at `starts[c]`."""

    is_factor: Bools
    stand_ins: Floats  # for a missing cell
    low: Floats
    high: Floats
    starts: Ints
    knots: Floats
    range_axis: Floats
    rank_axis: Floats

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Scales":
        numbers = [column for column in columns if isinstance(column, Number)]
        counts = [len(column.knots) if isinstance(column, Number) else 0 for column in columns]
        is_factor = np.equal(counts, 0)
        landmarks = np.tile([UNSEEN, UNSEEN, np.inf], (len(columns), 1))
        landmarks[~is_factor] = np.reshape([(n.median, n.low, n.high) for n in numbers], (-1, 3))
        stand_ins, low, high = landmarks.T[..., None]
        return cls(
            is_factor[:, None],
            stand_ins,
            low,
            high,
            np.cumsum([0, *counts]),
            np.concatenate([[], *(number.knots for number in numbers)]),
            np.concatenate([[], *(number.range_axis for number in numbers)]),
            np.concatenate([[], *(number.rank_axis for number in numbers)]),
        )


@kernel
def place(values: Floats, starts: Ints, knots: Floats, axis: Floats) -> None:
    """Move each number onto its axis, following the end segments as far as `REACH`."""
    for column in range(len(values)):
        first, last = starts[column], starts[column + 1] - 1
        for row in range(values.shape[1] if last >= first else 0):
            value, knot = values[column, row], first
            for inner in range(first + 1, last):
                knot += value >= knots[inner]
            placed = 0.0
            if last > first:
                share = (value - knots[knot]) / (knots[knot + 1] - knots[knot])
                placed = axis[knot] + share * (axis[knot + 1] - axis[knot])
            values[column, row] = min(max(placed, -1 - REACH), 1 + REACH)
