"""Atoms: functions of one column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.jit import fast_kernel, inline_kernel
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.columns import Factor, Number
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.terms.bases import Basis

MAX_ORDER = 1_000
_MISSING_FLAG = len(Axis)  # a view of a column, beside its axes
_SHARED_CELLS = 2**12


class Shape(IntEnum):
    """An atom's form, in its column's coordinate x and two settings. The values are saved."""

    BASIS = 0  # function number a of basis number b
    LINEAR = 1  # (x - a) / b
    LEVEL = 2  # 1 at level number a; b, the level's share, where the level is unknown
    OTHER_LEVELS = 3  # 1 - LEVEL
    MISSING = 4  # 1 where the cell is missing
    STEP = 5  # 1 where (x - a) / b > 0
    SOFT_STEP = 6  # close to the logistic function of (x - a) / b
    HINGE = 7  # max((x - a) / b, 0)
    BUMP = 8  # close to exp(-((x - a) / b)^2 / 2)
    CENTRED_LEVEL = 9  # LEVEL - b


class Atom(NamedTuple):
    """One atom. `column` is a position in `Schema.columns`."""

    column: int
    shape: Shape
    axis: Axis = Axis.RAW
    a: float = 0.0
    b: float = 1.0


def basis_atom(column: int, order: int, axis: Axis, basis: int = 0) -> Atom:
    """Function `order` of the basis at position `basis` among the terms' bases."""
    return Atom(column, Shape.BASIS, axis, order, basis)


def level_atom(schema: Schema, column: int, level: int) -> Atom:
    """The indicator of one level of a factor."""
    factor = schema.columns[column]
    assert isinstance(factor, Factor)
    return Atom(column, Shape.LEVEL, Axis.RAW, level, float(factor.shares[level]))


@inline_kernel
def multiply_by_shape(
    shape: int, a: float, b: float, sources: Floats, source: int, work: Floats, base: int, out: int
) -> None:
    """work[out] = work[base] × an atom of sources[source], in the precision of `work`.

    Rows are passed by number, since taking a view costs as much as a short loop. Powers stand
    in for the exponential, which does not vectorise.
    """
    real = work.dtype.type
    zero, one, knot, slope = real(0), real(1), real(a), real(1 / b)
    if shape == Shape.LINEAR or shape == Shape.HINGE:
        floor = zero if shape == Shape.HINGE else real(-np.inf)
        for row in range(sources.shape[1]):
            z = (sources[source, row] - knot) * slope
            work[out, row] = work[base, row] * (z if z > floor else floor)
    elif shape == Shape.LEVEL or shape == Shape.OTHER_LEVELS or shape == Shape.CENTRED_LEVEL:
        at_level, elsewhere = (one, zero) if shape == Shape.LEVEL else (zero, one)
        unknown = real(b if shape == Shape.LEVEL else 1 - b)
        if shape == Shape.CENTRED_LEVEL:
            at_level, elsewhere, unknown = real(1 - b), real(-b), zero
        for row in range(sources.shape[1]):
            code = sources[source, row]
            known = at_level if code == knot else elsewhere
            work[out, row] = work[base, row] * (unknown if code < zero else known)
    elif shape == Shape.STEP or shape == Shape.MISSING:
        for row in range(sources.shape[1]):
            z = (sources[source, row] - knot) * slope
            work[out, row] = work[base, row] * (one if z > zero else zero)
    elif shape == Shape.SOFT_STEP:
        for row in range(sources.shape[1]):
            z = (sources[source, row] - knot) * slope
            growth = one + abs(z) * real(1 / 4) + z * z * real(1 / 32)
            growth *= growth
            tail = one / (one + growth * growth)
            work[out, row] = work[base, row] * (one - tail if z > zero else tail)
    elif shape == Shape.BUMP:
        for row in range(sources.shape[1]):
            z = (sources[source, row] - knot) * slope
            decay = one / (one + z * z * real(1 / 8))
            decay *= decay
            work[out, row] = work[base, row] * (decay * decay)


@fast_kernel
def _fill_shapes(sources: Floats, source_rows: Ints, shapes: Ints, a: Floats, b: Floats) -> Floats:
    """Evaluate every atom that is not of a basis."""
    ones = len(shapes)
    values = np.empty((ones + 1, sources.shape[1]))
    for row in range(sources.shape[1]):
        values[ones, row] = 1.0
    for k in range(len(shapes)):
        multiply_by_shape(shapes[k], a[k], b[k], sources, source_rows[k], values, ones, k)
    return values[:ones]


