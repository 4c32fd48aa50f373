"""A search over subsets, stated in arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, log

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import InputError, quoted
from modelist.evidence.priors import PriorParts
from modelist.evidence.scores import EXACT_FIT, MIXTURES, Evidence, Shrinkage, build_evidence
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.fitters.least_squares import fit_models
from modelist.search.subsets.layout import lineage
from modelist.search.subsets.settings import SubsetSettings
from modelist.search.subsets.space import Space
from modelist.search.subsets.triangle import Triangle

_SPARE_ROWS = 4  # what AICc and a finite posterior variance need
_MOST_ERROR = 2.0  # of a log evidence
_MOST_TRIED = 300  # terms


@dataclass(frozen=True)
class SubsetProblem:
    """Candidate c holds the terms from `starts[c]` to `starts[c + 1]`, and needs `parents[c]`.

    Candidate 0 holds the forced terms, if there are any. It is in every model and does not count
    toward a model's size. A model is a row of flags, one for each candidate.
    """

    fitter: Fitter
    max_size: int
    max_rank: int
    evidence: Evidence
    prior: PriorParts
    interchangeable: bool = True  # False for a user's list, which may favour one of two copies
    tabled_prior: Mapping[bytes, float] | None = None  # by a model's flags, if it has no formula

    @property
    def triangle(self) -> Triangle:
        return self.fitter.layout.triangle

    @property
    def starts(self) -> Ints:
        return self.fitter.layout.starts

    @property
    def parents(self) -> tuple[tuple[int, ...], ...]:
        return self.fitter.layout.parents

    @property
    def n_candidates(self) -> int:
        return len(self.starts) - 1

    @property
    def n_terms(self) -> int:
        return int(self.starts[-1])

    @property
    def widths(self) -> Ints:
        """The number of terms in each candidate."""
        return self.fitter.layout.widths

    @cached_property
    def owners(self) -> Ints:
        """The candidate of each term."""
        return np.repeat(np.arange(self.n_candidates), np.diff(self.starts))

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
        """
        related = {parent for parents in self.parents for parent in parents}
        copies, first = self.triangle.first_copies, np.arange(self.n_terms)
        firsts: dict[object, int] = {}
        for term in np.flatnonzero(np.bincount(copies)[copies] > 1) if self.interchangeable else ():
            own = int(self.owners[term])
            if own and self.widths[own] == 1 and own not in related:
                kind = copies[term], self.log_odds[own], self.parents[own]
                first[term] = firsts.setdefault(kind, int(term))
        return first

    def pooled(self, by_term: Floats) -> Floats:
        """Replace each term's value by the mean over its twins."""
        totals = np.bincount(self.twins, by_term)[self.twins]
        return np.asarray(totals / np.bincount(self.twins)[self.twins])

    @cached_property
    def centres(self) -> Floats:
        """The intercept falls short of the target's mean by the slopes times these."""
        return self.pooled(self.triangle.means / self.triangle.scales)

    def extended(self, model: Bools, candidate: int) -> Bools:
        """The model with a candidate, and with all that the candidate needs."""
        larger = model.copy()
        larger[list(lineage(self.parents, candidate))] = True
        return larger

    def fit(self, members: Bools, detailed: bool = False) -> Fits:
        """Fit each of the models by itself."""
        return self.fitter.fit(members, self.centres, detailed)

    def evidence_of(self, kind: str) -> Evidence:
        """Another kind of evidence, for the same models."""
        return _evidence(self.fitter, kind, self.max_rank, None, self.evidence.floor)

    def log_evidence(self, fits: Fits, evidence: Evidence | None = None) -> Floats:
        """Of each model, up to a constant.

        Under a g-prior, a model's working weights, or its ratio of variances, are held at their
        estimates. The flat prior on the intercept then gives the last term (Li and Clyde, 2018).
        """
        evidence = evidence or self.evidence
        scores = evidence.log_evidence(np.minimum(fits.ranks, self.max_rank), fits.unexplained)
        scores += fits.log_likelihoods
        if evidence.bayesian and not self.fitter.is_plain:
            scores += np.log(fits.totals / fits.informations) / 2
        return scores

    def log_likelihoods(self, fits: Fits) -> Floats:
        """The greatest of each model."""
        share = 1.0 if self.evidence.known_scale else np.maximum(fits.unexplained, EXACT_FIT)
        gains = fits.log_likelihoods - self.evidence.n_rows / 2 * np.log(share)
        return np.asarray(self.fitter.log_likelihood_constant + gains)

    def shrinkage(self, fits: Fits) -> Shrinkage:
        """Each model's posterior, in the triangle's units."""
        factor, squared, spread, noise = self.evidence.shrinkage(fits.ranks, fits.unexplained)
        return Shrinkage(factor, squared, spread * fits.totals, noise * fits.totals)

    def log_posterior(self, members: Bools, fits: Fits) -> Floats:
        """Of each model, up to a constant; -inf past the limit on rank."""
        scores = self.log_evidence(fits)
        scores += self.prior.by_size[members.sum(axis=1) - 1] + members @ self.log_odds
        scores += self.prior.dilution * fits.log_determinants
        if self.tabled_prior is not None:
            scores += [self.tabled_prior[model.tobytes()] for model in members]
        return np.where(fits.ranks <= self.max_rank, scores, -np.inf)


