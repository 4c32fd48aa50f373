"""The 2013 paper's predictors, for a stack of replicates at once.

The five main rules call the arithmetic of `NestedRegressor` directly, which spares its checks of
each table. Every other predictor is the estimator itself.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.estimators.default import ModelListRegressor
from modelist.estimators.nested import NestedRegressor
from modelist.fitted.weights import normalise, stacking_weights, weighted_median_index
from modelist.search.nested.paper import PAPER_TERMS, fold_errors, log_scores, prior_ridge, shrunk
from modelist.search.nested.path import median_model
from modelist.search.nested.settings import N_FOLDS
from modelist.search.nested.sweep import sweep
from modelist.terms.bases import BASES

MAIN_RULES = ("pwm", "bb", "bma", "aicma", "stacking")
CHOOSERS = ("pwm", "bb")


class Forecasts(NamedTuple):
    """What the main rules predict, and the size of the model that each chooser used.

    Both have shape (rules, replicates, new rows).
    """

    predictions: Floats
    sizes: Ints


def paper_estimator(basis: str, exponent: float, noise_sd: float = 1.0) -> NestedRegressor:
    """The paper's predictor."""
    return NestedRegressor(basis, PAPER_TERMS, exponent, noise_sd, fit_intercept=False, scale=False)


def default_estimator(seed: int) -> ModelListRegressor:
    """The default estimator, on one thread: a study's workers are its parallelism."""
    return ModelListRegressor(random_state=seed, n_jobs=1)


def basis_tables(basis: str, x: Floats, y: Floats) -> Floats:
    """The paper's 29 terms and the target, with shape (replicates, 30, rows)."""
    tables = np.empty((len(x), PAPER_TERMS + 1, x.shape[1]))
    terms = BASES[basis].expand(x.ravel(), PAPER_TERMS)
    tables[:, :-1], tables[:, -1] = terms.reshape(PAPER_TERMS, *x.shape).swapaxes(0, 1), y
    return tables


def forecast(tables: Floats, n_rows: int, exponent: float, noise_sd: float = 1.0) -> Forecasts:
    """Fit each table's first `n_rows` rows, and predict the others without seeing their targets."""
    training, new = np.ascontiguousarray(tables[..., :n_rows]), tables[..., n_rows:].copy()
    new[:, -1] = 0.0  # so that a model's error there is minus its prediction
    fit = sweep(training)
    bic = log_scores(fit, n_rows, np.log(n_rows))
    errors = fold_errors(training, np.arange(n_rows) % N_FOLDS)
    errors[np.isinf(bic)] = np.inf
    posterior, aic = normalise(bic), normalise(log_scores(fit, n_rows, 2.0))
    averages = np.stack((posterior, aic, stacking_weights(errors.swapaxes(1, 2))))

    ridge = prior_ridge(tables.shape[1] - 1, exponent, noise_sd)
    each = -shrunk(fit.factor, ridge, new).errors.swapaxes(1, 2)
    middle = weighted_median_index(each, posterior[:, None])
    models = np.stack((middle, np.broadcast_to(median_model(posterior)[:, None], middle.shape)))
    chosen = np.take_along_axis(each[None], models[..., None], axis=-1)[..., 0]
    averaged = np.einsum("rbk,bnk->rbn", averages, each)
    return Forecasts(np.concatenate((chosen, averaged)), models + 1)


def bagged(
    tables: Floats,
    n_rows: int,
    exponent: float,
    noise_sd: float,
    bags: int,
    rng: np.random.Generator,
) -> Floats:
    """The main rules' predictions, each averaged over bootstrap samples of the rows."""
    total = np.zeros((len(MAIN_RULES), len(tables), tables.shape[-1] - n_rows))
    for _ in range(bags):
        sample = tables.copy()
        rows = rng.integers(n_rows, size=(len(tables), 1, n_rows))
        sample[..., :n_rows] = np.take_along_axis(tables, rows, axis=-1)
        total += forecast(sample, n_rows, exponent, noise_sd).predictions
    return total / bags
