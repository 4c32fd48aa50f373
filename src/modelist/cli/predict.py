"""modelist predict"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from modelist.cli.options import Data, Jobs, Level, Model, Out, option, reading_options, with_groups
from modelist.cli.output import tell, write_csv
from modelist.cli.paths import STANDARD, check_csv_output

if TYPE_CHECKING:
    from modelist.reading.options import ReadOptions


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
    out: Out = STANDARD,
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
