"""Recognise a user's own basis, which a saved file cannot hold, by its values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, require
from modelist.common.plain import plain, require_array
from modelist.data.columns import Number
from modelist.data.table import Axis
from modelist.fitted.model_list import FittedList
from modelist.terms.atoms import MAX_ORDER, Atoms, Shape
from modelist.terms.bases import Basis

# The offset keeps the points off round numbers, where a function may have a pole or a jump.
_SHARES = (np.arange(64) + 0.618034) / 64


class MissingBasisError(InputError):
    """The file is sound, but needs a basis of the user's that was not given."""


@plain("own_basis")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A basis's `values`, of shape (orders, points), over the orders and range that a list uses."""

    name: str
    domain: tuple[float, float]
    continues: bool
    points: Floats
    values: Floats

    def __post_init__(self) -> None:
        require_array(self.points, "f", (None,), "basis")
        require_array(self.values, "f", (None, len(self.points)), "basis")
        require(len(self.values) <= MAX_ORDER, "basis")

    @classmethod
    def of(cls, basis: Basis, fitted: FittedList) -> "Fingerprint":
        (low, high), count = basis.domain, 0
        ranges: set[tuple[float, float]] = set()
        for atoms in _atoms_in(fitted.groups):
            for atom in map(atoms.atom, np.flatnonzero(atoms.shapes == Shape.BASIS).tolist()):
                if atoms.bases[int(atom.b)].name == basis.name:
                    column = fitted.schema.columns[atom.column]
                    assert isinstance(column, Number)
                    ranges.add((column.low, column.high) if atom.axis == Axis.RAW else (low, high))
                    count = max(count, int(atom.a))
        points = np.ravel([start + (stop - start) * _SHARES for start, stop in sorted(ranges)])
        points = points[:: max(len(ranges) // 8, 1)]
        domain = float(low), float(high)
        return cls(basis.name, domain, bool(basis.continues), points, _values(basis, points, count))

    def find(self, bases: Sequence[Basis]) -> Basis:
        """The first of the bases that has this name and these values."""
        namesakes = [basis for basis in bases if basis.name == self.name]
        for basis in filter(self._matches, namesakes):
            return basis
        problem = "The one given has other values. " if namesakes else ""
        raise MissingBasisError(
            f"This model uses your own basis {self.name[:100]!r}, which a saved file cannot hold. "
            f"{problem}Pass the same basis, with the same settings: load(path, bases=[...])."
        )

    def _matches(self, basis: Basis) -> bool:
        if not np.allclose(basis.domain, self.domain, 1e-9, 0) or basis.continues != self.continues:
            return False
        try:
            values = _values(basis, self.points, len(self.values))
        except Exception:  # the user's code, under other settings, may lack an order or a point
            return False
        sizes = np.abs(self.values).max(axis=1, keepdims=True, initial=0.0)
        return bool((np.abs(values - self.values) <= 1e-8 * sizes).all())


def _values(basis: Basis, points: Floats, count: int) -> Floats:
    return basis.expand(points.copy(), count) if count else np.zeros((0, len(points)))


def _atoms_in(part: object) -> Iterator[Atoms]:
    if isinstance(part, Atoms):
        yield part
    elif isinstance(part, tuple):
        for item in part:
            yield from _atoms_in(item)
    elif is_dataclass(part):
        yield from _atoms_in(tuple(getattr(part, field.name) for field in fields(part)))