class _Expansion:
    """Atoms of one basis on one axis, in order of their columns."""

    def __init__(self, basis: Basis, axis: Axis, atoms: Ints, columns: Ints, orders: Ints) -> None:
        self._basis, self._axis, self._atoms, self._orders = basis, axis, atoms, orders
        first = np.concatenate(([True], columns[1:] != columns[:-1]))
        self._columns, self._places = columns[first], first.cumsum() - 1
        self._starts = [*first.nonzero()[0].tolist(), len(atoms)]

    def fill(self, values: Floats, table: Table) -> None:
        """Write the atoms' rows of `values`. With few rows, many columns share one expansion."""
        step = max(_SHARED_CELLS // max(table.n_rows, 1), 1)
        expand = self._basis.expand if self._axis == Axis.RAW else self._expand_scaled
        for first in range(0, len(self._columns), step):
            x = table.coordinates(self._axis)[self._columns[first : first + step]]
            own = slice(self._starts[first], self._starts[first + len(x)])
            count = int(self._orders[own].max())
            expansion = expand(x.ravel(), count).reshape(count, *x.shape)
            values[self._atoms[own]] = expansion[self._orders[own] - 1, self._places[own] - first]

    def _expand_scaled(self, x: Floats, count: int) -> Floats:
        """Expand a coordinate on [-1, 1]. Past the edge, order k is followed only as far as 1/k².

        A line then continues, while a polynomial of any degree at most doubles.
        """
        basis, (low, high) = self._basis, self._basis.domain
        middle, half = (low + high) / 2, (high - low) / 2
        inside = np.minimum(np.maximum(x, -1), 1)
        values = basis.expand(middle + half * inside, count)
        [outside] = (inside != x).nonzero()
        if len(outside) and basis.continues:
            for order in range(1, count + 1):
                edge = 1 + 1 / order**2
                beyond = middle + half * np.clip(x[outside], -edge, edge)
                values[order - 1, outside] = basis.evaluate(beyond, order)
        return values


@plain("atoms")
@dataclass(frozen=True, eq=False)
class Atoms:
    """Many atoms, as one array for each field of `Atom`."""

    columns: Ints
    shapes: Ints
    axes: Ints
    a: Floats
    b: Floats
    bases: tuple[Basis, ...] = ()

    def __post_init__(self) -> None:
        require_indices(self.shapes, len(Shape), "atoms")
        require_indices(self.axes, len(Axis), "atoms")
        for values, kind in ((self.columns, "i"), (self.axes, "i"), (self.a, "f"), (self.b, "f")):
            require_array(values, kind, self.shapes.shape, "atoms")

    @classmethod
    def of(cls, atoms: Iterable[Atom] | Floats, bases: Sequence[Basis] = ()) -> "Atoms":
        """Pack atoms, or rows of their fields, into arrays."""
        listed = atoms if isinstance(atoms, np.ndarray) else list(atoms)
        fields = np.array(listed, dtype=np.float64).reshape(-1, len(Atom._fields)).T.copy()
        columns, shapes, axes = fields[:3].astype(np.int64)
        return cls(columns, shapes, axes, fields[3], fields[4], tuple(bases))

    def __len__(self) -> int:
        return len(self.shapes)

    def atom(self, k: int) -> Atom:
        """One of the atoms."""
        shape, axis = Shape(self.shapes[k]), Axis(self.axes[k])
        return Atom(int(self.columns[k]), shape, axis, float(self.a[k]), float(self.b[k]))

    def take(self, atoms: Ints) -> "Atoms":
        """Some of the atoms."""
        fields = (self.columns[atoms], self.shapes[atoms], self.axes[atoms])
        return Atoms(*fields, self.a[atoms], self.b[atoms], self.bases)

    def check(self, schema: Schema) -> None:
        """Raise unless every atom's column, level and basis exist, and suit its shape."""
        require_indices(self.columns, len(schema.columns), "atoms")
        of_basis = self.shapes == Shape.BASIS
        require_indices(self.b[of_basis].astype(np.int64), len(self.bases), "atoms")
        require_indices(self.a[of_basis].astype(np.int64) - 1, MAX_ORDER, "atoms")
        counts = [len(c.levels) if isinstance(c, Factor) else 0 for c in schema.columns]
        n_levels = np.array(counts, dtype=np.int64)[self.columns]
        of_level = np.isin(self.shapes, (Shape.LEVEL, Shape.OTHER_LEVELS, Shape.CENTRED_LEVEL))
        of_number = (n_levels == 0) | (self.shapes == Shape.MISSING)
        is_level = (self.a >= 0) & (self.a < n_levels)
        require(np.where(of_level, is_level, of_number & (of_basis | (self.b != 0))).all(), "atoms")

    @cached_property
    def _expansions(self) -> list[_Expansion]:
        """The atoms of each basis on each axis."""
        atoms = np.flatnonzero(self.shapes == Shape.BASIS)
        atoms = atoms[np.argsort(self.columns[atoms], kind="stable")]
        keys = len(Axis) * self.b[atoms].astype(np.int64) + self.axes[atoms]
        expansions = []
        for key in set(keys.tolist()):
            own, (basis, axis) = atoms[keys == key], divmod(key, len(Axis))
            fields = self.columns[own], self.a[own].astype(np.int64)
            expansions.append(_Expansion(self.bases[basis], Axis(axis), own, *fields))
        return expansions

    @cached_property
    def _sources(self) -> tuple[list[tuple[int, Ints]], Ints]:
        """The columns that shaped atoms read on each axis, and each atom's place among them all."""
        views = np.where(self.shapes == Shape.MISSING, _MISSING_FLAG, self.axes)
        stride = int(self.columns.max(initial=0)) + 1
        keys = stride * views + self.columns
        used = np.unique(keys[self.shapes != Shape.BASIS])
        views, columns = np.divmod(used, stride)
        by_view = [(view, columns[views == view]) for view in np.unique(views).tolist()]
        return by_view, np.searchsorted(used, keys)

    def sources(self, table: Table) -> tuple[Floats, Ints]:
        """The coordinates that `multiply_by_shape` needs, and each atom's row of them."""
        by_view, source_rows = self._sources
        parts = [
            (table.missing if view == _MISSING_FLAG else table.coordinates(Axis(view)))[columns]
            for view, columns in by_view
        ]
        return np.concatenate([np.empty((0, table.n_rows)), *parts]), source_rows

    def as_shapes(self, table: Table) -> tuple[Floats, Ints, Ints, Floats, Floats]:
        """The sources, their rows, and the shapes and settings from which a kernel forms each atom.

        Where some are of a basis, all are evaluated here, and pass through as plain lines.
        """
        if not self._expansions:
            return *self.sources(table), self.shapes, self.a, self.b
        lines, zeros = np.full(len(self), Shape.LINEAR.value), np.zeros(len(self))
        return self.evaluate(table), np.arange(len(self)), lines, zeros, zeros + 1

    @property
    def working_width(self) -> int:
        """How many values `as_shapes` holds for each row."""
        return len(self) if self._expansions else int(self._sources[1].max(initial=0)) + 1

    def evaluate(self, table: Table) -> Floats:
        """Each atom at each row, with shape (atoms, rows)."""
        if (self.shapes == Shape.BASIS).all():
            values: Floats = np.empty((len(self), table.n_rows))
        else:
            values = _fill_shapes(*self.sources(table), self.shapes, self.a, self.b)
        for expansion in self._expansions:
            expansion.fill(values, table)
        return values

    def name(self, atom: int, schema: Schema) -> str:
        """A readable name, with any knot in the column's own units."""
        column, shape = schema.columns[self.columns[atom]], self.shapes[atom]
        a, b, axis = self.a[atom], self.b[atom], self.axes[atom]
        if shape == Shape.MISSING:
            return f"missing({column.name})"
        if isinstance(column, Factor):
            relation = "≠" if shape == Shape.OTHER_LEVELS else "="
            return f"{column.name}{relation}{column.levels[int(a)]}"
        seen_as = f"{Axis(axis).name.lower()} {column.name}" if axis >= Axis.RANK else column.name
        if shape == Shape.BASIS:
            return self.bases[int(b)].label(seen_as, int(a))
        if shape == Shape.LINEAR:
            return seen_as
        knot = _knot_text(column, a, Axis(axis))
        if shape == Shape.BUMP:
            return f"bump({column.name} ≈ {knot})"
        form = Shape(shape).name.lower()
        return f"{form}({column.name} {'>' if b > 0 else '<'} {knot})"


def _knot_text(column: Number, knot: float, axis: Axis) -> str:
    if axis != Axis.RAW:
        onto = column.range_axis if axis == Axis.RANGE else column.rank_axis
        knot = float(np.interp(knot, onto, column.knots))
    return str(np.datetime64(round(knot), "D")) if column.kind == "date" else f"{knot:.4g}"
