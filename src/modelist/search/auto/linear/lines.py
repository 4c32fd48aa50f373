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
from modelist.search.auto.problem import Member, Problem
from modelist.search.levelled import LevelledTerms
from modelist.terms.atoms import Atom, Shape
from modelist.terms.products import ProductTerms

_MAX_MULTIPLIED = 15
_MAX_TERMS = 1_000
_SPARE_ROWS = 3
_INDICATOR_SD = 0.5


def _features(problem: Problem, name: str, products: list[list[Atom]]) -> Features:
    """Each number's coefficient has the same prior SD for one SD of its term."""
    terms = LevelledTerms(ProductTerms.of(products))
    sds = terms.evaluate(problem.checked_table).std(axis=1)
    numbers = [product[0].shape == Shape.LINEAR for product in products]
    second = np.array([len(product) > 1 for product in products])
    scales = np.where(second, 0.5, 1) / np.where(numbers & (sds > 1e-12), sds, _INDICATOR_SD)
    return Features(name, terms, scales)


def formulas(problem: Problem, inputs: Inputs, rng: np.random.Generator) -> list[Member]:
    """Those that the table has the rows for, the simplest last."""
    if len(inputs.atoms) > _MAX_TERMS:
        return []
    schema, lines, logs, numbers = problem.rows.schema, [], [], []
    for atom, continuous in zip(
        map(inputs.atoms.atom, range(len(inputs.atoms))), inputs.continuous, strict=True
    ):
        column = schema.columns[atom.column]
        line = log = atom
        if problem.units and atom.column == schema.group:
            continue
        if atom.shape == Shape.LINEAR and isinstance(column, Number):
            line = log = atom._replace(axis=Axis.RAW, a=column.median, b=column.high - column.low)
            numbers.append((line, continuous))
            if continuous and column.low > 0:
                log = atom._replace(axis=Axis.LOG)
        lines.append([line])
        logs.append([log])
    if not lines:
        return []
    found = {"straight lines": lines}
    if logs != lines and (problem.family not in ("gaussian", "binomial") or 0):
        found = {"power law": logs} | found
    if len(numbers) <= _MAX_MULTIPLIED:
        pairs = combinations_with_replacement(numbers, 2)
        products = [[a, b] for (a, curved), (b, _) in pairs if a != b or curved]
        if 0 < len(products) <= len(problem.checked) - len(lines) - _SPARE_ROWS:
            found = {"quadratic surface": lines + products} | found
    return [
        replace(
            linear_member(problem, _features(problem, name, products), rng),
            simplicity=1.0 if products is found.get("quadratic surface") else 2.0,
        )
        for name, products in found.items()
    ]
