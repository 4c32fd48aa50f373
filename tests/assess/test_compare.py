import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from modelist import InputError, SubsetRegressor, compare
from modelist.assess.comparison import clearly_better
from modelist.assess.folds import Splitter
from modelist.data.rows import read_rows

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (120, 2))
CURVED = X[:, 0] + 3 * X[:, 1] ** 2 + 0.2 * RNG.normal(size=120)
STRAIGHT = X[:, 0] + 0.2 * RNG.normal(size=120)


def test_the_default_is_four_estimators_and_two_baselines():
    result = compare(X, CURVED, folds=3)
    names = {"auto", "nested", "subsets", "sequential", "ridge", "mean"}
    assert set(result.table["estimator"]) == set(result.errors) == names
    rules = set(result.table.query("estimator == 'nested'")["rule"])
    assert {"bma", "pwm", "bb", "aicma", "stacking"} <= rules
    assert "mid" not in rules
    assert result.table["coverage"].between(0.8, 1).all()
    assert json.loads(json.dumps(result.to_dict()))["winner"] in ("auto", "nested", "sequential")


def test_all_entries_share_scikit_learns_folds():
    entries = {"near": KNeighborsRegressor(), "subsets": SubsetRegressor()}
    result = compare(X, CURVED, entries, rules=["median_stacking"])
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 5, 17)))
    folds = KFold(5, shuffle=True, random_state=0)

    def errors(model):
        return CURVED - cross_val_predict(model, X, CURVED, cv=folds)

    for name, model in (entries | {"ridge": ridge, "mean": DummyRegressor()}).items():
        assert_allclose(result.errors[name], errors(model), atol=1e-9)
    table = result.table.set_index(["estimator", "rule"])
    expected = np.sqrt(np.mean(errors(SubsetRegressor(rule="median_stacking")) ** 2))
    assert table["rmse"]["subsets", "median_stacking"] == pytest.approx(expected)
    assert np.isnan(table["coverage"]["near", ""])


def test_the_sentence_tells_a_real_lead_from_chance():
    clear = compare(X, CURVED, ["nested"])
    assert (clear.winner, clear.lead_is_real) == ("nested", True)
    assert "lead is real" in clear.sentence
    close = compare(X, STRAIGHT, [LinearRegression(), LinearRegression()])
    assert not close.lead_is_real
    assert "may be chance" in close.sentence
    assert "better than the mean" in compare(X, np.ones(120), [Ridge()]).sentence


def test_equal_predictors_are_seldom_told_apart():
    rng, folds = np.random.default_rng(0), Splitter(read_rows(X, CURVED)).split()
    leads = [clearly_better(*rng.normal(size=(2, 120)) ** 2, folds) for _ in range(400)]
    assert np.mean(leads) < 0.035
    assert clearly_better(rng.normal(size=120) ** 2, 4 * rng.normal(size=120) ** 2, folds)


def test_groups_expose_a_model_that_only_remembers_them():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    places = rng.normal(size=(30, 3))[groups] + 0.01 * rng.normal(size=(120, 3))
    y = rng.normal(size=30)[groups] + 0.1 * rng.normal(size=120)
    nearest = {"nearest": KNeighborsRegressor(1)}
    assert compare(places, y, nearest).winner == "nearest"
    assert compare(places, y, nearest, groups=groups).winner != "nearest"


def test_the_ridge_takes_factors_and_gaps():
    table = pd.DataFrame({"site": list("abc") * 40, "dose": np.where(X[:, 0] > 0, X[:, 1], np.nan)})
    y = (table["site"] == "b") + 2.0 * table["dose"].isna()
    assert abs(compare(table, y, []).errors["ridge"]).max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": ["nestd"]}, "'nested'"),
        ({"estimators": [Ridge]}, "regressors"),
        ({"estimators": {"mean": Ridge()}}, "baseline"),
        ({"estimators": [], "rules": ["pmw"]}, "'pwm'"),
        ({"estimators": [], "level": 90}, "level"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(X, CURVED, **options)
