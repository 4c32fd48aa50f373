"""The functions of one column that a stream can use, and the atoms that it follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, require
from modelist.common.plain import plain, require_array
from modelist.data.columns import Factor, Number
from modelist.data.table import Axis, Table
from modelist.search.sequential.codes import (
    MAX_FACTORS,
    Form,
    orders_of,
    pack,
    plausibility,
    unpack,
)
from modelist.search.sequential.inputs import Input, Inputs, is_skewed
from modelist.search.sequential.settings import Settings
from modelist.terms.atoms import Atoms, Shape
from modelist.terms.base import Terms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import starts_of

MAX_LISTED = 1_000
MAX_DICTIONARY = 4_000
_MAX_VALUE = 1e50
_SHAPES = np.array([Shape.BASIS, Shape.BASIS, Shape.LEVEL, Shape.MISSING])  # by form


@plain("stream_vocabulary")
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

    @cached_property
    def simple(self) -> tuple[Ints, Ints]:
        """The codes of the first order, and those of the second and third."""
        orders = orders_of(self.codes)
        return self.codes[orders == 1], self.codes[(orders == 2) | (orders == 3)]

    def _forms(self, column: Input) -> list[tuple[Form, int, int]]:
        learnt = column.learnt
        assert not isinstance(learnt, str)
        forms = [(Form.MISSING, 0, 1)] if learnt.has_missing else []
        if isinstance(learnt, Factor):
            return [(Form.LEVEL, 0, len(learnt.levels)), *forms]
        # k values tell apart only k - 1 functions; more would just wiggle between them.
        stop = self.settings.max_order + 1
        stop = min(stop, len(column.few_values) or stop)
        if is_skewed(learnt) and self.settings.scale and not self.is_listed:
            forms.insert(0, (Form.RANKED, 1, stop))
        return [(Form.BASIS, 1, stop), *forms]

    def terms(self, atoms: Ints) -> ProductTerms:
        """The atoms as terms over the present schema."""
        held = atoms[:, ::-1] >= 0
        codes, members = np.unique(atoms[:, ::-1][held], return_inverse=True)
        inputs, forms, indices = unpack(codes)
        columns = np.searchsorted(self.inputs.used, inputs)
        scaled = Axis.RANGE if self.settings.scale else Axis.RAW
        axes = np.array([scaled, Axis.RANK, Axis.RAW, Axis.RAW])[forms]
        b = (forms == Form.MISSING).astype(np.float64)
        for atom in np.flatnonzero(forms == Form.LEVEL):
            factor = self.inputs.schema.columns[columns[atom]]
            assert isinstance(factor, Factor)
            b[atom] = factor.shares[indices[atom]]
        a = indices.astype(np.float64)
        parts = Atoms(columns, _SHAPES[forms], axes, a, b, (self.settings.basis,))
        return ProductTerms(parts, starts_of(held.sum(axis=1)), members)


@plain("stream_dictionary")
@dataclass(frozen=True, eq=False)
class Dictionary:
    """The atoms whose sufficient statistics a stream keeps."""

    vocabulary: Vocabulary
    atoms: Ints

    def verify(self) -> None:
        require_array(self.atoms, "i", (None, MAX_FACTORS), "dictionary")
        require(len(self.atoms) <= MAX_DICTIONARY, "dictionary")

    @cached_property
    def terms(self) -> ProductTerms:
        return self.vocabulary.terms(self.atoms)

    @cached_property
    def plausibility(self) -> Floats:
        return plausibility(self.atoms)


def evaluate(terms: Terms, table: Table) -> Floats:
    """Refuse atoms whose squares would overflow, as a polynomial of an unscaled column may."""
    values = terms.evaluate(table)
    if values.size and not max(values.max(), -values.min()) <= _MAX_VALUE:
        raise InputError(
            f"The basis gave a value beyond {_MAX_VALUE:g}. Use scale=True, or a lower max_order."
        )
    return values
