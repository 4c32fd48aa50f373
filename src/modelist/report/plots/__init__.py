"""Plots. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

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
