"""The Bayesian model average of one working set's list: all that a step needs of that list."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from modelist.common.arrays import Floats
from modelist.search.sequential.models import fit_models
from modelist.search.sequential.moments import Moments, cholesky
from modelist.search.sequential.settings import Settings
from modelist.search.sequential.shrinkage import learn_precisions


class Average(NamedTuple):
    """The arrays have an entry for each atom of the working set."""

    precisions: Floats  # of the prior
    usefulness: Floats
    coefficients: Floats
    residual: float  # the posterior mean of the penalised residual sum of squares
    n_models: int


def form_average(
    moments: Moments, plausibility: Floats, settings: Settings, seed: list[int]
) -> Average:
    """Learn the prior of the atoms whose moments are given, and average over their list."""
    precisions, usefulness = learn_precisions(moments, plausibility, settings.shrinkage)
    if settings.keeps_every_prefix and 0 < len(precisions) < settings.max_models:
        return _over_prefixes(moments, precisions, usefulness)
    models = fit_models(moments, precisions, usefulness, settings, seed)
    residual = float(models.posterior @ models.residuals)
    return Average(precisions, usefulness, models.coefficients, residual, len(models.posterior))


def _over_prefixes(moments: Moments, precisions: Floats, usefulness: Floats) -> Average:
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
