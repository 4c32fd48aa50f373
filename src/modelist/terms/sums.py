"""Terms that are sums of other terms: the partial sums of Fokoué and Clarke."""

from dataclasses import dataclass

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.terms.base import Terms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows


@plain("sum_terms")
@dataclass(frozen=True, eq=False)
class SumTerms(Terms):
    """Term t is a sum of the `parts`, with row t of `loadings` as their multipliers."""

    parts: ProductTerms
    loadings: SparseRows

    def __post_init__(self) -> None:
        require(self.loadings.width == len(self.parts), "terms")

    def __len__(self) -> int:
        return len(self.loadings)

    def evaluate(self, table: Table) -> Floats:
        return self.parts.combine(table, self.loadings)

    def name(self, term: int, schema: Schema) -> str:
        names = [self.parts.name(part, schema) for part in self.loadings.row(term)[0]]
        return names[0] if len(names) == 1 else f"({' + '.join(names)})"

    def check(self, schema: Schema) -> None:
        self.parts.check(schema)

    @property
    def working_width(self) -> int:
        return len(self) + self.parts.working_width

    @property
    def unbounded(self) -> bool:
        return self.parts.unbounded
