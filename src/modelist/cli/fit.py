"""modelist fit"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from modelist.cli.methods import Settings, method_settings, parameters_of
from modelist.cli.options import (
    Data,
    Drop,
    Factor,
    Jobs,
    Json,
    Seed,
    Target,
    flag,
    option,
    reading_options,
    with_groups,
)
from modelist.cli.output import save_model, show, tell, writing
from modelist.cli.paths import STANDARD, check_outputs, refuse_table_names
from modelist.cli.rows import RowOptions

if TYPE_CHECKING:
    from modelist.cli.training import Examples
    from modelist.estimators.base import ListEstimator
    from modelist.reading.options import ReadOptions


@with_groups(rows=RowOptions, reading=reading_options, settings=method_settings)
def fit(
    data: Data,
    target: Target,
    method: Annotated[str, option("NAME", "auto, nested, subsets or sequential.")] = "auto",
    out: Annotated[str | None, option("MODEL", "Save the model here.")] = None,
    report: Annotated[str | None, option("FILE.html", "Write a report here.")] = None,
    diagnose: Annotated[
        bool, flag("--diagnose", "Also refit on folds, and print how good the fit is.")
    ] = False,
    drop: Drop = None,
    factor: Factor = None,
    as_json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    *,
    rows: RowOptions,
    reading: "ReadOptions",
    settings: Settings,
) -> None:
    """Fit a list of models to a table, and print its summary.

    A target of text, of truth values, or of 0 and 1 is taken as classes, unless --family is given.
    """
    from modelist.cli.compiling import announcing_compilation
    from modelist.cli.training import read_examples, tell_notes
    from modelist.estimators.methods import METHODS, build

    check_outputs([out, report], [data])
    refuse_table_names([out, report])
    grouped = "random_effect" in parameters_of(method, settings, "auto")
    examples = read_examples(
        data, target, reading, drop, factor, rows, bool(METHODS[method][1]), grouped
    )
    parameters_of(method, settings, examples.family)
    options = {parameter: value for parameter, (_, value) in settings.items()}
    options |= {"weighting": rows.weighting, "random_state": seed, "n_jobs": jobs}
    model = build(method, examples.family, options | examples.roles)
    table = examples.X, examples.y, examples.weights
    with announcing_compilation():
        model.fit(*table)
        diagnose, diagnosis = diagnose or rows.sets_folds, None
        if diagnose or report:
            diagnosis = model.diagnose(*table, random_state=seed, n_jobs=jobs, **examples.folding)
        tell_notes(examples)
        if report:
            _write_report(model, examples, diagnosis, data, report)
        if out:
            save_model(model, out)
        if diagnosis is not None and not (diagnose or as_json):  # the report has the rest
            diagnosis = replace(diagnosis, facts={}, tables={})
        show(model.summary(), as_json, diagnosis=diagnosis)
    if not (out or report or as_json):
        tell(
            "\nNothing was saved: --out MODEL saves the model, and --report FILE.html explains it."
        )


def _write_report(
    model: "ListEstimator", examples: "Examples", diagnosis: Any, data: str, path: str
) -> None:
    from modelist.report.page import write_report

    source = None if data == STANDARD else Path(data).name
    with writing(path):
        write_report(
            model,
            examples.X,
            examples.y,
            path,
            diagnosis=diagnosis,
            source=source,
            notes=examples.notes,
        )
    tell(f"Wrote the report to {path!r}.")
