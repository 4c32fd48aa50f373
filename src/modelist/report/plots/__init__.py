"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them.

Each takes a fitted estimator as `model`, the result of its `diagnose` as `diagnosis`, or the result
of `compare`.

Examples
--------
>>> from modelist import SubsetRegressor, load_concrete
>>> X, y = load_concrete()
>>> effect(SubsetRegressor().fit(X, y), "cement", X, y).get_xlabel()
'cement'
"""

from modelist.report.plots.columns import contour, effect, inclusion
from modelist.report.plots.errors import (
    comparison,
    error_along,
    influence,
    predictions,
    reliability,
    selection,
)
from modelist.report.plots.lists import coefficients, model_map, weights
from modelist.report.plots.streams import error_by_tau, error_over_time

__all__ = [
    "coefficients",
    "comparison",
    "contour",
    "effect",
    "error_along",
    "error_by_tau",
    "error_over_time",
    "inclusion",
    "influence",
    "model_map",
    "predictions",
    "reliability",
    "selection",
    "weights",
]
