"""The atoms that a stream follows, and new candidates for a dictionary too large to list.

An atom here is a product: a row of codes in falling order, padded with -1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError, require
from modelist.common.plain import plain, require_array
from modelist.data.table import Axis, Table
from modelist.search.sequential.columns import StreamColumns
from modelist.terms.codes import MAX_FACTORS, Form, orders_of, pack, terms_of, unpack
from modelist.terms.products import ProductTerms

MAX_DICTIONARY = 4_000
ORDER_DECAY, PRODUCT_DECAY = 1.5, 0.4
_MAX_VALUE = 1e50
_MIXERS = np.array([0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB])
NEWCOMERS = 16
"""How many candidates join the dictionary at each search."""
WAITING = 24
"""How many atoms outside every working set stay in the dictionary, to gather evidence."""
_FIRST_ORDER, _LOW_ORDER, _PAIRS, _VARIANTS = 1_000, 200, 40, 240
_OTHER_AXIS = int(pack(0, Form.RANKED, 0))
_CHANGES = np.array([1, 1, 1, 2, 2, -1, _OTHER_AXIS, -_OTHER_AXIS])


@plain("stream_dictionary")
@dataclass(frozen=True, eq=False)
class Dictionary:
    """The atoms whose sufficient statistics a stream keeps."""

    inputs: StreamColumns
    atoms: Ints

    def verify(self) -> None:
        require_array(self.atoms, "i", (None, MAX_FACTORS), "dictionary")
        require(len(self.atoms) <= MAX_DICTIONARY, "dictionary")
        self.terms.check(self.inputs.schema)

    @cached_property
    def terms(self) -> ProductTerms:
        inputs, settings = self.inputs, self.inputs.settings
        axis = Axis.RANGE if settings.scale else Axis.RAW
        return terms_of(self.atoms[:, ::-1], inputs.schema, settings.basis, axis, inputs.used)

    @cached_property
    def plausibility(self) -> Floats:
        return plausibility(self.atoms)

    def evaluate(self, table: Table) -> Floats:
        """Refuse atoms whose squares would overflow, as a polynomial of an unscaled column may."""
        values = self.terms.evaluate(table)
        if values.size and not max(values.max(), -values.min()) <= _MAX_VALUE:
            raise InputError(
                f"The basis gave a value beyond {_MAX_VALUE:g}. Use scale=True, or a lower "
                "max_order."
            )
        return values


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


def absent(candidates: Ints, atoms: Ints) -> Ints:
    """The distinct candidates that are not among the atoms, told apart by a 64-bit hash."""
    firsts = np.unique(np.concatenate((atoms, candidates)) @ _MIXERS, return_index=True)[1]
    return np.asarray(candidates[np.sort(firsts[firsts >= len(atoms)]) - len(atoms)])


def propose(
    inputs: StreamColumns, atoms: Ints, usefulness: Floats, rng: np.random.Generator
) -> Ints:
    """New candidates: simple atoms of every column, and variants of the useful atoms."""
    first, low = inputs.simple
    if not len(first):
        return atoms[:0]
    # Orders 2 and 3 and plain pairs need no parent: an even function or a pure product has none.
    simple = [rng.permutation(first)[:_FIRST_ORDER], rng.permutation(low)[:_LOW_ORDER]]
    pairs = alone(_drawn(first, _PAIRS, rng))
    pairs[:, 1] = _drawn(first, _PAIRS, rng)
    candidates = [alone(np.concatenate(simple)), pairs]
    if usefulness.any():
        parents = atoms.repeat(rng.multinomial(_VARIANTS, usefulness / usefulness.sum()), axis=0)
        candidates.append(_vary(parents, first, rng))
    return absent(_well_formed(np.vstack(candidates), inputs), atoms)


def _drawn(codes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Draw with replacement, in a fifth of the time that `rng.choice` takes."""
    return codes[(len(codes) * rng.random(count)).astype(np.int64)]


def _vary(parents: Ints, first_order: Ints, rng: np.random.Generator) -> Ints:
    """Change the order or the axis of one part of each parent, or multiply it by another part."""
    rows, sizes = np.arange(len(parents)), (parents >= 0).sum(axis=1)
    part = rng.integers(sizes)
    chosen = parents[rows, part]
    partners = np.where(rows % 2, _drawn(first_order, len(rows), rng), rng.permutation(chosen))
    multiplied = rng.random(len(rows)) < 0.5
    variants = parents.copy()
    part[multiplied] = np.minimum(sizes[multiplied], parents.shape[1] - 1)
    variants[rows, part] = np.where(multiplied, partners, chosen + _drawn(_CHANGES, len(rows), rng))
    return variants


def _well_formed(candidates: Ints, inputs: StreamColumns) -> Ints:
    """The candidates whose parts exist, are few enough, and read a different column each."""
    candidates = np.sort(candidates, axis=1)[:, ::-1]
    padding, columns, codes = candidates == -1, unpack(candidates)[0], inputs.codes
    exists = codes[np.searchsorted(codes, candidates).clip(max=len(codes) - 1)] == candidates
    distinct = (columns[:, 1:] != columns[:, :-1]) | padding[:, 1:]
    sizes = exists.sum(axis=1)
    sound = (exists | padding).all(axis=1) & distinct.all(axis=1)
    return np.asarray(candidates[sound & (sizes >= 1) & (sizes <= inputs.settings.max_product)])
