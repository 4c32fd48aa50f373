"""One self-contained page that opens with the answer."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from modelist.assess import account
from modelist.assess.diagnosis import Diagnosis
from modelist.assess.verdict import beats_baseline, short_number
from modelist.common.errors import quoted
from modelist.common.files import PathLike, atomic_write
from modelist.fitted.summary import format_value, table_html
from modelist.report import figures

_NAMED_COLUMNS = 7
_GLOSSARY = {
    "rmse": "RMSE is the typical error, in the target's units. Lower is better.",
    "deviance": "Deviance is the error that suits counts; RMSE is in counts. Lower is better.",
    "log_loss": (
        "Log loss and the Brier score judge the probabilities, and lower is better. AUC is how "
        "often a case of a class is ranked above one that is not: 0.5 is chance, and 1 is perfect."
    ),
}


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    sample_weight: Any = None,
    diagnosis: Diagnosis | None = None,
    source: str | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Write an HTML page on a fitted model and its training table. The page needs no network.

    Parameters
    ----------
    model : a fitted estimator
    X, y, sample_weight : its training table, as for `fit`
        The plots show a sample of the rows as points.
    path : str or Path
    diagnosis : Diagnosis, optional
        Give one to choose its folds, or to save the refits.
    source : str, optional
        The name of the data.
    notes : list of str
        How the data were prepared.

    Examples
    --------
    >>> from modelist import SubsetRegressor, load_concrete
    >>> X, y = load_concrete()
    >>> X = X[["cement", "age"]]
    >>> write_report(SubsetRegressor().fit(X, y), X, y, "report.html")
    """
    with atomic_write(path) as stream:  # opened first, so that a bad path fails before the refits
        diagnosis = model.diagnose(X, y, sample_weight) if diagnosis is None else diagnosis
        stream.write(_render(model, X, y, diagnosis, source, notes).encode(errors="replace"))


def _render(
    model: Any, X: Any, y: Any, diagnosis: Diagnosis, source: str | None, notes: Iterable[str]
) -> str:
    environment = Environment(
        loader=PackageLoader("modelist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=format_value, table=table_html)
    summary = model.summary()
    return environment.get_template("report.html").render(
        diagnosis=diagnosis,
        summary=summary,
        # The fit's own estimate of its error would stand against the diagnosis's.
        facts={k: v for k, v in summary.facts.items() if not k.startswith("Held-out")},
        unit_meaning=account.unit_meaning(diagnosis),
        source=source,
        notes=list(notes),
        tiles=_tiles(diagnosis),
        glossary=_GLOSSARY[diagnosis.outcomes.measure],
        matters=_what_matters(diagnosis),
        cautions=list(_cautions(model, diagnosis)),
        titles=account,
        accuracy=list(figures.accuracy_pictures(diagnosis)),
        columns=list(figures.column_pictures(model, diagnosis)),
        effects=list(figures.effect_pictures(model, X, y, diagnosis)),
        pairs=list(figures.pair_pictures(model, X, diagnosis)),
        models=list(figures.model_pictures(model)),
        paper=list(figures.paper_pictures(model, diagnosis)),
    )


def _tiles(diagnosis: Diagnosis) -> dict[str, str]:
    """The few figures that open the page."""
    scores, plain = diagnosis.scores, diagnosis.baseline_scores
    baseline = diagnosis.outcomes.baseline_name
    if "accuracy" in scores:
        tiles = {
            "Rows put in the right class": f"{scores['accuracy'].value:.0%}",
            "By guessing the commonest": f"{plain['accuracy'].value:.0%}",
            "Ranking (AUC; 0.5 is chance)": f"{scores['auc'].value:.3f}",
        }
    else:
        tiles = {
            "Typical error (RMSE)": short_number(scores["rmse"].value),
            f"Error of {baseline} alone": short_number(plain["rmse"].value),
            f"Rows in their {100 * diagnosis.level:g}% interval": f"{diagnosis.coverage.value:.0%}",
        }
    return {label: figure for label, figure in tiles.items() if figure != "nan"}


def _what_matters(diagnosis: Diagnosis) -> str:
    if not (leading := figures.leading_columns(diagnosis)):
        return "The model uses no column."
    idle = diagnosis.effects.index[len(leading) :]
    sentence = f"The prediction depends most on {leading[0]!r}"
    sentence += f", then on {quoted(leading[1:], _NAMED_COLUMNS)}." if len(leading) > 1 else "."
    if not diagnosis.verdict.predictable:
        known = diagnosis.known_units
        if known and beats_baseline(known):
            return f"{sentence} That helps for a known {diagnosis.unit}, but not for a new one."
        return (
            f"{sentence} But that did not clearly help on unseen rows, so take the effects below "
            "as hints, however sure of them the fit is."
        )
    return sentence + (f" It owes little to {quoted(idle, _NAMED_COLUMNS)}." if len(idle) else "")


def _cautions(model: Any, diagnosis: Diagnosis) -> Iterator[str]:
    verdict, schema = diagnosis.verdict, model.fitted_list_.schema
    if verdict.advice:
        yield f"{verdict.reason} {verdict.advice}"
    yield from (note for note in diagnosis.notes if note not in verdict.reason)
    if left_out := [
        name for name in schema.left_out if name not in (schema.exposure, schema.trials)
    ]:
        yield f"The model could not use {quoted(left_out, _NAMED_COLUMNS)}; the notes say why."
    yield (
        "These figures hold for rows like those in the table. They say nothing of values outside "
        "its ranges, and an effect here need not be a cause."
    )
