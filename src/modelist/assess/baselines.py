"""The plain predictors that any model should beat. They take the same tables as the estimators."""

from typing import Any, Self

import numpy as np
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge, RidgeCV

from modelist.common.arrays import Floats
from modelist.data.columns import Number
from modelist.data.frames import Frame
from modelist.data.rows import read_rows
from modelist.data.table import Axis, Table

_PENALTIES = np.logspace(-3, 5, 17)
_MOST_LEVELS = 500
_TUNING_ROWS = (
    20_000  # leave-one-out costs many times the fit, and more rows barely move the penalty
)


class _Baseline(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Intervals are Student-t, of one width, from the leave-one-out error."""

    spread_: float
    count_: int

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        reach = stdtrit(max(self.count_ - 1, 1), (1 + level) / 2) * self.spread_
        return np.asarray(self.predict(X)[:, None] + [-reach, reach])


class MeanBaseline(_Baseline):
    """Predict the mean of the training targets."""

    def fit(self, X: Any, y: Floats) -> Self:
        self.mean_, self.count_ = float(y.mean()), len(y)
        self.spread_ = float(y.std() * len(y) / max(len(y) - 1, 1))
        return self

    def predict(self, X: Any) -> Floats:
        return np.full(Frame(X).n_rows, self.mean_)


class RidgeBaseline(_Baseline):
    """Ridge regression on standardised numbers and indicators, tuned by leave-one-out error.

    A missing number is its column's median, with an indicator.
    """

    def __init__(self, factors: Any = None) -> None:
        self.factors = factors

    def fit(self, X: Any, y: Floats) -> Self:
        data = read_rows(X, y, factors=self.factors)
        values = data.table.coordinates(Axis.RAW)
        self.schema_, self.count_ = data.schema, len(y)
        self.centres_, self.scales_ = values.mean(axis=1), values.std(axis=1)
        design, some = self._design(data.table), slice(None, None, len(y) // _TUNING_ROWS + 1)
        tuned = RidgeCV(_PENALTIES).fit(design[some], y[some])
        self.ridge_ = Ridge(tuned.alpha_, copy_X=False).fit(design, y)
        self.spread_ = float(np.sqrt(-tuned.best_score_))
        return self

    def predict(self, X: Any) -> Floats:
        table = Table(self.schema_, self.schema_.encode(Frame(X), warn=False))
        return np.asarray(self.ridge_.predict(self._design(table)))

    def _design(self, table: Table) -> Floats:
        parts = [np.zeros(table.n_rows)]  # so that a table with no usable column still fits
        for place, column in enumerate(self.schema_.columns):
            values = table.coordinates(Axis.RAW)[place]
            if isinstance(column, Number):
                parts.append((values - self.centres_[place]) / (self.scales_[place] or 1.0))
            else:
                commonest = np.argsort(-column.shares, kind="stable")[:_MOST_LEVELS]
                parts.extend(values == commonest[:, None])
            if column.has_missing:
                parts.append(table.missing[place])
        return np.column_stack(parts)
