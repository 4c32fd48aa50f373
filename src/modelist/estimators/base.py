"""What every estimator does once it has a fitted list."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import check_count
from modelist.common.files import PathLike
from modelist.common.threads import map_threads, serial_blas
from modelist.data.frames import Frame
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.data.training import Training, read_training
from modelist.fitted import intervals, overview, rules
from modelist.fitted.archive import write_archive
from modelist.fitted.model_list import FittedList
from modelist.fitted.summary import Summary

_ROWS_A_TASK = 16_384


class ListRegressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass stores its options, among them these three, and writes `_search`."""

    rule: str
    factors: Any
    random_state: Any

    fitted_list_: FittedList
    _saved_as: ClassVar[str]  # the estimator's name in a saved file
    _saved_attributes: ClassVar[tuple[str, ...]] = ("fitted_list_",)
    _unavailable_rules: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def _search(self, training: Training) -> FittedList:
        """Check the options and find the list."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the list of models and their weights.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_columns)
            Text and categorical columns are factors. Cells may be missing.
        y : array of shape (n_rows,)
            Finite numbers.
        sample_weight : array of shape (n_rows,), optional
            Counts: 2 stands for the row twice, and 0 for no row.
        """
        rules.check_available(self.rule, self._unavailable_rules)
        with serial_blas():
            self.fitted_list_ = self._search(read_training(X, y, sample_weight, self.factors))
        return self

    def predict(self, X: Any, rule: str | None = None) -> Floats:
        """Predict each row by `rule`, or by the estimator's own."""
        rule = self.rule if rule is None else rule
        fitted = self._list_for(rule)
        return self._by_rows(lambda table: rules.predict(fitted, table, rule), X)

    def predict_interval(self, X: Any, level: float = 0.9, kind: str = "observation") -> Floats:
        """Central intervals of the predictive mixture, with shape (n_rows, 2).

        `kind="observation"` is for a new value of the target, and `kind="mean"` for the
        regression function. Both include the uncertainty about the model.
        """
        fitted = self._list
        return self._by_rows(lambda rows: intervals.predict_interval(fitted, rows, level, kind), X)

    def chosen_model(self, X: Any, rule: str = "pwm") -> Ints:
        """The position in `weights_` of the model that "pwm", "bb" or "best" uses at each row."""
        return rules.chosen_models(self._list, self._table(X), rule)

    def extrapolated(self, X: Any) -> Bools:
        """Flag each row that has a number outside its training range, or an unseen level."""
        chunks = self._list.chunks(self._table(X, warn=False), width=0)
        return np.concatenate([chunk.extrapolated() for chunk in chunks])

    def summary(self) -> Summary:
        """Describe the fit. Print it, show it in a notebook, or read its `tables`."""
        return overview.summarise(self._list, type(self).__name__, self.rule)

    def diagnose(self, X: Any, y: Any, *, held_out: bool = False, **options: Any) -> Any:
        """Judge the list on rows that it did not see.

        `X` and `y` are the training table, on whose folds clones are refitted. With
        `held_out=True` they are new rows, on which this model is scored.
        """
        diagnosis = import_module("modelist.assess.diagnosis")
        return diagnosis.diagnose(self, X, y, held_out=held_out, **options)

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
        return len(self._list.schema.input_names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._list.schema.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self._list.schema.input_names, dtype=object)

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

    def _table(self, X: Any, warn: bool = True) -> Table:
        return Table(self._schema, self._schema.encode(Frame(X), warn))

    def _by_rows(self, work: Callable[[Table], Floats], X: Any) -> Floats:
        """Share a long table among the estimator's threads, in parts of a fixed size."""
        table = self._table(X)
        if table.n_rows <= _ROWS_A_TASK:
            return work(table)
        parts = row_chunks(table.n_rows, width=1, cells=_ROWS_A_TASK)
        n_jobs = getattr(self, "n_jobs", 1)
        with serial_blas():
            return np.concatenate(map_threads(lambda rows: work(table.take(rows)), parts, n_jobs))

    def _generator(self) -> np.random.Generator:
        """The source of randomness for one fit, by scikit-learn's meanings of `random_state`."""
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        elif seed is not None and not isinstance(seed, np.random.Generator):
            seed = check_count("random_state", seed, low=0)
        return np.random.default_rng(seed)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_list_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
