"""The one way from a column to its atoms, and from products of those to terms.

An atom is an integer code, so that thousands of candidates can be made and compared as arrays.
A product is a row of up to three codes, padded with -1.
"""

from enum import IntEnum

import numpy as np

from modelist.common.arrays import Ints
from modelist.data.columns import Column, Factor
from modelist.data.schema import Schema
from modelist.data.table import Axis
from modelist.terms.atoms import Atoms, Shape
from modelist.terms.bases import Basis
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import starts_of

MAX_FACTORS = 3
_INDEX_BITS, _FORM_BITS = 14, 2
_SHAPES = np.array([Shape.BASIS, Shape.BASIS, Shape.LEVEL, Shape.MISSING])  # by form


class Form(IntEnum):
    """What a code's index counts. The values are in saved files."""

    BASIS = 0  # the order of a basis function
    RANKED = 1  # the same, on the column's rank axis
    LEVEL = 2
    MISSING = 3


def pack(column: Ints | int, form: Ints | int, index: Ints | int) -> Ints:
    """The codes of functions of one column."""
    return np.asarray((((column << _FORM_BITS) + form) << _INDEX_BITS) + index)


def unpack(codes: Ints) -> tuple[Ints, Ints, Ints]:
    """The column, form and index of each code. Padding has the column -1."""
    head = codes >> _INDEX_BITS
    return head >> _FORM_BITS, head % 2**_FORM_BITS, codes % 2**_INDEX_BITS


def orders_of(codes: Ints) -> Ints:
    """The order of each basis function, and 1 for any other code."""
    _, forms, indices = unpack(codes)
    return np.where(forms <= Form.RANKED, indices, 1)


def column_codes(place: int, column: Column, highest: int, ranked: bool = False) -> Ints:
    """In rising order: a number's functions up to an order, or a factor's levels; then its gap."""
    if isinstance(column, Factor):
        runs = [pack(place, Form.LEVEL, np.arange(len(column.levels)))]
    else:
        forms = (Form.BASIS, Form.RANKED)[: 1 + ranked]
        runs = [pack(place, form, np.arange(1, highest + 1)) for form in forms]
    return np.concatenate([*runs, pack(place, Form.MISSING, np.arange(int(column.has_missing)))])


def terms_of(
    products: Ints, schema: Schema, basis: Basis, axis: Axis, places: Ints | None = None
) -> ProductTerms:
    """Rows of codes as terms. The codes call column k of the schema `places[k]`, or else k."""
    held = products >= 0
    codes, members = np.unique(products[held], return_inverse=True)
    columns, forms, indices = unpack(codes)
    if places is not None:
        columns = places.searchsorted(columns)
    axes = np.array([axis, Axis.RANK, Axis.RAW, Axis.RAW])[forms]
    b = (forms == Form.MISSING).astype(np.float64)
    for atom in np.flatnonzero(forms == Form.LEVEL):
        factor = schema.columns[columns[atom]]
        assert isinstance(factor, Factor)
        b[atom] = factor.shares[indices[atom]]
    atoms = Atoms(columns, _SHAPES[forms], axes, indices.astype(np.float64), b, (basis,))
    return ProductTerms(atoms, starts_of(held.sum(axis=1)), members)
