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
    """Move each number onto its axis, following the end segments as far as `REACH`.

    Each segment in turn claims the rows from its knot on. Unlike a search, that vectorises.
    """
    placed = np.empty(values.shape[1])
    for column in range(len(values)):
        first, last, given = starts[column], starts[column + 1] - 1, values[column]
        for knot in range(first, last + 1):
            left = max(min(knot, last - 1), first)
            right = min(left + 1, last)
            slope = (axis[right] - axis[left]) / max(knots[right] - knots[left], 1e-300)
            origin, level = knots[knot], axis[knot]
            least = origin if knot > first else -np.inf
            for row in range(len(given)):
                on_segment = level + (given[row] - origin) * slope
                placed[row] = on_segment if given[row] >= least else placed[row]
        for row in range(len(given) if last >= first else 0):
            given[row] = min(max(placed[row], -1 - REACH), 1 + REACH)
