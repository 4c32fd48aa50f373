"""The named terms that a column, a basis function of it, or an interaction brings to a model."""

from collections.abc import Sequence
from itertools import product
from math import floor, log10
from typing import NamedTuple

from modelist.data.columns import Factor, Number
from modelist.data.schema import Schema
from modelist.data.table import Axis
from modelist.terms.atoms import Atom, Shape, basis_atom, level_atom
from modelist.terms.bases import Basis, Polynomial

_DISTINCT = 1e-3  # a raw product must differ from its parents by this share, or it is centred


class Term(NamedTuple):
    name: str
    atoms: tuple[Atom, ...]


def width(schema: Schema, place: int) -> int:
    """How many terms a column has."""
    column = schema.columns[place]
    return len(column.levels) - 1 if isinstance(column, Factor) else 1


def main_terms(schema: Schema, place: int, degree: int = 0) -> list[Term]:
    """A number itself, or the indicators of all but a factor's first level.

    `degree` is that of the product that the terms will enter, if any.
    """
    column = schema.columns[place]
    if isinstance(column, Factor):
        return [
            Term(f"{column.name}={column.levels[level]}", (level_atom(schema, place, level),))
            for level in range(1, len(column.levels))
        ]
    origin = _origin(column, degree)
    name = f"({column.name} {'-' if origin > 0 else '+'} {abs(origin):.15g})"
    return [Term(name if origin else column.name, (Atom(place, Shape.LINEAR, Axis.RAW, origin),))]


def _origin(column: Number, degree: int) -> float:
    """Zero, as in R, unless the column lies so far from it that products would be collinear."""
    middle, half = (column.high + column.low) / 2, (column.high - column.low) / 2
    if half >= abs(middle) or (half / abs(middle)) ** degree > _DISTINCT:
        return 0.0
    return round(middle, 1 - floor(log10(half)))


def interaction_terms(schema: Schema, places: Sequence[int]) -> list[Term]:
    """Every product of one term from each column."""
    return [
        Term(":".join(term.name for term in terms), sum((term.atoms for term in terms), ()))
        for terms in product(*(main_terms(schema, place, len(places)) for place in places))
    ]


def basis_terms(schema: Schema, place: int, basis: Basis, degree: int) -> list[Term]:
    """The functions of a number up to `degree`, but for one that is the number itself."""
    name = schema.columns[place].name
    if type(basis) is Polynomial:  # plain powers keep the column's units
        [line] = main_terms(schema, place, degree)
        return [Term(basis.label(line.name, k), line.atoms * k) for k in range(2, degree + 1)]
    labels = {order: basis.label(name, order) for order in range(1, degree + 1)}
    return [
        Term(label, (basis_atom(place, order, Axis.RANGE),))
        for order, label in labels.items()
        if label != name
    ]
