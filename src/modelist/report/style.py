"""The look that all plots share, and how a user's text gets into them unchanged."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from modelist.common.arrays import Floats
from modelist.data.columns import Column, Number
from modelist.data.frames import SECONDS_A_DAY
from modelist.fitted.summary import printable

# Blue and orange stay apart for colour-blind readers and in grey print.
MAIN, SECOND, MUTED = "#1f5fa8", "#e08214", "#7a828c"
SIZE = (4.6, 3.1)
MOST_POINTS = 1200
MOST_BARS = 20
_SKEWED = 20
_FEWEST_ROWS = 4  # with less room than this, a lone bar would fill the axes


class _Figures(ScalarFormatter):
    """Ticks such as 25k and 1.5M, in place of a multiplier in the corner that is easy to miss."""

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        largest = max(map(abs, values), default=0)
        self.set_scientific(not 1e-4 < largest < 1e15)
        for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
            if 1e5 <= largest < 1e15 and largest >= size:
                return [self.fix_minus(f"{v / size:.12g}{letter * bool(v)}") for v in values]
        return super().format_ticks(list(values))


def plain(text: object, width: int = 40) -> str:
    """Text that matplotlib shows as written, not as mathematics, cut in the middle if long."""
    shown = printable(str(text))
    if len(shown) > width:
        shown = f"{shown[: width // 2]}…{shown[-(width // 2 - 1) :]}"
    return shown.replace("$", r"\$")


def tidy(ax: Axes | None, xlabel: str = "", ylabel: str = "") -> Axes:
    """Style the axes, or new ones, and label them."""
    if ax is None:
        from matplotlib import pyplot  # only here: it picks a backend, which a report does not need

        ax = pyplot.subplots(figsize=(5.6, 3.8), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelsize=9)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_Figures(useOffset=False))
    ax.set(xlabel=plain(xlabel, 52), ylabel=plain(ylabel, 34))
    return ax


def legend(ax: Axes, keys: Sequence[Artist] | None = None) -> None:
    """A legend above the axes, where it covers nothing."""
    keys, labels = (keys, [str(key.get_label()) for key in keys]) if keys else _keys(ax)
    drawn = ax.legend(
        keys,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize=9,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.3,
        handletextpad=0.4,
    )
    for key in filter(None, drawn.legend_handles):
        key.set_alpha(1)  # the points themselves may be faint


def _keys(ax: Axes) -> tuple[Sequence[Artist], list[str]]:
    """What has a label. A row too long for the plot says a shared "column = " only once."""
    keys, labels = ax.get_legend_handles_labels()
    name = "".join(labels[0].partition(" = ")[:2]) if labels else ""
    if sum(map(len, labels[:3])) > 36 and name.endswith(" = "):
        labels[1:] = [label.removeprefix(name) for label in labels[1:]]
    return keys, labels


def name_rows(ax: Axes, names: Iterable[object], fewest: int = _FEWEST_ROWS) -> None:
    """Label rows 0, 1, ... from the top down."""
    labels = [plain(name, 24) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    spare = max(fewest - len(labels), 0) / 2
    ax.set_ylim(len(labels) + spare - 0.4, -spare - 0.6)
    ax.tick_params(axis="y", length=0)


def name_levels(ax: Axes, names: Sequence[object]) -> None:
    """Label positions 0, 1, ... along the bottom, slanted if they would collide."""
    labels = [plain(name, 16) for name in names]
    crowded = len(labels) * max(map(len, labels), default=0) > 40
    slant: dict[str, Any] = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), labels, **(slant if crowded else {}))
    ax.set_xlim(-0.5, max(len(labels), 1) - 0.5)


def whole_numbers(ax: Axes) -> None:
    """Put the bottom ticks on whole numbers."""
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def percentages(axis: Axis) -> None:
    """Show shares as percentages, with ticks that need no rounding."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def is_skewed(low: float, median: float, high: float) -> bool:
    """Whether a plain axis would squeeze most values into a corner, and a log axis can help."""
    return low > 0 and high > _SKEWED * median


def logarithmic(ax: Axes, which: str) -> None:
    """Give the x or the y axis a log scale, with plain numbers for ticks."""
    ax.set(**{f"{which}scale": "log"})
    getattr(ax, f"{which}axis").set_major_formatter("{x:,g}")


def along(ax: Axes, column: Column, values: Floats) -> Any:
    """A column's values for the bottom axis: dates as dates."""
    if not (isinstance(column, Number) and column.kind == "date"):
        if not (isinstance(column, Number) and is_skewed(column.low, column.median, column.high)):
            ax.locator_params(axis="x", nbins=6)
        else:
            logarithmic(ax, "x")
        return values
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return (values * SECONDS_A_DAY).astype("datetime64[s]")


def dots(
    ax: Axes, x: Any, y: Floats, colour: str, label: str | None = None, among: int = 0
) -> None:
    """Points that grow fainter as they, or the points that they are `among`, grow many."""
    alpha = float(np.clip(9 / np.sqrt(max(len(y), among, 1)), 0.3, 0.8))
    ax.plot(x, y, "o", ms=3.5, mew=0, color=colour, alpha=alpha, label=label, zorder=1)


def bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    """A bar for each of the greatest values, from the top down."""
    shown = values.dropna().sort_values(ascending=False, kind="stable").head(MOST_BARS)
    if len(shown) < len(values):
        label += f" (top {len(shown)} of {len(values):,})"
    ax = tidy(ax, label)
    ax.barh(range(len(shown)), shown, 0.65, color=MAIN)
    name_rows(ax, shown.index)
    return ax
