"""Grids of small plots, one for each group of a table's rows."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelist.report.style import tidy


def panels(
    table: pd.DataFrame,
    keys: Sequence[str],
    draw: Callable[[Axes, pd.DataFrame], None],
    across: int,
    title: str,
    size: tuple[float, float] = (3.9, 2.5),
) -> Figure:
    """Draw each group of rows that share `keys`, in a panel of `size` inches, with one legend."""
    groups = table.groupby(list(keys), sort=False, dropna=False)
    across = min(across, groups.ngroups)
    down = -(-groups.ngroups // across)
    figure = Figure(
        figsize=(max(size[0] * across, 7.5), size[1] * down + 0.8), layout="constrained"
    )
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
