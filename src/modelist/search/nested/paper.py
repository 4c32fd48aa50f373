"""The list as Clarke, Clarke and Yu (2013) define it: raw columns, natural order, BIC weights.

A table has shape (..., terms + 1, rows), with the target last. The studies pass stacks of them.
"""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import InputError, quoted
from modelist.common.random import spaced_rows
from modelist.data.columns import MAX_MAGNITUDE
from modelist.data.rows import Rows
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.linalg.qr import chunked_qr
from modelist.search.nested.path import Noise, Path, nested_group, nested_list
from modelist.search.nested.pool import design, first_terms
from modelist.search.nested.settings import N_FOLDS, NestedSettings
from modelist.search.nested.sweep import ALIASED, Sweep, sweep
from modelist.terms.bases import Basis
from modelist.terms.products import ProductTerms

PAPER_TERMS = 29
_LONG = 15  # with more rows a term than this, it pays to compress each fold first
_MEDIAN_ROWS = 2_000


def log_scores(fit: Sweep, count: float, penalty: float) -> Floats:
    """-(n log(RSS / n) + penalty · rank) / 2: a penalty of log n gives BIC, and 2 gives AIC.

    A model is ruled out if its last term is aliased, since it repeats the one before it, or if it
    has as many terms as rows, since it would fit anything.
    """
    rss, ranks = fit.rss, fit.ranks
    floor = ALIASED**2 * (fit.factor[..., -1] ** 2).sum(axis=-1, keepdims=True) + 1e-300
    scores = -0.5 * (count * np.log(np.maximum(rss, floor) / count) + penalty * ranks)
    ruled_out = fit.aliased | (ranks >= count)
    ruled_out[..., 0] &= ~ruled_out.all(axis=-1)
    return np.where(ruled_out, -np.inf, scores)


def fold_errors(table: Floats, folds: Ints) -> Floats:
    """Each least-squares model's errors on held-out rows, one fold after another."""
    return np.concatenate([sweep(table, folds == fold).errors for fold in range(N_FOLDS)], axis=-1)


def shrunk(factor: Floats, ridge: Floats, new: Floats | None = None) -> Sweep:
    """The posterior means' fit, from the least-squares factor and each term's noise / prior SD.

    The prior enters as one more row for each term. The errors are those at the rows of `new`.
    """
    size = factor.shape[-1]
    n_new = 0 if new is None else new.shape[-1]
    table = np.zeros((*factor.shape[:-1], 2 * size - 1 + n_new))
    table[..., :size] = factor.swapaxes(-1, -2)
    terms = np.arange(size - 1)
    table[..., terms, size + terms] = ridge
    held_out: Bools = np.arange(table.shape[-1]) >= 2 * size - 1
    if new is not None:
        table[..., 2 * size - 1 :] = new
    return sweep(table, held_out)


def prior_ridge(n_terms: int, exponent: float, noise_sd: float) -> Floats:
    """Noise / prior SD for each term, where term u has the prior N(0, u^exponent)."""
    return noise_sd * np.arange(1.0, n_terms + 1) ** (-exponent / 2)


@dataclass(frozen=True)
class _Fit:
    """One basis' least-squares fit, to a table whose rows are scaled by their weights' roots."""

    basis: Basis
    terms: ProductTerms
    table: Floats
    folds: Ints
    least_squares: Sweep
    bic_scores: Floats


