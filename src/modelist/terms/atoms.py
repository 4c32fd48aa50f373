"""Atoms: functions of one column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.columns import Factor, Number
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.terms.bases import Basis

MAX_ORDER = 1_000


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


@fast_kernel
def _fill_shapes(
    sources: Floats, source_rows: Ints, shapes: Ints, a: Floats, b: Floats, out: Floats
) -> None:
    """Evaluate every atom that is not of a basis. Powers stand in for exp, as they vectorise."""
    for atom in range(len(shapes)):
        shape, x, values = shapes[atom], sources[source_rows[atom]], out[atom]
        knot, slope = a[atom], 1.0 / b[atom]
        if shape == Shape.LINEAR or shape == Shape.HINGE:
            floor = 0.0 if shape == Shape.HINGE else -np.inf
            for row in range(len(x)):
                values[row] = max((x[row] - knot) * slope, floor)
        elif shape == Shape.LEVEL or shape == Shape.OTHER_LEVELS:
            share = b[atom]
            for row in range(len(x)):
                held = share if x[row] < 0 else 1.0 * (x[row] == knot)
                values[row] = held if shape == Shape.LEVEL else 1.0 - held
        elif shape == Shape.STEP or shape == Shape.MISSING:
            for row in range(len(x)):
                values[row] = 1.0 * ((x[row] - knot) * slope > 0)
        elif shape == Shape.SOFT_STEP:
            for row in range(len(x)):
                z = (x[row] - knot) * slope
                tail = 1.0 / (1.0 + (1.0 + abs(z) / 8 + z * z / 128) ** 8)
                values[row] = 1.0 - tail if z > 0 else tail
        elif shape == Shape.BUMP:
            for row in range(len(x)):
                z = (x[row] - knot) * slope
                values[row] = max(1.0 - z * z / 32, 0.0) ** 16


def _expand_scaled(basis: Basis, x: Floats, count: int) -> Floats:
    """Expand a coordinate on [-1, 1]. Past the edge, order k is followed only as far as 1/k².

    A line then continues, while a polynomial of any degree at most doubles.
    """
    low, high = basis.domain
    middle, half = (low + high) / 2, (high - low) / 2
    values = basis.expand(middle + half * np.clip(x, -1, 1), count)
    outside = np.flatnonzero(np.abs(x) > 1)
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
    def of(cls, atoms: Iterable[Atom], bases: Sequence[Basis] = ()) -> "Atoms":
        """Pack atoms into arrays."""
        fields = np.array(list(atoms), dtype=np.float64).reshape(-1, len(Atom._fields)).T.copy()
        columns, shapes, axes = fields[:3].astype(np.int64)
        return cls(columns, shapes, axes, fields[3], fields[4], tuple(bases))

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, atoms: Ints) -> "Atoms":
        """Some of the atoms."""
        fields = (self.columns[atoms], self.shapes[atoms], self.axes[atoms])
        return Atoms(*fields, self.a[atoms], self.b[atoms], self.bases)

    def check(self, schema: Schema) -> None:
        """Raise unless every atom's column, level and basis exist."""
        require_indices(self.columns, len(schema.columns), "atoms")
        of_basis = self.shapes == Shape.BASIS
        require_indices(self.b[of_basis].astype(np.int64), len(self.bases), "atoms")
        require_indices(self.a[of_basis].astype(np.int64) - 1, MAX_ORDER, "atoms")

    @cached_property
    def _expansions(self) -> list[tuple[int, Axis, Basis, Ints, Ints]]:
        """The atoms, and their orders, that share each column, axis and basis."""
        shared: dict[tuple[int, int, int], list[int]] = {}
        keys = zip(self.columns.tolist(), self.axes.tolist(), self.b.tolist(), strict=True)
        for atom, (shape, key) in enumerate(zip(self.shapes.tolist(), keys, strict=True)):
            if shape == Shape.BASIS:
                shared.setdefault(key, []).append(atom)
        return [
            (column, Axis(axis), self.bases[int(basis)], np.array(atoms), self.a[atoms].astype(int))
            for (column, axis, basis), atoms in shared.items()
        ]

    @cached_property
    def _sources(self) -> tuple[list[int], Ints]:
        """The axes that shaped atoms read, missing flags last, and each atom's among them."""
        source = np.where(self.shapes == Shape.MISSING, len(Axis), self.axes)
        used = np.unique(source[self.shapes != Shape.BASIS])
        return used.tolist(), np.minimum(np.searchsorted(used, source), len(used) - 1)

    def evaluate(self, table: Table) -> Floats:
        """Each atom at each row, with shape (atoms, rows)."""
        values = np.empty((len(self), table.n_rows))
        used, source = self._sources
        if used:
            sources = np.concatenate(
                [table.missing if k == len(Axis) else table.coordinates(Axis(k)) for k in used],
                dtype=np.float64,
            )
            source_rows = source * len(table.values) + self.columns
            _fill_shapes(sources, source_rows, self.shapes, self.a, self.b, values)
        for column, axis, basis, atoms, orders in self._expansions:
            x, count = table.coordinates(axis)[column], int(orders.max())
            expansion = (
                basis.expand(x, count) if axis == Axis.RAW else _expand_scaled(basis, x, count)
            )
            values[atoms] = expansion[orders - 1]
        return values

    def name(self, atom: int, schema: Schema) -> str:
        """A readable name, with any knot in the column's own units."""
        column, shape = schema.columns[self.columns[atom]], self.shapes[atom]
        a, b, axis = self.a[atom], self.b[atom], self.axes[atom]
        if shape == Shape.MISSING:
            return f"missing({column.name})"
        if isinstance(column, Factor):
            return f"{column.name}{'=' if shape == Shape.LEVEL else '≠'}{column.levels[int(a)]}"
        seen_as = f"rank {column.name}" if axis == Axis.RANK else column.name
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
