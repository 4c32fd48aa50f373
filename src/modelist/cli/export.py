"""modelist export"""

from typing import Annotated

from modelist.cli.options import Model, option
from modelist.cli.output import say, writing
from modelist.cli.paths import check_outputs, refuse_table_names
from modelist.common.errors import InputError

_STYLES = {"py": "python", "xlsx": "excel"}


def export(
    model: Model,
    style: Annotated[
        str | None, option("STYLE", "text, python or excel. By default it follows --out.")
    ] = None,
    rule: Annotated[str | None, option("RULE", "Another rule than the model's own.")] = None,
    out: Annotated[str | None, option("FILE", "Write here. A workbook needs it.")] = None,
) -> None:
    """Write a model's equation as text, as Python, or as a workbook with live input cells."""
    from modelist.estimators.loading import load

    ending = (out or "").rpartition(".")[2].lower()
    style = style or _STYLES.get(ending, "text")
    if style == "excel" and ending != "xlsx":
        raise InputError("A workbook needs a file: give --out NAME.xlsx.")
    if style != "excel" and ending == "xlsx":
        raise InputError(f"Cannot write {out!r}: only --style excel makes a workbook.")
    refuse_table_names([] if style == "excel" else [out])
    check_outputs([out], [model])
    fitted = load(model)
    with writing(out):
        written = fitted.equation(style, out, rule=rule)
    if out is None:
        say(written.rstrip("\n"))
