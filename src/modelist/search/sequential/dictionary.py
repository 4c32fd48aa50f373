"""The atoms whose sufficient statistics a stream keeps.

An atom is a row of up to three codes, one for each function of one column in its product, in
falling order and padded with -1. A code names its input column rather than a place in the schema,
so it stays valid when ranges, levels and left-out columns are revised.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.data.columns import Factor, Number
from modelist.data.table import Axis
from modelist.search.sequential.inputs import Input, Inputs, is_skewed
from modelist.search.sequential.settings import MAX_FACTORS, Settings
from modelist.terms.atoms import Atoms, Shape
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import starts_of

MAX_LISTED = 1_000
ORDER_DECAY = 1.5
PRODUCT_DECAY = 0.4
_INDEX_BITS, _FORM_BITS = 14, 2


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
    _, forms, indices = unpack(atoms)
    orders = np.where(forms <= Form.RANKED, indices, 1).prod(axis=1)
    return np.asarray(PRODUCT_DECAY ** ((atoms >= 0).sum(axis=1) - 1) / orders**ORDER_DECAY)


def absent(candidates: Ints, atoms: Ints) -> Ints:
    """The distinct candidates that are not among the atoms."""
    known = set(map(tuple, atoms.tolist()))
    new = [atom for atom in dict.fromkeys(map(tuple, candidates.tolist())) if atom not in known]
    return np.array(new, dtype=np.int64).reshape(-1, MAX_FACTORS)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The functions of one column that the inputs allow as they stand."""

    inputs: Inputs
    settings: Settings

    @cached_property
    def is_listed(self) -> bool:
        """Whether the dictionary is listed whole, rather than grown from the working sets."""
        if self.settings.dictionary != "auto":
            return self.settings.dictionary == "listed"
        return [type(column) for column in self.inputs.schema.columns] == [Number]

    @cached_property
    def codes(self) -> Ints:
        """Every function's code, in rising order."""
        runs = [
            pack(int(place), form, np.arange(first, stop))
            for place in self.inputs.used
            for form, first, stop in self._forms(self.inputs.columns[place])
        ]
        codes = np.concatenate([np.zeros(0, dtype=np.int64), *runs])
        if self.is_listed and len(codes) > MAX_LISTED:
            raise InputError(
                f"The dictionary has {len(codes):,} atoms, and at most {MAX_LISTED:,} can be "
                "listed whole. Lower max_order, or use dictionary='grown'."
            )
        return codes

    def _forms(self, column: Input) -> list[tuple[Form, int, int]]:
        learnt = column.learnt
        assert not isinstance(learnt, str)
        forms = [(Form.MISSING, 0, 1)] if learnt.has_missing else []
        if isinstance(learnt, Factor):
            return [(Form.LEVEL, 0, len(learnt.levels)), *forms]
        # k values tell apart only k - 1 functions; more would just wiggle between them.
        stop = min(self.settings.max_order + 1, column.few_values or 2**_INDEX_BITS)
        if is_skewed(learnt) and self.settings.scale and not self.is_listed:
            forms.insert(0, (Form.RANKED, 1, stop))
        return [(Form.BASIS, 1, stop), *forms]

    def terms(self, atoms: Ints) -> ProductTerms:
        """The atoms as terms over the present schema."""
        held = atoms[:, ::-1] >= 0
        codes, members = np.unique(atoms[:, ::-1][held], return_inverse=True)
        inputs, forms, indices = unpack(codes)
        columns = np.searchsorted(self.inputs.used, inputs)
        shapes = np.array([Shape.BASIS, Shape.BASIS, Shape.LEVEL, Shape.MISSING])[forms]
        scaled = Axis.RANGE if self.settings.scale else Axis.RAW
        axes = np.array([scaled, Axis.RANK, Axis.RAW, Axis.RAW])[forms]
        b = (forms == Form.MISSING).astype(np.float64)
        for atom in np.flatnonzero(forms == Form.LEVEL):
            factor = self.inputs.schema.columns[columns[atom]]
            assert isinstance(factor, Factor)
            b[atom] = factor.shares[indices[atom]]
        parts = Atoms(columns, shapes, axes, indices.astype(np.float64), b, (self.settings.basis,))
        return ProductTerms(parts, starts_of(held.sum(axis=1)), members)


@lru_cache(maxsize=8)
def vocabulary(inputs: Inputs, settings: Settings) -> Vocabulary:
    """The vocabulary of some inputs. Most batches revise nothing, and so share the last one."""
    return Vocabulary(inputs, settings)
