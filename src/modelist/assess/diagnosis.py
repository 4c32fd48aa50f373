"""`diagnose`: sections 3 to 6 of the 2013 paper, on a user's own table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelist.assess.account import with_account
from modelist.assess.clustering import Clustering, clusterings
from modelist.assess.errors import check_power
from modelist.assess.folds import UNDECLARED, Folds
from modelist.assess.outcomes import Classes, Outcomes
from modelist.assess.patterns import Pattern, find_pattern
from modelist.assess.performance import Forecasts, Performance, forecast
from modelist.assess.refits import Refit, Testbed
from modelist.assess.selection import Picks
from modelist.assess.verdict import Symptoms, Verdict
from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, check_level, quietly
from modelist.common.threads import serial_blas
from modelist.data.columns import UNSEEN, Number
from modelist.data.frames import Frame, Labels
from modelist.data.table import Axis
from modelist.fitted.importance import importance
from modelist.fitted.model_list import FittedList
from modelist.fitted.overview import effect_series, leading_pairs
from modelist.fitted.summary import Summary

_CLUSTERED_COLUMNS = 3  # beside the target, as in the paper
_FEWEST_VALUES = 5  # a column with fewer would make clusters by itself


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Summary, Performance):
    """How a model does on rows that it has not seen. Print it, or read its parts.

    Where folds hold out whole groups or units, the figures are for a new one.

    Attributes
    ----------
    verdict : Verdict
        It has `state`, `label`, `predictable` and `text`.
    scores, baseline_scores : dict of Estimate
        Those that suit the target. `rmse`, `skill`, `coverage` and `bits` are estimates too.
    rows : DataFrame
        Each predicted row's target and prediction, by its row number.
    new_units, known_units : Performance or None
        The same figures for a new unit, and for a new row of a known one.
    effects, influence : Series
        The share of the target's variance that goes with each column, and the same as an SD.
    interaction : pair of str, or None
        The two columns that interact most.
    selection : DataFrame
        The histogram of the models that PWM and the median model use.
    clusterings : dict of Clustering
        By criterion, in the target and the columns in `clustered`, in the order of `rows`.
    """

    verdict: Verdict
    method: str
    unit: str | None
    shared_columns: list[str]
    new_units: Performance | None
    known_units: Performance | None
    effects: pd.Series
    influence: pd.Series
    interaction: tuple[str, str] | None
    selection: pd.DataFrame
    size_range: tuple[int, int]
    clustered: list[str]
    clusterings: dict[str, Clustering]

    def to_dict(self) -> dict[str, Any]:
        verdict = {"state": self.verdict.state, "predictable": self.verdict.predictable}
        return super().to_dict() | {"verdict": verdict}


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    held_out: bool,
    p: float | Sequence[float],
    level: float,
    folding: tuple[int | None, Any, Any, int],
    n_jobs: int | None,
) -> Diagnosis:
    """What the estimators' `diagnose` does. `folding` is its folds, groups, time and seed."""
    powers = [check_power(each) for each in np.ravel(np.array(p, dtype=object))]
    check_level(level)
    fitted: FittedList = model._list
    labels = getattr(model, "labels_", None)
    bed = Testbed.of(X, y, sample_weight, fitted.schema, model.weighting, fitted.family, labels)
    bed = replace(bed, rows=replace(bed.rows, target_name=fitted.target_name))
    with serial_blas():
        if held_out:
            if folding[1] is not None or folding[2] is not None:
                raise InputError("groups and time make folds, which held_out=True does not use.")
            plan, unseen, picks = _on_new_rows(model, bed, level)
            new, known = _by_group(unseen)
            unit = repr(fitted.schema.random_effect) if new and known else None
        else:
            splitter = bed.splitter(*folding)
            plan = bed.usable(splitter.split())
            unseen, picks = _on_folds(model, bed, plan, level, n_jobs)
            within, unit = splitter.within(plan), plan.unit
            new, known = unseen if unit else None, None
            if within:
                known, _ = _on_folds(model, bed, bed.usable(within), level, n_jobs)
        columns, pairs = _importance(getattr(model, "lists_", [fitted]))
    names = fitted.schema.names
    order = [names.index(name) for name in columns.index]
    judged, others = (new, known) if new and unit else (unseen, None)
    pattern = _pattern(judged, order) or (_pattern(others, order) if others else None)
    symptoms = Symptoms(judged, others, unit, picks, pattern, model.get_params())
    clustered, points = _points_to_cluster(unseen, order)
    diagnosis = Diagnosis(
        title=f"Diagnosis of {type(model).__name__}",
        **{name: getattr(unseen, name) for name in Performance.__dataclass_fields__},
        verdict=symptoms.verdict(),
        method=plan.description,
        unit=unit,
        shared_columns=[names[k] for k in bed.rows.shared_columns] if unit == UNDECLARED else [],
        new_units=new,
        known_units=known,
        effects=columns["effect"],
        influence=columns["influence"],
        interaction=next(((names[j], names[k]) for j, k in pairs), None),
        selection=picks.histogram(),
        size_range=picks.size_range,
        clustered=clustered,
        clusterings=clusterings(points),
    )
    return with_account(diagnosis, symptoms.calibration_fault(), powers)


