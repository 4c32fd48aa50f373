"""One self-contained page that opens with the answer."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from modelist.assess import account
from modelist.assess.result import Diagnosis
from modelist.assess.verdict import percent, short_number
from modelist.common.errors import quoted
from modelist.common.files import PathLike, atomic_write
from modelist.fitted.summary import format_value, table_html
from modelist.report import figures

_NAMED_COLUMNS = 5


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    diagnosis: Diagnosis | None = None,
    source: str | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Write an HTML page on a fitted model and its training table. The page needs no network.

    Pass a `diagnosis` to choose its folds, or to save the refits. `source` names the data, and
    `notes` say how they were prepared. The plots show a sample of the rows as points.
    """
    with atomic_write(path) as stream:  # opened first, so that a bad path fails before the refits
        diagnosis = model.diagnose(X, y) if diagnosis is None else diagnosis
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
    environment.filters.update(
        text=format_value, table=table_html, percent=percent, short=short_number
    )
    return environment.get_template("report.html").render(
        diagnosis=diagnosis,
        summary=model.summary(),
        source=source,
        notes=list(notes),
        matters=_what_matters(diagnosis),
        cautions=list(_cautions(model, diagnosis)),
        titles=account,
        accuracy=list(figures.accuracy_pictures(diagnosis)),
        columns=list(figures.column_pictures(model, diagnosis)),
        effects=list(figures.effect_pictures(model, X, y, diagnosis)),
        models=list(figures.list_pictures(model, diagnosis)),
    )


def _what_matters(diagnosis: Diagnosis) -> str:
    sizes = diagnosis.influence
    if not diagnosis.verdict.predictable or not sizes.max() > 0:
        return "No column helps enough to rely on."
    leading = sizes.index[sizes >= 0.2 * sizes.max()]
    idle = sizes.index[sizes < 0.02 * sizes.max()]
    sentence = f"The prediction depends most on {leading[0]!r}"
    sentence += f", then on {quoted(leading[1:], _NAMED_COLUMNS)}." if len(leading) > 1 else "."
    return sentence + (f" It hardly uses {quoted(idle, _NAMED_COLUMNS)}." if len(idle) else "")


def _cautions(model: Any, diagnosis: Diagnosis) -> Iterator[str]:
    verdict = diagnosis.verdict
    if verdict.advice:
        yield f"{verdict.reason} {verdict.advice}"
    yield from diagnosis.notes
    if left_out := model.fitted_list_.schema.left_out:
        yield f"The model could not use {quoted(left_out, _NAMED_COLUMNS)}; the notes say why."
    yield (
        "These figures hold for rows like those in the table. They say nothing of values outside "
        "its ranges, and an effect here need not be a cause."
    )
