"""Rank cross-validated estimators, and say whether the winner's lead is real."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import clone

from modelist.assess.baselines import student_interval
from modelist.assess.errors import covered, mean_estimate
from modelist.assess.folds import Folds
from modelist.assess.outcomes import SCORE_LABELS, Outcomes
from modelist.assess.refits import Refit, Testbed
from modelist.assess.signs import sign_test
from modelist.common.arrays import Floats
from modelist.common.errors import quoted
from modelist.fitted.rules import UNWEIGHTED_RULES, available_rules
from modelist.fitted.summary import Summary, format_value

MEAN, NO_RULE = "mean", ""
ESTIMATOR_TABLE = "Estimators, best first"
_CONFIDENCE = 0.975


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Summary):
    """Estimators on the same folds. Print it, or read its parts.

    Attributes
    ----------
    table : DataFrame
        A row for each estimator and rule, best first, with the scores that suit the target.
    measure : str
        The score that ranks them, and that `se` is of: "rmse", "deviance" or "log_loss".
    errors, losses : DataFrame
        Those of each estimator under its own rule, by row number.
    winner, lead_is_real, sentence
        The best estimator, and whether it clearly beats every other.
    """

    table: pd.DataFrame
    measure: str
    errors: pd.DataFrame
    losses: pd.DataFrame
    winner: str
    lead_is_real: bool
    sentence: str

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"winner": self.winner, "lead_is_real": self.lead_is_real}


@dataclass(frozen=True)
class Entry:
    """An estimator's predictions by rule, its own rule first."""

    predictions: dict[str, Floats]
    covered: Floats
    """1 or 0 for each row, or NaN if the estimator has no intervals."""
    seconds: float

    @property
    def own(self) -> Floats:
        return next(iter(self.predictions.values()))

    @classmethod
    def joined(cls, parts: list["Entry"]) -> "Entry":
        """The time is that of the median fit, which is free of start-up."""
        predictions = {
            rule: np.concatenate([part.predictions[rule] for part in parts])
            for rule in parts[0].predictions
            if all(rule in part.predictions for part in parts)
        }
        held = np.concatenate([part.covered for part in parts])
        return cls(predictions, held, float(np.median([part.seconds for part in parts])))


def clearly_better(
    losses: Floats, rival_losses: Floats, folds: Folds, weights: Floats | None = None
) -> bool:
    """Whether a lead is beyond chance, by a paired t test at the 5% level.

    Rows of a fold share a fit, which the scatter of rows alone does not show. So the standard
    error is the larger of those by rows and by folds.
    """
    fold_numbers = np.repeat(np.arange(len(folds.splits)), [len(test) for _, test in folds.splits])
    by_rows, by_folds = (
        mean_estimate(rival_losses - losses, each, weights) for each in (folds.units, fold_numbers)
    )
    critical = stdtrit(len(np.unique(folds.units)) - 1, _CONFIDENCE)
    rounding = 1e-9 * np.mean(rival_losses)
    return bool(by_rows.value > critical * np.fmax(by_rows.se, by_folds.se) + rounding)


