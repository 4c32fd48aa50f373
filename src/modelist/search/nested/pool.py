"""The terms from which a nested list is drawn, in their natural order.

That order is by degree, the sum of the orders of a term's atoms. Within a degree, terms of one
column come before products, as in section 5 of Clarke, Clarke and Yu (2013).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, product

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.columns import Factor
from modelist.data.rows import Rows
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.terms.bases import Basis
from modelist.terms.codes import MAX_FACTORS, column_codes, terms_of
from modelist.terms.products import ProductTerms

Product = tuple[int, ...]  # of atoms, by their codes
Blocks = dict[int, list[Product]]
"""Terms by tier: twice their degree, and one more for products."""

_MOST_LEVELS = 12  # of a factor that enters products
_HIGHEST_ORDER = 40
_SHARE_OF_SINGLES = 0.4


class ByDegree:
    """Lists the terms of some columns, given the highest order of each."""

    def __init__(self, schema: Schema, orders: Mapping[int, int]) -> None:
        self.atoms: dict[int, list[list[int]]] = {}  # by column, then by order
        self.gaps, self.n_levels = {}, {}
        for place, highest in orders.items():
            column = schema.columns[place]
            codes = column_codes(place, column, highest).tolist()
            self.gaps[place] = [codes.pop()] if column.has_missing else []
            self.n_levels[place] = len(codes) if isinstance(column, Factor) else 0
            self.atoms[place] = [codes] if self.n_levels[place] else [[code] for code in codes]
        greatest = sum(sorted(map(len, self.atoms.values()))[-MAX_FACTORS:])
        self.degrees = range(1, max(greatest, 1) + 1)

    def singles(self, degree: int) -> Iterator[Product]:
        """The terms of one column."""
        for place, atoms in self.atoms.items():
            yield from zip(chain(*atoms[degree - 1 : degree], self.gaps[place] * (degree == 1)))

    def products(self, degree: int, with_factors: bool) -> Iterator[Product]:
        """The products of numbers alone, or those that hold a factor."""
        levels, atoms = self.n_levels, self.atoms
        numbers = [place for place in levels if not levels[place]]
        factors = [place for place in levels if 0 < levels[place] <= _MOST_LEVELS * with_factors]
        for count in range(2, min(degree, MAX_FACTORS) + 1):
            for chosen in combinations(factors + numbers, count):
                if with_factors and not levels[chosen[0]]:  # only numbers are left
                    break
                for orders in _splits(degree, [len(atoms[place]) for place in chosen]):
                    parts = zip(chosen, orders, strict=True)
                    yield from product(*(atoms[place][order - 1] for place, order in parts))


def _splits(total: int, caps: list[int]) -> Iterator[tuple[int, ...]]:
    """The ways to write `total` as a sum of positive parts, each at most its cap."""
    if not caps:
        yield ()
        return
    first, *rest = caps
    for part in range(max(total - sum(rest), 1), min(first, total - len(rest)) + 1):
        yield from ((part, *others) for others in _splits(total - part, rest))


def _terms(products: Iterable[Product], schema: Schema, basis: Basis, axis: Axis) -> ProductTerms:
    padded = [codes + (-1,) * (MAX_FACTORS - len(codes)) for codes in products]
    return terms_of(np.array(padded, np.int64).reshape(-1, MAX_FACTORS), schema, basis, axis)


def first_terms(schema: Schema, basis: Basis, count: int) -> ProductTerms:
    """The first terms of the raw columns."""
    listed = ByDegree(schema, dict.fromkeys(range(len(schema.columns)), count))
    blocks = (
        chain(listed.singles(degree), listed.products(degree, False), listed.products(degree, True))
        for degree in listed.degrees
    )
    return _terms(islice(chain.from_iterable(blocks), count), schema, basis, Axis.RAW)


@dataclass(frozen=True)
class Pool:
    """Terms and their tiers. Those of one tier have no natural order among themselves."""

    terms: ProductTerms
    tiers: Ints

    @classmethod
    def of(cls, blocks: Blocks, schema: Schema, basis: Basis, axis: Axis) -> "Pool":
        order = sorted(blocks)
        terms = _terms(chain.from_iterable(blocks[tier] for tier in order), schema, basis, axis)
        return cls(terms, np.repeat(order, [len(blocks[tier]) for tier in order]))


def distinct_orders(table: Table, columns: Sequence[int]) -> dict[int, int]:
    """The highest order worth having for each column: one less than its distinct values."""
    ordered = np.sort(table.values[list(columns)], axis=1)
    steps = np.count_nonzero(np.diff(ordered, axis=1) > 0, axis=1).tolist()
    return {
        column: 1 if isinstance(table.schema.columns[column], Factor) else max(count, 1)
        for column, count in zip(columns, steps, strict=True)
    }


def blocks_within(schema: Schema, orders: dict[int, int], budget: int, at_least: int = 1) -> Blocks:
    """Every term of degree 1, and about `budget` more.

    A block of terms is taken whole or not at all, so the order of the columns does not matter.
    """
    curved = max(sum(order > 1 for order in orders.values()), 1)
    highest = int(np.clip(_SHARE_OF_SINGLES * budget / curved, 2, _HIGHEST_ORDER))
    highest = max(highest if curved <= budget else 1, -(-at_least // curved))
    listed = ByDegree(schema, {place: min(order, highest) for place, order in orders.items()})
    blocks = {2 * degree: list(listed.singles(degree)) for degree in range(1, highest + 1)}
    room = budget - sum(map(len, blocks.values())) + len(blocks[2])
    kinds = [False, True]
    for degree in listed.degrees[1:highest]:
        for with_factors in tuple(kinds):
            block = list(islice(listed.products(degree, with_factors), max(room, 0) + 1))
            if len(block) > room:
                kinds.remove(with_factors)
            else:
                room -= len(block)
                blocks.setdefault(2 * degree + 1, []).extend(block)
    return blocks


def design(rows: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    """The constant, the terms and the target less `offset`, with one column for each row.

    If `offset` is None there is no constant, and the target is as it is.
    """
    if offset is None:
        return np.vstack((terms.evaluate(rows.table), rows.y))
    return np.vstack((np.ones(len(rows.y)), terms.evaluate(rows.table), rows.y - offset))
