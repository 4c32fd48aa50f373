"""A model's equation as text, as a Python function, or as a workbook."""

import textwrap
from typing import Any

import numpy as np

from modelist.common.errors import check_choice
from modelist.common.files import PathLike, atomic_write
from modelist.data.columns import Factor, Number
from modelist.fitted.model_list import FittedList
from modelist.fitted.summary import printable
from modelist.questions.arithmetic import Arithmetic, Quantity

STYLES = ("text", "python", "excel")
_PYTHON = '''\
"""A model exported by modelist. It needs only the standard library."""

from datetime import date, datetime, timezone
from math import cos, exp, isfinite, sin


def number(row, name):
    value = row[name]
    if value is None or not isfinite(float(value)):
        raise ValueError(f"{name!r} must be a finite number; got {value!r}.")
    return float(value)


def days(row, name):
    moment = datetime.fromisoformat(str(row[name]))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / 86400


def level(row, name, levels, open_ended=False):
    value = row.get(name) if open_ended else row[name]
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = text.removesuffix(" 00:00:00") if isinstance(value, date) else text
    if text not in levels and not open_ended:
        raise ValueError(f"{name!r} must be one of {levels!r}; got {value!r}.")
    return levels.index(text) + 1 if text in levels else 0


def predict(row):
    """The prediction for one row, which maps each column's name to its value."""
'''


def equation(model: Any, style: str, path: PathLike | None, rule: str, label: Any) -> str | bytes:
    """See `ListEstimator.equation`."""
    check_choice("style", style, STYLES)
    fitted: FittedList = model._list_for(rule)
    name = fitted.target_name
    if label is not None or hasattr(model, "classes_"):
        fitted = model._list_of(label)
        name = f"P({name} = {model.classes_[-1] if label is None else label})"
    arithmetic = Arithmetic(fitted, rule, name, levelled=style != "text")
    written = {"text": _text, "python": _python, "excel": _workbook}[style](arithmetic)
    assert isinstance(written, str | bytes)
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(written.encode() if isinstance(written, str) else written)
    return written


def _workbook(arithmetic: Arithmetic) -> bytes:
    from modelist.questions.workbook import workbook  # openpyxl is slow to import

    return workbook(arithmetic)


def _symbol(quantity: Quantity) -> str:
    label = printable(quantity.label)
    return f"`{label}`" if quantity.formula is None and not label.isidentifier() else label


def _text(arithmetic: Arithmetic) -> str:
    quantities, fitted = arithmetic.quantities, arithmetic.fitted
    symbols = [_symbol(quantity) for quantity in quantities]
    *steps, result = (
        f"{symbol} = " + quantity.formula.replace("\n", "\n    ").format(*symbols)
        for symbol, quantity in zip(symbols, quantities, strict=True)
        if quantity.formula is not None and quantity.column is None
    )
    blocks = [result, *["where\n" + textwrap.indent("\n".join(steps), "  ")] * bool(steps)]
    columns = {symbols[k]: quantities[k].column for k in arithmetic.inputs}
    numbers = {name: column for name, column in columns.items() if isinstance(column, Number)}
    notes = [
        f"{name} is in days since 1970-01-01." for name, c in numbers.items() if c.kind == "date"
    ]
    if any(isinstance(column, Factor) for column in columns.values()):
        notes.append("[column = level] is 1 at that level, and 0 at the others.")
    if numbers and (steps or fitted.guard is not None):
        notes.append("The equation holds within the training data:")
        notes += [f"  {name} from {c.low:.10g} to {c.high:.10g}" for name, c in numbers.items()]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)])) + "\n"


def _python(arithmetic: Arithmetic) -> str:
    """Names and levels are only ever written by `ascii`, as string literals."""
    quantities, lines = arithmetic.quantities, []
    symbols = [f"v{k}" for k in range(len(quantities))]
    for k in [*arithmetic.inputs, *np.setdiff1d(range(len(quantities)), arithmetic.inputs)]:
        label, formula, column = quantities[int(k)]
        if formula is not None:
            formula = formula.replace("^", "**").format(*symbols)
            value = f"(\n{textwrap.indent(formula, '    ')}\n)" if "\n" in formula else formula
            value += f"  # {label!a}"
        elif isinstance(column, Factor):
            open_ended = ", open_ended=True" * arithmetic.takes_new_levels(column)
            value = f"level(row, {label!a}, {column.levels!a}{open_ended})"
        else:
            value = f"{'days' if column and column.kind == 'date' else 'number'}(row, {label!a})"
        lines.append(f"{symbols[int(k)]} = {value}")
    return _PYTHON + textwrap.indent("\n".join([*lines, f"return {symbols[-1]}\n"]), "    ")
