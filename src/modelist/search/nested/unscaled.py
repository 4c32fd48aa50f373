"""The list as Clarke, Clarke and Yu (2013) define it: raw columns, natural order, BIC weights."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import InputError, quoted
from modelist.data.columns import MAX_MAGNITUDE
from modelist.data.rows import Rows
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.linalg.qr import chunked_qr
from modelist.search.nested.criteria import fold_errors, log_scores, prior_ridge, shrunk
from modelist.search.nested.design import design, spaced_rows
from modelist.search.nested.path import Noise, Path, nested_group, nested_list
from modelist.search.nested.pool import first_terms
from modelist.search.nested.settings import N_FOLDS, Settings
from modelist.search.nested.sweep import Sweep, sweep
from modelist.terms.bases import Basis
from modelist.terms.products import ProductTerms

PAPER_TERMS = 29
_LONG = 15  # with more rows a term than this, it pays to compress each fold first
_MEDIAN_ROWS = 2_000


@dataclass(frozen=True)
class _Fit:
    """One basis' least-squares fit, to a table whose rows are scaled by their weights' roots."""

    basis: Basis
    terms: ProductTerms
    table: Floats
    folds: Ints
    least_squares: Sweep
    bic_scores: Floats


def search_unscaled(training: Rows, settings: Settings) -> FittedList:
    """Row i is in fold i mod 5. Of several bases, the one with the best BIC is kept."""
    offset = training.y_mean if settings.intercept else None
    fits = [_fit(training, basis, settings, offset) for basis in settings.bases]
    fit = max(fits, key=lambda each: each.bic_scores.max())
    posterior = normalise(fit.bic_scores)
    weights = {
        POSTERIOR: posterior,
        "aic": normalise(log_scores(fit.least_squares, training.count, 2.0)),
        **_stacking(fit, training, settings.rule, offset),
    }
    noise = _noise(fit.least_squares, training.count, posterior, settings.noise_sd)
    noise_sd = float(np.sqrt(posterior @ noise.variances))
    ridge = prior_ridge(len(fit.terms), settings.prior_exponent, noise_sd)
    flat = [0.0] * settings.intercept
    factor = shrunk(fit.least_squares.factor, np.concatenate((flat, ridge))).factor
    steps = np.arange(len(flat), len(posterior))
    group = nested_group(fit.terms, steps, factor[:-1], noise, offset)
    facts = {"Basis": fit.basis.name, "Order": "natural", "Noise SD": noise_sd}
    findings = Findings(facts, notes=_aliasing_note(fit, training, steps))
    return nested_list(training, group, weights, None, findings)


def _fit(training: Rows, basis: Basis, settings: Settings, offset: float | None) -> _Fit:
    count = settings.n_terms or int(np.clip(training.count // 2, 1, PAPER_TERMS))
    terms = first_terms(training.schema, basis, count)
    n_rows = len(training.y)
    if n_rows <= _LONG * (len(terms) + 2):
        table, folds = _weighted(training, terms, offset), np.arange(n_rows) % N_FOLDS
    else:
        parts = [
            _compressed(training.take(slice(fold, None, N_FOLDS)), terms, offset)
            for fold in range(N_FOLDS)
        ]
        table, folds = np.hstack(parts), np.repeat(range(N_FOLDS), [p.shape[1] for p in parts])
    fit = sweep(table)
    scores = log_scores(fit, training.count, np.log(training.count))
    return _Fit(basis, terms, table, folds, fit, scores)


def _weighted(training: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    table = design(training, terms, offset)
    if not -MAX_MAGNITUDE <= table.min() <= table.max() <= MAX_MAGNITUDE:
        raise InputError("The terms of the raw columns overflow. Use scale=True, or fewer terms.")
    table *= np.sqrt(training.weights)
    return table


def _compressed(training: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    """A square table with the same inner products as the rows, found in bounded memory."""
    chunks = map(training.take, row_chunks(len(training.y), len(terms)))
    return chunked_qr(_weighted(chunk, terms, offset) for chunk in chunks).T


def _stacking(fit: _Fit, training: Rows, rule: str, offset: float | None) -> dict[str, Floats]:
    eligible = np.flatnonzero(np.isfinite(fit.bic_scores))
    models = eligible[leading_models(fit.bic_scores[eligible])]
    errors, n_models = fold_errors(fit.table, fit.folds)[models].T, len(fit.bic_scores)
    weights = stacked_weights(errors, np.ones(len(errors)), models, n_models, "stacking")
    if rule == "median_stacking":  # a median needs real rows, which a compressed table lacks
        rows = spaced_rows(len(training.y), _MEDIAN_ROWS)
        table = design(training.take(rows), fit.terms, offset)
        errors = np.empty((len(rows), len(models)))
        for fold in range(N_FOLDS):
            path = Path.of(sweep(fit.table, fit.folds == fold).factor[:-1])
            held = rows % N_FOLDS == fold
            errors[held] = (table[-1, held] - path.coefficients[models] @ table[:-1, held]).T
        found = stacked_weights(errors, training.weights[rows], models, n_models, rule)
        weights[rule] = found[rule]
    return weights


def _noise(fit: Sweep, count: float, posterior: Floats, known_sd: float | None) -> Noise:
    if known_sd is not None:
        variances = np.full(len(posterior), known_sd**2)
        return Noise(variances, variances, np.inf)
    spare = np.maximum(count - fit.ranks, 1.0)
    return Noise(fit.rss / spare, fit.rss / spare, float(np.round(posterior @ spare)))


def _aliasing_note(fit: _Fit, training: Rows, steps: Ints) -> list[str]:
    aliased = np.flatnonzero(fit.least_squares.aliased[steps])
    names = quoted(fit.terms.name(term, training.schema) for term in aliased.tolist())
    return [f"Aliased with earlier terms, so their models have no weight: {names}."] * bool(names)
