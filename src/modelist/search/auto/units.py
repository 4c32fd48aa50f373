"""Give a list's models the effects of the units."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.columns import UNSEEN
from modelist.data.units import row_keys
from modelist.fitted.group import ModelGroup
from modelist.search.auto.problem import Problem
from modelist.terms.base import Terms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows
from modelist.terms.units import UnitTerms


def with_units(problem: Problem, group: ModelGroup, effects: Floats, sds: Floats) -> ModelGroup:
    """`effects` has shape (models, units), and `sds` is each model's SD of a new unit's."""
    assert problem.units
    rows, columns = problem.rows, np.array(problem.rows.shared_columns)
    shared = rows.table.values[columns][:, np.unique(problem.units.codes, return_index=True)[1]]
    # A row with no group was a unit of its own, which no later row belongs to.
    known = np.flatnonzero((shared[0] != UNSEEN) | (rows.schema.group is None))
    keys, places = np.unique(row_keys(shared[:, known]), return_index=True)
    terms = UnitTerms(group.terms, columns, keys, ProductTerms.of([]), np.zeros(0))
    coefficients = group.coefficients.beside(effects[:, known[places]])
    return replace(group, terms=terms, coefficients=coefficients, group_sd=sds)


def drawn_group(
    problem: Problem,
    name: str,
    terms: Terms,
    intercepts: Floats,
    coefficients: SparseRows,
    noise: Floats,
    effects: Floats,
    ratios: Floats | float,
) -> ModelGroup:
    """Draws of z's function and of any units' `effects`, whose variance is `ratios` × `noise`²."""
    group = ModelGroup(
        name=name,
        terms=terms,
        intercepts=intercepts,
        coefficients=coefficients,
        noise=np.full(len(noise), problem.dispersion) if problem.counts else noise,
        dof=np.full(len(noise), np.inf),
        spread=None,
        target=problem.target,
    )
    return with_units(problem, group, effects, noise * np.sqrt(ratios)) if problem.units else group
