"""The terms from which a nested list is drawn, in their natural order.

That order is by degree, the sum of the orders of a term's atoms. Within a degree, terms of one
column come before products, as in section 5 of Clarke, Clarke and Yu (2013).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice, product

import numpy as np

from modelist.common.arrays import Ints
from modelist.data.columns import Factor
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.search.nested.settings import MAX_TERMS
from modelist.terms.atoms import Atom, Shape, basis_atom, level_atom
from modelist.terms.bases import Basis
from modelist.terms.products import ProductTerms

Term = tuple[Atom, ...]

_MOST_COLUMNS = 3  # in one product
_MOST_LEVELS = 12  # of a factor that enters products
_HIGHEST_ORDER = 40
_SHARE_OF_SINGLES = 0.4


@dataclass(frozen=True)
class Vocabulary:
    """Each column's atoms on an axis. `orders` has the highest order of each column in use."""

    schema: Schema
    axis: Axis
    orders: dict[int, int]

    def atoms(self, column: int, order: int) -> list[Atom]:
        """A factor has its levels at order 1; a number has one basis function at each order."""
        described = self.schema.columns[column]
        if order > self.orders[column]:
            return []
        if isinstance(described, Factor):
            return [level_atom(self.schema, column, k) for k in range(len(described.levels))]
        return [basis_atom(column, order, self.axis)]

    def singles(self, degree: int) -> Iterator[Term]:
        """The terms of one column."""
        for column in self.orders:
            yield from ((atom,) for atom in self.atoms(column, degree))
            if degree == 1 and self.schema.columns[column].has_missing:
                yield (Atom(column, Shape.MISSING),)

    def products(self, degree: int, with_factors: bool) -> Iterator[Term]:
        """The products of numbers alone, or those that hold a factor."""
        levels = {c: len(getattr(self.schema.columns[c], "levels", ())) for c in self.orders}
        numbers = [column for column in levels if not levels[column]]
        factors = [column for column in levels if 0 < levels[column] <= _MOST_LEVELS * with_factors]
        for count in range(2, min(degree, _MOST_COLUMNS) + 1):
            for chosen in combinations(factors + numbers, count):
                if with_factors and not levels[chosen[0]]:  # only numbers are left
                    break
                for orders in _splits(degree, [self.orders[column] for column in chosen]):
                    yield from product(*map(self.atoms, chosen, orders))

    def only(self, columns: Iterable[int]) -> "Vocabulary":
        """The atoms of some of the columns."""
        return replace(self, orders={column: self.orders[column] for column in columns})

    @property
    def degrees(self) -> range:
        """Every degree that a term can have."""
        return range(1, max(sum(sorted(self.orders.values())[-_MOST_COLUMNS:]), 1) + 1)


def _splits(total: int, caps: list[int]) -> Iterator[tuple[int, ...]]:
    """The ways to write `total` as a sum of positive parts, each at most its cap."""
    if not caps:
        yield ()
        return
    first, *rest = caps
    for part in range(max(total - sum(rest), 1), min(first, total - len(rest)) + 1):
        yield from ((part, *others) for others in _splits(total - part, rest))


def first_terms(schema: Schema, basis: Basis, count: int) -> ProductTerms:
    """The first terms of the raw columns."""
    orders = [1 if isinstance(column, Factor) else MAX_TERMS for column in schema.columns]
    words = Vocabulary(schema, Axis.RAW, dict(enumerate(orders)))
    blocks = (
        chain(words.singles(degree), words.products(degree, False), words.products(degree, True))
        for degree in words.degrees
    )
    return ProductTerms.of(islice(chain.from_iterable(blocks), count), [basis])


@dataclass(frozen=True)
class Pool:
    """Terms with their degrees. Those of one tier have no natural order among themselves."""

    terms: ProductTerms
    degrees: Ints
    tiers: Ints

    def take(self, terms: Ints) -> "Pool":
        """Some of the terms."""
        return Pool(self.terms.take(terms), self.degrees[terms], self.tiers[terms])


def distinct_orders(table: Table, columns: Sequence[int]) -> dict[int, int]:
    """The highest order worth having for each column: one less than its distinct values."""
    ordered = np.sort(table.coordinates(Axis.RAW)[list(columns)], axis=1)
    steps = np.count_nonzero(np.diff(ordered, axis=1), axis=1).tolist()
    return {
        column: 1 if isinstance(table.schema.columns[column], Factor) else max(count, 1)
        for column, count in zip(columns, steps, strict=True)
    }


Blocks = dict[int, list[Term]]
"""Terms by tier: twice their degree, and one more for products."""


def build_pool(blocks: Blocks, basis: Basis) -> Pool:
    """The blocks' terms in a basis."""
    order = sorted(blocks)
    tiers = np.repeat(order, [len(blocks[tier]) for tier in order])
    terms = ProductTerms.of(chain.from_iterable(blocks[tier] for tier in order), [basis])
    return Pool(terms, tiers // 2, tiers)


def blocks_within(words: Vocabulary, budget: int, at_least: int = 1) -> Blocks:
    """Every term of degree 1, and about `budget` more.

    A block of terms is taken whole or not at all, so the order of the columns does not matter.
    """
    curved = max(sum(order > 1 for order in words.orders.values()), 1)
    highest = int(np.clip(_SHARE_OF_SINGLES * budget / curved, 2, _HIGHEST_ORDER))
    highest = max(highest if curved <= budget else 1, -(-at_least // curved))
    blocks = {2 * degree: list(words.singles(degree)) for degree in range(1, highest + 1)}
    room = budget - sum(map(len, blocks.values())) + len(blocks[2])
    kinds = [False, True]
    for degree in words.degrees[1:highest]:
        for with_factors in tuple(kinds):
            block = list(islice(words.products(degree, with_factors), max(room, 0) + 1))
            if len(block) > room:
                kinds.remove(with_factors)
            else:
                room -= len(block)
                blocks.setdefault(2 * degree + 1, []).extend(block)
    return blocks


def merged(first: Blocks, second: Blocks) -> Blocks:
    """The terms that either has."""
    return {
        tier: list(dict.fromkeys(first.get(tier, []) + second.get(tier, [])))
        for tier in first | second
    }
