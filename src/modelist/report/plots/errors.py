"""Pictures of a diagnosis or a comparison: all from rows that the model had not seen."""

import numpy as np
from matplotlib.axes import Axes

from modelist.assess.account import RULE_LABELS
from modelist.assess.comparison import Comparison
from modelist.assess.effects import locate_column
from modelist.assess.result import Diagnosis
from modelist.common.errors import check_choice
from modelist.data.columns import Factor
from modelist.report import style
from modelist.report.plots.columns import bars
from modelist.report.style import MAIN, MUTED, SECOND

_MEASURES = {"rmse": "RMSE", "variance": "variance of |error|", "bias": "mean error"}
_MOST_SIZES = 45


def predictions(diagnosis: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """Predicted against observed, marking the rows whose interval missed."""
    name = diagnosis.target_name
    ax = style.tidy(ax, f"observed {name}", "predicted")
    rows = diagnosis.rows.iloc[style.some_rows(len(diagnosis.rows))]
    observed, predicted, held = (
        rows[each].to_numpy() for each in ("observed", "predicted", "held")
    )
    inside = f"in {100 * diagnosis.level:g}% interval"
    for shown, colour, label in ((held, MAIN, inside), (~held, SECOND, "outside it")):
        style.dots(ax, observed[shown], predicted[shown], colour, label, among=len(rows))
    ends = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    ax.plot(ends, ends, color=MUTED, lw=1, zorder=0)
    ax.locator_params(nbins=6)
    style.legend(ax)
    return ax


def influence(diagnosis: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """How far each column moves the prediction, in the target's units."""
    return bars(diagnosis.influence, "typical change in the prediction", ax)


def selection(diagnosis: Diagnosis, *, ax: Axes | None = None) -> Axes:
    """The histogram of the models that PWM and the median model use, over the whole list."""
    shares = diagnosis.selection
    if shares.index.name == "list":
        ax = bars(shares["pwm"], "share of PWM's predictions", ax)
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
    ax.set_xlim(edges[0] - width / 2, edges[-1] + width / 2)
    style.percentages(ax.yaxis)
    style.whole_numbers(ax)
    style.legend(ax)
    return ax


def error_along(
    diagnosis: Diagnosis, column: str | int, *, measure: str = "rmse", ax: Axes | None = None
) -> Axes:
    """The error in bins of a column. `measure="variance"` gives the paper's varFPE graph."""
    label = _MEASURES[check_choice("measure", measure, _MEASURES)]
    schema = diagnosis.encoded.schema
    described = schema.columns[locate_column(schema, column)]
    table = diagnosis.error_along(column, int(np.clip(len(diagnosis.rows) // 20, 3, 12)))
    ax = style.tidy(ax, described.name, label)
    if isinstance(described, Factor):
        table = table.nlargest(style.MOST_BARS, "rows").sort_index()
        ax.bar(range(len(table)), table[measure], 0.6, color=MAIN)
        style.name_levels(ax, list(table["x"]))
    else:
        x = style.along(ax, described, table["x"].to_numpy())
        ax.plot(x, table[measure], "o-", color=MAIN, ms=5)
    ax.axhline(0, color=MUTED, lw=0.8)
    if measure == "rmse":
        ax.axhline(diagnosis.rmse.value, color=SECOND, lw=1.2, ls="--", label="all rows")
        style.legend(ax)
    if measure != "bias":
        ax.set_ylim(0, 1.08 * ax.get_ylim()[1])
    return ax


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each estimator's RMSE by its own rule, with two standard errors each way."""
    ax = style.tidy(ax, "RMSE on unseen rows")
    own = result.table[result.table["own_rule"]]
    ax.barh(range(len(own)), own["rmse"], 0.65, color=MAIN, xerr=2 * own["se"], ecolor=SECOND)
    style.name_rows(ax, own["estimator"])
    return ax
