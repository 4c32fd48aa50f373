"""Differences between scenarios, with the uncertainty about the model in their intervals."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelist.assess.selection import is_blend
from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import InputError
from modelist.common.random import some_rows
from modelist.common.threads import serial_blas
from modelist.data.columns import Factor
from modelist.data.table import Axis, Table
from modelist.fitted.importance import Function
from modelist.fitted.mixture import Mixture
from modelist.fitted.predictive import central_tails
from modelist.fitted.target import TargetScale
from modelist.questions.values import is_two_valued, with_columns

COLUMNS = ["estimate", "sd", "lower", "upper", "p_positive"]
_DRAWS = 4_000
_MOST_ROWS = 1_000  # of an average, at which draws are taken
# On each side of a slope, as shares of the middle of a column's range. Sampled functions have
# steps and kinks, which a short step would hit or miss by luck.
_HALF_STEP, _HALF_STEP_IF_SAMPLED = 0.005, 0.15


class _Differences:
    """The posterior of f(first) - f(second), row by row or in a weighted sum over the rows."""

    def __init__(self, model: Any, level: float, label: Any) -> None:
        self._model, self._fitted, self._label = model, model._list, label
        self._tails = central_tails(level)

    def __call__(self, first: Table, second: Table, weights: Floats | None = None) -> Floats:
        """`COLUMNS` for each row or for the sum, with shape (rows, 5)."""
        model, width = self._model, _DRAWS + len(self._fitted)
        estimates = model._mean(first, self._label) - model._mean(second, self._label)
        spread = self._exact if self._is_linear(first) and self._is_linear(second) else self._drawn
        if weights is None:
            cuts = row_chunks(first.n_rows, width)
            spreads = [spread(first.take(cut), second.take(cut), None) for cut in cuts]
            return np.column_stack((estimates, np.concatenate(spreads)))
        some = some_rows(len(weights), _MOST_ROWS)
        shares = weights[some] * len(weights) / len(some)
        shift = weights @ estimates - shares @ estimates[some]
        return np.column_stack(
            ([weights @ estimates], spread(first.take(some), second.take(some), shares, shift))
        )

    def _is_linear(self, table: Table) -> bool:
        """Whether each model's difference is linear in its coefficients, and so a Student-t."""
        fitted = self._fitted
        return (
            fitted.family == "gaussian"
            and all(g.spread is not None and not g.target.bend for g in fitted.groups)
            and all(g.group_sd is None or not g.terms.new_units(table).any() for g in fitted.groups)
            and not (table.missing | table.unseen).any()
            and (fitted.guard is None or not table.extrapolated().any())
        )

    def _exact(
        self, first: Table, second: Table, weights: Floats | None, shift: float = 0.0
    ) -> Floats:
        fitted, locations, scales, dof = self._fitted, [], [], []
        models: Ints = fitted.models_that_count
        for group, own in fitted.members(models):
            terms = group.terms.evaluate(first) - group.terms.evaluate(second)
            terms = terms if weights is None else terms @ weights[:, None]
            variances = group.spread.slope_variances(terms, group.coefficients, own)
            locations.append(group.target.scale * group.coefficients.take(own).dense() @ terms)
            scales.append(group.target.scale * np.sqrt(variances))
            dof.append(group.dof[own])
        location, scale, shares = np.vstack(locations) + shift, np.vstack(scales), fitted.posterior
        law, mirrored = (
            Mixture([TargetScale()], [sign * location], [scale], shares[models], np.hstack(dof))
            for sign in (1, -1)
        )
        # A model that lacks the columns puts its weight on zero itself, which is not positive.
        at_zero = shares[models] @ ((location == 0) & (scale == 0))
        positive = (mirrored.cdf(np.zeros(len(law.sd))) - at_zero / 2).clip(0, 1)
        limits = np.array([law.quantile(tail) for tail in self._tails])
        return np.column_stack(
            (law.sd, np.where(abs(limits) < 1e-7 * law.sd, 0, limits).T, positive)
        )

    @cached_property
    def _functions(self) -> Function:
        functions: Function = self._model._functions(_DRAWS, 0, self._label)
        return functions

    def _drawn(
        self, first: Table, second: Table, weights: Floats | None, shift: float = 0.0
    ) -> Floats:
        draws = self._functions(first) - self._functions(second)
        draws = draws if weights is None else draws @ weights[:, None] + shift
        limits = np.quantile(draws, self._tails, axis=0)
        return np.column_stack((draws.std(axis=0), limits.T, (draws > 0).mean(axis=0)))


