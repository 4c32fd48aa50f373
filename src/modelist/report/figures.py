"""Choose the report's figures, and draw each as an image that the page can hold."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from modelist.assess.account import ALONG, unevenness
from modelist.assess.result import Diagnosis
from modelist.report import plots, style

_EFFECTS = 6
_UNEVEN = 2.5  # a smaller ratio of errors along a minor column is likely to be chance
# The browser draws the text, so any script shows. The salt makes the file repeatable.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "modelist", "text.usetex": False}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str


def _picture(title: str, caption: str, plot: Callable[..., Any], bars: int = 0) -> Picture:
    width, height = style.SIZE
    if bars:
        height = max(2.4, 1.3 + 0.19 * min(bars, style.MOST_BARS))
    buffer = io.BytesIO()
    with matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        plot(ax=figure.subplots())
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Picture(title, caption, source)


def accuracy_pictures(diagnosis: Diagnosis) -> Iterator[Picture]:
    """How well the model predicts."""
    yield _picture(
        "Predicted against observed",
        "Each row was predicted by a fit that had not seen it. A perfect model lies on the line.",
        partial(plots.predictions, diagnosis),
    )
    if ALONG in diagnosis.tables:
        ratios = unevenness(diagnosis.tables[ALONG])
        name = ratios.idxmax() if ratios.max() > _UNEVEN else diagnosis.influence.index[0]
        yield _picture(
            f"Error along {name}",
            "The typical error in each part of the column. Flat means equally good throughout.",
            partial(plots.error_along, diagnosis, str(name)),
        )


def column_pictures(model: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """Which columns matter."""
    if count := len(diagnosis.influence):
        yield _picture(
            "Influence",
            "How far each column moves the prediction, in the target's units.",
            partial(plots.influence, diagnosis),
            count,
        )
        yield _picture(
            "Inclusion",
            "The weight of the models that use each column: 1 means that all of them do.",
            partial(plots.inclusion, model),
            count,
        )


def effect_pictures(model: Any, X: Any, y: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """What the leading columns do."""
    sizes = diagnosis.influence.head(_EFFECTS if diagnosis.verdict.predictable else 2)
    for name in sizes.index[sizes > 0.05 * sizes.max()]:
        draw = partial(plots.effect, model, name, X, y, level=diagnosis.level)
        yield _picture(f"Effect of {name}", "", draw)


def list_pictures(model: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """The list itself, with what only one kind of list has."""
    method = model.fitted_list_.method
    kinds = len(diagnosis.selection) if method == "auto" else 0
    yield _picture(
        "Weights over the list",
        "The prediction blends lists of several kinds, by their errors on held-out rows."
        if method == "auto"
        else "How the fit on all rows shares its weight among the models.",
        partial(plots.weights, model),
        kinds,
    )
    what = "kind" if method == "auto" else "size"
    advice = "" if method == "auto" else " A pile at either end can mean that the list is unfit."
    yield _picture(
        "Where predictions come from",
        f"The {what} of model that gave the weighted median (PWM) at each unseen row.{advice}",
        partial(plots.selection, diagnosis),
        kinds,
    )
    if method == "subsets" and (count := len(model.term_names_)):
        yield _picture(
            "The best models",
            "Each strip is a model, best at the left, coloured by the sign of each coefficient.",
            partial(plots.model_map, model),
            count,
        )
        yield _picture(
            "Coefficients",
            "Averages over all models with 95% intervals, in SDs of the target per SD of the term.",
            partial(plots.coefficients, model),
            count,
        )
    if method == "sequential":
        yield _picture(
            "Error over time",
            "Each batch was predicted before it was learnt.",
            partial(plots.error_over_time, model),
        )
        yield _picture(
            "Error against the threshold",
            "A higher τ admits more atoms.",
            partial(plots.error_by_tau, model),
        )
