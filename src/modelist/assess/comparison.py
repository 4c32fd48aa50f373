"""Rank cross-validated estimators, and say whether the winner's lead is real."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from modelist.assess.entries import NO_RULE, Contest, Entry
from modelist.assess.errors import mean_estimate, root_mean_square
from modelist.assess.folds import Folds
from modelist.assess.signs import sign_test
from modelist.common.arrays import Floats
from modelist.common.errors import InputError, quoted
from modelist.fitted.rules import UNWEIGHTED_RULES
from modelist.fitted.summary import Summary, format_value

MEAN = "mean"
ESTIMATOR_TABLE, RULE_TABLE = "Estimators, best first", "RMSE by rule"
_CONFIDENCE = 0.975


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Summary):
    """Estimators on the same folds. Print it, or read its parts."""

    table: pd.DataFrame
    """A row for each estimator and rule, best first."""
    errors: pd.DataFrame
    """Observed less predicted under each estimator's own rule, by row number."""
    winner: str
    lead_is_real: bool
    sentence: str

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"winner": self.winner, "lead_is_real": self.lead_is_real}


def clearly_better(errors: Floats, rival_errors: Floats, folds: Folds) -> bool:
    """Whether a lead in squared error is beyond chance, by a paired t test at the 5% level.

    Rows of a fold share a fit, which the scatter of rows alone does not show. So the standard
    error is the larger of those by rows and by folds.
    """
    gains = rival_errors**2 - errors**2
    fold_numbers = np.repeat(np.arange(len(folds.splits)), [len(test) for _, test in folds.splits])
    by_rows, by_folds = mean_estimate(gains, folds.groups), mean_estimate(gains, fold_numbers)
    critical = stdtrit(len(np.unique(folds.groups)) - 1, _CONFIDENCE)
    rounding = 1e-9 * np.mean(rival_errors**2)
    return bool(by_rows.value > critical * np.fmax(by_rows.se, by_folds.se) + rounding)


def run_comparison(estimators: dict[str, Any], contest: Contest, optional: set[str]) -> Comparison:
    """Compare the estimators. One named in `optional` is left out if it cannot fit the table."""
    entries, notes = {}, []
    for name, estimator in estimators.items():
        try:
            entries[name] = contest.enter(name, estimator)
        except InputError as error:
            if name not in optional:
                raise
            notes.append(f"{name!r} is left out: {error}")
    # Where errors are equal, the mean comes first: nothing has beaten it.
    ranked = sorted(
        entries, key=lambda name: (np.mean(entries[name].own_errors ** 2), name != MEAN)
    )
    entries = {name: entries[name] for name in ranked}
    folds = contest.folds
    table = _figures(entries, folds)
    errors = {name: entry.own_errors for name, entry in entries.items()}
    sentence, real = _lead(errors, folds)
    return Comparison(
        "Comparison on unseen rows",
        [sentence],
        {
            "Rows predicted": len(folds.rows),
            "Method": folds.description,
            "Level of intervals": contest.level,
        },
        _tables(table),
        [*_better_rules(entries, folds), *notes],
        table=table.sort_values("rmse", kind="stable", ignore_index=True),
        errors=pd.DataFrame(errors, pd.Index(folds.rows, name="row")).sort_index(),
        winner=ranked[0],
        lead_is_real=real,
        sentence=sentence,
    )


def _figures(entries: dict[str, Entry], folds: Folds) -> pd.DataFrame:
    rows = [
        (name, rule, *root_mean_square(errors, folds.groups), abs(errors).mean(), *shared)
        for name, entry in entries.items()
        for shared in [(entry.covered.mean(), entry.seconds)]
        for rule, errors in entry.errors.items()
    ]
    columns = ["estimator", "rule", "rmse", "se", "mae", "coverage", "seconds"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(own_rule=~table["estimator"].duplicated())


def _tables(figures: pd.DataFrame) -> dict[str, pd.DataFrame]:
    own = figures[figures["own_rule"]].drop(columns="own_rule").round({"coverage": 3, "seconds": 3})
    labels = {"rmse": "RMSE", "se": "SE", "mae": "mean |error|", "seconds": "seconds a fit"}
    tables = {ESTIMATOR_TABLE: own.rename(columns=labels)}
    ruled = figures[figures["rule"] != NO_RULE]
    if ruled["rule"].nunique() > 1:
        grid = ruled.pivot_table("rmse", "rule", "estimator", sort=False)
        tables[RULE_TABLE] = grid.rename_axis(columns=None)
    return tables


def _lead(errors: dict[str, Floats], folds: Folds) -> tuple[str, bool]:
    """The sentence on the winner, for errors that run from best to worst."""
    winner, second, *_ = errors
    best, runner_up = (format_value(root_mean_square(errors[e]).value) for e in (winner, second))
    level = [name for name in errors if not clearly_better(errors[winner], errors[name], folds)][1:]
    if winner == MEAN:
        return f"No estimator predicts better than the mean (RMSE {best}).", not level
    test = sign_test(np.abs(errors[winner]), np.abs(errors[second]))
    opening = (
        f"{winner!r} has the lowest error: RMSE {best}, against {runner_up} for "
        f"{second!r}, and it is the closer of the two in {test.wins:,} of {test.trials:,} rows."
    )
    if not level:
        return f"{opening} Its lead is real: it is more than chance would explain.", True
    if MEAN in level:
        return (
            f"The winner does not clearly beat even the mean. {opening} Its lead may be chance.",
            False,
        )
    return f"{opening} Its lead over {quoted(level)} may be chance.", False


def _better_rules(entries: dict[str, Entry], folds: Folds) -> list[str]:
    """A note for each estimator whose best rule beats its own, clearly and by 1% or more."""
    notes = []
    for name, entry in entries.items():
        rmse = {rule: root_mean_square(errors).value for rule, errors in entry.errors.items()}
        own = next(iter(rmse))
        advisable = [own, *(rule for rule in rmse if rule not in UNWEIGHTED_RULES)]
        best = min(advisable, key=rmse.__getitem__)
        clear = clearly_better(entry.errors[best], entry.own_errors, folds)
        if clear and rmse[best] < 0.99 * rmse[own]:
            notes.append(f"{name!r} did better by the rule {best!r} than by its own, {own!r}.")
    return notes
