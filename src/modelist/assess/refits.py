"""Refit any estimator on folds, and measure its final predictive error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, Self, TypeVar

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from modelist.assess.errors import Estimate, check_power, lp_error
from modelist.assess.folds import Folds, Splitter
from modelist.assess.outcomes import Classes, Outcomes, outcomes_of
from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError, quietly
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.data.frames import Frame
from modelist.data.labels import read_classes
from modelist.data.rows import Rows, read_target, read_weights, target_name
from modelist.data.schema import ROLES, Schema, learn_schema
from modelist.data.table import Table
from modelist.data.weights import as_counts

Result = TypeVar("Result")


@dataclass(frozen=True)
class Refit:
    """A fitted model, the outcomes that it learnt from, and rows that it has not seen."""

    model: Any
    seconds: float
    learnt: Outcomes
    X: Any
    unseen: Outcomes

    def at_the_mean_weight(self, predictions: Floats) -> Floats:
        """The targets, with errors scaled to the precision that the model's intervals are for."""
        y, weights = self.unseen.y, self.unseen.weights / self.learnt.weights.mean()
        if getattr(self.model, "weighting", "") != "precision" or not self.unseen.continuous:
            return y
        return np.asarray(predictions + (y - predictions) * np.sqrt(weights))


@dataclass(frozen=True)
class Testbed:
    """The rows of positive weight, both as the user gave them and encoded."""

    __test__ = False  # pytest would take the name for one of its own

    X: Any
    rows: Rows
    outcomes: Outcomes
    sample_weight: Any
    counted: Bools
    """Which of the user's rows these are."""

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        schema: Schema,
        weighting: str = "relative",
        family: str = "gaussian",
        labels: tuple[Any, ...] | None = None,
    ) -> Self:
        """`labels` are the classes known so far, or None if the target is not of classes."""
        frame, name = Frame(X), target_name(y)
        if labels is not None:
            codes, found = read_classes(y)
            labels = (*labels, *(label for label in found if label not in labels))
            y = pd.Series(np.array([labels.index(label) for label in found])[codes], name=name)
        weights = read_weights(sample_weight, frame.n_rows)
        targets, table = read_target(y, frame.n_rows), Table.of(schema, frame, warn=False)
        rows, counted = Rows(table, targets, as_counts(weights, weighting), name), weights > 0
        if not counted.all():
            X, rows = take_rows(X, np.flatnonzero(counted)), rows.take(counted)
        given = None if sample_weight is None else weights[counted]
        return cls(X, rows, outcomes_of(rows, family, labels or ()), given, counted)

    @property
    def numbers(self) -> Ints:
        """Each row's place in the user's table."""
        return np.flatnonzero(self.counted)

    def splitter(self, folds: int | None, groups: Any, time: Any, random_state: int) -> Splitter:
        if groups is not None:
            groups = self._counted("groups", groups)
        if time is not None and not isinstance(time, bool):
            time = self._counted("time", time)
        stratify = isinstance(self.outcomes, Classes)
        return Splitter(self.rows, stratify, folds, groups, time, random_state)

    def _counted(self, option: str, values: Any) -> Any:
        if np.shape(values) != self.counted.shape:
            n_rows = len(self.counted)
            raise InputError(f"{option} must have one value for each of the {n_rows} rows.")
        return pd.Series(np.asarray(values)[self.counted], name=getattr(values, "name", None))

    def usable(self, folds: Folds) -> Folds:
        """Without any split that leaves a classifier only one class to learn from."""
        if not isinstance(self.outcomes, Classes):
            return folds
        splits = [split for split in folds.splits if np.ptp(self.rows.y[split[0]]) > 0]
        if not splits:
            raise InputError("No fold leaves two classes to learn from. Check groups or time.")
        return replace(folds, splits=splits)

    def _has_groups(self, rows: Ints) -> bool:
        """Whether a fold can learn a random effect. One group cannot show it, nor one row each."""
        units = self.rows.units
        return units is None or 1 < len(np.unique(units[rows])) < len(rows)

    def over_folds(
        self,
        measure: Callable[[Refit], Result],
        estimator: Any,
        folds: Folds,
        label: str,
        n_jobs: int | None,
    ) -> list[Result]:
        """Fit a clone for each fold and measure it. Clones are not kept, so memory stays flat."""
        keyword = None if self.sample_weight is None else weight_keyword(estimator)

        def run(split: tuple[Ints, Ints]) -> Result:
            train, test = split
            model, known, learnt = clone(estimator), take_rows(self.X, train), outcomes.take(train)
            if getattr(model, "random_effect", None) is not None and not self._has_groups(train):
                model, known = model.set_params(random_effect=None), without_group(known, schema)
            weights = {keyword: self.sample_weight[train]} if keyword else {}
            with quietly():  # a rare level that one fold lacks is our doing, and no news
                start = perf_counter()
                model.fit(known, learnt.target, **weights)
                seconds, X = perf_counter() - start, take_rows(self.X, test)
                result = measure(Refit(model, seconds, learnt, X, outcomes.take(test)))
            advance(1)
            return result

        outcomes, schema = self.outcomes, self.rows.schema
        with progress(label, len(folds.splits)) as advance:
            return map_threads(run, folds.splits, n_jobs)


