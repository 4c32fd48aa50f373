"""Refit any estimator on folds, and measure its final predictive error."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from modelist.assess.errors import Estimate, check_power, lp_error
from modelist.assess.folds import Folds, make_folds
from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, ModelistWarning
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.data.rows import read_rows, read_target

Result = TypeVar("Result")


@dataclass(frozen=True)
class Refit:
    """A clone, the targets that it learnt from, and the rows that it has not seen."""

    model: Any
    seconds: float
    learnt: Floats
    X: Any
    y: Floats


def over_folds(
    measure: Callable[[Refit], Result],
    estimator: Any,
    X: Any,
    y: Floats,
    folds: Folds,
    label: str = "Cross-validating",
    n_jobs: int | None = None,
) -> list[Result]:
    """Fit a clone for each fold and measure it. Clones are not kept, so memory stays flat."""
    with progress(label, len(folds.splits)) as advance, warnings.catch_warnings():
        # A rare level that one fold lacks is our doing, and no news to the user.
        warnings.simplefilter("ignore", ModelistWarning)

        def run(split: tuple[Ints, Ints]) -> Result:
            train, test = split
            model, known = clone(estimator), _safe_indexing(X, train)
            start = perf_counter()
            model.fit(known, y[train])
            seconds = perf_counter() - start
            unseen = _safe_indexing(X, test)
            result = measure(Refit(model, seconds, y[train], unseen, y[test]))
            advance(1)
            return result

        return map_threads(run, folds.splits, n_jobs)


def checked_predictions(model: Any, X: Any) -> Floats:
    """One finite number for each row, whatever shape another library's regressor returns."""
    predictions = np.asarray(model.predict(X), dtype=float).reshape(-1)
    if not np.isfinite(predictions).all():
        raise InputError(f"{type(model).__name__} made a prediction that is not finite.")
    return predictions


def predictive_error(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    p: float = 1.0,
    held_out: bool = False,
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Estimate:
    """The final predictive error of any regressor: the mean of |error|^p on unseen rows.

    Clones are refitted on folds, as in `compare`. With `time=True` and `folds=len(y)`, each row
    is predicted from those before it. With `held_out=True` the estimator is already fitted, and
    `X` and `y` are new rows. Returns the `value` and its standard error, `se`.
    """
    check_power(p)
    if held_out:
        predictions = checked_predictions(estimator, X)
        return lp_error(read_target(y, len(predictions)) - predictions, p)

    def errors(refit: Refit) -> Floats:
        return refit.y - checked_predictions(refit.model, refit.X)

    data = read_rows(X, y, factors=getattr(estimator, "factors", None))
    plan = make_folds(data, folds, groups, time, random_state)
    parts = over_folds(errors, estimator, X, data.y, plan, n_jobs=n_jobs)
    return lp_error(np.concatenate(parts), p, plan.groups)
