"""Pictures of a diagnosis or a comparison: all from rows that the model had not seen."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from modelist.assess.account import RULE_LABELS
from modelist.assess.comparison import Comparison
from modelist.assess.diagnosis import Diagnosis
from modelist.assess.outcomes import SCORE_LABELS, Classes
from modelist.assess.performance import Performance
from modelist.common.errors import InputError, check_choice
from modelist.common.random import some_rows
from modelist.data.columns import Factor
from modelist.data.schema import locate_column
from modelist.report import style
from modelist.report.style import MAIN, MUTED, SECOND

_MEASURES = {
    "rmse": "RMSE",
    "variance": "variance of |error|",
    "bias": "mean error",
    "coverage": "rows in their interval",
}
_MOST_SIZES = 45
_Z = 1.645


def predictions(diagnosis: Performance, *, ax: Axes | None = None) -> Axes:
    """A diagnosis's predictions against the observations, marking the rows whose interval missed.

    For a classifier, the probability that the rows of each class were given.
    """
    if isinstance(diagnosis.outcomes, Classes):
        return _probabilities(diagnosis, diagnosis.outcomes, ax)
    ax = style.tidy(ax, f"observed {diagnosis.target_name}", "predicted")
    rows = diagnosis.rows.iloc[some_rows(len(diagnosis.rows), style.MOST_POINTS)]
    observed, predicted, held = (
        rows[each].to_numpy() for each in ("observed", "predicted", "held")
    )
    inside = f"in {100 * diagnosis.level:g}% interval"
    for shown, colour, label in ((held, MAIN, inside), (~held, SECOND, "outside it")):
        style.dots(ax, observed[shown], predicted[shown], colour, label, among=len(rows))
    low, high = min(observed.min(), predicted.min()), max(observed.max(), predicted.max())
    ax.plot([low, high], [low, high], color=MUTED, lw=1, zorder=0)
    if style.is_skewed(low, float(np.median(observed)), high):
        style.logarithmic(ax, "x")
        style.logarithmic(ax, "y")
    else:
        ax.locator_params(nbins=6)
    style.legend(ax)
    return ax


def _probabilities(diagnosis: Performance, classes: Classes, ax: Axes | None) -> Axes:
    rows, two = some_rows(len(classes.y), style.MOST_POINTS), len(classes.labels) == 2
    codes, chances = classes.y[rows].astype(int), diagnosis.forecasts["predicted"][rows]
    label = f"probability given to {classes.labels[1] if two else 'the observed class'}"
    ax = style.tidy(ax, label, f"observed {diagnosis.target_name}")
    given, right = chances[np.arange(len(rows)), 1 if two else codes], chances.argmax(1) == codes
    places = codes + np.random.default_rng(0).uniform(-0.28, 0.28, len(rows))
    for shown, colour, name in ((right, MAIN, "class predicted"), (~right, SECOND, "class missed")):
        style.dots(ax, given[shown], places[shown], colour, name, among=len(rows))
    style.name_rows(ax, classes.labels[: style.MOST_BARS], fewest=2)
    ax.set_xlim(-0.02, 1.02)
    style.percentages(ax.xaxis)
    style.legend(ax)
    return ax


def reliability(diagnosis: Performance, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often a class came true against the probability it was given, with Wilson's 90% limits.

    Of two classes it is the last, and of more it is all together, unless `label` names one.
    """
    table = diagnosis.reliability(label)
    ax = style.tidy(ax, "predicted probability", "share that came true")
    share, pseudo = table["observed"], _Z**2 / table["rows"]
    reach = np.sqrt(pseudo * share * (1 - share) + pseudo**2 / 4)
    lower, upper = ((share + pseudo / 2 + side * reach) / (1 + pseudo) for side in (-1, 1))
    top = min(1.1 * max(upper.max(), table["predicted"].max()), 1.0)
    ax.plot([0, top], [0, top], color=MUTED, lw=1, zorder=0)
    ax.vlines(table["predicted"], lower, upper, color=MAIN, lw=1.5, alpha=0.5)
    ax.plot(table["predicted"], share, "o-", color=MAIN, ms=5)
    for axis in (ax.xaxis, ax.yaxis):
        style.percentages(axis)
    return ax


