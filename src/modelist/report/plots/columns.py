"""What a model makes of each column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from modelist.assess import effects
from modelist.common.arrays import Floats
from modelist.data.columns import Column, Factor
from modelist.data.rows import read_target
from modelist.fitted import rules
from modelist.report import style
from modelist.report.style import MAIN, MUTED

_FEW_LEVELS = 12  # more are easier to read in the order of their effects than in their own


def effect(
    model: Any,
    column: str | int,
    X: Any = None,
    y: Any = None,
    *,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The prediction along one column, with a band for the regression function.

    The other columns stay at their medians or commonest levels. Given `X` and `y`, the points
    are partial residuals: the curve plus each row's error.
    """
    fitted = model._list_for(model.rule)
    place = effects.locate_column(fitted.schema, column)
    described = fitted.schema.columns[place]
    curve = effects.effect(fitted, place, model.rule, level)
    values, heights = np.empty((2, 0)) if X is None else _partial_residuals(model, place, X, y)
    ax = style.tidy(ax, described.name, fitted.target_name)
    if isinstance(described, Factor) or described.kind == "boolean":
        _at_levels(ax, described, curve, values, heights)
        return ax
    x = style.along(ax, described, curve["x"].to_numpy())
    style.dots(ax, style.along(ax, described, values), heights, MUTED)
    ax.fill_between(x, curve["lower"], curve["upper"], color=MAIN, alpha=0.22, lw=0)
    ax.plot(x, curve["prediction"], color=MAIN, lw=2)
    return ax


def _partial_residuals(model: Any, place: int, X: Any, y: Any) -> tuple[Floats, Floats]:
    fitted, whole = model._list_for(model.rule), model._table(X, warn=False)
    rows = style.some_rows(whole.n_rows)
    table, targets = whole.take(rows), read_target(y, whole.n_rows)[rows]
    typical = effects.typical_rows(fitted, place, table.values[place])
    curve, own = (rules.predict(fitted, each, model.rule) for each in (typical, table))
    known = ~table.missing[place]
    return table.values[place][known], (curve + targets - own)[known]


def _at_levels(
    ax: Axes, column: Column, curve: pd.DataFrame, values: Floats, heights: Floats
) -> None:
    if len(curve) > _FEW_LEVELS:
        curve = curve.sort_values("prediction", kind="stable")
    codes = pd.Index(curve["x"])
    names = column.levels if isinstance(column, Factor) else ("no", "yes")
    shown = np.isin(values, codes)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, shown.sum())
    style.dots(ax, codes.get_indexer(pd.Index(values[shown])) + jitter, heights[shown], MUTED)
    ax.vlines(range(len(codes)), curve["lower"], curve["upper"], color=MAIN, lw=2.5)
    ax.plot(range(len(codes)), curve["prediction"], "o", color=MAIN, mec="white", ms=7)
    style.name_levels(ax, [names[int(code)] for code in codes])
    if isinstance(column, Factor) and len(codes) < len(names):
        ax.set_xlabel(f"{style.plain(column.name, 24)} ({len(codes)} of {len(names):,} levels)")


def inclusion(model: Any, *, ax: Axes | None = None) -> Axes:
    """The inclusion probability of each column, or of the 20 greatest. The line marks a half."""
    used = model.inclusion_[model.fitted_list_.schema.names]
    ax = bars(used.round(9), "inclusion probability", ax)
    ax.axvline(0.5, color=MUTED, lw=1, ls="--")
    ax.set_xlim(0, 1)
    return ax


def bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    """A bar for each of the greatest values, from the top down."""
    shown = values.dropna().sort_values(ascending=False, kind="stable").head(style.MOST_BARS)
    if len(shown) < len(values):
        label += f" (top {len(shown)} of {len(values):,})"
    ax = style.tidy(ax, label)
    ax.barh(range(len(shown)), shown, 0.65, color=MAIN)
    style.name_rows(ax, shown.index)
    return ax
