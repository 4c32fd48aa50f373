"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from modelist.reading.options import ReadOptions


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, rather than drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for each in given:
            if given.count(each) > 1 and not (each.multiple or getattr(each, "is_flag", False)):
                ctx.fail(f"{each.opts[0]} takes one value, but was given more than once.")
        return super().parse_args(ctx, args)


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A text table, a workbook, a Parquet file, or - for standard input."
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model that `fit --out` saved.")]
Target = Annotated[str, option("COL", "The column to predict.")]
Drop = Annotated[list[str] | None, option("COL", "Leave a column out. Repeatable.")]
Factor = Annotated[list[str] | None, option("COL", "Read a column as levels. Repeatable.")]
Level = Annotated[float, option("P", "The share of new values that an interval should hold.")]
Out = Annotated[str, option("FILE", "Write here, rather than to standard output.")]
Seed = Annotated[int, option("N", "The seed of all random choices.")]
Jobs = Annotated[int, option("N", "Threads, or -1 for all. The result is the same.")]
Json = Annotated[bool, flag("--json", "Print the result as JSON.")]


def reading_options(
    sheet: Annotated[str | None, option("NAME", "A workbook's sheet, by name or number.")] = None,
    separator: Annotated[str | None, option("NAME", "comma, semicolon, tab, bar or space.")] = None,
    header: Annotated[int | None, option("LINE", "The line of column names.")] = None,
    skip: Annotated[list[int] | None, option("LINE", "Leave a line out. Repeatable.")] = None,
    decimal: Annotated[str | None, option("MARK", "The decimal mark: . or ,")] = None,
    dates: Annotated[str | None, option("ORDER", "The order in dates: dmy, mdy or ymd.")] = None,
    missing: Annotated[
        list[str] | None, option("WORD", "Another spelling of a missing value. Repeatable.")
    ] = None,
    unit: Annotated[
        list[str] | None, option("WORD", "A unit to drop from numbers, such as kg. Repeatable.")
    ] = None,
) -> "ReadOptions":
    from modelist.reading.options import ReadOptions

    return ReadOptions(
        sheet, separator, header, skip or (), decimal, dates, missing or (), unit or ()
    )


Command = Callable[..., None]


def with_groups(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by the options of the callable that builds it."""
    members = {name: _parameters(build) for name, build in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def spread(**given: Any) -> None:
            for name, build in groups.items():
                given[name] = build(**{p.name: given.pop(p.name) for p in members[name]})
            command(**given)

        parameters = [p for own in _parameters(command) for p in members.get(own.name, [own])]
        spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        spread.__annotations__ = {p.name: p.annotation for p in parameters}
        return spread

    return decorate


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
