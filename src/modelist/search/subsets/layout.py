"""Put the candidates in the order in which they are searched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Ints
from modelist.data.rows import Rows
from modelist.search.subsets.candidates import Candidate
from modelist.search.subsets.fits import fit_models
from modelist.search.subsets.problem import lineage
from modelist.search.subsets.triangle import Triangle, reduce_rows
from modelist.terms.bases import Basis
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

    def rank(self, members: Bools) -> Ints:
        """The rank of each model."""
        return fit_models(self.triangle.columns, self.starts, self.triangle.means, members).ranks

    @cached_property
    def forced_rank(self) -> int:
        return int(self.rank(self.members([[]]))[0])

    @cached_property
    def full_rank(self) -> int:
        if self.triangle.is_regular:
            return len(self.term_names)
        return int(self.rank(np.ones((1, len(self.parents)), dtype=bool))[0])

    def aliased_names(self) -> list[str]:
        """The names of the terms that the others determine."""
        flags = self.triangle.aliased(self.full_rank)
        return [self.term_names[term] for term in np.sort(self.term_order[flags])]


def lay_out(
    training: Rows,
    candidates: Sequence[Candidate],
    basis: Basis,
    forced: Iterable[int],
    heredity: bool,
) -> Layout:
    """Evaluate and reduce the terms. Forcing a candidate forces what heredity requires of it."""
    needs = [candidate.parents if heredity else [] for candidate in candidates]
    always = sorted({own for candidate in forced for own in lineage(needs, candidate)})
    listed = [term for candidate in candidates for term in candidate.terms]
    terms = ProductTerms.of([term.atoms for term in listed], [basis])
    names = [term.name for term in listed]
    triangle = reduce_rows(training, terms, names)
    widths = np.array([len(candidate.terms) for candidate in candidates], dtype=np.int64)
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
    reordered = triangle.take(term_order)
    return Layout(
        candidates, terms, names, positions, term_order, starts, ((), *parents), reordered
    )
