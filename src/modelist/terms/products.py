"""Terms that are products of atoms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import require
from modelist.common.jit import fast_kernel
from modelist.common.plain import plain, require_indices
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.terms.atoms import Atom, Atoms, Shape, multiply_by_shape
from modelist.terms.base import Terms
from modelist.terms.bases import Basis
from modelist.terms.sparse import SparseRows, gather_runs, require_starts, starts_of

_BLOCK = 128  # rows, so that thousands of atoms stay in the processor's cache


@fast_kernel
def _combine_products(
    sources: Floats,
    source_rows: Ints,
    shapes: Ints,
    a: Floats,
    b: Floats,
    term_starts: Ints,
    members: Ints,
    model_starts: Ints,
    model_terms: Ints,
    coefficients: Floats,
    step: int,
) -> Floats:
    """Form each product as it is needed: a sampled list has too many terms to hold them all.

    Rows of `atoms` are reached by number, since taking a view costs as much as a short loop.
    """
    n_rows, ones = sources.shape[1], len(shapes)
    sums, total = np.empty((len(model_starts) - 1, n_rows)), np.empty(step)
    block, atoms = np.zeros((len(sources), step)), np.empty((ones + 2, step))
    for row in range(step):
        atoms[ones, row] = 1.0
    for start in range(0, n_rows, step):
        count = min(step, n_rows - start)
        for source in range(len(sources)):
            for row in range(count):
                block[source, row] = sources[source, np.uint64(start + row)]
        for k in range(ones):
            multiply_by_shape(shapes[k], a[k], b[k], block, source_rows[k], atoms, ones, k)
        for model in range(len(sums)):
            for row in range(step):
                total[row] = 0.0
            for entry in range(model_starts[model], model_starts[model + 1]):
                term, coefficient = model_terms[entry], coefficients[entry]
                first, stop = term_starts[term], term_starts[term + 1]
                head = members[first]
                while stop - first > 3:
                    first += 1
                    for row in range(step):
                        atoms[ones + 1, row] = atoms[head, row] * atoms[members[first], row]
                    head = ones + 1
                second = members[first + 1] if stop - first > 1 else ones
                third = members[first + 2] if stop - first > 2 else ones
                for row in range(step):
                    pair = atoms[head, row] * atoms[second, row]
                    total[row] += coefficient * pair * atoms[third, row]
            for row in range(count):
                sums[model, np.uint64(start + row)] = total[row]
    return sums


@plain("product_terms")
@dataclass(frozen=True, eq=False)
class ProductTerms(Terms):
    """Term t is the product of the one or more atoms `members[starts[t]:starts[t + 1]]`."""

    atoms: Atoms
    starts: Ints
    members: Ints

    def __post_init__(self) -> None:
        require(isinstance(self.atoms, Atoms), "terms")
        require_indices(self.members, len(self.atoms), "terms")
        require_starts(self.starts, len(self.members), "terms")
        require((self.starts[1:] > self.starts[:-1]).all(), "terms")

    @classmethod
    def of(cls, products: Iterable[Sequence[Atom]], bases: Sequence[Basis] = ()) -> "ProductTerms":
        """Pack products of atoms. An atom that several share is evaluated once."""
        position: dict[Atom, int] = {}
        sizes, members = [], []
        for product in products:
            sizes.append(len(product))
            members += [position.setdefault(atom, len(position)) for atom in product]
        starts = starts_of(np.array(sizes, dtype=np.int64))
        return cls(Atoms.of(position, bases), starts, np.array(members, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, terms: Ints) -> "ProductTerms":
        """Some of the terms, in the given order, with only the atoms that they need."""
        starts, entries = gather_runs(self.starts, terms)
        used, members = np.unique(self.members[entries], return_inverse=True)
        return ProductTerms(self.atoms.take(used), starts, members)

    def evaluate(self, table: Table) -> Floats:
        each = np.arange(len(self) + 1)
        return self._apply(table, each, each[:-1], np.ones(len(self)))

    def combine(self, table: Table, coefficients: SparseRows) -> Floats:
        require(coefficients.width == len(self), "coefficients")
        terms, indices = self, coefficients.indices
        if len(self) > max(4 * len(indices), 1_000):  # a few draws need few of the atoms
            terms, indices = self.take(indices), np.arange(len(indices))
        return terms._apply(table, coefficients.starts, indices, coefficients.values)

    def factors(self, table: Table, slopes: Floats) -> Floats:
        """exp(slopes @ terms) at each row, which stays level outside the training range."""
        if not len(self):
            return np.ones(table.n_rows)
        return np.exp(np.clip(slopes @ self.evaluate(table.clamped()), -20, 20))

    def _apply(self, table: Table, starts: Ints, terms: Ints, coefficients: Floats) -> Floats:
        atoms = self.atoms.as_shapes(table)
        return _combine_products(
            *atoms,
            self.starts,
            self.members,
            starts,
            terms,
            coefficients,
            min(_BLOCK, max(table.n_rows, 1)),
        )

    def name(self, term: int, schema: Schema) -> str:
        members = self.members[self.starts[term] : self.starts[term + 1]]
        return " × ".join(self.atoms.name(atom, schema) for atom in members)

    def check(self, schema: Schema) -> None:
        self.atoms.check(schema)

    def columns_used(self, n_columns: int) -> Bools:
        """Which columns each term reads, with shape (terms, columns)."""
        used = np.zeros((len(self), n_columns), dtype=bool)
        owners = np.repeat(np.arange(len(self)), np.diff(self.starts))
        used[owners, self.atoms.columns[self.members]] = True
        return used

    @property
    def working_width(self) -> int:
        return self.atoms.working_width

    @cached_property
    def unbounded(self) -> bool:
        follows = (self.atoms.shapes == Shape.BASIS) | (self.atoms.shapes == Shape.LINEAR)
        return bool((follows & (self.atoms.axes == Axis.RAW)).any())
