"""Awkward columns, for every estimator."""

import numpy as np
import pandas as pd
import pytest

from modelist import InputError, ModelistWarning
from tests.estimators.tables import assert_sound, by_rule, mixed, plane, rms, width


def test_copies_sums_and_constants_are_named_and_copies_treated_alike(case, rng):
    a, d = rng.normal(size=(2, 80))
    X = pd.DataFrame({"first": a, "copy": a, "total": a + d, "other": d, "fixed": 7.0})
    model = case.fit(X, 2 * a + 0.3 * rng.normal(size=80))
    assert_sound(model, X)
    assert rms(model.predict(X) - 2 * a) < 0.3
    alike = 1e-6 if case.exact else 0.35
    assert model.inclusion_["first"] == pytest.approx(model.inclusion_["copy"], abs=alike)
    assert model.inclusion_["fixed"] == 0
    notes = model.summary().notes
    assert any("'fixed'" in note and "constant" in note for note in notes)
    assert any("copy" in note and "alias" in note.lower() for note in notes)


def test_six_copies_of_a_column_do_not_fit_five_rows_perfectly(case):
    x, y = np.arange(5.0), np.array([0.3, -1.1, 0.9, 0.2, -0.6])
    X = np.tile(x[:, None], 6)
    model = case.fit(X, y)
    assert_sound(model, X)
    assert rms(model.predict(X) - y) > 0.3 * y.std()
    assert width(model, X).min() > y.std()


def test_more_columns_than_rows_gives_wide_intervals(case, rng):
    X, y = rng.normal(size=(8, 12)), rng.normal(size=8)
    model = case.fit(X, y)
    new = rng.normal(size=(50, 12))
    assert_sound(model, new)
    assert np.median(width(model, new)) > 1.5 * y.std()


def test_forty_columns_on_fifty_rows(case, rng):
    X = rng.normal(size=(250, 40))
    y = 3 * X[:, 0] - 2 * X[:, 1] + 0.5 * rng.normal(size=250)
    model = case.fit(X[:50], y[:50])
    assert rms(model.predict(X[50:]) - y[50:]) < 0.5 * y.std()


def test_sites_nested_in_regions_and_an_identifier(case, rng):
    site = np.arange(150) % 10
    X = pd.DataFrame(
        {
            "site": [f"s{k}" for k in site],
            "region": np.where(site < 5, "north", "south"),
            "tag": [f"row{k}" for k in range(150)],
        }
    )
    means = rng.normal(0, 2, 10)[site]
    model = case.fit(X, means + 0.3 * rng.normal(size=150))
    assert_sound(model, X)
    assert rms(model.predict(X) - means) < 0.3
    assert model.inclusion_["site"] > 0.9
    assert model.inclusion_["tag"] == 0
    assert any("'tag'" in note for note in model.summary().notes)


def test_one_column_and_one_row(case, rng):
    X, y = plane(rng)
    model = case.fit(X[["a"]].to_numpy(), y)
    assert_sound(model, np.array([[0.2]]))
    assert model.extrapolated(np.array([[0.2]])).tolist() == [False]


def test_a_row_gets_the_same_answer_alone_and_with_its_columns_reordered(case, rng):
    X, y = mixed(rng)
    model = case.fit(X, y)
    alone = X.iloc[[7], ::-1]
    for rule, predictions in by_rule(model, X).items():
        assert model.predict(alone, rule=rule)[0] == pytest.approx(predictions[7], abs=1e-6), rule
    assert model.predict_interval(alone)[0] == pytest.approx(model.predict_interval(X)[7], abs=1e-6)


def test_an_unseen_level_is_neutral_flagged_and_named(case, rng):
    X, y = mixed(rng)
    X.loc[0, "kind"] = "yew"  # so that one fold alone has this level
    model = case.fit(X, y)
    new = X.iloc[[1] * 5].assign(kind=["oak", "elm", "ash", "yew", "fir"])
    with pytest.warns(ModelistWarning, match="'kind'.*'fir'"):
        *known, unseen = model.predict(new)
    assert min(known) < unseen < max(known)
    assert model.extrapolated(new).tolist() == [False] * 4 + [True]


def test_numbers_stay_numbers_unless_declared_a_factor(case, rng):
    X = pd.DataFrame({"dose": np.arange(60) % 3})
    y = 2.0 * X.dose + 0.2 * rng.normal(size=60)
    between = pd.DataFrame({"dose": [1.5]})
    model = case.fit(X, y)
    assert 2.3 < model.predict(between)[0] < 3.7
    assert not model.extrapolated(between)[0]
    assert case.fit(X, y, factors=["dose"]).extrapolated(between)[0]


def test_a_wild_value_does_not_cost_the_other_rows_their_resolution(case, rng):
    if not case.curves:
        pytest.skip("a straight line must pass near the wild row")
    x = rng.uniform(0.5, 1.5, 120)
    y = np.sin(5 * x) + 0.1 * rng.normal(size=120)
    x[0] = 1e6
    grid = np.linspace(0.6, 1.4, 50)
    assert rms(case.fit(x[:, None], y).predict(grid[:, None]) - np.sin(5 * grid)) < 0.15


def test_missing_cells(case, rng):
    X, y = mixed(rng, 150)
    X.loc[::9, "b"] = np.nan
    X.loc[::11, "kind"] = None
    X["blank"] = np.nan
    model = case.fit(X, y)
    assert_sound(model, X)
    assert rms(model.predict(X) - y) < 0.4 * y.std()
    summary = model.summary()
    assert any("'blank'" in note and "empty" in note for note in summary.notes)
    if case.name == "SubsetRegressor":
        incomplete = (X.b.isna() | X.kind.isna()).sum()
        assert any(str(incomplete) in note for note in summary.notes)
    else:
        assert summary.facts["Rows"] == len(X)


def test_an_infinite_predictor_is_refused_by_name(case, rng):
    X, y = plane(rng)
    spoilt = X.assign(b=np.where(X.index == 3, np.inf, X.b))
    with pytest.raises(InputError, match="'b'"):
        case.fit(spoilt, y)
    with pytest.raises(InputError, match="'b'"):
        case.fit(X, y).predict(spoilt)


def test_no_column_of_any_use(case, rng):
    X, y = pd.DataFrame({"fixed": np.ones(30)}), 5 + rng.normal(size=30)
    model = case.fit(X, y)
    assert_sound(model, X)
    assert model.predict(X) == pytest.approx(y.mean(), abs=0.2)
