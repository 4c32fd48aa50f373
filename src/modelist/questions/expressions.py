"""Read linear expressions of columns, such as "water <= 0.5 * cement". Nothing in one is run."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_number, quoted
from modelist.data.columns import Factor, NameLookup
from modelist.data.schema import Schema, locate_column

_NAME = r"`([^`]*)`|(?<![\w.])([^\W\d][\w.]*)"
_RELATION = r"(<=|>=|==|=|<|>)(?=(?:[^`]*`[^`]*`)*[^`]*$)"  # outside backticks


def _unit(schema: Schema, name: object, option: str) -> Floats:
    place = locate_column(schema, name, option)
    if isinstance(schema.columns[place], Factor):
        raise InputError(f"{option} names {name!r}, which is a factor and so has no size.")
    return np.asarray(np.arange(len(schema.columns) + 1) == place, np.float64)


def read_expression(schema: Schema, given: object, option: str) -> Floats:
    """Each column's coefficient, then the constant, from a column, a mapping or a text."""
    if isinstance(given, Mapping):
        terms = (check_number(option, v) * _unit(schema, k, option) for k, v in given.items())
        return sum(terms, np.zeros(len(schema.columns) + 1))
    if not isinstance(given, str) or NameLookup(schema.input_names).find(given.strip()) is not None:
        return _unit(schema, given, option)
    units: list[Floats] = []

    def stand_in(match: re.Match[str]) -> str:
        units.append(_unit(schema, match[2] or match[1], option))
        return f" c{len(units) - 1} "

    def value(node: ast.expr) -> Floats:
        match node:
            case ast.Constant(int() | float() as number):
                return np.append(np.zeros(len(schema.columns)), check_number(option, number))
            case ast.Name(name):
                return units[int(name[1:])]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return value(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(first, operator, second):
                left, right = value(first), value(second)
                if isinstance(operator, ast.Add | ast.Sub):
                    return left + right * (-1 if isinstance(operator, ast.Sub) else 1)
                if isinstance(operator, ast.Mult) and not (left[:-1].any() and right[:-1].any()):
                    return np.asarray(left * right[-1] if left[:-1].any() else right * left[-1])
                if isinstance(operator, ast.Div) and right[-1] and not right[:-1].any():
                    return np.asarray(left / right[-1])
        raise SyntaxError

    code = " ".join(re.sub(_NAME, stand_in, given).split())
    try:
        return value(ast.parse(code, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f"{option} must be linear in the columns, such as '2 * a + `b c` - 1'; "
            f"got {quoted([given.strip()])}."
        ) from None


def read_constraints(schema: Schema, given: object) -> Iterator[tuple[Floats, float, float]]:
    """The coefficients of each relation in some texts, and the limits of their sum."""
    texts = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    for text in texts:
        parts = re.split(_RELATION, text) if isinstance(text, str) else []
        if len(parts) < 3:
            raise InputError(
                f"A constraint is a text such as 'a + b = 1' or 'a <= 2 * b'; got {quoted([text])}."
            )
        sides = [read_expression(schema, side, "A constraint") for side in parts[::2]]
        for (left, right), relation in zip(pairwise(sides), parts[1::2], strict=True):
            limit = float(right[-1] - left[-1])
            low, high = -np.inf if "<" in relation else limit, np.inf if ">" in relation else limit
            yield (left - right)[:-1], low, high
