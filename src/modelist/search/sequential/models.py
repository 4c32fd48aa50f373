"""The models that one working set gives, their posterior probabilities, and their average."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from modelist.common.arrays import Bools, Floats, Ints
from modelist.linalg.cholesky import cholesky, solve_subsets
from modelist.search.sequential.formation import form_models, form_terms
from modelist.search.sequential.prior import learn_precisions
from modelist.search.sequential.settings import StreamSettings
from modelist.search.sequential.sums import Sums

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
    moments: Sums, precisions: Floats, usefulness: Floats, settings: StreamSettings, seed: list[int]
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


class Average(NamedTuple):
    """All that a step needs of a list. The arrays have an entry for each working atom."""

    precisions: Floats  # of the prior
    usefulness: Floats
    coefficients: Floats
    residual: float  # the posterior mean of the penalised residual sum of squares
    n_models: int


def form_average(
    moments: Sums, plausibility: Floats, settings: StreamSettings, seed: list[int]
) -> Average:
    """Learn the prior of the atoms whose moments are given, and average over their list."""
    precisions, usefulness = learn_precisions(moments, plausibility, settings.shrinkage)
    if settings.keeps_every_prefix and 0 < len(precisions) < settings.max_models:
        return _over_prefixes(moments, precisions, usefulness)
    models = fit_models(moments, precisions, usefulness, settings, seed)
    residual = float(models.posterior @ models.residuals)
    return Average(precisions, usefulness, models.coefficients, residual, len(models.posterior))


def _over_prefixes(moments: Sums, precisions: Floats, usefulness: Floats) -> Average:
    """Nested models share one factorisation, so their average needs no fit of each."""
    order = (-usefulness).argsort(kind="stable")
    priors = precisions[order]
    factor = cholesky(moments.scatter.take(order, 0).take(order, 1), priors)
    effects = blas.dtrsv(factor, moments.scatter[-1, order], lower=True)
    gains = np.zeros((2, len(order) + 1))
    gains[:, 1:] = effects**2, np.log(factor.diagonal() ** 2 / priors)
    explained, log_det = gains.cumsum(axis=1)
    residuals = moments.left_after(explained)
    posterior = moments.posterior(residuals, log_det)
    inclusion = posterior[:0:-1].cumsum()[::-1]
    coefficients = np.empty(len(order))
    coefficients[order] = blas.dtrsv(factor, inclusion * effects, lower=True, trans=True)
    residual = float(posterior @ residuals)
    return Average(precisions, usefulness, coefficients, residual, len(posterior))
