"""The list at its defaults: scaled columns, and weights and noise from out-of-fold errors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.random import spaced_rows
from modelist.data.rows import Rows
from modelist.fitted.gaps import gap_variances
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.search.aliases import aliasing_notes, twin_columns, with_twins
from modelist.search.nested.choice import SAMPLE_ROWS, choose
from modelist.search.nested.cross_validation import CrossValidation
from modelist.search.nested.noise import noise_of
from modelist.search.nested.omitted import with_omitted
from modelist.search.nested.path import Path, median_model, nested_group, nested_list
from modelist.search.nested.settings import NestedSettings
from modelist.search.weights import common_units, gap_shares, unit_shares

_SPARE_TERMS = 5


def search_scaled(given: Rows, settings: NestedSettings) -> FittedList:
    """Weigh the rows, choose a list, then fit it to them all."""
    rows = given.canonical()
    counted = rows if given.weighting == "counts" else given  # whether copies count in full
    if (units := common_units(counted)) is not None:
        rows = replace(rows, weights=rows.weights * unit_shares(units, counted.y).mean())
    complete_weight = 1.0
    if rows.table.missing.any():
        shares = _shares_by_gaps(rows, settings)
        complete_weight = rows.count / float(rows.weights @ shares)
        rows = replace(rows, weights=rows.weights * shares * complete_weight)
    fitted = _fit(rows, settings, complete_weight)
    return replace(fitted, count=given.count, guard=Guard.of(given))


def _shares_by_gaps(rows: Rows, settings: NestedSettings) -> Floats:
    """A quick first fit shows what each row's missing cells could have changed."""
    quick = replace(settings, bases=settings.bases[:1], orders=settings.orders[-1:], rule="bma")
    first = _fit(rows.take(spaced_rows(len(rows.y), SAMPLE_ROWS)), quick, 1.0)
    residuals = rows.y - first.predict_average(rows.table, POSTERIOR, first.posterior)
    return gap_shares(gap_variances(first, rows.table), residuals, rows.weights)


def _fit(rows: Rows, settings: NestedSettings, complete_weight: float) -> FittedList:
    """The list's noise is that of a complete row, which has `complete_weight`."""
    centre = rows.y_mean if settings.intercept else 0.0
    unit = float(np.hypot(rows.y_sd, rows.y_mean - centre))
    divisor = unit or 1.0
    if settings.noise_sd is not None:
        settings = replace(settings, noise_sd=settings.noise_sd * complete_weight**0.5 / divisor)
        unit = divisor
    twins = twin_columns(rows.table)
    found, winner, tried = choose(rows.with_target((rows.y - centre) / divisor), twins, settings)

    folded, length = found.folded, _kept_length(found)
    weights = _weights(found, length)
    chosen, factor = folded.factorise(folded.gram, found.order, found.noise, length)
    factor[:, -1] *= unit
    first = int(settings.intercept)
    noise = noise_of(found, weights[POSTERIOR], unit)
    variances, selection = noise.variances / complete_weight, noise.selection / complete_weight
    noise = replace(noise, variances=variances, selection=selection)
    size = int(median_model(weights[POSTERIOR])) + 1
    noise, chosen = with_omitted(noise, found, chosen, Path.of(factor).whitener[:size, :size])
    terms, sources = with_twins(folded.pool.terms.take(chosen[first:] - first), twins)
    means = folded.gram[0, chosen] / rows.count
    group = nested_group(terms, sources + first, factor, noise, centre if first else None, means)
    facts = {
        "Basis": winner.basis,
        "Axis": winner.axis,
        "Order": winner.order,
        "Out-of-fold RMSE": unit * float(np.sqrt(weights[POSTERIOR] @ found.losses[:length])),
    }
    table = pd.DataFrame(tried, columns=["basis", "axis", "order", "out-of-fold RMSE"])
    table["out-of-fold RMSE"] *= unit
    tables = {"Lists tried": table} if len(tried) > 1 else {}
    findings = Findings(facts, tables, aliasing_notes(rows.table, twins))
    fitted = nested_list(rows, group, weights, Guard.of(rows), findings)
    if length == len(found.losses):
        return fitted
    longest = int(fitted.sizes[-1]) + len(found.losses) - length
    return replace(fitted, size_range=(int(fitted.sizes[0]), longest))


def _scores(found: CrossValidation, size_prior: float = 1.0) -> Floats:
    """Out-of-fold scores are themselves noisy, the more so for long models, so soften them."""
    return found.scores(size_prior, softness=float(np.sqrt(1 + found.losses.argmin())))


def _kept_length(found: CrossValidation) -> int:
    """Unless its length was given, the list runs half as far again as the models that matter."""
    if found.folded.settings.n_terms is not None:
        return len(found.losses)
    reach = int(np.searchsorted(np.cumsum(normalise(_scores(found))), 0.99)) + 1
    return min(reach + max(reach // 2, _SPARE_TERMS), len(found.losses))


def _weights(found: CrossValidation, length: int) -> dict[str, Floats]:
    scores = _scores(found)[:length]
    models = leading_models(scores)
    errors, _, counts = found.out_of_fold(np.eye(length)[models])
    return {
        POSTERIOR: normalise(scores),
        "aic": normalise(_scores(found, size_prior=0.0)[:length]),
        **stacked_weights(errors, counts, models, length, found.folded.settings.rule),
    }
