import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict

import modelist
from modelist import InputError, NestedRegressor, SubsetRegressor

ESTIMATORS = [name for name in modelist.__all__ if name.endswith("Regressor")]


def table(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 2)), columns=["a", "idle"])
    X["site"] = rng.choice(["north", "south"], n_rows)
    return X, 3 * X.a + (X.site == "north") + 0.3 * rng.normal(size=n_rows)


def test_figures_come_from_refits_on_folds():
    X, y = table()
    model = SubsetRegressor(rule="pwm").fit(X, y)
    diagnosis = model.diagnose(X, y, p=1.5)
    errors = y - cross_val_predict(clone(model), X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert_allclose(diagnosis.errors, errors[diagnosis.rows.index], atol=1e-10)
    losses = diagnosis.tables["Error on unseen rows"]["model"]
    assert losses["mean |error|^1.5"] == pytest.approx((abs(errors) ** 1.5).mean())
    assert list(diagnosis.influence.index) == ["a", "site", "idle"]
    assert diagnosis.influence["a"] == pytest.approx(3 * X.a.std(), rel=0.1)


def test_held_out_rows_score_the_model_itself():
    model = NestedRegressor().fit(*table())
    X, y = table(80, seed=1)
    diagnosis = model.diagnose(X, y, held_out=True, level=0.5)
    lower, upper = model.predict_interval(X, 0.5).T
    assert_allclose(diagnosis.rows["predicted"], model.predict(X))
    assert diagnosis.coverage.value == pytest.approx(y.between(lower, upper).mean())
    assert_allclose(diagnosis.rows["baseline"], table()[1].mean())
    sizes = pd.Series(model.fitted_list_.sizes[model.chosen_model(X)])
    picks = diagnosis.selection["pwm"]
    assert picks[picks > 0].to_dict() == pytest.approx(sizes.value_counts(normalize=True).to_dict())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_with_gaps_and_a_rare_level(name, recwarn):
    X, y = table(80)
    X.loc[0, "site"], X.loc[1, "idle"] = "lone", np.nan
    model = getattr(modelist, name)(random_state=0).fit(X, y)
    recwarn.clear()
    diagnosis = model.diagnose(X, y, folds=3)
    assert not recwarn.list
    assert diagnosis.skill.value > 0.9
    assert_allclose(diagnosis.selection.sum(), 1)
    assert list(diagnosis.error_along("site")["x"].sort_values()) == ["lone", "north", "south"]
    assert json.loads(json.dumps(diagnosis.to_dict()))["verdict"]["state"] == "healthy"
    assert "explains" in repr(diagnosis)


def test_units_threads_and_frame_library_change_nothing():
    X, y = table()
    first = SubsetRegressor().fit(X, y).diagnose(X, y)
    X, y = pl.from_pandas(X.assign(a=X.a * 1e-9)), y * 1e6 + 1e9
    second = SubsetRegressor().fit(X, y).diagnose(X, y, n_jobs=2)
    for figure in ("skill", "bits", "baseline_bits", "coverage"):
        assert getattr(second, figure) == pytest.approx(getattr(first, figure), rel=1e-5)


def test_bits_saved_are_the_information_in_the_columns():
    X, y = table(3000)
    diagnosis = SubsetRegressor().fit(X, y).diagnose(X, y)
    entropy = np.log2(0.3 * np.sqrt(2 * np.pi * np.e) / (0.01 * y.std()))
    assert diagnosis.bits.value == pytest.approx(entropy, abs=0.05)
    saved = diagnosis.baseline_bits.value - diagnosis.bits.value
    assert saved == pytest.approx(np.log2(y.std() / 0.3), abs=0.05)


def test_the_baseline_code_is_student_t_and_catches_impossible_values():
    X, y = table()
    new_X, new_y = table(3, seed=1)
    new_y[0] += 12
    model = NestedRegressor("legendre", noise_sd=0.3).fit(X, y)
    rows = model.diagnose(new_X, new_y, held_out=True).rows
    density = stats.t.pdf(new_y, 119, y.mean(), y.std(ddof=0) * np.sqrt(121 / 119))
    assert_allclose(rows["baseline_bits"], -np.log2(0.01 * new_y.std(ddof=0) * density))
    assert rows["bits"][0] == pytest.approx(rows["baseline_bits"][0] + np.log2(1000))


@pytest.mark.parametrize(
    ("spoil", "caution"),
    [
        (lambda y, X, e: y + 2 * e, "too narrow"),
        (lambda y, X, e: y + 2 * e * (X.a > 0.5), "one part of 'a'"),
        (lambda y, X, e: y + 50 * (y.index == 7), "One row, number 7 "),
        (lambda y, X, e: y + 1, "ran low"),
    ],
)
def test_cautions(spoil, caution):
    model = SubsetRegressor().fit(*table())
    X, y = table(300, seed=1)
    assert not model.diagnose(X, y, held_out=True).notes
    spoilt = spoil(y, X, np.random.default_rng(2).normal(size=300))
    assert caution in " ".join(model.diagnose(X, spoilt, held_out=True).notes)


def test_hidden_populations_are_found():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (100, 1)), 10 * (np.arange(100) < 30) + rng.normal(size=100)
    notes = NestedRegressor().fit(X, y).diagnose(X, y).notes
    assert any("2 distinct clusters, the smallest with 30" in note for note in notes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    ("x", "y"), [(range(12), [5] * 12), ([1] * 12, range(12)), (range(4), [1, 3, 2, 4])]
)
def test_degenerate_tables(name, x, y):
    X = np.array(x)[:, None]
    diagnosis = getattr(modelist, name)(random_state=0).fit(X, y).diagnose(X, y, folds=3)
    assert np.isfinite([*diagnosis.rmse, *diagnosis.skill, *diagnosis.bits]).all()
    assert "rough" in diagnosis.notes[0]


def test_too_few_rows_are_refused():
    X, y = np.arange(3.0)[:, None], [1, 2, 4]
    with pytest.raises(InputError, match="at least 4 rows"):
        NestedRegressor().fit(X, y).diagnose(X, y)
