"""The models of a list: their weights, their columns and their coefficients."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from modelist.assess.selection import is_blend, list_names
from modelist.common.errors import InputError, check_choice
from modelist.fitted.overview import WEIGHT_LABELS
from modelist.report import style
from modelist.report.style import MAIN, MUTED, SECOND

_LEADING_MODELS = 30
# By the codes of `SubsetRegressor.model_map`, from -1 to 2.
_SIGNS = {"negative": SECOND, "absent": "white", "positive": MAIN, "mixed": MUTED}


def weights(model: Any, kind: str = "posterior", *, ax: Axes | None = None) -> Axes:
    """The weights over a list: by list in a blend, by rank for subsets, or else by size.

    Parameters
    ----------
    model : fitted estimator
    kind : {"posterior", "aic", "stacking", "median_stacking"}
        Any of these that the list has.
    ax : Axes, optional
    """
    fitted = model._list_for(kind if kind.endswith("stacking") else model.rule)
    values = fitted.weights[check_choice("kind", kind, fitted.weights)]
    label = WEIGHT_LABELS[kind]
    if is_blend(fitted):
        shares = pd.Series(values, list_names(fitted)).groupby(level=0).sum()
        ax = style.bars(shares, "weight in the blend" if kind == "posterior" else label, ax)
        style.percentages(ax.xaxis)
        return ax
    if hasattr(model, "top_models"):
        ax = style.tidy(ax, "models, best first", label)
        leading = -np.sort(-values)[:_LEADING_MODELS]
        ax.bar(np.arange(len(leading)) + 1, leading, color=MAIN)
        ax.set_xlim(0.3, len(leading) + 0.7)
    else:
        ax = style.tidy(ax, "terms in the model", label)
        totals = np.bincount(fitted.sizes, values)
        ax.stairs(totals, np.arange(len(totals) + 1) - 0.5, fill=True, color=MAIN)
    style.whole_numbers(ax)
    style.percentages(ax.yaxis)
    return ax


def model_map(model: Any, n: int = 50, *, ax: Axes | None = None) -> Axes:
    """Which columns the `n` best subsets hold, each model as wide as its probability."""
    cells = offered(model, "model_map", "SubsetRegressor")(n)
    edges = np.append(0, model.top_models(n)["probability"].cumsum())
    leading = model.candidates_["inclusion"].nlargest(style.MOST_BARS).index
    codes = cells[leading].to_numpy().T
    ax = style.tidy(ax, "cumulative probability")
    colours = ListedColormap(list(_SIGNS.values()))
    rows = np.arange(len(leading) + 1) - 0.5
    if codes.size:
        ax.pcolormesh(edges, rows, codes, cmap=colours, vmin=-1.5, vmax=2.5, ec="white", lw=0.3)
    style.percentages(ax.xaxis)
    style.name_rows(ax, leading)
    keys = [
        Patch(color=colour, label=sign)
        for code, (sign, colour) in enumerate(_SIGNS.items(), -1)
        if code and (codes == code).any()
    ]
    style.legend(ax, keys)
    return ax


def coefficients(
    model: Any, average: str = "full", *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Credible intervals of the 20 largest coefficients, in SDs of y per SD of the term.

    Parameters
    ----------
    model : fitted SubsetRegressor or SubsetClassifier
    average, level
        As for its `coefficients`.
    ax : Axes, optional
    """
    table = offered(model, "coefficients", "SubsetRegressor")(average, level, scaled=True)
    sizes = table["mean"].abs().nlargest(style.MOST_BARS)
    leading = table.loc[sizes.index[sizes >= 1e-4 * sizes.max()]]
    table = leading.sort_values("mean", ascending=False)
    ax = style.tidy(ax, "standardised coefficient")
    ax.axvline(0, color=MUTED, lw=1)
    ax.hlines(range(len(table)), table["lower"], table["upper"], color=MAIN, lw=2)
    ax.plot(table["mean"], range(len(table)), "o", color=MAIN, mec="white", ms=7)
    ax.locator_params(axis="x", nbins=5)
    style.name_rows(ax, table.index)
    return ax


def offered(model: Any, attribute: str, estimator: str) -> Any:
    """An attribute that only one estimator has."""
    if not hasattr(type(model), attribute):
        raise InputError(f"This plot needs a {estimator}, not a {type(model).__name__}.")
    return getattr(model, attribute)