def search_as_in_paper(rows: Rows, settings: NestedSettings) -> FittedList:
    """Row i is in fold i mod 5. Of several bases, the one with the best BIC is kept."""
    offset = rows.y_mean if settings.intercept else None
    fits = [_fit(rows, basis, settings, offset) for basis in settings.bases]
    fit = max(fits, key=lambda each: each.bic_scores.max())
    posterior = normalise(fit.bic_scores)
    weights = {
        POSTERIOR: posterior,
        "aic": normalise(log_scores(fit.least_squares, rows.count, 2.0)),
        **_stacking(fit, rows, settings.rule, offset),
    }
    noise = _noise(fit.least_squares, rows.count, posterior, settings.noise_sd)
    noise_sd = float(np.sqrt(posterior @ noise.variances))
    ridge = prior_ridge(len(fit.terms), settings.prior_exponent, noise_sd)
    flat = [0.0] * settings.intercept
    factor = shrunk(fit.least_squares.factor, np.concatenate((flat, ridge))).factor
    steps = np.arange(len(flat), len(posterior))
    group = nested_group(fit.terms, steps, factor[:-1], noise, offset)
    facts = {"Basis": fit.basis.name, "Order": "natural", "Noise SD": noise_sd}
    findings = Findings(facts, notes=_aliasing_note(fit, rows, steps))
    return nested_list(rows, group, weights, None, findings)


def _fit(rows: Rows, basis: Basis, settings: NestedSettings, offset: float | None) -> _Fit:
    count = settings.n_terms or int(np.clip(rows.count // 2, 1, PAPER_TERMS))
    terms = first_terms(rows.schema, basis, count)
    n_rows = len(rows.y)
    if n_rows <= _LONG * (len(terms) + 2):
        table, folds = _weighted(rows, terms, offset), np.arange(n_rows) % N_FOLDS
    else:
        parts = [
            _compressed(rows.take(slice(fold, None, N_FOLDS)), terms, offset)
            for fold in range(N_FOLDS)
        ]
        table, folds = np.hstack(parts), np.repeat(range(N_FOLDS), [p.shape[1] for p in parts])
    fit = sweep(table)
    scores = log_scores(fit, rows.count, np.log(rows.count))
    return _Fit(basis, terms, table, folds, fit, scores)


def _weighted(rows: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    table = design(rows, terms, offset)
    if not -MAX_MAGNITUDE <= table.min() <= table.max() <= MAX_MAGNITUDE:
        raise InputError("The terms of the raw columns overflow. Use scale=True, or fewer terms.")
    table *= np.sqrt(rows.weights)
    return table


def _compressed(rows: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    """A square table with the same inner products as the rows, found in bounded memory."""
    chunks = map(rows.take, row_chunks(len(rows.y), len(terms)))
    return chunked_qr(_weighted(chunk, terms, offset) for chunk in chunks).T


def _stacking(fit: _Fit, rows: Rows, rule: str, offset: float | None) -> dict[str, Floats]:
    eligible = np.flatnonzero(np.isfinite(fit.bic_scores))
    models = eligible[leading_models(fit.bic_scores[eligible])]
    errors, n_models = fold_errors(fit.table, fit.folds)[models].T, len(fit.bic_scores)
    weights = stacked_weights(errors, np.ones(len(errors)), models, n_models, "stacking")
    if rule == "median_stacking":  # a median needs real rows, which a compressed table lacks
        some = spaced_rows(len(rows.y), _MEDIAN_ROWS)
        table = design(rows.take(some), fit.terms, offset)
        errors = np.empty((len(some), len(models)))
        for fold in range(N_FOLDS):
            path = Path.of(sweep(fit.table, fit.folds == fold).factor[:-1])
            held = some % N_FOLDS == fold
            errors[held] = (table[-1, held] - path.coefficients[models] @ table[:-1, held]).T
        found = stacked_weights(errors, rows.weights[some], models, n_models, rule)
        weights[rule] = found[rule]
    return weights


def _noise(fit: Sweep, count: float, posterior: Floats, known_sd: float | None) -> Noise:
    if known_sd is not None:
        variances = np.full(len(posterior), known_sd**2)
        return Noise(variances, variances, np.inf)
    spare = np.maximum(count - fit.ranks, 1.0)
    return Noise(fit.rss / spare, fit.rss / spare, float(np.round(posterior @ spare)))


def _aliasing_note(fit: _Fit, rows: Rows, steps: Ints) -> list[str]:
    aliased = np.flatnonzero(fit.least_squares.aliased[steps])
    names = quoted(fit.terms.name(term, rows.schema) for term in aliased.tolist())
    return [f"Aliased with earlier terms, so their models have no weight: {names}."] * bool(names)
