"""Terms in the columns' own units that level off far outside the training range."""

from dataclasses import dataclass, replace

from modelist.common.arrays import Floats
from modelist.common.plain import plain
from modelist.data.schema import Schema
from modelist.data.table import LINE_REACH, Table
from modelist.terms.base import Terms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows


@plain("levelled_terms")
@dataclass(frozen=True, eq=False)
class LevelledTerms(Terms):
    """`parts`, at values held within `LINE_REACH` ranges of each column's training range.

    Otherwise one wild value in a new row, times even a slope of no account, ruins its prediction.
    """

    parts: ProductTerms

    def __len__(self) -> int:
        return len(self.parts)

    def evaluate(self, table: Table) -> Floats:
        return self.parts.evaluate(_within_reach(table))

    def combine(self, table: Table, coefficients: SparseRows) -> Floats:
        return self.parts.combine(_within_reach(table), coefficients)

    def name(self, term: int, schema: Schema) -> str:
        return self.parts.name(term, schema)

    def check(self, schema: Schema) -> None:
        self.parts.check(schema)

    @property
    def working_width(self) -> int:
        return self.parts.working_width

    @property
    def unbounded(self) -> bool:
        return self.parts.unbounded


def _within_reach(table: Table) -> Table:
    far = table.overshoot > LINE_REACH
    if not far.any():
        return table
    edges, values = table.clamped().values[far], table.values.copy()
    values[far] = edges + (values[far] - edges) * (LINE_REACH / table.overshoot[far])
    return replace(table, values=values)
