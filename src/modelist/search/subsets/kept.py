"""Settle the list of kept models, and fit them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from modelist.common.arrays import Bools, Floats
from modelist.evidence.scores import Shrinkage
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.fitters.groups import Groups
from modelist.search.subsets.layout import Layout
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.tally import Posterior

_MAX_WORK = 2e9  # operations to factorise every kept model, which an interval must repeat
_MAX_CELLS = 2**22
_MAX_EFFECTS = 2**19
_MAX_SECONDS = 2.0  # to fit them again
_LEAST_KEPT = 128


@dataclass(frozen=True)
class Kept:
    """Models from the most probable down. A sampled one weighs more than its own probability."""

    problem: SubsetProblem
    members: Bools
    fits: Fits
    log_probabilities: Floats
    log_weights: Floats
    n_sampled: int
    median: int

    @property
    def fitter(self) -> Fitter:
        return self.problem.fitter

    @property
    def layout(self) -> Layout:
        return self.fitter.layout

    @cached_property
    def weights(self) -> Floats:
        return np.exp(self.log_weights)

    @cached_property
    def shrinkage(self) -> Shrinkage:
        return self.problem.shrinkage(self.fits)

    @cached_property
    def held(self) -> Bools:
        """Which terms each model has fitted."""
        return np.asarray(self.fits.leverages[:, :-1] > 0)

    @cached_property
    def groups(self) -> Groups:
        return self.fitter.weighted_groups(self.fits, self.problem.centres)

    @cached_property
    def at_centres(self) -> Floats:
        """What each model's slopes add between the terms' means and the model's own centre."""
        return np.asarray(self.fits.slopes[:, -1] - self.fits.slopes[:, :-1] @ self.problem.centres)

    @cached_property
    def effects(self) -> Floats:
        """Each model's effect of each level, once its slopes are shrunk.

        An absorbed factor's are differences from its first level, and are shrunk with the slopes.
        A random effect takes up a part of what shrinking leaves unexplained in its group.
        """
        fits, factor, groups = self.fits, self.shrinkage.factor[:, None], self.groups
        if self.layout.absorbed is not None:
            return np.asarray(factor * (fits.effects - fits.effects[:, :1]))
        explained = fits.slopes[:, :-1] @ groups.means[:-1] - self.at_centres[:, None]
        return np.asarray(
            fits.effects + groups.reliabilities(fits.ratios) * (1 - factor) * explained
        )


def affordable_count(problem: SubsetProblem, max_models: int) -> int:
    """How many models to keep: fewer than asked for where each is large or slow to fit."""
    widths, fitter = np.diff(problem.starts), problem.fitter
    wide = widths[widths > 1].sum() + min(problem.n_terms / 2, 30)
    rank = min(problem.max_rank, wide) + 1
    most = min(_MAX_WORK / (rank**2 * problem.columns.shape[1]), _MAX_CELLS / (problem.n_terms + 1))
    if not fitter.is_plain:  # each model then has its own covariance, and its groups' effects
        most = min(most, _MAX_CELLS / rank**2, _MAX_SECONDS / fitter.seconds(rank))
    if fitter.layout.level_column is not None:
        most = min(most, _MAX_EFFECTS / len(fitter.groups.sizes))
    return min(max_models, max(int(most), _LEAST_KEPT))


def keep(problem: SubsetProblem, posterior: Posterior, given: Bools | None) -> Kept:
    """Add the median model, and a model for each candidate that no kept one holds."""
    median = median_model(problem, posterior.inclusion, given)
    extras = _missing_models(problem, posterior.members, median, given)
    members = np.concatenate((posterior.members, extras))
    alike = np.lexsort(np.packbits(members, axis=1).T[::-1])  # each fit starts from the one before
    fits = problem.fit(members[alike], detailed=True).take(np.argsort(alike))
    n_found = len(posterior.members)
    scores = problem.log_posterior(members, fits)
    added = scores[n_found:] - scores[0] + posterior.log_probabilities[0]
    log_probabilities = np.append(posterior.log_probabilities, added)
    log_probabilities -= max(logsumexp(log_probabilities), 0.0)
    shares = np.append(posterior.shares, np.zeros(len(extras)))
    rest = -np.expm1(logsumexp(log_probabilities[shares == 0]))
    standing_in = np.log(np.maximum(shares * rest, 1e-300))
    log_weights = np.where(shares > 0, standing_in, log_probabilities)
    order = np.argsort(-log_probabilities, kind="stable")[: np.isfinite(log_probabilities).sum()]
    return Kept(
        problem=problem,
        members=members[order],
        fits=fits.take(order),
        log_probabilities=log_probabilities[order],
        log_weights=log_weights[order] - logsumexp(log_weights),
        n_sampled=int(np.count_nonzero(shares)),
        median=int((members[order] == median).all(axis=1).argmax()),
    )


def median_model(problem: SubsetProblem, inclusion: Floats, given: Bools | None) -> Bools:
    """The candidates of inclusion over a half, or the nearest that is a valid model."""
    if given is not None:
        # The listed model that is expected to differ from the true one in the fewest candidates.
        return np.asarray(given[np.argmax(given @ (inclusion - 0.5))])
    model = problem.space.empty_model()[0]
    for candidate in np.argsort(-inclusion.round(12), kind="stable"):
        if inclusion[candidate] > 0.5 + 1e-12:
            larger = problem.extended(model, candidate)
            model = larger if _within_limits(problem, larger) else model
    return np.asarray(model)


def _missing_models(
    problem: SubsetProblem, found: Bools, median: Bools, given: Bools | None
) -> Bools:
    """The median model, and one for each candidate that no model holds, unless found already.

    Without a model that holds it, a term has no conditional posterior.
    """
    models, empty = [median], problem.space.empty_model()[0]
    for candidate in np.flatnonzero(~found.any(axis=0)).tolist():
        if given is not None:
            models += list(given[given[:, candidate]][:1])
        else:
            options = (problem.extended(model, candidate) for model in (found[0], empty))
            models += [model for model in options if _within_limits(problem, model)][:1]
    known = {median.tobytes()} if (found == median).all(axis=1).any() else set()
    new = {model.tobytes(): model for model in models if model.tobytes() not in known}
    return np.array(list(new.values()), dtype=bool).reshape(-1, problem.n_candidates)


def _within_limits(problem: SubsetProblem, model: Bools) -> bool:
    if model.sum() - 1 > problem.max_size:
        return False
    fewer_terms = model @ problem.widths <= problem.max_rank
    return bool(fewer_terms or problem.fitter.ranks(model[None])[0] <= problem.max_rank)