def contrast(
    model: Any, A: Any, B: Any, average: bool = False, level: float = 0.95, *, label: Any = None
) -> pd.DataFrame:
    """The regression function at the rows of A, less that at the rows of B.

    Parameters
    ----------
    model : fitted estimator
    A, B : array or frame
        Two scenarios, row for row. Either may be one row, which is set against all of the other's.
    average : bool
        Whether to give the mean of the differences, rather than each.
    level : float
        The probability that an interval holds. It is for the mean difference, without noise.
    label : optional
        For a classifier, the class whose probability is meant; the last unless given.

    Returns
    -------
    DataFrame
        `estimate`, `sd`, `lower`, `upper`, and `p_positive`, the probability that A is above B.

    Examples
    --------
    >>> from modelist import SubsetRegressor, load_concrete
    >>> X, y = load_concrete()
    >>> richer = X.assign(cement=X["cement"] + 10)
    >>> contrast(SubsetRegressor().fit(X, y), richer, X, average=True)["p_positive"].round(3).item()
    1.0
    """
    first, second = model._table(A), model._table(B)
    count = max(first.n_rows, second.n_rows)
    if {first.n_rows, second.n_rows} - {1, count}:
        raise InputError(
            f"A has {first.n_rows} rows and B has {second.n_rows}; they must have as many, "
            "or one of them a single row."
        )
    index = getattr(A if first.n_rows == count else B, "index", None)
    first, second = (table.take(np.arange(count) % table.n_rows) for table in (first, second))
    weights = np.full(count, 1 / count) if average else None
    with serial_blas():
        found = _Differences(model, level, label)(first, second, weights)
    labelled = isinstance(index, pd.Index) and not average
    return pd.DataFrame(found, index if labelled else None, COLUMNS)


def effects(model: Any, X: Any, level: float = 0.95, *, label: Any = None) -> pd.DataFrame:
    """Each column's effect on the prediction, averaged over the rows of X.

    A number's effect is its slope, for one of its own units. A level's is the difference from the
    factor's first level, and that of a column of 0 and 1 is the difference between the two.

    Parameters
    ----------
    model : fitted estimator
    X : array or frame
    level : float
        The probability that an interval holds.
    label : optional
        For a classifier, the class whose probability is meant; the last unless given.

    Returns
    -------
    DataFrame
        The columns of `contrast`, with a row for each number and each `factor=level`.

    Examples
    --------
    >>> from modelist import SubsetRegressor, load_concrete
    >>> X, y = load_concrete()
    >>> effects(SubsetRegressor().fit(X, y), X).loc["age", "estimate"].round(2).item()
    0.11
    """
    table, differences = model._table(X), _Differences(model, level, label)
    step = _HALF_STEP_IF_SAMPLED if is_blend(model._list) else _HALF_STEP
    with serial_blas():
        found = {name: differences(a, b, w)[0] for name, a, b, w in _scenarios(table, step)}
    index = pd.Index(list(found), name="column")
    return pd.DataFrame(np.reshape(list(found.values()), (-1, len(COLUMNS))), index, COLUMNS)


def _scenarios(table: Table, step: float) -> Iterator[tuple[str, Table, Table, Floats]]:
    """For each effect, two tables and the weights that turn their differences into it."""
    evenly = np.full(table.n_rows, 1 / table.n_rows)
    for place, column in enumerate(table.schema.columns):
        base = with_columns(table, {place: 0.0})
        if isinstance(column, Factor):
            for code in range(1, len(column.levels)) if place != table.schema.group else ():
                name = f"{column.name}={column.levels[code]}"
                yield name, with_columns(table, {place: code}), base, evenly
        elif is_two_valued(column):
            yield column.name, with_columns(table, {place: 1.0}), base, evenly
        elif column.high > column.low:
            half = np.ptp(np.interp([-0.5, 0.5], column.rank_axis, column.knots)) * step
            x = table.coordinates(Axis.RAW)[place]
            # A step past the edge of the data would bring in the doubt that lies there.
            low, high = np.minimum(x, column.low), np.maximum(x, column.high)
            above, below = np.minimum(x + half, high), np.maximum(x - half, low)
            pair = (with_columns(table, {place: side}) for side in (above, below))
            yield column.name, next(pair), next(pair), evenly / (above - below)
