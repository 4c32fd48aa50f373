"""The slides' curves of predictive error against the threshold τ."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from modelist.report.studies.panels import panels
from modelist.report.style import MAIN, MUTED, SECOND
from modelist.studies.sequential import NOISE_SD

_CELL = ["function", "basis", "sizes", "term_size", "model_share", "term_share", "shrinkage"]
_SHARES = "A share μ of the small models of atoms, or ν of the sums of two atoms"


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
        "shares": (~whole, ["case", "sizes", "μ", "ν"], 4, _SHARES),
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
    ax.axhline(NOISE_SD**2, color=MUTED, lw=1, ls=":", label="noise variance")
    ax.set(xlabel="τ", ylabel="mean squared error", yscale="log")
    ax.set_ylim(0.9 * NOISE_SD**2, max(ax.get_ylim()[1], 0.21))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")
