"""Every model that one working set gives, each with its fit and its posterior probability."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.linalg.cholesky import solve_subsets
from modelist.search.sequential.formation import form_models, form_terms
from modelist.search.sequential.moments import Moments
from modelist.search.sequential.settings import Settings

_ALIASED = 1e-8  # judged on the terms' 0-1 loadings, where a pivot is either zero or large


class Models(NamedTuple):
    """Model k has the terms `members[k]`, padded with -1, and the coefficients `solutions[k]`."""

    loadings: Floats  # terms x atoms
    precision: Floats  # of the terms' coefficients, after the data
    members: Ints
    solutions: Floats
    residuals: Floats  # each model's penalised residual sum of squares
    posterior: Floats

    @property
    def held(self) -> Bools:
        return self.members >= 0

    @property
    def ranks(self) -> Ints:
        return np.asarray(self.held.sum(axis=1))

    @property
    def coefficients(self) -> Floats:
        """The average model's coefficient on each atom of the working set."""
        shares = (self.posterior[:, None] * self.solutions).ravel()
        by_term = np.bincount(self.members.ravel() + 1, shares, len(self.loadings) + 1)[1:]
        return np.asarray(by_term @ self.loadings)


def fit_models(
    moments: Moments, precisions: Floats, usefulness: Floats, settings: Settings, seed: list[int]
) -> Models:
    """Form terms from a working set and models from the terms, and weigh each by its evidence.

    The prior lies on the atoms and is restricted to each model's span. So the evidence depends
    on the span alone: a sum that the model's other terms already give counts for nothing.
    """
    rng, n_atoms = np.random.default_rng(seed), len(precisions)
    loadings = form_terms(n_atoms, settings.term_size, settings.term_share, rng)
    if settings.sizes == "nested":
        loadings = loadings[np.argsort(-(loadings @ usefulness), kind="stable")]
    members = form_models(
        len(loadings), settings.sizes, settings.model_share, settings.max_models, rng
    )
    prior = (loadings * precisions) @ loadings.T
    precision = loadings @ moments.scatter[:-1, :-1] @ loadings.T + prior
    cross = loadings @ moments.scatter[-1, :-1]
    most = min(n_atoms, members.shape[1])
    if settings.term_size > 1:
        members = solve_subsets(loadings @ loadings.T, cross, members, most, _ALIASED)[0]
    members, solutions, explained, log_det = solve_subsets(precision, cross, members, most, 0.0)
    prior_log_det = solve_subsets(prior, cross, members, most, 0.0)[3]
    residuals = moments.left_after(explained)
    posterior = moments.posterior(residuals, log_det - prior_log_det)
    return Models(loadings, precision, members, solutions, residuals, posterior)
