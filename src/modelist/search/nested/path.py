"""From a triangular factor to the coefficients of every nested model, and to a fitted list."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from modelist.common.arrays import Floats, Ints
from modelist.data.rows import Rows
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import NestedSpread
from modelist.fitted.weights import HALF
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows


def median_model(weights: Floats) -> Ints:
    """The largest model that, with those after it, has half of the weight (Barbieri and Berger)."""
    tails = np.cumsum(weights[..., ::-1], axis=-1)
    return np.asarray((tails >= HALF).sum(axis=-1) - 1)


@dataclass(frozen=True)
class Path:
    """Row k of `coefficients` is the model of the first k + 1 terms.

    `whitener` is the inverse of the lower Cholesky factor of the terms' posterior precision.
    """

    whitener: Floats
    coefficients: Floats

    @classmethod
    def of(cls, factor: Floats) -> "Path":
        """Solve a factor R of shape (terms, terms + 1), whose last column is the target's."""
        triangle = factor[:, :-1].copy()
        skipped = np.flatnonzero(triangle.diagonal() == 0)
        triangle[skipped, skipped] = 1.0
        whitener = dtrtri(triangle.T, lower=True)[0]
        whitener[skipped] = 0.0
        return cls(whitener, np.cumsum(whitener * factor[:, -1:], axis=0))


@dataclass(frozen=True)
class Noise:
    """Each model's noise variance, and what multiplies its leverage in the variance of its mean.

    `selection` is added to that variance at every row. Each row of `omitted` is a function of the
    steps' terms, whose square is added to every model's leverage.
    """

    variances: Floats
    multipliers: Floats
    dof: float
    selection: Floats | float = 0.0
    omitted: Floats | None = None


def nested_group(
    terms: ProductTerms,
    steps: Ints,
    factor: Floats,
    noise: Noise,
    offset: float | None,
    means: Floats | None = None,
) -> ModelGroup:
    """The models of a factor. `steps` has the step at which each term enters, from 0.

    Terms that share a step share its coefficient. Unless `offset` is None, step 0 is the constant,
    and the factor is that of the target less `offset`. Steps past the factor's last are in no
    model, and serve only `noise.omitted`; with them, give every step's mean in `means`.
    """
    path, models = Path.of(factor), np.arange(len(factor))
    shares = 1 / np.bincount(steps)[steps]
    omitted = np.zeros((0, len(factor))) if noise.omitted is None else noise.omitted
    beyond = ((0, 0), (0, omitted.shape[1] - len(factor)))
    whitener, coefficients = np.pad(path.whitener, beyond), np.pad(path.coefficients, beyond)
    intercepts: Floats = np.zeros(len(models))
    centres: Floats = np.zeros(len(steps))
    floors: Floats = np.zeros(len(models))
    sizes = models + 1
    if offset is not None:
        means = factor[0] / factor[0, 0] if means is None else means
        intercepts, centres = offset + coefficients[:, 0], means[steps]
        whitener, sizes, floors = whitener[1:], models, noise.multipliers / factor[0, 0] ** 2
    whitener, sizes = np.vstack((omitted, whitener))[:, steps] * shares, sizes + len(omitted)
    held = steps <= models[:, None]
    return ModelGroup(
        name="nested",
        terms=terms,
        intercepts=intercepts,
        coefficients=SparseRows.from_dense(coefficients[:, steps] * shares, held),
        noise=np.sqrt(noise.variances),
        dof=np.full(len(models), noise.dof),
        spread=NestedSpread(centres, floors + noise.selection, noise.multipliers, whitener, sizes),
    )


def nested_list(
    rows: Rows,
    group: ModelGroup,
    weights: dict[str, Floats],
    guard: Guard | None,
    findings: Findings,
) -> FittedList:
    """Complete a nested group. A column is in every model from the first that uses it."""
    assert isinstance(group.terms, ProductTerms)
    schema, posterior = rows.schema, weights[POSTERIOR]
    used = group.terms.columns_used(len(schema.columns))
    term_inclusion = posterior @ (np.arange(len(used)) < group.coefficients.sizes[:, None])
    return FittedList(
        schema=schema,
        target_name=rows.target_name,
        count=rows.count,
        groups=(group,),
        weights=weights,
        inclusion=(used * term_inclusion[:, None]).max(axis=0, initial=0.0),
        median_model=int(median_model(posterior)),
        guard=guard,
        findings=findings,
    )
