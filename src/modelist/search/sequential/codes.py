"""Atoms as integers.

An atom is a row of up to three codes, one for each function of one column in its product, in
falling order and padded with -1. A code names its input column rather than a place in the schema,
so it stays valid when ranges, levels and left-out columns are revised.
"""

from enum import IntEnum

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints

MAX_FACTORS = 3
"""The most functions of one column each that a product may hold."""
ORDER_DECAY = 1.5
PRODUCT_DECAY = 0.4
_INDEX_BITS, _FORM_BITS = 14, 2
_MIXERS = np.array([0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB])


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


def alone(codes: Ints) -> Ints:
    """Atoms that are no products."""
    atoms = np.full((len(codes), MAX_FACTORS), -1)
    atoms[:, 0] = codes
    return atoms


def is_level(atoms: Ints) -> Bools:
    """Which atoms are the indicator of one level, and no product."""
    return np.asarray((unpack(atoms[:, 0])[1] == Form.LEVEL) & (atoms[:, 1] < 0))


def plausibility(atoms: Ints) -> Floats:
    """The relative prior variance of each atom's coefficient: less for high orders and products."""
    orders = orders_of(atoms).prod(axis=1)
    return np.asarray(PRODUCT_DECAY ** ((atoms >= 0).sum(axis=1) - 1) / orders**ORDER_DECAY)


def orders_of(codes: Ints) -> Ints:
    """The order of each basis function, and 1 for any other code."""
    _, forms, indices = unpack(codes)
    return np.where(forms <= Form.RANKED, indices, 1)


def absent(candidates: Ints, atoms: Ints) -> Ints:
    """The distinct candidates that are not among the atoms, told apart by a 64-bit hash."""
    firsts = np.unique(np.concatenate((atoms, candidates)) @ _MIXERS, return_index=True)[1]
    return np.asarray(candidates[np.sort(firsts[firsts >= len(atoms)]) - len(atoms)])
