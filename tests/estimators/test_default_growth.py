"""The default estimators on tables with the rows and the signal for trees and networks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from modelist import (
    ModelListClassifier,
    ModelListRegressor,
    effects,
    load,
    load_concrete,
    optimize,
    sensitivity,
)
from modelist.search.auto.radial import recipes
from tests.estimators.tables import rms

N = 1500
OPTIONS = {"random_state": 0, "n_jobs": 1}
DIRECTIONS = np.random.default_rng(5).normal(size=(5, 5)) / 2


def sharp(X):
    inner = (X.c > -0.4) & (X.d < 0.5) & (X.e > 0)
    return (((X.a > 0) ^ (X.b > 0.3)) * (1 + 2 * inner)).to_numpy(float)


def ridges(X):
    along = X[list("abcde")].to_numpy() @ DIRECTIONS
    return np.abs(along).sum(axis=1) + np.sign(along[:, 0]) * np.abs(along[:, 0] * along[:, 1])


def draw(function, noise=0.1):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (N + 1000, 6)), columns=[*"abcde", "idle"])
    return X, function(X) + noise * rng.normal(size=len(X)), function(X)


def share(model, name):
    return model.summary().tables["Lists"].weight.get(name, 0)


@pytest.fixture(
    scope="module", params=[(sharp, "boosted trees"), (ridges, "networks")], ids=lambda p: p[1]
)
def case(request):
    function, name = request.param
    X, y, truth = draw(function)
    return X, y, truth, ModelListRegressor(**OPTIONS).fit(X[:N], y[:N]), name


def test_the_right_list_grows_and_beats_the_first_sizes(case):
    X, y, truth, model, name = case
    small = ModelListRegressor(0.01, **OPTIONS).fit(X[:N], y[:N])
    assert share(model, name) > 0.4
    assert share(small, name) == 0
    assert rms(model.predict(X[N:]) - truth[N:]) < 0.7 * rms(small.predict(X[N:]) - truth[N:])


def test_intervals_bands_and_draws_hold(case):
    X, y, truth, model, _ = case
    lower, upper = model.predict_interval(X[N:]).T
    assert 0.85 < np.mean((lower <= y[N:]) & (y[N:] <= upper)) < 0.96
    lower, upper = model.predict_interval(X[N:], kind="mean").T
    assert np.mean((lower <= truth[N:]) & (truth[N:] <= upper)) > 0.82
    sds = model.predict_distribution(X[N:][:50], "mean").std()
    assert_allclose(model.draws(X[N:][:50], 2000, 0).std(axis=0), sds, rtol=0.15)


def test_threads_order_and_units_change_nothing(case, rng):
    X, y, _, model, _ = case
    order, moved = rng.permutation(N), 1000 * X[X.columns[::-1]] - 273.15
    other = ModelListRegressor(random_state=0, n_jobs=2).fit(moved.iloc[order], 7 * y[order])
    assert_allclose(other.predict(moved[N:]) / 7, model.predict(X[N:]), atol=1e-4)


def test_it_is_saved_whole(case, tmp_path):
    X, _, _, model, _ = case
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), model.predict_interval(X))


def test_it_answers_questions(case):
    X, _, truth, model, name = case
    total = sensitivity(model, X)["total"]
    assert total["idle"] < 0.02 < total["a"]
    assert abs(effects(model, X[:300]).loc["idle"].iloc[0]) < 0.05
    best = optimize(model, X[:N], "max", random_state=0)
    assert (ridges if name == "networks" else sharp)(best)[0] >= np.quantile(truth, 0.97)


def test_classes_and_counts_grow_too(rng):
    X, _, truth = draw(sharp)
    chances, means = expit(3 * truth - 2), np.exp(1 + truth)
    classes = ModelListClassifier(**OPTIONS).fit(X[:N], rng.random(N) < chances[:N])
    counts = ModelListRegressor(family="poisson", **OPTIONS).fit(X[:N], rng.poisson(means[:N]))
    assert min(share(classes, "boosted trees"), share(counts, "boosted trees")) > 0.2
    assert rms(classes.predict_proba(X[N:])[:, 1] - chances[N:]) < 0.13
    assert rms(np.log(counts.predict(X[N:]) / means[N:])) < 0.35


def test_trees_follow_the_weights(rng):
    X, y, truth = draw(sharp)
    heavy = rng.random(N) < 0.5
    model = ModelListRegressor(**OPTIONS).fit(X[:N], y[:N] + heavy, sample_weight=1 + 8 * heavy)
    assert share(model, "boosted trees") > 0.3
    assert np.mean(model.predict(X[N:]) - truth[N:]) > 0.78  # 0.9 by weight; 0.5 by row


def test_a_noisy_table_grows_no_network():
    X, y, _ = draw(lambda X: X.a.to_numpy(), noise=2)
    assert "networks" not in ModelListRegressor(**OPTIONS).fit(X, y).summary().tables["Lists"].index


def test_ridges_are_not_tried_where_the_chains_fit_as_well_as_the_smooth_list(monkeypatch):
    tried = []
    monkeypatch.setattr(recipes, "_with_ridges", lambda *_: tried.append(True))
    for function in (sharp, ridges):
        X, y, _ = draw(function)
        ModelListRegressor(**OPTIONS).fit(X[:300], y[:300])
        assert tried == [True] * (function is ridges)


def test_the_variance_of_a_new_mix_of_concrete_matches_its_squared_error():
    X, y = load_concrete()
    mixes = X.groupby([name for name in X if name != "age"]).ngroup().to_numpy()
    variance = squared_error = 0
    for new in mixes % 5 == np.c_[:5]:
        law = ModelListRegressor(**OPTIONS).fit(X[~new], y[~new]).predict_distribution(X[new])
        variance += law.var().sum()
        squared_error += np.sum((law.mean() - y[new]) ** 2)
    assert 0.9 < variance / squared_error < 1.3


def test_large_counts_in_a_panel_are_fitted_to_within_their_noise(rng):
    region, year = np.divmod(np.arange(600), 20)
    X = pd.DataFrame({"region": pd.Categorical(region), "year": year})
    bends = rng.normal(0, 0.15, 30)[region] * np.sin(year / 4)
    means = np.exp(rng.uniform(6, 10, 30)[region] + 0.02 * year + bends)
    y, new = rng.poisson(means * rng.gamma(2500, 1 / 2500, 600)), rng.random(600) < 0.2
    model = ModelListRegressor(family="negative_binomial", **OPTIONS).fit(X[~new], y[~new])
    assert rms(np.log(model.predict(X[new]) / means[new])) < 0.025
    lower, upper = model.predict_interval(X[new]).T
    assert np.median(upper / lower) < 1.16


def test_whole_numbers_that_pile_at_both_ends_are_not_taken_for_counts():
    X, y, _ = draw(lambda X: 50 + 400 * (X.a * X.b + 0.3 * X.c - 0.1).to_numpy(), noise=3)
    assert ModelListRegressor(0.1, **OPTIONS).fit(X, y.round(-1).clip(0, 100)).family_ == "gaussian"
