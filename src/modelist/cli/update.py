"""modelist update"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from modelist.cli.options import Data, Json, Model, option, reading_options, with_groups
from modelist.cli.output import save_model, show, tell
from modelist.cli.paths import check_outputs
from modelist.common.errors import InputError

if TYPE_CHECKING:
    from modelist.reading.cells.kinds import Known
    from modelist.reading.options import ReadOptions


@with_groups(reading=reading_options)
def update(
    model: Model,
    data: Data,
    target: Annotated[str | None, option("COL", "The target, if its name has changed.")] = None,
    weights: Annotated[str | None, option("COL", "Each row's weight, as at the fit.")] = None,
    as_json: Json = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Teach a saved sequential model more rows, and replace it."""
    from modelist.cli.compiling import announcing_compilation
    from modelist.cli.training import NUMBERS, checked_weights, split_target, tell_notes
    from modelist.estimators.loading import load
    from modelist.reading.table import open_table

    check_outputs([model], [data])
    with open_table(data, reading) as table, _one_at_a_time(model), announcing_compilation():
        stream: Any = load(model)
        if not hasattr(stream, "partial_fit"):
            raise InputError(
                f"{model!r} cannot learn more rows: only one from `fit --method sequential` can."
            )
        name = target or stream.fitted_list_.target_name
        jobs = [name, table.name(weights)] if weights else [name]
        if weights and jobs[1] in (table.name(name), *stream.fitted_list_.schema.input_names):
            raise InputError(f"The column {weights!r} is given two jobs; it can have only one.")
        if not weights and stream.weighting != "counts" and stream.stream_.weight_unit != 1:
            raise InputError(f"{model!r} has learnt from weighted rows, so pass --weights.")
        wanted = table.columns_for(stream.fitted_list_.schema, apart=jobs, left_out=True)
        types = _types_so_far(stream)
        wanted = {column: known or types.get(column) for column, known in wanted.items()}
        frame = table.read(wanted | dict.fromkeys(jobs, NUMBERS))
        given = checked_weights(frame.pop(jobs[1])[frame[name].notna()]) if weights else None
        examples = split_target(frame, name, table)
        stream.update(examples.X, examples.y, given)
        tell_notes(examples)
        show(stream.summary(), as_json)
        save_model(stream, model)  # last, so that a run that fails can safely be repeated


def _types_so_far(stream: Any) -> dict[str, "Known"]:
    """A column that is not in use yet, such as a factor with one level so far, keeps its type."""
    from modelist.reading.cells.kinds import Known
    from modelist.search.sequential.columns import TEXT

    return {
        column.name: Known("factor" if column.kind == TEXT else column.kind, column.labels)
        for column in stream.stream_.memory.inputs.columns
        if column.kind
    }


@contextmanager
def _one_at_a_time(model: str) -> Iterator[None]:
    """Hold a lock from loading to saving. It is a file of its own, as saving replaces the model."""
    from filelock import FileLock, Timeout

    Path(model).stat()  # leave no lock beside a model that is not there
    path = Path(model).resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        tell(f"Waiting for another update of {model!r}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