def _importance(lists: Sequence[FittedList]) -> tuple[pd.DataFrame, list[tuple[int, int]]]:
    """The columns and the pairs, the greatest first. Several classes count equally."""
    sizes = np.mean([importance(fitted).variances for fitted in lists], axis=0) ** 0.5
    table = effect_series(*lists).to_frame().assign(influence=sizes)
    return table.sort_values("effect", ascending=False, kind="stable"), list(leading_pairs(*lists))


def _measure(refit: Refit, level: float) -> tuple[Forecasts, Picks]:
    model = refit.model
    return forecast(refit, level), Picks.of(model._list, model._table(refit.X, warn=False))


def _gathered(
    parts: list[tuple[Forecasts, Picks]], bed: Testbed, folds: Folds, level: float
) -> tuple[Performance, Picks]:
    forecasts, picks = zip(*parts, strict=True)
    performance = Performance(
        target_name=bed.rows.target_name,
        level=level,
        outcomes=bed.outcomes.take(folds.rows),
        forecasts={name: np.concatenate([f[name] for f in forecasts]) for name in forecasts[0]},
        encoded=bed.rows.table.take(folds.rows),
        numbers=bed.numbers[folds.rows],
        units=folds.units,
    )
    return performance, Picks.joined(list(picks))


def _on_folds(
    model: Any, bed: Testbed, folds: Folds, level: float, n_jobs: int | None
) -> tuple[Performance, Picks]:
    parts = bed.over_folds(partial(_measure, level=level), model, folds, "Diagnosing", n_jobs)
    return _gathered(parts, bed, folds, level)


def _on_new_rows(model: Any, bed: Testbed, level: float) -> tuple[Folds, Performance, Picks]:
    """Score the model itself. Where it keeps no mean of its target, the new rows lend theirs."""
    fitted, learnt, everyone = model._list, bed.outcomes, np.arange(len(bed.rows.y))
    if fitted.guard is not None and fitted.family == "gaussian":
        two_values = fitted.guard.mean + fitted.guard.sd * np.array([-1, 1])
        learnt = Outcomes(two_values, np.full(2, fitted.count / 2), np.ones(2))
    folds = Folds([(everyone[:0], everyone)], "held-out rows", _units_of_new_rows(bed))
    model._table(bed.X)  # warn once of any level that is new
    with quietly():
        part = _measure(Refit(model, 0.0, learnt, bed.X, bed.outcomes), level)
    return folds, *_gathered([part], bed, folds, level)


def _units_of_new_rows(bed: Testbed) -> Ints:
    """The schema has one code for all new groups, so their labels are read again."""
    frame, name = Frame(bed.X), bed.rows.schema.random_effect
    if name in frame.names:
        cells = frame.cells(frame.names.index(name), as_labels=True)
        assert isinstance(cells, Labels)
        return np.where(cells.codes < 0, len(cells.labels) + np.arange(frame.n_rows), cells.codes)
    return np.arange(frame.n_rows) if bed.rows.units is None else bed.rows.units


def _by_group(whole: Performance) -> tuple[Performance | None, Performance | None]:
    """Held-out rows of new groups, and those of known ones."""
    if (group := whole.encoded.schema.group) is None:
        return None, None
    new = whole.encoded.values[group] == UNSEEN
    return whole.take(new) if new.any() else None, None if new.all() else whole.take(~new)


def _pattern(performance: Performance, order: list[int]) -> Pattern | None:
    if not performance.baseline_errors.any():  # the target is constant
        return None
    schema = performance.encoded.schema
    order = [place for place in order if place != schema.group]
    places = performance.encoded.coordinates(Axis.RANK)[order]
    names = [schema.names[k] for k in order]
    residuals = performance.outcomes.residuals(performance.forecasts["predicted"])
    found = (find_pattern(places, names, *each, performance.units) for each in residuals)
    return max(filter(None, found), key=lambda pattern: pattern.share, default=None)


def _points_to_cluster(performance: Performance, order: list[int]) -> tuple[list[str], Floats]:
    """The target, unless it is a class, and the leading numbers, each in units of its SD."""
    table, outcomes = performance.encoded, performance.outcomes
    columns = table.schema.columns
    numeric = [
        place
        for place in order
        if isinstance(column := columns[place], Number) and len(column.knots) >= _FEWEST_VALUES
    ][:_CLUSTERED_COLUMNS]
    target = 0 * outcomes.y if isinstance(outcomes, Classes) else outcomes.y / outcomes.sizes
    points = np.vstack([target, table.coordinates(Axis.RANGE)[numeric]]).T
    points = points[:, 1:] if numeric and not target.any() else points
    spreads = points.std(axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return [columns[place].name for place in numeric], scaled
