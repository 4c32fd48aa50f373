"""`diagnose`: sections 3 to 6 of the 2013 paper, on a user's own table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelist.assess import errors
from modelist.assess.account import with_account
from modelist.assess.clustering import clusterings
from modelist.assess.effects import influence
from modelist.assess.folds import make_folds
from modelist.assess.patterns import find_pattern
from modelist.assess.result import Diagnosis
from modelist.assess.signs import sign_test
from modelist.assess.trials import Trials, held_out_trials, refitted_trials
from modelist.assess.verdict import Signs, judge
from modelist.common.arrays import Floats
from modelist.common.errors import InputError
from modelist.common.threads import serial_blas
from modelist.data.columns import Number
from modelist.data.rows import Rows, read_target
from modelist.data.table import Axis, Table
from modelist.fitted.model_list import FittedList

_CLUSTERED_COLUMNS = 3  # beside the target, as in the paper
_FEWEST_VALUES = 5  # a column with fewer would make clusters by itself


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    *,
    held_out: bool = False,
    p: float | Sequence[float] = (1, 2),
    level: float = 0.9,
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Judge a fitted estimator by refits on folds of its table, or on `held_out` rows.

    `p` gives the exponents of the losses, and `level` that of the intervals. The other options
    make the folds, as in `compare`.
    """
    powers = [errors.check_power(each) for each in np.ravel(np.array(p, dtype=object))]
    table = model._table(X)
    targets = read_target(y, table.n_rows)
    with serial_blas():
        if held_out:
            if groups is not None or time is not None:
                raise InputError("groups and time make folds, which held_out=True does not use.")
            trials = held_out_trials(model, table, targets, level)
        else:
            data = Rows(table, targets, np.ones(len(targets)))
            plan = make_folds(data, folds, groups, time, random_state)
            trials = refitted_trials(model, X, targets, plan, level, n_jobs)
        diagnosis = _measure(type(model).__name__, model._list, table, trials, level)
    return with_account(diagnosis, trials, powers)


def _measure(
    name: str, fitted: FittedList, whole: Table, trials: Trials, level: float
) -> Diagnosis:
    rows, table, groups = trials.rows(), whole.take(trials.numbers), trials.groups
    y, predicted = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
    ours, plain = y - predicted, y - rows["baseline"].to_numpy()
    rmse, baseline_rmse = (errors.root_mean_square(each, groups) for each in (ours, plain))
    skill = errors.skill(ours, plain, groups)

    sizes = influence(fitted, table)
    places = {name: place for place, name in enumerate(table.schema.names)}
    order = [places[name] for name in sizes.index]
    pattern = find_pattern(table.coordinates(Axis.RANK)[order], list(sizes.index), ours, predicted)
    median_share = errors.median_share(ours, y)
    signs = Signs(fitted.method, skill, trials.ends(), trials.long_list, pattern, median_share)
    clustered, points = _points_to_cluster(table, order, y)
    return Diagnosis(
        f"Diagnosis of {name}",
        verdict=judge(signs, fitted.target_name, rmse.value, baseline_rmse.value),
        target_name=fitted.target_name,
        level=level,
        rows=rows,
        encoded=table,
        rmse=rmse,
        baseline_rmse=baseline_rmse,
        skill=skill,
        coverage=errors.mean_estimate(rows["held"].to_numpy(float), groups),
        bits=errors.mean_estimate(rows["bits"].to_numpy(), groups),
        baseline_bits=errors.mean_estimate(rows["baseline_bits"].to_numpy(), groups),
        against_mean=sign_test(np.abs(ours), np.abs(plain)),
        selection=trials.histogram(),
        size_range=trials.size_range,
        influence=sizes,
        clustered=clustered,
        clusterings=clusterings(points),
    )


def _points_to_cluster(table: Table, order: list[int], y: Floats) -> tuple[list[str], Floats]:
    """The target and the leading numeric columns, each in units of its SD."""
    columns = table.schema.columns
    numeric = [
        place
        for place in order
        if isinstance(column := columns[place], Number) and len(column.knots) >= _FEWEST_VALUES
    ][:_CLUSTERED_COLUMNS]
    points = np.vstack([y, table.coordinates(Axis.RANGE)[numeric]]).T
    spreads = points.std(axis=0)
    scaled = (points - points.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return [columns[place].name for place in numeric], scaled
