"""Cross-validate one entry of a comparison, under each of its rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from modelist.assess.errors import covered
from modelist.assess.folds import Folds
from modelist.assess.refits import Refit, checked_predictions, over_folds
from modelist.common.arrays import Floats
from modelist.common.errors import check_number

NO_RULE = ""


@dataclass(frozen=True)
class Entry:
    """An estimator's errors on the predicted rows by rule, its own rule first."""

    errors: dict[str, Floats]
    covered: Floats
    """1 or 0 for each row, or NaN if the estimator has no intervals."""
    seconds: float

    @property
    def own_errors(self) -> Floats:
        return next(iter(self.errors.values()))


@dataclass(frozen=True)
class Contest:
    """What every entry faces."""

    X: Any
    y: Floats
    folds: Folds
    level: float
    rules: Sequence[str]
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_number("level", self.level, 0.001, 0.9999)

    def enter(self, name: str, estimator: Any) -> Entry:
        """Cross-validate the estimator. Its time is that of the median fit, free of start-up."""
        own = estimator.rule if hasattr(estimator, "_list_for") else NO_RULE
        if own and "median_stacking" in self.rules:  # found only when it is the estimator's rule
            estimator = clone(estimator).set_params(rule="median_stacking")
        measure = partial(self._measure, own)
        parts = over_folds(measure, estimator, self.X, self.y, self.folds, name, self.n_jobs)
        errors = {
            rule: np.concatenate([part.errors[rule] for part in parts])
            for rule in parts[0].errors
            if all(rule in part.errors for part in parts)
        }
        held = np.concatenate([part.covered for part in parts])
        return Entry(errors, held, float(np.median([part.seconds for part in parts])))

    def _measure(self, own: str, refit: Refit) -> Entry:
        model = refit.model
        if own:
            offered = [rule for rule in self.rules if rule not in model._list.unavailable]
            by_rule = {
                rule: model.predict(refit.X, rule) for rule in dict.fromkeys([own, *offered])
            }
        else:
            by_rule = {NO_RULE: checked_predictions(model, refit.X)}
        held = np.full(len(refit.y), np.nan)
        if hasattr(model, "predict_interval"):
            held = covered(refit.y, *model.predict_interval(refit.X, level=self.level).T)
        return Entry({rule: refit.y - each for rule, each in by_rule.items()}, held, refit.seconds)
