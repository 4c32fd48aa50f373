"""The slides' curves of predictive error against the threshold τ."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelist.report.studies.panels import panels
from modelist.report.style import MAIN, SECOND

_CELL = ["function", "basis", "sizes", "term_size", "model_share", "term_share", "shrinkage"]


def figures(tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    """One figure for each building block that the study varies."""
    curves = tables["sequential_curves"].merge(tables["sequential_learnt"], on=_CELL)
    curves["case"] = curves["function"] + ", " + curves["basis"]
    curves = curves.rename(columns={"term_size": "TF", "model_share": "μ", "term_share": "ν"})
    whole = (curves["μ"] == 1) & (curves["ν"] == 1)
    main = curves["case"].isin(curves.loc[curves["TF"] > 1, "case"])
    nested, plain = curves["sizes"] == "nested", curves["TF"] == 1
    views = {
        "lists": (whole & main & ~nested, ["case", "sizes", "TF"], 3, "Model sizes and terms"),
        "dictionaries": (
            whole & plain & curves["sizes"].isin(["small", "large"]),
            ["case", "sizes"],
            4,
            "Dictionaries",
        ),
        "shares": (~whole, ["case", "sizes", "μ", "ν"], 4, "Shares of the models and the terms"),
        "defaults": (nested, ["case"], 2, "The default list: nested, with a learnt prior"),
    }
    for name, (chosen, keys, across, title) in views.items():
        if chosen.any():
            rows = curves[chosen].sort_values("case", kind="stable")
            yield f"sequential_{name}", panels(rows, keys, _curve, across, title)


def _curve(ax: Axes, rows: pd.DataFrame) -> None:
    taus, errors, se = rows["tau"], rows["error"], rows["se"].fillna(0)
    ax.plot(taus, errors, color=MAIN, label="fixed τ, ± 1 standard error")
    ax.fill_between(taus, errors - se, errors + se, color=MAIN, alpha=0.2, lw=0)
    learnt = rows.iloc[0]
    ax.plot(learnt["learnt_tau"], learnt["learnt_error"], "D", color=SECOND, label="learnt τ")
    ax.set(xlabel="τ", ylabel="predictive error")
