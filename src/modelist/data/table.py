"""Encoded rows, and the axes on which terms see them."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.axes import REACH, place
from modelist.data.columns import UNSEEN
from modelist.data.frames import Frame
from modelist.data.schema import Schema

LINE_REACH = 2.0
"""How far outside a column's training range a line is trusted, in such ranges."""


class Axis(IntEnum):
    """The scale on which an atom reads a numeric column. The values are in saved files."""

    RAW = 0  # the user's units, never clamped
    RANGE = 1
    RANK = 2
    LOG = 3  # the logarithm of a positive column, with its range on [-1, 1]


@dataclass(frozen=True, eq=False)
class Table:
    """`values` has shape (columns, rows): numbers or level codes, and NaN where missing.

    `offsets`, such as the log of an exposure, are added to every linear predictor.
    """

    schema: Schema
    values: Floats
    offsets: Floats | None = None
    trials: Floats | None = None
    _axes: dict[Axis, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, schema: Schema, frame: Frame, warn: bool = True) -> "Table":
        """Encode a frame, and read the columns that have a role."""
        values, exposure = schema.encode(frame, warn), schema.sizes(frame, "exposure")
        offsets = None if exposure is None else np.log(exposure)
        return cls(schema, values, offsets, schema.sizes(frame, "trials"))

    @property
    def offset(self) -> Floats | float:
        return 0.0 if self.offsets is None else self.offsets

    @property
    def n_trials(self) -> Floats | float:
        return 1.0 if self.trials is None else self.trials

    @property
    def sizes(self) -> Floats:
        """Each row's exposure or trials, or 1."""
        return np.full(self.n_rows, self.n_trials * np.exp(self.offset))

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: slice | Ints | Bools) -> "Table":
        """Some of the rows."""
        if isinstance(rows, slice):
            values = np.ascontiguousarray(self.values[:, rows])
        else:  # indexing would give column-major order, and so need a second copy
            values = self.values.take(np.arange(self.n_rows)[rows], axis=1)
        sizes = (None if part is None else part[rows] for part in (self.offsets, self.trials))
        return Table(self.schema, values, *sizes)

    def with_size(self, size: float | None) -> "Table":
        """The rows with one exposure or number of trials, if that is given."""
        if size is None:
            return self
        if self.schema.trials:
            return replace(self, trials=np.full(self.n_rows, float(round(size))))
        return replace(self, offsets=np.full(self.n_rows, np.log(size)))

    @cached_property
    def missing(self) -> Bools:
        """Which cells are missing, with shape (columns, rows)."""
        return np.isnan(self.values)

    def coordinates(self, axis: Axis) -> Floats:
        """Every column on an axis, with shape (columns, rows) and no NaN.

        A missing number sits at its median, given the row's other cells. A factor keeps its codes
        on every axis, and a missing level is `UNSEEN`.
        """
        if axis not in self._axes:
            scales = self.schema.scales
            placed = np.ascontiguousarray(np.where(self.missing, self._stand_ins, self.values))
            if axis == Axis.LOG:
                ends = np.where(
                    scales.low > 0, (scales.low, scales.high), np.reshape([1, 2], (2, 1, 1))
                )
                low, high, logs = *np.log(ends), np.log(np.maximum(placed, 1e-300))
                placed = np.clip(
                    2 * (logs - low) / (high - low + 1e-300) - 1, -1 - REACH, 1 + REACH
                )
            elif axis != Axis.RAW:
                onto = scales.range_axis if axis == Axis.RANGE else scales.rank_axis
                place(placed, scales.starts, scales.knots, onto)
            self._axes[axis] = placed
        return self._axes[axis]

    @cached_property
    def _stand_ins(self) -> Floats:
        scales, joint = self.schema.scales, self.schema.joint
        if joint is None or not (gaps := self.missing & ~scales.is_factor).any():
            return scales.stand_ins
        medians = joint.complete(self.values, gaps, np.zeros((len(gaps), 1)))[:, 0]
        return np.where(gaps, medians, scales.stand_ins)

    @property
    def _limits(self) -> tuple[Floats, Floats]:
        return self.schema.scales.low, self.schema.scales.high

    def clamped(self) -> "Table":
        """The rows, moved to the nearest point within each column's training range."""
        return replace(self, values=np.clip(self.values, *self._limits))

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
        """Which rows have a number outside its range, a new combination or an unseen level."""
        strange = (self.overshoot > 0) | self.unseen
        if self.schema.group is not None:  # a new group is what a random effect is for
            strange[self.schema.group] = False
        found: Bools = np.asarray(strange.any(axis=0))
        if (ellipsoid := self.schema.ellipsoid) is not None:
            complete = ~self.missing[ellipsoid.columns].any(axis=0)
            found |= complete & ellipsoid.excludes(self.coordinates(Axis.RANGE))
        return found
