"""modelist predict"""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from modelist.cli.options import Data, Level, Model, option, reading_options, with_groups
from modelist.cli.output import standard_output, tell, writing
from modelist.cli.paths import STANDARD, check_outputs
from modelist.common.files import atomic_write

if TYPE_CHECKING:
    from modelist.data.reading.options import ReadOptions
    from modelist.data.reading.table import TableFile
    from modelist.estimators.base import ListRegressor

RESULTS = ["prediction", "lower", "upper", "extrapolated"]


@with_groups(reading=reading_options)
def predict(
    model: Model,
    data: Data,
    rule: Annotated[str | None, option("RULE", "Another rule than the model's own.")] = None,
    level: Level = 0.9,
    kind: Annotated[
        str, option("KIND", "Intervals for a new observation, or for the mean.")
    ] = "observation",
    out: Annotated[str, option("FILE", "Write here, rather than to standard output.")] = STANDARD,
    *,
    reading: "ReadOptions",
) -> None:
    """Add a prediction and an interval to each row of a table.

    The result is CSV: the table's columns, then prediction, lower, upper and extrapolated.
    """
    from modelist.cli.compiling import announcing_compilation
    from modelist.data.reading.table import open_table
    from modelist.estimators.loading import load

    prints = out in (STANDARD, "/dev/stdout")
    check_outputs([] if prints else [out], [model, data])
    estimator = load(model)
    with open_table(data, reading) as table, announcing_compilation():
        with closing(_predicted_csv(estimator, table, rule, level, kind)) as parts:
            if prints:
                _print(parts)
            else:
                with writing(out), atomic_write(out) as stream:
                    stream.writelines(parts)
        for note in table.notes:
            tell(note)


def _predicted_csv(
    estimator: "ListRegressor", table: "TableFile", rule: str | None, level: float, kind: str
) -> Generator[bytes, None, None]:
    from modelist.cli.csv_text import csv_header, csv_rows
    from modelist.common.progress import progress

    wanted = table.columns_for(estimator.fitted_list_.schema)
    with progress("Predicting", 1) as advance:
        for number, (header, written, X, share) in enumerate(table.chunks(wanted)):
            if not wanted:  # the model uses no column, but a frame needs one
                X[""] = 0.0
            prediction = estimator.predict(X, rule)
            lower, upper = estimator.predict_interval(X, level, kind).T
            if number == 0:
                yield csv_header([*header, *RESULTS])
            yield csv_rows([*written, prediction, lower, upper, estimator.extrapolated(X)])
            if share < 1:  # the bar would stay up while a short table is printed
                advance(share)


def _print(parts: Iterator[bytes]) -> None:
    from modelist.fitted.summary import printable

    for part in parts:
        with standard_output() as stream:
            if stream.isatty():
                part = "\n".join(map(printable, part.decode().split("\n"))).encode()
            stream.buffer.write(part)
