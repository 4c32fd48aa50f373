"""Encoded rows, and the axes on which terms see them."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.axes import place
from modelist.data.columns import UNSEEN
from modelist.data.schema import Schema


class Axis(IntEnum):
    """The scale on which an atom reads a numeric column. The values are in saved files."""

    RAW = 0  # the user's units, never clamped
    RANGE = 1
    RANK = 2


@dataclass(frozen=True, eq=False)
class Table:
    """`values` has shape (columns, rows): numbers or level codes, and NaN where missing."""

    schema: Schema
    values: Floats
    _axes: dict[Axis, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: slice | Ints | Bools) -> "Table":
        """Some of the rows."""
        if isinstance(rows, slice):
            return Table(self.schema, np.ascontiguousarray(self.values[:, rows]))
        # Indexing would give column-major order, and so need a second copy.
        return Table(self.schema, self.values.take(np.arange(self.n_rows)[rows], axis=1))

    @cached_property
    def missing(self) -> Bools:
        """Which cells are missing, with shape (columns, rows)."""
        return np.isnan(self.values)

    def coordinates(self, axis: Axis) -> Floats:
        """Every column on an axis, with shape (columns, rows) and no NaN.

        A missing number sits at its column's median. A factor keeps its codes on every axis, and
        a missing level is `UNSEEN`.
        """
        if axis not in self._axes:
            scales = self.schema.scales
            placed = np.ascontiguousarray(np.where(self.missing, scales.stand_ins, self.values))
            if axis != Axis.RAW:
                onto = scales.range_axis if axis == Axis.RANGE else scales.rank_axis
                place(placed, scales.starts, scales.knots, onto)
            self._axes[axis] = placed
        return self._axes[axis]

    @property
    def _limits(self) -> tuple[Floats, Floats]:
        return self.schema.scales.low, self.schema.scales.high

    def clamped(self) -> "Table":
        """The rows, moved to the nearest point within each column's training range."""
        return Table(self.schema, np.clip(self.values, *self._limits))

    @cached_property
    def overshoot(self) -> Floats:
        """How far each cell lies outside its column's training range, in such ranges."""
        low, high = self._limits
        outside = np.fmax(np.fmax(low - self.values, self.values - high), 0.0)
        share: Floats = outside / np.where((high > low) & (high < np.inf), high - low, 1.0)
        return share

    @cached_property
    def unseen(self) -> Bools:
        """Which cells hold a level that the fit did not see."""
        found: Bools = (self.values == UNSEEN) & self.schema.scales.is_factor
        return found

    def extrapolated(self) -> Bools:
        """Which rows have a number outside its training range, or an unseen level."""
        return np.asarray(((self.overshoot > 0) | self.unseen).any(axis=0))
