"""The figures of sections 4 and 5 of Clarke, Clarke and Yu (2013)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from modelist.assess.selection import INTERIOR
from modelist.report.studies.panels import panels
from modelist.report.style import MAIN, MUTED, SECOND, dots
from modelist.studies.predictors import CHOOSERS

Figures = Iterator[tuple[str, Figure]]
_USED = "The models that PWM and the median model use"
_MOST_BARS = 44
_LINES: dict[str, dict[str, Any]] = {
    "pwm": {"label": "PWM", "color": MAIN},
    "bb": {"label": "median model", "color": SECOND, "linestyle": "--"},
    "bma": {"label": "Bayesian average", "color": "black", "linestyle": ":"},
}


def simulation_figures(tables: Mapping[str, pd.DataFrame]) -> Figures:
    """Example fits, then for each setting the histograms and the varFPE graphs."""
    yield "curves", panels(tables["curves"], ["function", "basis", "n"], _curves, 2, "Single fits")
    kinds = {
        "selection": (_selection, _USED),
        "variance": (_variance, "The variance of the absolute error"),
    }
    for name, (draw, title) in kinds.items():
        for (n, a, noise), rows in tables[name].groupby(["n", "a", "noise"], sort=False):
            heading = f"{title}: n = {n}, a = {a:g}, noise {noise:g}"
            figure = panels(rows, ["function", "basis"], draw, rows["basis"].nunique(), heading)
            yield f"{name}_n{n}_a{a:g}_noise{noise:g}", figure


def real_figures(name: str, tables: Mapping[str, pd.DataFrame]) -> Figures:
    """The histograms and the clusters of the study "concrete" or "fires"."""
    selection = tables[f"{name}_selection"].replace({"basis": {"auto": "defaults"}})
    yield f"{name}_selection", panels(selection, ["basis", "n"], _selection, 3, _USED)
    members, criteria = tables[f"{name}_cluster_members"], tables[f"{name}_clusters"]["criterion"]
    points = members.drop(columns=criteria)
    x, y = PCA(2).fit_transform(points).T
    views = pd.concat(
        pd.DataFrame({"criterion": criterion, "x": x, "y": y, "cluster": members[criterion]})
        for criterion in criteria
    )
    title = f"Clusters in {', '.join(points.columns)}"
    yield f"{name}_clusters", panels(views, ["criterion"], _clusters, 2, title, size=(4.8, 4))


def _curves(ax: Axes, rows: pd.DataFrame) -> None:
    points, curve = rows.dropna(subset="y"), rows.dropna(subset="truth")
    dots(ax, points["x"], points["y"].to_numpy(), MUTED)
    ax.plot(curve["x"], curve["truth"], color="black", lw=1, label="truth")
    for rule in CHOOSERS:
        ax.plot(curve["x"], curve[rule], **_LINES[rule])
    ax.set(xlabel="x", ylabel="y")


def _selection(ax: Axes, rows: pd.DataFrame) -> None:
    shares = rows.pivot(index="size", columns="rule", values="share")[list(CHOOSERS)]
    width = -(-len(shares) // _MOST_BARS)
    ax.hist(
        [shares.index] * len(CHOOSERS),
        list(np.arange(shares.index[0] - 0.5, shares.index[-1] + width, width)),
        weights=shares.to_numpy(),
        color=[_LINES[rule]["color"] for rule in CHOOSERS],
        label=[_LINES[rule]["label"] for rule in CHOOSERS],
    )
    if (shape := rows["shape"].iloc[0]) != INTERIOR:
        ax.title.set_text(f"{ax.get_title()}: {shape}")
    ax.set(xlabel="terms in the model", ylabel="share")


def _variance(ax: Axes, rows: pd.DataFrame) -> None:
    for rule, own in rows.groupby("rule", sort=False):
        ax.plot(own["x"], own["variance"], **_LINES[str(rule)])
    ax.set(xlabel="x", ylabel="variance", ymargin=0.3)
    ax.set_ylim(bottom=0)


def _clusters(ax: Axes, rows: pd.DataFrame) -> None:
    for number, (_, own) in enumerate(rows.groupby("cluster")):
        dots(ax, own["x"], own["y"].to_numpy(), f"C{number}")
    ax.title.set_text(f"{ax.get_title()}: {rows['cluster'].max()} clusters")
    ax.set(xlabel="first principal component", ylabel="second principal component")
