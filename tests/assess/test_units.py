"""Repeated measures must not flatter a model, nor raise a false alarm."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.assess import subjects
from modelist import ModelListRegressor, SubsetRegressor, compare
from modelist.assess.folds import Splitter
from modelist.assess.patterns import find_pattern
from modelist.data.rows import read_rows

SUBJECT = np.repeat(np.arange(20), 10)


def test_units_that_nobody_declared_get_two_figures():
    X, y = subjects(np.random.default_rng(0))
    diagnosis = ModelListRegressor(0.3, random_state=0).fit(X, y).diagnose(X, y, folds=3)
    assert diagnosis.skill.value < 0.1 < 0.8 < diagnosis.known_units.skill.value
    assert diagnosis.shared_columns == ["x0", "x1", "x2"]
    assert not diagnosis.verdict.predictable
    assert "healthy" not in repr(diagnosis)
    assert diagnosis.headlines[0].startswith("For a new unit")
    assert "For a new row of a known unit, it explains" in diagnosis.headlines[0]
    assert compare(X, y, []).facts["Method"] == "5 folds of whole units"


def test_folds_hold_out_whole_units_or_only_rows_of_known_ones():
    groups = pd.Series(np.append(SUBJECT, [20, 21]), name="site")  # two have one row
    values = np.random.default_rng(0).normal(size=202)
    splitter = Splitter(read_rows(values[:, None], values), groups=groups)
    new = splitter.split()
    assert new.unit == "'site'"
    assert not any(set(groups[train]) & set(groups[test]) for train, test in new.splits)
    known = splitter.within(new)
    assert all(set(groups[test]) <= set(groups[train]) for train, test in known.splits)
    assert sorted(known.rows) == list(range(200))


def test_a_subjects_own_error_is_no_pattern():
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(30):
        X, errors = subjects(rng)
        labels = (SUBJECT, np.arange(200))
        alarms += [bool(find_pattern(X.T, "abcd", errors, X[:, 3], each)) for each in labels]
    assert alarms[0] <= 1
    assert alarms[1] >= 28


def test_a_curve_is_still_found_among_subjects():
    rng = np.random.default_rng(0)
    X, effects = subjects(rng)
    y = 3 * X[:, 3] + X[:, 3] ** 2 + effects
    verdict = SubsetRegressor().fit(X, y).diagnose(X, y).verdict
    assert verdict.state == "bailing in"
    assert "along 'x3'" in verdict.reason


def test_a_small_design_leaves_out_one_run_at_a_time():
    x = np.arange(13.0)[:, None]
    diagnosis = SubsetRegressor().fit(x, np.sqrt(x[:, 0])).diagnose(x, np.sqrt(x[:, 0]))
    assert diagnosis.method == "each row left out in turn"
    assert not any(table.isna().all().any() for table in diagnosis.tables.values())
    assert diagnosis.baseline_rmse.value == pytest.approx(np.sqrt(x).std() * 13 / 12)


def test_held_out_rows_are_split_by_whether_their_group_is_new():
    X, y = subjects(np.random.default_rng(0))
    X = pd.DataFrame({"dose": X[:, 3], "subject": SUBJECT})
    fitted = (SUBJECT < 14) & (np.arange(200) % 2 == 0)
    model = SubsetRegressor(random_effect="subject").fit(X[fitted], y[fitted])
    X, y = X[~fitted], y[~fitted]
    diagnosis = model.diagnose(X, y, held_out=True)
    for part, rows in (
        (diagnosis.new_units, X.subject >= 14),
        (diagnosis.known_units, X.subject < 14),
    ):
        assert part.errors == pytest.approx((y - model.predict(X))[rows])
    assert len(set(diagnosis.new_units.units)) == 6
    assert list(diagnosis.selection.index) <= [1]


def test_a_method_without_a_random_effect_never_sees_the_group():
    X, y = subjects(np.random.default_rng(0))
    entries, dose = {"nested": "nested"}, X[:, 3:]
    declared = compare(np.column_stack([SUBJECT, dose]), y, entries, random_effect=0, rules=[])
    assert declared.errors.equals(compare(dose, y, entries, groups=SUBJECT, rules=[]).errors)


@pytest.mark.parametrize(("sites", "folds"), [(2, {}), (8, {"time": True})])
def test_a_fold_too_poor_for_a_random_effect_goes_without(sites, folds):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=40), "site": np.arange(40) % sites})
    y = 3 * X.dose + rng.normal(size=40)
    assert SubsetRegressor(random_effect="site").fit(X, y).diagnose(X, y, **folds).skill.value > 0.7


def test_a_new_group_far_from_the_rest_is_no_fault_of_the_intervals():
    states = []
    for seed in range(4):
        X, y = subjects(np.random.default_rng(seed))
        X = pd.DataFrame({"dose": X[:, 3], "subject": SUBJECT})
        model = SubsetRegressor(random_effect="subject").fit(X, y + X.dose)
        states.append(model.diagnose(X, y + X.dose, folds=4).verdict.state)
    assert states == ["healthy"] * 4
