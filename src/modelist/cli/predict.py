"""modelist predict"""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from modelist.cli.options import Data, Jobs, Level, Model, option, reading_options, with_groups
from modelist.cli.output import standard_output, tell, writing
from modelist.cli.paths import BINARY_TABLES, STANDARD, check_outputs
from modelist.common.errors import InputError
from modelist.common.files import atomic_write

if TYPE_CHECKING:
    from modelist.reading.options import ReadOptions

_PRINTED = (STANDARD, "/dev/stdout")


@with_groups(reading=reading_options)
def predict(
    model: Model,
    data: Data,
    rule: Annotated[str | None, option("RULE", "Another rule than the model's own.")] = None,
    level: Level = 0.9,
    kind: Annotated[
        str, option("KIND", "What the intervals hold: a new observation, or the mean.")
    ] = "observation",
    above: Annotated[float | None, option("V", "Add the probability of more than V.")] = None,
    below: Annotated[float | None, option("V", "Add the probability of less than V.")] = None,
    out: Annotated[str, option("FILE", "Write here, rather than to standard output.")] = STANDARD,
    jobs: Jobs = -1,
    *,
    reading: "ReadOptions",
) -> None:
    """Add a prediction and an interval to each row of a table.

    The result is CSV: the table's columns, then prediction, lower, upper and extrapolated.
    A classifier gives the class, and each class's probability in place of the interval.
    """
    from modelist.cli.compiling import announcing_compilation
    from modelist.cli.predictions import Predictor
    from modelist.estimators.loading import load
    from modelist.reading.table import open_table

    check_csv_output(out, [model, data])
    fitted = load(model)
    if "n_jobs" in fitted.get_params():
        fitted.set_params(n_jobs=jobs)
    predictor = Predictor(fitted, rule, level, kind, above, below, jobs)
    with (
        open_table(data, reading) as table,
        announcing_compilation(),
        closing(predictor.csv(table)) as parts,
    ):
        write_csv(out, parts)
    for note in table.notes:
        tell(note)


def check_csv_output(out: str, inputs: list[str]) -> None:
    if out.lower().endswith(BINARY_TABLES):
        raise InputError(f"Cannot write {out!r}: the result is CSV, so name the file .csv.")
    check_outputs([] if out in _PRINTED else [out], inputs)


def write_csv(out: str, parts: Iterable[bytes]) -> None:
    from modelist.fitted.summary import printable

    if out not in _PRINTED:
        with writing(out), atomic_write(out) as file:
            file.writelines(parts)
        return
    for part in parts:
        with standard_output() as stream:
            if stream.isatty():
                part = "\n".join(map(printable, part.decode().split("\n"))).encode()
            stream.buffer.write(part)
