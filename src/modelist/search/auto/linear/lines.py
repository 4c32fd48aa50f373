"""Short formulas in the columns' own units: a plane, a power law and a quadratic surface.

The other lists bend skewed columns and level off past their range. That spoils a total, a price
times a quantity or a trend, and wastes what a dozen designed runs can show.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from modelist.data.columns import Number
from modelist.data.table import Axis
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.posterior import Features, linear_member
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem
from modelist.terms.atoms import Atom, Shape
from modelist.terms.levelled import LevelledTerms
from modelist.terms.products import ProductTerms

_MAX_MULTIPLIED, _MAX_TERMS = 15, 1_000
_SPARE_ROWS = 3
_INDICATOR_SD = 0.5
_SIMPLICITY = 2.0


def _formula(
    problem: Problem, name: str, products: list[list[Atom]], rng: np.random.Generator
) -> Member:
    """A ridge regression. For one SD of its term, a product's prior SD is half a line's."""
    terms, orders = LevelledTerms(ProductTerms.of(products)), np.array([*map(len, products)])
    sds = terms.evaluate(problem.checked_table).std(axis=1)
    numbers = [product[0].shape == Shape.LINEAR for product in products]
    scales = 1 / (orders * np.where(numbers & (sds > 1e-12), sds, _INDICATOR_SD))
    member = linear_member(problem, Features(name, terms, scales), rng)
    return replace(member, simplicity=_SIMPLICITY)


def formulas(problem: Problem, inputs: Inputs, rng: np.random.Generator) -> list[Member]:
    """Those that the table has the rows for, the simplest last."""
    schema, lines, logs, numbers = problem.rows.schema, [], [], []
    for place, continuous in enumerate(inputs.continuous):
        line = log = inputs.atoms.atom(place)
        column = schema.columns[line.column]
        if line.shape == Shape.LINEAR and isinstance(column, Number):
            line = line._replace(axis=Axis.RAW, a=column.median, b=column.high - column.low)
            log = log._replace(axis=Axis.LOG) if continuous and column.low > 0 else line
            numbers.append((line, continuous))
        if line.column != schema.group or not problem.units:
            lines.append([line])
            logs.append([log])
    if not 0 < len(lines) <= _MAX_TERMS:
        return []
    found = {}
    if len(numbers) <= _MAX_MULTIPLIED:
        pairs = combinations_with_replacement(numbers, 2)
        products = [[a, b] for (a, curved), (b, _) in pairs if a != b or curved]
        if 0 < len(products) <= len(problem.checked) - len(lines) - _SPARE_ROWS:
            found["quadratic surface"] = lines + products
    if logs != lines and problem.family in ("lognormal", "negative_binomial"):
        found["power law"] = logs
    found["straight lines"] = lines
    return [_formula(problem, name, products, rng) for name, products in found.items()]
