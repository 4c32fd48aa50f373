"""Put the candidates in the order in which they are searched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Ints
from modelist.data.rows import Rows
from modelist.search.subsets.candidates import Candidate, Candidates
from modelist.search.subsets.triangle import Triangle, reduce_rows
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import gather_runs, starts_of


@dataclass(frozen=True)
class Layout:
    """The user's candidates and terms, and their places in the search.

    Wide candidates come first, where the tree visits them least, and then the order is by
    correlation with the target. So no result depends on the order of the table's columns.
    """

    candidates: Sequence[Candidate]
    terms: ProductTerms
    term_names: list[str]
    positions: Ints  # each candidate's in the search; 0 if it is forced
    term_order: Ints  # the user's number of each term of the search
    starts: Ints
    parents: tuple[tuple[int, ...], ...]
    triangle: Triangle
    absorbed: int | None  # a candidate whose terms are not among these
    level_column: int | None  # its column, or that of the random effect

    @property
    def free_names(self) -> list[str]:
        """The names of the candidates that are not forced, in the search's order."""
        order = np.argsort(self.positions)
        return [self.candidates[own].name for own in order if self.positions[own]]

    def members(self, models: Sequence[Iterable[int]]) -> Bools:
        """The distinct models among these lists of the user's candidates."""
        members = np.zeros((len(models), len(self.parents)), dtype=bool)
        members[:, 0] = True
        for row, model in zip(members, models, strict=True):
            row[self.positions[list(model)]] = True
        return np.unique(members, axis=0)

    @cached_property
    def widths(self) -> Ints:
        """The number of terms of each candidate of the search, counting an absorbed factor's."""
        counts = [len(candidate.terms) for candidate in self.candidates]
        return np.bincount(self.positions, counts, len(self.parents)).astype(np.int64)

    @cached_property
    def readers(self) -> list[set[int]]:
        """The columns that each of the user's candidates reads."""
        return [{a.column for term in each.terms for a in term.atoms} for each in self.candidates]


def lineage(parents: Sequence[Sequence[int]], candidate: int) -> set[int]:
    """A candidate and all that it needs."""
    found, waiting = set(), [candidate]
    while waiting:
        found.add(latest := waiting.pop())
        waiting += [parent for parent in parents[latest] if parent not in found]
    return found


def lay_out(rows: Rows, chosen: Candidates, forced: Iterable[int], heredity: bool) -> Layout:
    """Evaluate and reduce the terms. Forcing a candidate forces what heredity requires of it."""
    candidates, absorbed = chosen.items, chosen.absorbed
    needs = [candidate.parents if heredity else [] for candidate in candidates]
    always = sorted({own for candidate in forced for own in lineage(needs, candidate)})
    own_terms = [[] if k == absorbed else each.terms for k, each in enumerate(candidates)]
    listed = [term for terms in own_terms for term in terms]
    terms = ProductTerms.of([term.atoms for term in listed], chosen.bases)
    names = [term.name for term in listed]
    triangle = reduce_rows(rows, terms, names)
    widths = np.array([len(terms) for terms in own_terms], dtype=np.int64)
    owners = np.repeat(np.arange(len(candidates)), widths)
    strengths = np.bincount(owners, triangle.correlations**2, len(candidates)).round(12)
    ranked = np.lexsort((-strengths, -widths)).tolist()
    order = list(dict.fromkeys(always + [o for c in ranked for o in sorted(lineage(needs, c))]))
    free = order[len(always) :]
    positions = np.zeros(len(candidates), dtype=np.int64)
    positions[free] = np.arange(1, len(free) + 1)
    _, term_order = gather_runs(starts_of(widths), np.array(order, dtype=np.int64))
    parents = [tuple(int(p) for p in positions[needs[candidate]] if p) for candidate in free]
    starts = starts_of(np.append(widths[always].sum(), widths[free]))
    column = (
        rows.schema.group if absorbed is None else candidates[absorbed].terms[0].atoms[0].column
    )
    search = (positions, term_order, starts, ((), *parents), triangle.take(term_order))
    return Layout(candidates, terms, names, *search, absorbed, column)
