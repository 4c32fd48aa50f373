"""A search over subsets, stated in arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.evidence.priors import PriorParts
from modelist.evidence.scores import Evidence
from modelist.search.subsets.fits import Fits, fit_models
from modelist.search.subsets.space import Space
from modelist.search.subsets.triangle import ALIASED, Triangle


@dataclass(frozen=True)
class Problem:
    """Candidate c holds the terms from `starts[c]` to `starts[c + 1]`, and needs `parents[c]`.

    Candidate 0 holds the forced terms, if there are any. It is in every model and does not count
    toward a model's size. A model is a row of flags, one for each candidate.
    """

    triangle: Triangle
    starts: Ints
    parents: tuple[tuple[int, ...], ...]
    max_size: int
    max_rank: int
    evidence: Evidence
    prior: PriorParts
    interchangeable: bool = True  # False for a user's list, which may favour one of two copies
    tabled_prior: Mapping[bytes, float] | None = None  # by a model's flags, if it has no formula

    @property
    def n_candidates(self) -> int:
        return len(self.starts) - 1

    @property
    def n_terms(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def widths(self) -> Ints:
        """The number of terms in each candidate."""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        """The candidate of each term."""
        return np.repeat(np.arange(self.n_candidates), self.widths)

    @cached_property
    def space(self) -> Space:
        return Space(self.parents, self.max_size)

    @property
    def columns(self) -> Floats:
        return self.triangle.columns

    @cached_property
    def gram(self) -> Floats:
        """The correlations of the terms and, last, the target."""
        return np.asarray(self.columns @ self.columns.T)

    @cached_property
    def log_odds(self) -> Floats:
        """What each candidate adds to the log prior, less the dilution among its own terms."""
        log_odds = np.append(0.0, self.prior.log_odds)
        if self.prior.dilution:
            alone = np.eye(self.n_candidates, dtype=bool)
            own = fit_models(self.columns, self.starts, np.zeros(self.n_terms), alone)
            log_odds -= self.prior.dilution * own.log_determinants
        return log_odds

    @cached_property
    def twins(self) -> Ints:
        """For each term, the first of the exact copies that nothing in the problem tells apart.

        Of several copies in one model only the first is fitted, so results are pooled over them.
        Candidates are in order of their correlation with the target, which makes copies adjacent.
        """
        first = np.arange(self.n_terms)
        related = {parent for parents in self.parents for parent in parents}
        alone = [
            width == 1 and candidate > 0 and candidate not in related and self.interchangeable
            for candidate, width in enumerate(self.widths)
        ]
        gaps = np.linalg.norm(np.diff(self.columns[:-1], axis=0), axis=1)
        for term in np.flatnonzero(gaps < ALIASED):
            one, other = self.owners[term], self.owners[term + 1]
            alike = self.log_odds[one] == self.log_odds[other]
            if alone[one] and alone[other] and alike and self.parents[one] == self.parents[other]:
                first[term + 1] = first[term]
        return first

    def pooled(self, by_term: Floats) -> Floats:
        """Replace each term's value by the mean over its twins."""
        totals = np.bincount(self.twins, by_term)[self.twins]
        return np.asarray(totals / np.bincount(self.twins)[self.twins])

    @cached_property
    def centres(self) -> Floats:
        """The intercept falls short of the target's mean by the slopes times these."""
        return self.pooled(self.triangle.means / self.triangle.scales)

    def fit(self, members: Bools) -> Fits:
        """Fit each of the models by itself."""
        return fit_models(self.columns, self.starts, self.centres, members)

    def log_posterior(self, members: Bools, fits: Fits) -> Floats:
        """Of each model, up to a constant; -inf past the limit on rank."""
        ranks = np.minimum(fits.ranks, self.max_rank)
        scores = self.evidence.log_evidence(ranks, fits.unexplained)
        scores += self.prior.by_size[members.sum(axis=1) - 1] + members @ self.log_odds
        scores += self.prior.dilution * fits.log_determinants
        if self.tabled_prior is not None:
            scores += [self.tabled_prior[model.tobytes()] for model in members]
        return np.where(fits.ranks == ranks, scores, -np.inf)


def lineage(parents: Sequence[Sequence[int]], candidate: int) -> set[int]:
    """A candidate and all that it needs."""
    found, waiting = set(), [candidate]
    while waiting:
        found.add(latest := waiting.pop())
        waiting += [parent for parent in parents[latest] if parent not in found]
    return found
