"""What the fitted list asks of a set of terms."""

from abc import ABC, abstractmethod

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.terms.sparse import SparseRows


class Terms(ABC):
    """Functions of a row, shared by the models of a list. Subclasses are plain dataclasses."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def evaluate(self, table: Table) -> Floats:
        """Each term at each row, with shape (terms, rows)."""

    @abstractmethod
    def name(self, term: int, schema: Schema) -> str:
        """A readable name, in the user's column names."""

    @abstractmethod
    def check(self, schema: Schema) -> None:
        """Raise unless the terms fit the schema."""

    def combine(self, table: Table, coefficients: SparseRows) -> Floats:
        """Each row of coefficients applied to the terms, with shape (len(coefficients), rows)."""
        return self.combine_dense(table, coefficients.dense())

    def combine_dense(self, table: Table, coefficients: Floats) -> Floats:
        return coefficients @ self.evaluate(table)

    def names(self, schema: Schema) -> list[str]:
        """The name of every term."""
        return [self.name(term, schema) for term in range(len(self))]

    def new_units(self, table: Table) -> Floats:
        """At a row whose group has no effect among the terms, the relative SD of one; else 0."""
        group = table.schema.group
        return np.zeros(table.n_rows) if group is None else table.unseen[group].astype(np.float64)

    @property
    def working_width(self) -> int:
        """How many values `combine` holds for each row, which sets the size of a chunk."""
        return len(self)

    @property
    def unbounded(self) -> bool:
        """Whether a term follows a column however far it goes outside the training range."""
        return False
