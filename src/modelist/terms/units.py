"""Terms with an effect for each unit: a declared group, or rows that share some values."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.data.units import row_keys
from modelist.terms.base import Terms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows


@plain("unit_terms")
@dataclass(frozen=True, eq=False)
class UnitTerms(Terms):
    """`parts`, then an indicator for each unit.

    A row is in unit u if the hash of its values in `columns` is `keys[u]`; the keys rise. The SD of
    a new unit's effect varies from row to row by the factor exp(`slopes` @ `spread`).
    """

    parts: Terms
    columns: Ints
    keys: Ints
    spread: ProductTerms
    slopes: Floats

    def __post_init__(self) -> None:
        require_array(self.keys, "i", (None,), "units")
        require_array(self.slopes, "f", (len(self.spread),), "units")
        require(len(self.keys), "units")

    def __len__(self) -> int:
        return len(self.parts) + len(self.keys)

    def _units(self, table: Table) -> Ints:
        """Each row's unit, or their number for a new one."""
        keys = row_keys(table.values[self.columns])
        places = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[places] == keys, places, len(self.keys))

    def new_units(self, table: Table) -> Floats:
        new = self._units(table) == len(self.keys)
        return np.where(new, self.spread.factors(table, self.slopes), 0.0)

    def evaluate(self, table: Table) -> Floats:
        indicators = np.arange(len(self.keys))[:, None] == self._units(table)
        return np.concatenate((self.parts.evaluate(table), indicators))

    def combine(self, table: Table, coefficients: SparseRows) -> Floats:
        shared, effects = coefficients.split(len(self.parts))
        return self.parts.combine(table, shared) + effects[:, self._units(table)]

    def name(self, term: int, schema: Schema) -> str:
        unit = term - len(self.parts)
        return self.parts.name(term, schema) if unit < 0 else f"unit {unit + 1}"

    def check(self, schema: Schema) -> None:
        require_indices(self.columns, len(schema.columns), "units")
        self.parts.check(schema)
        self.spread.check(schema)

    @property
    def working_width(self) -> int:
        return self.parts.working_width

    @property
    def unbounded(self) -> bool:
        return self.parts.unbounded