def state_problem(fitter: Fitter, settings: SubsetSettings, given: Bools | None) -> SubsetProblem:
    """Add the evidence, the prior, and the limits on a model's size and rank.

    A size or a list of the user's own may use all but two of the rows. Counts that need no
    dispersion may use them all, as the saturated model of a contingency table does.
    """
    layout, rows, full_rank = fitter.layout, fitter.rows, fitter.full_rank
    n_rows, n_distinct, n_free = rows.count, len(rows.y), len(layout.parents) - 1
    forced, max_size = fitter.forced_rank, settings.max_size
    saturable = not fitter.n_variances and rows.y.max() > 1
    highest = max(int(n_rows) - (1 if saturable else 2), 0)
    if forced > highest:
        names = [
            c.name for c, at in zip(layout.candidates, layout.positions, strict=True) if not at
        ]
        raise InputError(
            f"always forces in {quoted(names)}, of {forced} terms; {n_rows:g} rows allow {highest}."
        )
    size = n_free if max_size is None else min(max_size, n_free)
    if given is not None:
        chunks = row_chunks(len(given), len(layout.term_names))
        if (rank := max(fitter.ranks(given[some]).max() for some in chunks)) > highest:
            raise InputError(f"models has one of {rank} terms, too many for {n_rows:g} rows.")
        if given.sum(axis=1).max() - 1 > size:
            raise InputError(f"models has one that is larger than max_size={max_size}.")
    elif max_size is None and not (saturable and layout.widths.sum() <= highest):
        highest = max(_default_rank(full_rank, int(n_rows)), forced)
        if n_free > full_rank >= n_distinct - 1:
            size = _default_size(n_free, n_distinct)  # repeats make a fit by chance no less likely
    if given is None and highest < full_rank:
        size = min(size, highest - forced)
    max_rank = int(min(highest, layout.widths[0] + np.sort(layout.widths[1:])[::-1][:size].sum()))
    floor = max(fitter.least_unexplained / 2, EXACT_FIT)
    problem = SubsetProblem(
        fitter=fitter,
        max_size=size,
        max_rank=max_rank,
        evidence=_evidence(fitter, settings.evidence, max_rank, settings.g, floor),
        prior=settings.model_prior.parts(layout.free_names),
        interchangeable=given is None,
    )
    if fitter.family.discrete and settings.evidence in MIXTURES and _too_skewed(problem, given):
        return replace(problem, evidence=problem.evidence_of("g"))
    return problem


def _too_skewed(problem: SubsetProblem, given: Bools | None) -> bool:
    """Whether the largest model's likelihood is too far from normal for a mixture of g-priors.

    Li and Clyde take it as normal. Toward separation Wald's Q falls while the likelihood ratio
    statistic L rises (Hauck and Donner, 1977), so a mixture learns a small g, and then charges
    nothing for terms that fit by chance. Slopes are shrunk by about k / Q, and at that distance
    the normal curve is too high by about (k / Q)³ (L - Q) / 2.
    """
    places, n_terms = np.arange(problem.n_candidates), np.cumsum(problem.widths)
    largest = (places <= problem.max_size) & (n_terms <= min(problem.max_rank, _MOST_TRIED))
    largest = largest | (places == 0) if given is None else given[np.argmax(given @ problem.widths)]
    fits = problem.fit(np.array([places < 0, largest]))
    wald = problem.evidence.n_rows * (1 / fits.unexplained[1] - 1)
    excess = fits.log_likelihoods[1] - fits.log_likelihoods[0] - wald / 2
    return bool(excess * (fits.ranks[1] / max(wald, fits.ranks[1], 1)) ** 3 > _MOST_ERROR)


def _evidence(fitter: Fitter, kind: str, max_rank: int, g: float | None, floor: float) -> Evidence:
    count, others, known = fitter.rows.count, fitter.n_variances, fitter.family.discrete
    return build_evidence(kind, count, max_rank, g, floor, n_variances=others, known_scale=known)


def _default_size(n_candidates: int, n_rows: int) -> int:
    """Up to half the rows, while the models of a size number at most e^rows.

    Among more models than that, some fit any target by chance. They are rare and far apart, so a
    chain that met one would stay there, and none could say how much weight they hold.
    """
    sizes = range(2, n_rows // 2 + 1)
    return max((k for k in sizes if log(comb(n_candidates, k)) <= n_rows), default=1)


def _default_rank(full_rank: int, n_rows: int) -> int:
    """Where the terms outnumber the rows, models of nearly full rank would fit by chance alone.

    Past half the rows, two different models can also give the same fit.
    """
    room = n_rows - _SPARE_ROWS
    if full_rank <= room:
        return room
    return max(min(room, n_rows // 2), 1 if n_rows > 2 else 0)
