"""`compare`: the estimators, or any regressors, beside the mean and a ridge regression."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from modelist.assess.baselines import MeanBaseline, RidgeBaseline
from modelist.assess.comparison import MEAN, Comparison, run_comparison
from modelist.assess.entries import Contest
from modelist.assess.folds import make_folds
from modelist.common.errors import InputError, check_choice, quoted
from modelist.data.rows import read_rows
from modelist.estimators.loading import ESTIMATORS
from modelist.fitted.rules import RULES

# MID is near zero by construction, and the search for median stacking would slow every fit.
_USUAL_RULES = [rule for rule in RULES if rule not in ("mid", "median_stacking")]


def compare(
    X: Any,
    y: Any,
    estimators: Any = None,
    *,
    rules: Iterable[str] | None = None,
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    level: float = 0.9,
    factors: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate estimators on the same folds, beside the mean and a ridge regression.

    Parameters
    ----------
    X, y : the table and its target, as for `fit`
    estimators : list, or dict by name, optional
        Any scikit-learn regressors, or "auto", "nested", "subsets" and "sequential" for ours at
        their defaults. All four unless given.
    rules : list of str, optional
        The rules to try beside each estimator's own. All but "mid" and "median_stacking" unless
        given.
    folds : int
        The number of folds.
    groups : array with a value for each row, optional
        Rows of one group stay in one fold, so the figures are for new groups.
    time : array of numbers or dates, or True if the rows are in order, optional
        Each fold is predicted from earlier rows only.
    level : float
        The level of the intervals whose coverage is measured.
    factors : list of column names or positions, optional
        Numeric columns that the ridge, and the estimators given as words, treat as factors.
    random_state : int
        The seed of the folds, and of the estimators given as words.
    n_jobs : int, optional
        The number of folds fitted at once.
    """
    data = read_rows(X, y, factors=factors)
    plan = make_folds(data, folds, groups, time, random_state)
    wanted = _USUAL_RULES if rules is None else [rules] if isinstance(rules, str) else rules
    checked = [check_choice("rules", rule, RULES) for rule in wanted]
    entries = {
        name: _regressor(entry, n_jobs, factors=factors, random_state=random_state)
        for name, entry in _named(list(ESTIMATORS) if estimators is None else estimators).items()
    }
    if MEAN in entries:
        raise InputError(f"The name {MEAN!r} is kept for the baseline; choose another.")
    entries.setdefault(
        "ridge (baseline)" if "ridge" in entries else "ridge", RidgeBaseline(factors)
    )
    entries[MEAN] = MeanBaseline()
    contest = Contest(X, data.y, plan, level, checked, n_jobs)
    result = run_comparison(
        entries, contest, optional=set(ESTIMATORS if estimators is None else ())
    )
    if unusable := data.schema.left_out:
        note = f"modelist's estimators could not use {quoted(unusable)}: `summary` says why."
        return replace(result, notes=[*result.notes, note])
    return result


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        return {str(name): entry for name, entry in estimators.items()}
    named: dict[str, Any] = {}
    for entry in estimators if isinstance(estimators, list | tuple) else [estimators]:
        name = entry if isinstance(entry, str) else type(entry).__name__
        named[f"{name} #{len(named) + 1}" if name in named else name] = entry
    return named


def _regressor(entry: Any, n_jobs: int | None, **options: Any) -> Any:
    if isinstance(entry, str):
        name = ESTIMATORS[check_choice("estimators", entry, ESTIMATORS)]
        model = getattr(import_module("modelist"), name)(**options)
        threaded = n_jobs is not None and "n_jobs" in model.get_params()
        return model.set_params(n_jobs=1) if threaded else model  # the folds have the threads
    if isinstance(entry, type) or not all(hasattr(entry, each) for each in ("fit", "predict")):
        raise InputError(f"estimators must hold regressors, such as Ridge(); got {entry!r}.")
    return entry
