"""The list's predictive mixture, and intervals from its quantiles."""

from collections.abc import Sequence

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, check_choice, check_number
from modelist.data.table import Table
from modelist.fitted.guard import INTERVAL_RANGES, PREDICTION_RANGES
from modelist.fitted.mixture import Mixture
from modelist.fitted.model_list import FittedList

KINDS = ("observation", "mean")
_NEGLIGIBLE = 1e-10
_DRAW_SMOOTHING = 0.2


def _models_that_count(weights: Floats) -> Ints:
    return np.flatnonzero(weights > _NEGLIGIBLE / len(weights))


def predictive_mixture(fitted: FittedList, table: Table, kind: str = "observation") -> Mixture:
    """The posterior mixture for an observation or the regression function, at a few rows."""
    models = _models_that_count(fitted.posterior)
    doubt: Floats = np.zeros(table.n_rows)
    if fitted.guard is not None:
        doubt = fitted.guard.doubt(table, fitted.inclusion, fitted.unbounded)
    members = [(group, own, group.locations(table, own)) for group, own in fitted.members(models)]
    noise = None
    if fitted.noise_profile is not None:
        each = np.concatenate([group.target.expected(location) for group, _, location in members])
        noise = fitted.noise_profile.at(fitted.posterior[models] @ fitted.bounded(each, table))
    targets, locations, scales, dof = [], [], [], []
    for group, own, location in members:
        target = group.target
        if fitted.guard is not None:
            low, high = fitted.guard.bounds(table, PREDICTION_RANGES, fitted.unbounded)
            location = location.clip(target.forward(low), target.forward(high))
        variances = group.function_variances(table, own)
        if group.spread is None:  # smooth the draws a little, so that a quantile has a slope
            variances += _DRAW_SMOOTHING**2 * location.var(axis=0)
        # A bent scale stretches one side of the noise, so it may not stretch the noise far.
        unit: Floats | float = target.scale
        if target.bend:
            unit = np.maximum(target.slope(target.inverse(location.mean(axis=0))), unit / 4)
        variances += (doubt / unit) ** 2
        if kind == "mean":
            location += target.smear
        else:
            variances += (group.noise[own, None] if noise is None else noise / unit) ** 2
        targets.append(target)
        locations.append(location)
        scales.append(np.sqrt(variances))
        dof.append(group.dof[own])
    return Mixture(targets, locations, scales, fitted.posterior[models], np.concatenate(dof))


def predict_quantiles(
    fitted: FittedList, table: Table, probabilities: Sequence[float], kind: str = "observation"
) -> Floats:
    """Quantiles of the predictive mixture, with shape (rows, probabilities)."""
    parts = []
    for chunk in fitted.chunks(table):
        mixture = predictive_mixture(fitted, chunk, kind)
        quantiles = np.array([mixture.quantile(probability) for probability in probabilities])
        parts.append(fitted.bounded(quantiles, chunk, INTERVAL_RANGES).T)
    return np.concatenate(parts)


def log_densities(fitted: FittedList, table: Table, y: Floats) -> Floats:
    """The log of the predictive density of each row's target, in the target's own units."""
    parts, start = [], 0
    for chunk in fitted.chunks(table):
        parts.append(predictive_mixture(fitted, chunk).log_density(y[start : start + chunk.n_rows]))
        start += chunk.n_rows
    return np.concatenate(parts)


def predict_interval(fitted: FittedList, table: Table, level: float, kind: str) -> Floats:
    """The central interval that holds `level` of the mixture, with shape (rows, 2)."""
    check_choice("kind", kind, KINDS)
    if not 0 < check_number("level", level, 0, 1) < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9; got {level!r}.")
    tails = ((1 - level) / 2, (1 + level) / 2)
    intervals = predict_quantiles(fitted, table, tails, kind)
    if fitted.guard is None:
        return intervals
    # Leaving the data must never look safer than standing at their edge.
    outside = np.flatnonzero(table.extrapolated())
    if len(outside):
        at_edge = predict_quantiles(fitted, table.take(outside).clamped(), tails, kind)
        shortfall = np.maximum(np.diff(at_edge) - np.diff(intervals[outside]), 0)
        intervals[outside] += shortfall * np.array([-0.5, 0.5])
    return intervals
