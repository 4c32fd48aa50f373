"""The figures of sections 4 and 5 of Clarke, Clarke and Yu (2013)."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelist.report.studies.panels import COLOURS, draw_selection, panels
from modelist.report.style import MUTED, dots

Figures = Iterator[tuple[str, Figure]]
_USED = "The models that PWM and the median model use"


def simulation_figures(tables: Mapping[str, pd.DataFrame]) -> Figures:
    """Example fits, then for each setting the histograms and the varFPE graphs."""
    yield "curves", panels(tables["curves"], ["function", "basis", "n"], _curves, 2, "Single fits")
    kinds = {
        "selection": (draw_selection, _USED),
        "variance": (_variance, "The variance of the absolute error"),
    }
    for name, (draw, title) in kinds.items():
        for (n, a, noise), rows in tables[name].groupby(["n", "a", "noise"], sort=False):
            heading = f"{title}: n = {n}, a = {a:g}, noise {noise:g}"
            figure = panels(rows, ["function", "basis"], draw, rows["basis"].nunique(), heading)
            yield f"{name}_n{n}_a{a:g}_noise{noise:g}", figure


def real_figures(name: str, tables: Mapping[str, pd.DataFrame]) -> Figures:
    """The histograms and the clusters of the study "concrete" or "fires"."""
    selection = tables[f"{name}_selection"]
    yield f"{name}_selection", panels(selection, ["basis", "n"], draw_selection, 3, _USED)
    members, criteria = tables[f"{name}_cluster_members"], tables[f"{name}_clusters"]["criterion"]
    target, *columns = members.columns.drop(list(criteria))
    views = [
        pd.DataFrame(
            {
                "criterion": criterion,
                "column": column,
                "x": members[column],
                target: members[target],
                "cluster": members[criterion],
            }
        )
        for criterion in criteria
        for column in columns
    ]
    keys = ["criterion", "column"]
    yield f"{name}_clusters", panels(pd.concat(views), keys, _clusters, len(columns), "Clusters")


def _curves(ax: Axes, rows: pd.DataFrame) -> None:
    points, curve = rows.dropna(subset="y"), rows.dropna(subset="truth")
    dots(ax, points["x"], points["y"].to_numpy(), MUTED)
    ax.plot(curve["x"], curve["truth"], color="black", lw=1, label="truth")
    for rule, style in (("pwm", "-"), ("bb", "--")):
        ax.plot(curve["x"], curve[rule], style, color=COLOURS[rule], label=rule)
    ax.set(xlabel="x", ylabel="y")


def _variance(ax: Axes, rows: pd.DataFrame) -> None:
    for rule, style in (("pwm", "-"), ("bb", "--"), ("bma", ":")):
        own = rows[rows["rule"] == rule]
        ax.plot(own["x"], own["variance"], style, color=COLOURS[rule], label=rule)
    ax.set(xlabel="x", ylabel="variance", ylim=(0, None))


def _clusters(ax: Axes, rows: pd.DataFrame) -> None:
    target = rows.columns[3]
    for number, (_, own) in enumerate(rows.groupby("cluster")):
        dots(ax, own["x"], own[target].to_numpy(), f"C{number}")
    ax.set(xlabel=rows["column"].iloc[0], ylabel=target)