@dataclass(frozen=True)
class Contest:
    """What every entry faces."""

    bed: Testbed
    folds: Folds
    level: float
    rules: Sequence[str]
    n_jobs: int | None

    def enter(self, name: str, estimator: Any, X: Any) -> Entry:
        """Cross-validate an estimator on its own view of the rows."""
        own = estimator.rule if hasattr(estimator, "_list_for") else NO_RULE
        if own and "median_stacking" in self.rules:  # found only when it is the estimator's rule
            estimator = clone(estimator).set_params(rule="median_stacking")
        measure, bed = partial(self._measure, own), replace(self.bed, X=X)
        return Entry.joined(bed.over_folds(measure, estimator, self.folds, name, self.n_jobs))

    def _measure(self, own: str, refit: Refit) -> Entry:
        model, unseen = refit.model, refit.unseen
        if own:
            offered = [
                rule for rule in self.rules if rule in available_rules(model._list_for(rule))
            ]
            wanted = dict.fromkeys([own, *offered])
            by_rule = {rule: unseen.predictions_of(model, refit.X, rule) for rule in wanted}
        else:
            by_rule = {NO_RULE: unseen.predictions_of(model, refit.X)}
        held = np.full(len(unseen.y), np.nan)
        if hasattr(model, "predict_interval"):
            y = refit.at_the_mean_weight(by_rule[own])
            held = covered(y, *model.predict_interval(refit.X, level=self.level).T)
        return Entry(by_rule, held, refit.seconds)

    def _baseline(self) -> Entry:
        parts = []
        for split in self.folds.splits:
            learnt, unseen = map(self.bed.outcomes.take, split)
            predictions, held = unseen.baseline(learnt), np.full(len(unseen.y), np.nan)
            if unseen.continuous:
                count = len(learnt.y)
                spread = learnt.sd * count / max(count - 1, 1)
                limits = student_interval(predictions, spread, count, self.level)
                held = covered(unseen.y, *limits.T)
            parts.append(Entry({NO_RULE: predictions}, held, 0.0))
        return Entry.joined(parts)

    def result(self, entries: dict[str, Entry], notes: list[str]) -> Comparison:
        """Rank the entries and the mean. Where losses are equal, nothing has beaten the mean."""
        folds, outcomes = self.folds, self.bed.outcomes.take(self.folds.rows)
        entries = {MEAN: self._baseline()} | entries
        losses = {name: outcomes.losses(entry.own) for name, entry in entries.items()}
        ranked = sorted(entries, key=lambda name: outcomes.weights @ losses[name])
        entries = {name: entries[name] for name in ranked}
        table = self._figures(entries, outcomes)
        scores = table[table["own_rule"]].set_index("estimator")[outcomes.measure]
        sentence, real = self._lead(scores, losses, outcomes)
        facts = {"Rows predicted": len(folds.rows), "Method": folds.description}
        numbers = pd.Index(self.bed.numbers[folds.rows], name="row")
        errors = {name: outcomes.errors(entry.own) for name, entry in entries.items()}
        return Comparison(
            f"Comparison for a new {folds.unit}" if folds.unit else "Comparison on unseen rows",
            [sentence],
            facts | ({"Level of intervals": self.level} if table["coverage"].notna().any() else {}),
            _tables(table, outcomes.measure),
            [*self._better_rules(entries, outcomes), *notes],
            table=table.sort_values(outcomes.measure, kind="stable", ignore_index=True),
            measure=outcomes.measure,
            errors=pd.DataFrame(errors, numbers).sort_index(),
            losses=pd.DataFrame(losses, numbers)[ranked].sort_index(),
            winner=ranked[0],
            lead_is_real=real,
            sentence=sentence,
        )

    def _figures(self, entries: dict[str, Entry], outcomes: Outcomes) -> pd.DataFrame:
        rows = []
        for name, entry in entries.items():
            score = outcomes.baseline_scores if name == MEAN else outcomes.scores
            coverage = np.average(entry.covered, weights=outcomes.weights)
            for rule, predictions in entry.predictions.items():
                scores = score(predictions, self.folds.units)
                value, se = scores.pop(outcomes.measure)
                rows.append(
                    {"estimator": name, "rule": rule, outcomes.measure: value, "se": se}
                    | {other: estimate.value for other, estimate in scores.items()}
                    | {"coverage": coverage, "seconds": entry.seconds}
                )
        table = pd.DataFrame(rows)
        return table.assign(own_rule=~table["estimator"].duplicated())

    def _lead(
        self, scores: pd.Series, losses: dict[str, Floats], outcomes: Outcomes
    ) -> tuple[str, bool]:
        """The sentence on the winner, from scores that run from best to worst."""
        winner, second, *_ = scores.index
        best = f"{SCORE_LABELS[outcomes.measure]} {format_value(scores[winner])}"
        level = [
            name
            for name in scores.index[1:]
            if not clearly_better(losses[winner], losses[name], self.folds, outcomes.weights)
        ]
        if winner == MEAN:
            return (
                f"No estimator predicts better than {outcomes.baseline_name} ({best}).",
                not level,
            )
        test = sign_test(losses[winner], losses[second])
        opening = (
            f"{winner!r} has the lowest error: {best}, against {format_value(scores[second])} for "
            f"{second!r}, and it is the closer of the two in {test.wins:,} of {test.trials:,} rows."
        )
        if not level:
            return f"{opening} Its lead is real: it is more than chance would explain.", True
        if MEAN in level:
            doubt = f"The winner does not clearly beat even {outcomes.baseline_name}."
            return f"{doubt} {opening} Its lead may be chance.", False
        return f"{opening} Its lead over {quoted(level)} may be chance.", False

    def _better_rules(self, entries: dict[str, Entry], outcomes: Outcomes) -> list[str]:
        """Name each estimator whose best rule beats its own, clearly and by 2% of the loss."""
        notes = []
        for name, entry in entries.items():
            losses = {rule: outcomes.losses(each) for rule, each in entry.predictions.items()}
            totals = {rule: outcomes.weights @ each for rule, each in losses.items()}
            own = next(iter(losses))
            advisable = [own, *(rule for rule in losses if rule not in UNWEIGHTED_RULES)]
            best = min(advisable, key=totals.__getitem__)
            clear = clearly_better(losses[best], losses[own], self.folds, outcomes.weights)
            if clear and totals[best] < 0.98 * totals[own]:
                notes.append(f"{name!r} did better by the rule {best!r} than by its own, {own!r}.")
        return notes


def rule_table(measure: str) -> str:
    """The title of the table of rules."""
    label = SCORE_LABELS[measure]
    return f"{label[0].upper()}{label[1:]} by rule"


def _tables(figures: pd.DataFrame, measure: str) -> dict[str, pd.DataFrame]:
    own = figures[figures["own_rule"]].drop(columns="own_rule").round({"coverage": 3, "seconds": 3})
    labels = SCORE_LABELS | {"se": "SE", "seconds": "seconds a fit"}
    tables = {ESTIMATOR_TABLE: own.dropna(axis=1, how="all").rename(columns=labels)}
    ruled = figures[figures["rule"] != NO_RULE]
    if ruled["rule"].nunique() > 1:
        grid = ruled.pivot_table(measure, "rule", "estimator", sort=False)
        tables[rule_table(measure)] = grid.rename_axis(columns=None)
    return tables