def influence(diagnosis: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """Each column's effect in a diagnosis: the share of the target's variance that goes with it."""
    ax = style.bars(diagnosis.effects, "effect: share of the variance", ax)
    style.percentages(ax.xaxis)
    ax.set_xlim(0, max(ax.get_xlim()[1], 0.05))
    return ax


def selection(diagnosis: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """A diagnosis's histogram of the models that PWM and the median model use."""
    shares = diagnosis.selection
    if shares.index.name == "list":
        ax = style.bars(shares["pwm"], "share of PWM's predictions", ax)
        style.percentages(ax.xaxis)
        return ax
    ax = style.tidy(ax, "terms in the model", "share of predictions")
    smallest, largest = diagnosis.size_range
    width = (largest - smallest) // _MOST_SIZES + 1
    edges = np.arange(smallest, largest + width + 1, width) - 0.5
    ax.hist(
        [shares.index.to_numpy()] * shares.shape[1],
        edges.tolist(),
        weights=shares.to_numpy(),
        color=[MAIN, SECOND][: shares.shape[1]],
        label=[RULE_LABELS[rule] for rule in shares.columns],
    )
    ax.set_xlim(edges[0], edges[-1])
    style.percentages(ax.yaxis)
    style.whole_numbers(ax)
    style.legend(ax)
    return ax


def error_along(
    diagnosis: Performance, column: str | int, *, measure: str = "rmse", ax: Axes | None = None
) -> Axes:
    """The error on unseen rows, in bins or levels of a column.

    Parameters
    ----------
    diagnosis : Diagnosis
    column : str or int
    measure : {"rmse", "coverage", "variance", "bias"}
        "variance" gives the paper's varFPE graph.
    ax : Axes, optional
    """
    label = _MEASURES[check_choice("measure", measure, _MEASURES)]
    schema = diagnosis.encoded.schema
    described = schema.columns[locate_column(schema, column)]
    table = diagnosis.parts(column)
    table = table if len(table) > 1 else diagnosis.error_along(column, diagnosis.n_parts)
    if measure not in table:
        raise InputError("A classifier has no intervals to cover; see `plots.reliability`.")
    ax = style.tidy(ax, described.name, label)
    if isinstance(described, Factor):
        # The extremes are kept, since the tables and cautions quote those.
        ranked, half = table.sort_values(measure), style.MOST_BARS // 2
        table = table if len(table) <= 2 * half else ranked.drop(ranked.index[half:-half])
        ax.bar(range(len(table)), table[measure], 0.6, color=MAIN)
        style.name_levels(ax, list(table["x"]))
    else:
        x = style.along(ax, described, table["x"].to_numpy())
        ax.plot(x, table[measure], "o-", color=MAIN, ms=5)
    ax.axhline(0, color=MUTED, lw=0.8)
    if measure == "rmse":
        ax.axhline(diagnosis.rmse.value, color=SECOND, lw=1.2, ls="--", label="all rows")
        style.legend(ax)
    if measure == "coverage":
        ax.axhline(diagnosis.level, color=SECOND, lw=1.2, ls="--", label="as promised")
        ax.set_ylim(0, 1.03)
        style.percentages(ax.yaxis)
        style.legend(ax)
    elif measure != "bias":
        ax.set_ylim(0, 1.08 * ax.get_ylim()[1])
    return ax


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each estimator's score in `compare`, by its own rule, with two standard errors each way."""
    ax = style.tidy(ax, f"{SCORE_LABELS[result.measure]} on unseen rows")
    own = result.table[result.table["own_rule"]]
    ax.barh(
        range(len(own)), own[result.measure], 0.65, color=MAIN, xerr=2 * own["se"], ecolor=SECOND
    )
    style.name_rows(ax, own["estimator"])
    return ax
