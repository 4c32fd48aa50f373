"""The named terms that a column, a curve in it, or an interaction brings to a model.

A term's name shows what its coefficient multiplies. Where a model must hold a term's parents, it
spans the same space whatever the origins, so they are put at the columns' means: a main effect is
then the mean slope in every model. Elsewhere the origins matter, and are zero as in R.
"""

from collections.abc import Sequence
from itertools import product
from math import floor, log10
from typing import NamedTuple

import numpy as np

from modelist.data.columns import Factor, Number
from modelist.data.rows import Rows
from modelist.data.schema import Schema
from modelist.data.table import Axis
from modelist.terms.atoms import Atom, Shape, basis_atom, level_atom
from modelist.terms.bases import BASES, Basis, Polynomial
from modelist.terms.powers import CentredPowers, centred_name

_DISTINCT = 1e-3  # a raw product must differ from its parents by this share, or it is centred
_HIGHEST_POWER = 10  # higher ones are too nearly collinear, and Legendre's polynomials stand in
_MOST_DIGITS = 80  # of a power's exponent


class NamedTerm(NamedTuple):
    name: str
    atoms: tuple[Atom, ...]


def width(schema: Schema, place: int) -> int:
    """How many terms a column has."""
    column = schema.columns[place]
    return len(column.levels) - 1 if isinstance(column, Factor) else 1


def main_terms(schema: Schema, place: int) -> list[NamedTerm]:
    """A number itself, or the indicators of all but a factor's first level."""
    column = schema.columns[place]
    if not isinstance(column, Factor):
        return [NamedTerm(column.name, (Atom(place, Shape.LINEAR),))]
    return [
        NamedTerm(f"{column.name}={column.levels[level]}", (level_atom(schema, place, level),))
        for level in range(1, len(column.levels))
    ]


def _rounded(value: float, scale: float) -> float:
    """To three digits of the scale, so that a short name can be exact."""
    return round(float(value), 2 - floor(log10(scale))) + 0.0 if 0 < scale < np.inf else 0.0


def _mean(rows: Rows, place: int) -> float:
    values = rows.table.values[place]
    mean = np.average(values, weights=rows.weights)
    return _rounded(mean, np.sqrt(np.average((values - mean) ** 2, weights=rows.weights)))


def _factors(rows: Rows, place: int, degree: int, centred: bool) -> list[NamedTerm]:
    """A column's terms, as they enter a product of this degree."""
    column, terms = rows.schema.columns[place], main_terms(rows.schema, place)
    if isinstance(column, Number):
        middle, half = abs(column.high + column.low) / 2, (column.high - column.low) / 2
        collinear = half < middle and (half / middle) ** degree <= _DISTINCT
        origin = _mean(rows, place) if centred or collinear else 0.0
        atom = Atom(place, Shape.LINEAR, Axis.RAW, origin)
        return [NamedTerm(centred_name(column.name, origin), (atom,))]
    if not centred:
        return terms
    shares = (_rounded(share, share) for share in column.shares[1:])
    return [
        NamedTerm(centred_name(name, share), (atom._replace(shape=Shape.CENTRED_LEVEL, b=share),))
        for (name, (atom,)), share in zip(terms, shares, strict=True)
    ]


def interaction_terms(rows: Rows, places: Sequence[int], centred: bool) -> list[NamedTerm]:
    """Every product of one term from each column."""
    return [
        NamedTerm(":".join(term.name for term in terms), sum((term.atoms for term in terms), ()))
        for terms in product(*(_factors(rows, place, len(places), centred) for place in places))
    ]


def curve_terms(
    rows: Rows, place: int, basis: Basis | None, degree: int, centred: bool, bases: list[Basis]
) -> dict[str, NamedTerm]:
    """A number's functions up to `degree`, by their candidates' names. `bases` gains their basis.

    With no `basis` they are centred powers, which level off just outside the training range.
    """
    column, plain = rows.schema.columns[place], type(basis) is Polynomial
    assert isinstance(column, Number)
    name, orders, half = column.name, range(2, degree + 1), (column.high - column.low) / 2
    if plain and not centred:
        [line] = _factors(rows, place, degree, centred)
        return {f"{name}^{k}": NamedTerm(f"{line.name}^{k}", line.atoms * k) for k in orders}
    straight = np.allclose(column.range_axis, (column.knots - column.low) / half - 1)
    tame = straight and degree <= _HIGHEST_POWER and abs(log10(half)) * degree < _MOST_DIGITS
    if plain or (basis is None and tame):
        # The margin lets the highest power grow by less than the other bases' double.
        limits = () if plain else (column.low - half / degree**2, column.high + half / degree**2)
        bases.append(powers := _powers(rows, place, degree, limits))
        atoms = {k: basis_atom(place, k, Axis.RAW, len(bases) - 1) for k in orders}
        return {f"{name}^{k}": NamedTerm(powers.label(name, k), (atoms[k],)) for k in orders}
    chosen = basis or BASES["legendre"]
    bases += [] if chosen in bases else [chosen]
    low, high = chosen.domain
    unit = 2 * half / (high - low)
    origin = float(f"{column.low - low * unit:.12g}")
    scaled = f"{centred_name(name, origin)}/{unit:.12g}" if straight else f"scaled {name}"
    return {
        chosen.label(name, k) if basis else f"{name}^{k}": NamedTerm(
            chosen.label(scaled, k), (basis_atom(place, k, Axis.RANGE, bases.index(chosen)),)
        )
        for k in range(1, degree + 1)
        if chosen.label(name, k) != name
    }


def _powers(rows: Rows, place: int, degree: int, limits: tuple[float, ...]) -> CentredPowers:
    """From the cube on, a power has a mean slope of its own, which is taken off."""
    centre, slopes = _mean(rows, place), [0.0, 0.0]
    with np.errstate(over="ignore", invalid="ignore"):  # such powers are refused when evaluated
        for order in range(3, degree + 1):
            slope = order * (rows.table.values[place] - centre) ** (order - 1)
            means = np.average([slope, np.abs(slope)], axis=1, weights=rows.weights)
            slopes.append(_rounded(*means))
    return CentredPowers(centre, tuple(slopes), limits)
