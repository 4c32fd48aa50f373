"""modelist optimize and modelist suggest"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from modelist.cli.options import Data, Level, Model, Out, Seed, option, reading_options, with_groups
from modelist.cli.output import tell, write_csv
from modelist.cli.paths import STANDARD, check_csv_output
from modelist.common.errors import InputError, quoted

if TYPE_CHECKING:
    import pandas as pd

    from modelist.data.schema import Schema
    from modelist.reading.options import ReadOptions

Texts = list[str] | None


def goal_options(
    goal: Annotated[str, option("GOAL", "min, max, or the number that is wanted.", "--goal")],
    fix: Annotated[Texts, option("COL=V", "Hold a column. Repeatable.")] = None,
    bounds: Annotated[
        Texts,
        option("COL=LOW:HIGH", "A column's range, or with COL=A,B,C its choices. Repeatable."),
    ] = None,
    whole: Annotated[Texts, option("COL", "It takes only whole numbers. Repeatable.")] = None,
    constraint: Annotated[Texts, option("TEXT", "Such as 'a + b = 1'. Repeatable.")] = None,
    cost: Annotated[
        str | None, option("TEXT", "The goal is of this column or linear expression.")
    ] = None,
    above: Annotated[float | None, option("V", "The target must be more than V.")] = None,
    below: Annotated[float | None, option("V", "The target must be at most V.")] = None,
    probability: Annotated[float, option("P", "How sure --above and --below must be.")] = 0.9,
    level: Level = 0.9,
    kind: Annotated[
        str | None, option("KIND", "What intervals and limits are of: observation, or mean.")
    ] = None,
    label: Annotated[str | None, option("CLASS", "The class whose probability is meant.")] = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    wanted: str | float = goal
    with suppress(ValueError):
        wanted = float(goal)
    return {
        "goal": wanted,
        "fixed": fix,
        "bounds": bounds,
        "whole": whole,
        "cost": cost,
        "constraints": constraint,
        "above": above,
        "below": below,
        "probability": probability,
        "level": level,
        "kind": kind,
        "label": label,
        "random_state": seed,
    }


@with_groups(aim=goal_options, reading=reading_options)
def optimize(
    model: Model, data: Data, *, aim: dict[str, Any], out: Out = STANDARD, reading: "ReadOptions"
) -> None:
    """Find the settings that give the most, the least or a wanted value.

    DATA holds the runs so far. The result is one row of CSV, with its prediction and interval.
    """
    from modelist.questions import optimum

    _answer(optimum.optimize, model, data, aim, out, reading)


@with_groups(aim=goal_options, reading=reading_options)
def suggest(
    model: Model,
    data: Data,
    n: Annotated[int, option("N", "How many runs to suggest.", "--n", "-n")] = 1,
    *,
    aim: dict[str, Any],
    out: Out = STANDARD,
    reading: "ReadOptions",
) -> None:
    """Suggest the next experiments.

    DATA holds the runs so far. The result is CSV, with each run's prediction and interval.
    """
    from modelist.questions import suggestions

    _answer(partial(suggestions.suggest, n=n), model, data, aim, out, reading)


def _answer(
    question: Callable[..., "pd.DataFrame"],
    model: str,
    data: str,
    aim: dict[str, Any],
    out: str,
    reading: "ReadOptions",
) -> None:
    import pyarrow as pa

    from modelist.cli.compiling import announcing_compilation
    from modelist.cli.csv_text import csv_header, csv_rows
    from modelist.estimators.loading import load
    from modelist.reading.table import open_table

    check_csv_output(out, [model, data])
    fitted = load(model)
    schema = fitted.fitted_list_.schema
    spelt = {str(label): label for label in getattr(fitted, "labels_", ())}
    aim["label"] = spelt.get(aim["label"], aim["label"])
    aim["fixed"] = dict(_settings(schema, aim["fixed"], "--fix"))
    ranges = _settings(schema, aim["bounds"], "--bounds")
    aim["bounds"] = {name: _bound(schema, name, text) for name, text in ranges}
    with open_table(data, reading) as table:
        X = table.read(table.columns_for(schema, left_out=True))
    for note in table.notes:
        tell(note)
    with announcing_compilation():
        answer = question(
            fitted, X if schema.named else X.set_axis(schema.input_names, axis=1), **aim
        )
    cells = [pa.array(c.astype("string") if c.dtype.kind == "O" else c) for _, c in answer.items()]
    write_csv(out, [csv_header(list(answer.columns)), csv_rows(cells)])


def _settings(schema: "Schema", texts: Texts, flag: str) -> Iterator[tuple[str, str]]:
    """Split each COL=VALUE. Both may hold a = of their own, so the cut is after a known name."""
    from modelist.data.columns import NameLookup

    lookup, seen = NameLookup(schema.input_names), set()
    for text in texts or ():
        cuts = [(lookup.find(text[:k]), text[k + 1 :]) for k, c in enumerate(text) if c == "="]
        if not (known := [(place, value) for place, value in cuts if place is not None]):
            raise InputError(
                f"{flag} takes COL=VALUE, but {quoted([text])} starts with none of the columns "
                f"{quoted(schema.input_names)}."
            )
        name, value = schema.input_names[known[-1][0]], known[-1][1]
        if name in seen:
            raise InputError(f"{flag} names {name!r} twice.")
        seen.add(name)
        yield name, value


def _bound(schema: "Schema", name: str, text: str) -> Any:
    from modelist.data.schema import locate_column

    levels = getattr(schema.columns[locate_column(schema, name, "--bounds")], "levels", None)
    if levels is None and text.count(":") == 1:
        return tuple(text.split(":"))
    return {text} if text in (levels or ()) else set(text.split(","))
