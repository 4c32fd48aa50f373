"""The linear baseline of a comparison. It takes the same tables as the estimators."""

from typing import Any, Self

import numpy as np
from scipy.special import stdtrit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, RidgeCV

from modelist.common.arrays import Floats
from modelist.data.columns import Number
from modelist.data.frames import Frame
from modelist.data.schema import learn_schema
from modelist.data.table import Axis, Table

_PENALTIES = np.logspace(-3, 5, 17)
_MOST_LEVELS = 500
_TUNING_ROWS = 20_000  # leave-one-out costs many fits, and more rows barely move the penalty
_ITERATIONS = 1000


def student_interval(centres: Floats, spread: float, count: float, level: float) -> Floats:
    """Intervals of one width, with shape (rows, 2)."""
    reach = stdtrit(max(count - 1, 1), (1 + level) / 2) * spread
    return np.asarray(centres[:, None] + [-reach, reach])


class LinearBaseline(BaseEstimator):  # type: ignore[misc]
    """A linear model of standardised numbers and indicators. A gap gets an indicator too."""

    def __init__(self, factors: Any = None, roles: Any = None) -> None:
        self.factors = factors
        self.roles = roles

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        self.schema_ = learn_schema(Frame(X), weights, self.factors, self.roles)
        table = self._table(X)
        values = table.coordinates(Axis.RAW)
        self.centres_, self.scales_ = values.mean(axis=1), values.std(axis=1)
        self._solve(table, y, weights)
        return self

    def _solve(self, table: Table, y: Any, weights: Floats) -> None:
        raise NotImplementedError

    def _table(self, X: Any) -> Table:
        return Table.of(self.schema_, Frame(X), warn=False)

    def _design(self, table: Table) -> Floats:
        parts = [np.zeros(table.n_rows)]  # so that a table with no usable column still fits
        for place, column in enumerate(self.schema_.columns):
            values = table.coordinates(Axis.RAW)[place]
            if isinstance(column, Number):
                parts.append((values - self.centres_[place]) / (self.scales_[place] or 1.0))
            elif place != self.schema_.group:
                commonest = column.commonest(_MOST_LEVELS)
                parts.extend(values == commonest[:, None])
            if column.has_missing:
                parts.append(table.missing[place])
        return np.column_stack(parts)


class RidgeBaseline(LinearBaseline):
    """Ridge regression, with its penalty and its intervals from the leave-one-out error."""

    def _solve(self, table: Table, y: Floats, weights: Floats) -> None:
        design, some = self._design(table), slice(None, None, len(y) // _TUNING_ROWS + 1)
        tuned = RidgeCV(_PENALTIES).fit(design[some], y[some], weights[some])
        self.model_ = Ridge(tuned.alpha_, copy_X=False).fit(design, y, weights)
        self.spread_, self.count_ = float(np.sqrt(-tuned.best_score_)), len(y)

    def predict(self, X: Any) -> Floats:
        return np.asarray(self.model_.predict(self._design(self._table(X))))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        return student_interval(self.predict(X), self.spread_, self.count_, level)


class PoissonBaseline(LinearBaseline):
    """A log-linear model of the rate, with a standard normal prior on each coefficient."""

    def _solve(self, table: Table, y: Floats, weights: Floats) -> None:
        exposures = np.ones(len(y)) * np.exp(table.offset)
        # In units of the mean rate the solver's tolerance suits any table. Half a count keeps
        # that rate above zero.
        events = weights @ y + 0.5
        self.rate_ = events / (weights @ exposures)
        rates = (y + 0.5 / len(y)) / (exposures * self.rate_)
        self.model_ = PoissonRegressor(alpha=1 / events, max_iter=_ITERATIONS)
        self.model_.fit(self._design(table), rates, weights * exposures)

    def predict(self, X: Any) -> Floats:
        table = self._table(X)
        rates = self.rate_ * self.model_.predict(self._design(table))
        return np.asarray(rates * np.exp(table.offset))


class LogisticBaseline(LinearBaseline):
    """Logistic regression of classes, with a standard normal prior on each coefficient."""

    def _solve(self, table: Table, y: Any, weights: Floats) -> None:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = LogisticRegression(max_iter=_ITERATIONS)
        self.model_.fit(self._design(table), codes, weights)

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.model_.predict_proba(self._design(self._table(X))))


class BinomialBaseline(LogisticBaseline):
    """The same for successes in trials: each row stands once as a success and once as a failure."""

    def _solve(self, table: Table, y: Floats, weights: Floats) -> None:
        twice = table.take(np.tile(np.arange(len(y)), 2))
        counts = np.concatenate((weights * (table.n_trials - y), weights * y))
        super()._solve(twice, np.repeat([0, 1], len(y)), counts)

    def predict(self, X: Any) -> Floats:
        return self.predict_proba(X)[:, 1] * self._table(X).n_trials
