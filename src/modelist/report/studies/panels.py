"""Grids of small plots, one for each group of a table's rows."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelist.report.style import MAIN, MUTED, SECOND, tidy

COLOURS = {"pwm": MAIN, "bb": SECOND, "bma": MUTED}


def panels(
    table: pd.DataFrame,
    keys: Sequence[str],
    draw: Callable[[Axes, pd.DataFrame], None],
    across: int,
    title: str,
) -> Figure:
    """Draw each group of rows that share `keys`, with one legend for them all."""
    groups = table.groupby(list(keys), sort=False, dropna=False)
    across = min(across, groups.ngroups)
    down = -(-groups.ngroups // across)
    figure = Figure(figsize=(max(3.9 * across, 6), 2.5 * down + 0.8), layout="constrained")
    for place, (values, rows) in enumerate(groups, start=1):
        ax = tidy(figure.add_subplot(down, across, place))
        labels = [
            value if isinstance(value, str) else f"{key} = {value:g}"
            for key, value in zip(keys, values, strict=True)
        ]
        ax.set_title(", ".join(labels), fontsize=10)
        draw(ax, rows)
    figure.suptitle(title)
    handles, names = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure


def draw_selection(ax: Axes, rows: pd.DataFrame) -> None:
    """The histogram of the models that PWM and the median model use."""
    for shift, rule in ((-0.2, "pwm"), (0.2, "bb")):
        own = rows[rows["rule"] == rule]
        ax.bar(own["size"] + shift, own["share"], 0.4, color=COLOURS[rule], label=rule)
    ax.set(xlabel="terms in the model", ylabel="share")
