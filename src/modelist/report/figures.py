"""Choose the report's figures, and draw each as an image that the page can hold."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelist.assess.account import ALONG, most_uneven
from modelist.assess.diagnosis import Diagnosis
from modelist.assess.outcomes import Classes
from modelist.assess.performance import Performance
from modelist.assess.selection import is_blend, list_names
from modelist.data.schema import locate_column
from modelist.questions.profiles import is_discrete
from modelist.report import plots, style

_EFFECTS = 12
_LEAST_SHARE = 0.02  # of the greatest effect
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
    classes = isinstance(diagnosis.outcomes, Classes)
    title = "Probabilities given to each row" if classes else "Predicted against observed"
    perfect = "" if classes else " A perfect model lies on the line."
    unit, new, known = diagnosis.unit, diagnosis.new_units, diagnosis.known_units
    settings: list[tuple[str, str, Performance]] = [(title, "had not seen the row", diagnosis)]
    if new and known:
        settings = [
            (f"For a new {unit}", f"had seen no row of that {unit}", new),
            (f"For a new row of a known {unit}", f"had seen other rows of that {unit}", known),
        ]
    for heading, fit, performance in settings:
        caption = f"Each point comes from a fit that {fit}.{perfect}"
        yield _picture(heading, caption, partial(plots.predictions, performance))
    if classes:
        yield _picture(
            "Can the probabilities be trusted?",
            "Of the cases given 30%, about 30% should come true: the points should follow the "
            "line. The bars show how far chance could move them.",
            partial(plots.reliability, diagnosis),
        )
    elif (along := diagnosis.tables.get(ALONG)) is not None:
        name = most_uneven(along) or along.index[0]
        yield _picture(
            f"Error along {name}",
            "The typical error in each part of the column. Flat means equally good throughout.",
            partial(plots.error_along, diagnosis, name),
        )
    for _, fit, performance in settings:
        if performance.miscoverage and (failing := performance.miscoverage.column):
            yield _picture(
                f"Intervals along {failing}",
                f"The share of targets inside the intervals of a fit that {fit}.",
                partial(plots.error_along, performance, failing, measure="coverage"),
            )
            break


def column_pictures(model: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """Which columns matter."""
    if count := len(diagnosis.effects):
        yield _picture(
            "How much each column matters",
            "The share of the target's variance that goes with each column. Shares overlap where "
            "columns interact or vary together.",
            partial(plots.influence, diagnosis),
            count,
        )
        yield _picture(
            "How sure the fit is that it matters",
            "Inclusion: the weight of the models in which the column plays a part, from 0 to 1.",
            partial(_inclusion, model.inclusion_[diagnosis.effects.index[: style.MOST_BARS]]),
            count,
        )


def _inclusion(shares: pd.Series, ax: Axes) -> None:
    """In the order of the effects beside it, not in its own."""
    style.tidy(ax, "inclusion").barh(range(len(shares)), shares, 0.65, color=style.MUTED)
    style.name_rows(ax, shares.index)
    ax.set_xlim(0, 1)


def leading_columns(diagnosis: Diagnosis) -> list[str]:
    """The columns that matter, the greatest first."""
    effects = diagnosis.effects
    # The differences between groups may dwarf every column that the user came to ask about.
    greatest = effects[effects.index != diagnosis.encoded.schema.random_effect].max()
    least = _LEAST_SHARE * np.fmax(greatest, 0.1 * effects.max())
    return list(effects.index[effects > least])


def effect_pictures(model: Any, X: Any, y: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """What the leading columns do."""
    for name in leading_columns(diagnosis)[:_EFFECTS]:
        draw = partial(plots.effect, model, name, X, y, level=diagnosis.level)
        yield _picture(f"Effect of {name}", "", draw)


def pair_pictures(model: Any, X: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """The leading interaction or, if there is none, the surface over the two leading columns."""
    schema = model.fitted_list_.schema
    pair = diagnosis.interaction or leading_columns(diagnosis)[:2]
    discrete = {name: is_discrete(schema.columns[locate_column(schema, name)]) for name in pair}
    if len(pair) < 2:
        return
    first, second = sorted(pair, key=discrete.__getitem__)
    if diagnosis.interaction:
        yield _picture(
            f"Effect of {first}, by {second}",
            "The strongest interaction. Without one, the curves would be parallel.",
            partial(plots.effect, model, first, X, by=second, level=diagnosis.level),
        )
    if not discrete[second]:
        yield _picture(
            f"Prediction over {first} and {second}",
            "Dots are the table's rows. Far from them, the surface is a guess.",
            partial(plots.contour, model, first, second, X),
        )


def model_pictures(model: Any) -> Iterator[Picture]:
    """The list itself, with what only some estimators offer."""
    blend = is_blend(model.fitted_list_)
    yield _picture(
        "Weights of the models",
        "The prediction blends models of several kinds, by their errors on held-out rows."
        if blend
        else "The prediction averages many models. This is how they share the weight.",
        partial(plots.weights, model),
        len(set(list_names(model.fitted_list_))) if blend else 0,
    )
    if count := len(getattr(model, "term_names_", ())):
        yield _picture(
            "The best models",
            "Each strip is a model, best at the left, coloured by the sign of each coefficient.",
            partial(plots.model_map, model),
            len(model.candidates_),
        )
        yield _picture(
            "Coefficients",
            "Averages over all models with 95% intervals, standardised so that they compare.",
            partial(plots.coefficients, model),
            count,
        )
    if hasattr(model, "history_"):
        yield _picture(
            "Error over time",
            "Each batch was predicted before it was learnt.",
            partial(plots.error_over_time, model),
        )


def paper_pictures(model: Any, diagnosis: Diagnosis) -> Iterator[Picture]:
    """The pictures that the papers' own methods call for."""
    by_list = diagnosis.selection.index.name == "list"
    yield _picture(
        "Where predictions come from",
        f"The {'kind' if by_list else 'size'} of model that gave the posterior weighted median "
        "(PWM) at each unseen row.",
        partial(plots.selection, diagnosis),
        len(diagnosis.selection) if by_list else 0,
    )
    if hasattr(model, "thresholds_"):
        yield _picture(
            "Error against the threshold",
            "A higher τ admits more atoms.",
            partial(plots.error_by_tau, model),
        )