def take_rows(X: Any, rows: Ints) -> Any:
    """Some rows, in a table of the same kind. scikit-learn 1.6 cannot index an Arrow table."""
    if isinstance(X, pd.DataFrame) or not nw.dependencies.is_into_dataframe(X):
        return _safe_indexing(X, rows)
    return nw.from_native(X, eager_only=True)[rows].to_native()


def without_group(X: Any, schema: Schema) -> Any:
    """The table with a constant for its random effect, so that other columns keep their places."""
    if schema.random_effect is None:
        return X
    place = schema.input_names.index(schema.random_effect)
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        X.isetitem(place, np.zeros(len(X)))
        return X
    if schema.named:
        return nw.from_native(X).with_columns(nw.lit(0).alias(schema.random_effect)).to_native()
    return np.where(np.arange(len(schema.input_names)) == place, 0, np.array(X, dtype=object))


def weight_keyword(estimator: Any) -> str | None:
    """The argument by which `fit` takes weights, if it has one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := weight_keyword(last)) and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def schema_for(X: Any, sample_weight: Any, factors: Any, roles: dict[str, Any]) -> Schema:
    frame = Frame(X)
    return learn_schema(frame, read_weights(sample_weight, frame.n_rows), factors, roles)


def predictive_error(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    p: float = 1.0,
    held_out: bool = False,
    folds: int | None = None,
    groups: Any = None,
    time: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Estimate:
    """The final predictive error of any estimator: the mean of |error|^p on unseen rows.

    A classifier's error is the probability that it did not give to the true class.

    Parameters
    ----------
    estimator : a scikit-learn regressor, or a classifier with `predict_proba`
    X, y, sample_weight : the table, its target and its weights, as for `fit`
    p : float
        The exponent of the loss.
    held_out : bool
        Whether the estimator is already fitted, and these are new rows. Else clones are refitted.
    folds, groups, time, random_state, n_jobs
        As in `compare`. With `time=True` and `folds=len(y)`, each row is predicted from those
        before it.

    Returns
    -------
    Estimate
        The `value` and its standard error, `se`.

    References
    ----------
    Clarke, Clarke and Yu (2013), section 3.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> predictive_error(DummyRegressor(), [[1], [2], [3], [4]], [0, 0, 3, 3]).value
    2.0
    """
    check_power(p)
    labels = tuple(getattr(estimator, "classes_", ())) if is_classifier(estimator) else None
    roles = {} if held_out else {role: getattr(estimator, role, None) for role in ROLES}
    schema = schema_for(X, sample_weight, getattr(estimator, "factors", None), roles)
    bed = Testbed.of(X, y, sample_weight, schema, labels=labels)
    if held_out:
        errors = bed.outcomes.errors(bed.outcomes.predictions_of(estimator, bed.X))
        return lp_error(errors, p, weights=bed.rows.weights)

    def measure(refit: Refit) -> Any:
        return refit.unseen.errors(refit.unseen.predictions_of(refit.model, refit.X))

    plan = bed.usable(bed.splitter(folds, groups, time, random_state).split())
    parts = bed.over_folds(measure, estimator, plan, "Cross-validating", n_jobs)
    return lp_error(np.concatenate(parts), p, plan.units, bed.rows.weights[plan.rows])
