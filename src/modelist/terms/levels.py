"""Products of atoms, followed by an indicator for each level of one factor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain
from modelist.data.schema import Schema
from modelist.data.table import Axis, Table
from modelist.terms.atoms import Atom, Shape
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows


@plain("terms_with_levels")
@dataclass(frozen=True, eq=False)
class TermsWithLevels(ProductTerms):
    """A level's coefficient is looked up, so a row costs the same however many there are."""

    n_levels: int

    @classmethod
    def after(cls, terms: ProductTerms, column: int, unknown: Floats) -> "TermsWithLevels":
        """`unknown` is each indicator's value at a row whose level is not known."""
        atoms = [terms.atoms.atom(k) for k in range(len(terms.atoms))]
        runs = np.split(terms.members, terms.starts[1:])[:-1]
        products = [[atoms[k] for k in run] for run in runs]
        products += [[Atom(column, Shape.LEVEL, Axis.RAW, *pair)] for pair in enumerate(unknown)]
        whole = ProductTerms.of(products, terms.atoms.bases)
        return cls(whole.atoms, whole.starts, whole.members, len(unknown))

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(0 < self.n_levels <= min(len(self), len(self.atoms)), "levels")
        require(len(getattr(schema.columns[self.column], "levels", ())) == self.n_levels, "levels")

    @property
    def column(self) -> int:
        return int(self.atoms.columns[-1])

    @cached_property
    def leading(self) -> ProductTerms:
        """The terms before the indicators."""
        return self.take(np.arange(len(self) - self.n_levels))

    def codes(self, table: Table) -> Ints:
        """Each row's level, or -1."""
        return np.asarray(np.nan_to_num(table.values[self.column], nan=-1), np.int64)

    def combine(self, table: Table, coefficients: SparseRows) -> Floats:
        sums = self.leading.combine(table, coefficients.first_columns(len(self.leading)))
        return sums + self._looked_up(table, coefficients.dense())

    def combine_dense(self, table: Table, coefficients: Floats) -> Floats:
        sums = self.leading.combine_dense(table, coefficients[:, : -self.n_levels])
        return sums + self._looked_up(table, coefficients)

    def _looked_up(self, table: Table, coefficients: Floats) -> Floats:
        effects = coefficients[:, -self.n_levels :]
        effects = np.column_stack((effects, effects @ self.atoms.b[-self.n_levels :]))
        return np.asarray(effects[:, self.codes(table)])

    @property
    def working_width(self) -> int:
        return self.leading.working_width + 1
