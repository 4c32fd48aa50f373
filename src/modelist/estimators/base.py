"""What every estimator does once it has a fitted list."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from modelist.common import errors
from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import InputError, check_count
from modelist.common.files import PathLike
from modelist.common.random import generator
from modelist.common.threads import map_threads, serial_blas
from modelist.data.frames import Frame
from modelist.data.rows import Rows, read_rows
from modelist.data.schema import ROLES, Schema
from modelist.data.table import Table
from modelist.fitted import overview, rules
from modelist.fitted.draws import Draws
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.summary import Summary
from modelist.questions.equation import equation
from modelist.saving.archive import write_archive

if TYPE_CHECKING:
    from modelist.assess.diagnosis import Diagnosis

_ROWS_A_TASK = 16_384
_MAX_DRAWN_CELLS = 2**29


class ListEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass stores its options, among them these four, and writes `_search`."""

    rule: str
    weighting: str
    factors: Any
    random_state: Any

    fitted_list_: FittedList
    _saved_as: ClassVar[str]  # the estimator's name in a saved file
    _saved_attributes: ClassVar[tuple[str, ...]] = ("fitted_list_",)
    _unavailable_rules: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def _search(self, training: Rows) -> FittedList:
        """Check the options and find the list."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the list of models and their weights.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_columns)
            Text and categorical columns are factors. Cells may be missing.
        y : array of shape (n_rows,)
            Finite numbers or, for a classifier, labels.
        sample_weight : array of shape (n_rows,), optional
            What a weight means is set by `weighting`. A row of weight 0 is absent.

        Returns
        -------
        self
        """
        rules.check_available(self.rule, self._unavailable_rules)
        with serial_blas():
            self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self.fitted_list_ = self._search(self._read(X, y, sample_weight))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        roles = {role: getattr(self, role, None) for role in ROLES}
        return read_rows(X, y, sample_weight, self.factors, self.weighting, roles)

    def predict_distribution(
        self, X: Any, kind: str = "observation", label: Any = None
    ) -> Predictive:
        """The predictive distribution at each row, as a frozen SciPy distribution.

        Parameters
        ----------
        X : array or frame
        kind : {"observation", "mean"}
            Of a new value of the target, or of the regression function.
        label : optional
            For a classifier, the class that is asked about; the last unless given.

        Returns
        -------
        Predictive
            It has `mean`, `std`, `cdf`, `sf`, `ppf`, `interval`, `rvs` and `logpdf` or `logpmf`.
        """
        return self._predictive(self._table(X), kind, label)

    def draws(self, X: Any, n: int, random_state: Any = None, label: Any = None) -> Floats:
        """Draw whole regression functions from the posterior, and evaluate them.

        Parameters
        ----------
        X : array or frame
        n : int
            The number of draws.
        random_state : int or Generator, optional
            With the same seed and `n`, a draw is the same function at whatever rows.
        label : optional
            For a classifier, the class whose probability is drawn; the last unless given.

        Returns
        -------
        ndarray of shape (n, n_rows)
            On the scale of `predict`, without noise.
        """
        table = self._table(X)
        n = check_count("n", n, high=min(_MAX_DRAWN_CELLS // table.n_rows, 1_000_000))
        return self._functions(n, random_state, label)(table)

    def chosen_model(self, X: Any, rule: str = "pwm") -> Ints:
        """The position in `weights_` of the model that "pwm", "bb" or "best" uses at each row."""
        return rules.chosen_models(self._list, self._table(X), rule)

    def extrapolated(self, X: Any) -> Bools:
        """Flag each row with a number outside its range, a new combination or an unseen level."""
        chunks = self._list.chunks(self._table(X, warn=False), width=0)
        return np.concatenate([chunk.extrapolated() for chunk in chunks])

    def summary(self) -> Summary:
        """Describe the fit. Print it, show it in a notebook, or read its `tables`."""
        return overview.summarise(self._list, type(self).__name__, self.rule)

    def equation(
        self,
        style: str = "text",
        path: PathLike | None = None,
        *,
        rule: str | None = None,
        label: Any = None,
    ) -> Any:
        """The prediction as an equation in the table's own columns and units, with all its digits.

        Parameters
        ----------
        style : {"text", "python", "excel"}
            Text to read, a module whose `predict(row)` takes a mapping, or a workbook.
        path : str or path, optional
            A file to write it to as well.
        rule : str, optional
            The estimator's own unless given. A rule that takes a median has no equation.
        label : optional
            For a classifier, the class whose probability is meant; the last unless given.

        Returns
        -------
        str, or for "excel" the bytes of an .xlsx file

        Examples
        --------
        >>> from modelist import NestedRegressor
        >>> model = NestedRegressor().fit([[0], [1], [2], [3], [4], [5]], [1, 3, 5, 7, 9, 11.01])
        >>> model.equation().split()[:2]
        ['y', '=']
        """
        return equation(self, style, path, self.rule if rule is None else rule, label)

    def diagnose(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        held_out: bool = False,
        p: float | Sequence[float] = (1, 2),
        level: float = 0.9,
        folds: int | None = None,
        groups: Any = None,
        time: Any = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> "Diagnosis":
        """Judge the model on rows that it did not see.

        Parameters
        ----------
        X, y, sample_weight : the training table, as for `fit`
            Clones are refitted on its folds, and the weights count in every figure.
        held_out : bool
            Whether these are new rows instead, on which this model itself is scored.
        p : float or list of float
            The exponents of the losses |error|^p.
        level : float
            The level of the intervals whose coverage is measured.
        folds, groups, time, random_state, n_jobs
            As in `compare`. Where there are groups or units, there are two sets of figures: for
            a new one, and for a new row of a known one.

        Returns
        -------
        Diagnosis
            Print it, or read its `verdict`, `scores`, `coverage` and `rows`.

        References
        ----------
        Clarke, Clarke and Yu (2013), sections 3 to 6.

        Examples
        --------
        >>> from modelist import NestedRegressor
        >>> X = np.linspace(0, 1, 50)[:, None]
        >>> NestedRegressor().fit(X, X[:, 0] ** 2).diagnose(X, X[:, 0] ** 2).verdict.predictable
        True
        """
        from modelist.assess.diagnosis import diagnose  # not at the top: `predict` need not wait

        folding = folds, groups, time, random_state
        return diagnose(self, X, y, sample_weight, held_out, p, level, folding, n_jobs)

    def save(self, path: PathLike) -> None:
        """Write the model atomically, in a form that `modelist.load` reads without running code."""
        self._list  # noqa: B018  # refuse a model that is not fitted
        options = self.get_params(deep=False)
        if isinstance(self.random_state, np.random.Generator | np.random.RandomState):
            options["random_state"] = None
        fitted = {name: getattr(self, name) for name in self._saved_attributes}
        write_archive(path, self._saved_as, {"options": options, "fitted": fitted}, self._list)

    @property
    def weights_(self) -> Floats:
        """The posterior weight of each model, in list order."""
        return self._list.posterior.copy()

    @property
    def inclusion_(self) -> pd.Series:
        """The weight of the models that use each column."""
        return overview.inclusion_series(self._list)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the training table, used or not."""
        return len(self._list.schema.input_names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if those were text."""
        if not self._has_names:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self._list.schema.input_names, dtype=object)

    @property
    def _has_names(self) -> bool:
        return self._schema.named and self._schema.text_names

    @property
    def _list(self) -> FittedList:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self.fitted_list_

    def _list_for(self, rule: str) -> FittedList:
        """The list to predict with. A stream finds some weights only when a rule needs them."""
        return self._list

    @property
    def _schema(self) -> Schema:
        return self._list.schema

    def _table(self, X: Any, warn: bool = True, schema: Schema | None = None) -> Table:
        frame = Frame(X)
        table = Table.of(schema or self._schema, frame, warn)
        if warn and table.schema.named and table.schema.text_names and not frame.named:
            errors.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names. Its columns are taken in the order of the fit.",
                stacklevel=3,
            )
        return table

    def _list_of(self, label: Any) -> FittedList:
        """The list that answers for a class."""
        if label is not None:
            raise InputError(f"label is for classifiers; a {type(self).__name__} has no classes.")
        return self._list

    def _mean(self, table: Table, label: Any = None) -> Floats:
        """The posterior mean of the target, or the probability of a class."""
        return Predictive(self._list_of(label), table).mean()

    def _predictive(self, table: Table, kind: str, label: Any = None) -> Predictive:
        return Predictive(self._list_of(label), table, kind, lambda: self._mean(table, label))

    def _functions(self, n: int, random_state: Any, label: Any = None) -> Callable[[Table], Floats]:
        """n posterior draws, as one function from a table to an array of shape (n, rows)."""
        return Draws.of(self._list_of(label), n, generator(random_state))

    def _by_rows(self, work: Callable[[Table], Floats], table: Table) -> Floats:
        """Share a long table among the estimator's threads, in parts of a fixed size."""
        if table.n_rows <= _ROWS_A_TASK:
            return work(table)
        parts = row_chunks(table.n_rows, width=1, cells=_ROWS_A_TASK)
        n_jobs = getattr(self, "n_jobs", 1)
        with serial_blas():
            return np.concatenate(map_threads(lambda rows: work(table.take(rows)), parts, n_jobs))

    def _generator(self) -> np.random.Generator:
        """The source of randomness for one fit."""
        return generator(self.random_state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._saved_attributes[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ListRegressor(RegressorMixin, ListEstimator):  # type: ignore[misc]
    """An estimator of a number or a count."""

    def predict(self, X: Any, rule: str | None = None, return_std: bool = False) -> Any:
        """Predict each row.

        Parameters
        ----------
        X : array or frame
        rule : str, optional
            How to combine the models; the estimator's own rule unless given.
        return_std : bool
            Whether to return the SD of a new observation too.

        Returns
        -------
        ndarray of shape (n_rows,), or with `return_std` a pair of them
        """
        rule = self.rule if rule is None else rule
        fitted, table = self._list_for(rule), self._table(X)
        predictions = self._by_rows(lambda rows: rules.predict(fitted, rows, rule), table)
        if not return_std:
            return predictions
        return predictions, self._by_rows(lambda r: self._predictive(r, "observation").std(), table)

    def predict_interval(self, X: Any, level: float = 0.9, kind: str = "observation") -> Floats:
        """Central intervals of the predictive distribution.

        Parameters
        ----------
        X : array or frame
        level : float
            The probability that an interval holds.
        kind : {"observation", "mean"}
            For a new value of the target, or for the regression function. Both include the
            uncertainty about the model, about missing cells, and about new levels and groups.

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """

        def limits(rows: Table) -> Floats:
            return np.column_stack(self._predictive(rows, kind).interval(level))

        return self._by_rows(limits, self._table(X))
