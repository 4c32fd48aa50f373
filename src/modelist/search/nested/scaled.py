"""The list at its defaults: scaled columns, and weights and noise from out-of-fold errors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.search.aliases import aliasing_notes, twin_columns, with_twins
from modelist.search.nested.choice import Candidate, choose
from modelist.search.nested.noise import noise_of
from modelist.search.nested.path import nested_group, nested_list
from modelist.search.nested.settings import Settings
from modelist.search.nested.validation import Trial

_SPARE_TERMS = 5


def search_scaled(training: Rows, settings: Settings) -> FittedList:
    """Choose a list, then fit it to all the rows."""
    rows = training.canonical()
    if (replicates := rows.replicates) is not None:  # they may share an error, so count once
        rows = replace(rows, weights=rows.weights * min((replicates.max() + 1) / rows.count, 1))
    centre = rows.y_mean if settings.intercept else 0.0
    unit = float(np.hypot(rows.y_sd, rows.y_mean - centre))
    divisor = unit or 1.0
    if settings.noise_sd is not None:
        settings = replace(settings, noise_sd=settings.noise_sd / divisor)
        unit = divisor
    twins = twin_columns(rows.table)
    standard = replace(rows, y=(rows.y - centre) / divisor)
    trial, winner, tried = choose(standard, list(twins), settings)

    problem, length = trial.problem, _kept_length(trial)
    weights = _weights(trial, length)
    chosen, factor = problem.factorise(problem.gram, trial.order, trial.noise, length)
    factor[:, -1] *= unit
    first = int(settings.intercept)
    terms, sources = with_twins(problem.pool.terms.take(chosen[first:] - first), twins)
    noise = noise_of(trial, weights[POSTERIOR], unit)
    group = nested_group(terms, sources + first, factor, noise, centre if first else None)
    facts = {
        "Basis": winner.basis.name,
        "Axis": winner.axis.name.lower(),
        "Order": winner.order,
        "Out-of-fold RMSE": unit * float(np.sqrt(weights[POSTERIOR] @ trial.losses[:length])),
    }
    tables = {"Lists tried": _comparison(tried, unit)} if len(tried) > 1 else {}
    findings = Findings(facts, tables, aliasing_notes(rows.table, twins))
    fitted = nested_list(training, group, weights, Guard.of(training), findings)
    if length == len(trial.losses):
        return fitted
    longest = len(terms) + len(trial.losses) - length
    return replace(fitted, size_range=(int(fitted.sizes[0]), longest))


def _scores(trial: Trial, size_prior: float = 1.0) -> Floats:
    """Out-of-fold scores are themselves noisy, the more so for long models, so soften them."""
    return trial.scores(size_prior, softness=float(np.sqrt(1 + trial.losses.argmin())))


def _kept_length(trial: Trial) -> int:
    """Unless its length was given, the list runs half as far again as the models that matter."""
    if trial.problem.settings.n_terms is not None:
        return len(trial.losses)
    reach = int(np.searchsorted(np.cumsum(normalise(_scores(trial))), 0.99)) + 1
    return min(reach + max(reach // 2, _SPARE_TERMS), len(trial.losses))


def _weights(trial: Trial, length: int) -> dict[str, Floats]:
    problem, scores = trial.problem, _scores(trial)[:length]
    models = leading_models(scores)
    errors, _, counts = trial.out_of_fold(np.eye(length)[models])
    return {
        POSTERIOR: normalise(scores),
        "aic": normalise(_scores(trial, size_prior=0.0)[:length]),
        **stacked_weights(errors, counts, models, length, problem.settings.rule),
    }


def _comparison(tried: list[Candidate], unit: float) -> pd.DataFrame:
    rows = [(c.basis.name, c.axis.name.lower(), c.order, unit * c.loss**0.5) for c in tried]
    return pd.DataFrame(rows, columns=["basis", "axis", "order", "out-of-fold RMSE"])
