"""A ridge regression on the columns in their own units.

The other lists bend skewed columns and level off past their range, which spoils a target that is
plainly linear in them, such as a total, or in their products, such as a price times a quantity.
"""

from itertools import combinations

import numpy as np

from modelist.common.arrays import row_chunks
from modelist.data.columns import Number
from modelist.data.table import Axis
from modelist.fitted.group import ModelGroup
from modelist.fitted.spreads import NestedSpread
from modelist.search.candidates import Candidate, Problem, snap
from modelist.search.levelled import LevelledTerms
from modelist.search.smooth.inputs import Inputs
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

NAME = "straight lines"
_MAX_MULTIPLIED, _ROWS_A_PRODUCT = 15, 3
_MAX_INPUTS = 1_000
_UNRESOLVED = 1e-6  # a leverage this near 1 leaves a leave-one-out error to rounding
_PENALTIES = np.logspace(-8, 4, 25)


def _raw_terms(problem: Problem, inputs: Inputs, pairs: list[tuple[int, int]]) -> LevelledTerms:
    """The inputs, with each number running from 0 to 1 over its range, wild values and all."""
    atoms = [inputs.atoms.atom(k) for k in range(len(inputs.atoms))]
    for k, atom in enumerate(atoms):
        column = problem.training.schema.columns[atom.column]
        if atom.axis == Axis.RANGE and isinstance(column, Number):
            atoms[k] = atom._replace(axis=Axis.RAW, a=column.low, b=column.high - column.low)
    products = [[atom] for atom in atoms] + [[atoms[j], atoms[k]] for j, k in pairs]
    return LevelledTerms(ProductTerms.of(products))


def line_list(problem: Problem, inputs: Inputs) -> list[Candidate]:
    """One model of the inputs alone."""
    return [_ridge(problem, inputs, [])] if len(inputs.atoms) <= _MAX_INPUTS else []


def product_list(problem: Problem, inputs: Inputs) -> list[Candidate]:
    """One model that also has each product of two numbers, if there are rows enough."""
    numbers = np.flatnonzero(inputs.continuous).tolist()
    if not 2 <= len(numbers) <= _MAX_MULTIPLIED:
        return []
    pairs = list(combinations(numbers, 2))
    most = min(len(problem.checked) / _ROWS_A_PRODUCT, _MAX_INPUTS)
    return [_ridge(problem, inputs, pairs)] if len(inputs.atoms) + len(pairs) <= most else []


def _ridge(problem: Problem, inputs: Inputs, pairs: list[tuple[int, int]]) -> Candidate:
    """The ridge regression whose penalty gives the least leave-one-out error."""
    training, checked = problem.training, problem.checked
    terms, z = _raw_terms(problem, inputs, pairs), problem.target.forward(training.y)
    width, continuous = len(terms), np.append(inputs.continuous, np.ones(len(pairs), bool))
    sums = np.zeros((width + 2, width + 2))
    for rows in row_chunks(len(z), width):
        values = terms.evaluate(training.table.take(rows))
        block = np.vstack((values, z[rows], np.ones_like(z[rows])))
        sums += block * training.weights[rows] @ block.T
    means = sums[-1, :width] / training.count
    gram = sums[:width, :width] - training.count * np.outer(means, means)
    sds = np.sqrt(np.maximum(gram.diagonal(), 0) / training.count)
    sds = np.where(continuous, sds + 1e-9, 0.5)
    strengths, axes = np.linalg.eigh(gram / np.outer(sds, sds))
    axes /= sds[:, None]
    inverses = 1 / (np.maximum(strengths, 0) + _PENALTIES[:, None])
    coefficients = inverses * (sums[width, :width] @ axes)
    rotated = axes.T @ (terms.evaluate(problem.checked_table) - means[:, None])
    leverages = inverses @ rotated**2 + 1 / training.count
    left = np.maximum(1 - leverages * training.weights[checked], _UNRESOLVED)
    held_out = snap(problem.bounded(z[checked] - (z[checked] - coefficients @ rotated) / left), 18)
    errors = [problem.mean_square(each) for each in held_out]
    best = int(np.argmin(np.where(left.min(axis=1) > _UNRESOLVED, errors, np.inf)))
    error, slopes = errors[best], axes @ coefficients[best]
    whitener = np.ascontiguousarray((axes * np.sqrt(inverses[best])).T)
    noise = np.array([error + 1e-14])
    group = ModelGroup(
        name=NAME,
        terms=terms,
        intercepts=np.array([-means @ slopes]),
        coefficients=SparseRows.from_dense(slopes[None]),
        noise=np.sqrt(noise),
        dof=np.array([np.inf]),
        spread=NestedSpread(means, noise / training.count, noise, whitener, np.array([width])),
        target=problem.target,
    )
    variances = error * np.minimum(leverages[best] / left[best], 100)
    return Candidate((group,), np.ones(1), held_out[best], variances, 2 * error / len(checked))
