"""The predictive distribution at some rows, which every interval and probability is read from."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import InputError, check_choice, check_level
from modelist.common.random import generator
from modelist.data.table import Table
from modelist.fitted.components import mixture_at
from modelist.fitted.gaps import N_COMPLETIONS, has_gaps, over_gaps
from modelist.fitted.laws import ContinuousLaw, CountLaw
from modelist.fitted.model_list import POSTERIOR, FittedList

KINDS = ("observation", "mean")
_KEPT_CELLS = 2**23  # a larger table's mixtures are formed anew for each question


def central_tails(level: float) -> Floats:
    """The probabilities at the two ends of the central interval that holds this share."""
    return np.asarray((1 + check_level(level) * np.array([-1, 1])) / 2)


class Predictive:
    """The distribution of the target at each row, with the methods of a frozen SciPy one.

    Arguments broadcast against the rows, which are the last axis: `ppf([[0.05], [0.95]])` has the
    shape (2, rows). `kind="mean"` is the distribution of the regression function instead.

    Examples
    --------
    >>> from modelist import NestedRegressor
    >>> model = NestedRegressor().fit([[0], [1], [2], [3], [4], [5]], [0, 1.1, 1.9, 3, 4.1, 5])
    >>> model.predict_distribution([[1], [4]]).sf(2.5).round(1)
    array([0., 1.])
    """

    def __init__(
        self,
        fitted: FittedList,
        table: Table,
        kind: str = "observation",
        mean: Callable[[], Floats] | None = None,
    ) -> None:
        self._fitted, self._table, self._mean = fitted, table, mean
        self._observed = check_choice("kind", kind, KINDS) == "observation"

    def __len__(self) -> int:
        return self._table.n_rows

    def __repr__(self) -> str:
        return f"<Predictive: {self._fitted.family}, {len(self)} rows>"

    def mean(self) -> Floats:
        """The average of the models' means, as the rule "bma" predicts."""
        if self._mean is not None:
            return self._mean()
        fitted = self._fitted
        average = partial(fitted.predict_average, name=POSTERIOR, weights=fitted.posterior)
        return over_gaps(average, fitted, self._table)

    def var(self) -> Floats:
        """The variance. On a log scale it is a normal's, since a Student-t's is infinite there."""
        return self._each(lambda law, _: law.variance(), 0.0)

    def std(self) -> Floats:
        return np.sqrt(self.var())

    def median(self) -> Floats:
        return self.ppf(0.5)

    def cdf(self, x: Any) -> Floats:
        """The probability of at most x."""
        return self._each(lambda law, values: law.cdf(values), x)

    def sf(self, x: Any) -> Floats:
        """The probability of more than x."""
        return 1 - self.cdf(x)

    def ppf(self, q: Any) -> Floats:
        """The least value at which `cdf` reaches q."""
        q = np.asarray(q, dtype=np.float64)
        return self._each(
            lambda law, values: law.ppf(values), np.where(abs(q - 0.5) > 0.5, np.nan, q)
        )

    def isf(self, q: Any) -> Floats:
        return self.ppf(1 - np.asarray(q))

    def logpdf(self, x: Any) -> Floats:
        """The log of the density or, for counts, of the probability."""
        return self._each(lambda law, values: law.log_density(values), x)

    logpmf = logpdf

    def pdf(self, x: Any) -> Floats:
        return np.exp(self.logpdf(x))

    pmf = pdf

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        """The lower and upper ends of the central interval that holds this share."""
        low, high = self.ppf(central_tails(confidence)[:, None])
        return low, high

    def rvs(self, size: Any = None, random_state: Any = None) -> Floats:
        """Independent draws, with an axis for the rows after `size` unless that ends in one."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        if not shape or (shape[-1] != len(self) and len(self) > 1):
            shape = (*shape, len(self))
        return self.ppf(generator(random_state).random(shape))

    def _each(self, work: Callable[[ContinuousLaw, Floats], Floats], values: Any) -> Floats:
        """Apply a law's method to values that broadcast against the rows. NaN stays NaN."""
        values = np.asarray(values, dtype=np.float64)
        try:
            shape = np.broadcast_shapes(values.shape, (len(self),))
        except ValueError:
            raise InputError(
                f"Values of shape {values.shape} do not fit {len(self)} rows, which are the last "
                "axis. For several values at every row, give them as a column."
            ) from None
        values = np.broadcast_to(values, shape).reshape(-1, len(self))
        found, known = np.empty(values.shape), np.where(np.isnan(values), 0.5, values)
        for rows, law in self._kept or self._laws():
            found[:, rows] = np.reshape(
                [work(law, line) for line in known[:, rows]], (-1, len(rows))
            )
        return np.where(np.isnan(values), np.nan, found).reshape(shape)

    @cached_property
    def _kept(self) -> list[tuple[Ints, ContinuousLaw]]:
        return list(self._laws()) if len(self) * self._n_components <= _KEPT_CELLS else []

    @property
    def _n_components(self) -> int:
        return len(self._fitted)

    @property
    def _width(self) -> int:
        """The cells that a law works with for each row."""
        return sum(group.working_width + N_COMPLETIONS for group in self._fitted.groups)

    def _laws(self) -> Iterator[tuple[Ints, ContinuousLaw]]:
        """The complete rows and then those with gaps, a few at a time."""
        table = self._table
        incomplete = has_gaps(self._fitted, table)
        for with_gaps in (False, True):
            alike = np.flatnonzero(incomplete == with_gaps)
            for cut in row_chunks(len(alike), self._width + 4 * len(table.values)):
                rows = alike[cut]
                yield (
                    rows,
                    self._law(table if len(rows) == len(self) else table.take(rows), with_gaps),
                )

    def _law(self, table: Table, with_gaps: bool) -> ContinuousLaw:
        fitted = self._fitted
        counted = self._observed and fitted.likelihood.discrete
        mixture = mixture_at(fitted, table, self._observed and not counted, with_gaps)
        if counted:
            return CountLaw(fitted, table, mixture, normal=not with_gaps)
        shift = 0.0 if self._observed else fitted.mean_shift(mixture.mean, table)
        normal = fitted.family == "gaussian" or not (with_gaps or fitted.family == "binomial")
        return ContinuousLaw(fitted, table, mixture, shift, normal)
