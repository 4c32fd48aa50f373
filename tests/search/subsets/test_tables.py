"""The tables, the kept models, and saving them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from modelist import Bernoulli, Dilution, SubsetRegressor, load
from modelist.fitted.rules import RULES
from modelist.fitted.weights import stacking_weights
from tests.search.subsets.obvious import Obvious, design_of, table


@pytest.mark.parametrize("average", ["full", "conditional"])
def test_intervals_and_signs_are_those_of_the_mixture(average):
    X, y = table(0)
    obvious, rows = Obvious(dict(X), y), SubsetRegressor("g", model_prior="uniform").fit(X, y)
    for term, row in enumerate(rows.coefficients(average, level=0.9).itertuples()):
        held = obvious.variances[:, term] > 0
        weights = obvious.weights[held] / (1 if average == "full" else obvious.weights[held].sum())
        scales = np.sqrt(obvious.variances[held, term] * 37 / 39)
        parts, at_zero = stats.t(39, obvious.means[held, term], scales), 1 - weights.sum()
        assert row.p_positive == pytest.approx(weights @ parts.sf(0))
        for end, share in ((row.lower, 0.05), (row.upper, 0.95)):
            below = weights @ parts.cdf(end)
            assert below + at_zero * (end > 0) - 1e-7 < share < below + at_zero * (end >= 0) + 1e-7


@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_the_full_average_reproduces_predict(search):
    X, y = table(1, n_columns=14)
    X["kind"] = np.tile(list("abcd"), 10)
    model = SubsetRegressor(search=search, interactions=[("x0", "x1")], random_state=0).fit(X, y)
    design, means = design_of(model, X), model.coefficients()["mean"]
    assert_allclose(model.intercept_ + design @ model.coef_, model.predict(X))
    assert_allclose(means, np.append(model.intercept_, model.coef_))
    scaled = model.coefficients(scaled=True)["mean"]
    assert_allclose(scaled, means[1:] * design.std(axis=0) / y.std())


def test_kept_models_stand_for_the_whole_mixture():
    X, y = table(2, n_columns=14)
    y = y + np.random.default_rng(0).normal(size=40) * 2  # a flat posterior
    few, every = (SubsetRegressor("aic", max_models=n).fit(X, y) for n in (512, 2**14))
    assert few.kept_mass_ < 0.9
    assert every.kept_mass_ == pytest.approx(1)
    assert_allclose(few.top_models(100)["probability"], every.weights_[:100])
    assert_allclose(few.predict(X, "best"), every.predict(X, "best"))
    assert_allclose(few.predict(X, "bb"), every.predict(X, "bb"))
    whole = every.predict_interval(X, kind="mean")
    assert np.mean(np.abs(few.predict_interval(X, kind="mean") - whole) / np.diff(whole)) < 0.02


def test_the_best_model_is_not_one_that_stands_for_many():
    X, y = table(3, n_columns=14)
    model = SubsetRegressor("aic", model_prior="uniform", max_models=8).fit(X, y)
    assert model.weights_.argmax() > 0
    assert (model.chosen_model(X, "best") == 0).all()


def test_a_term_too_rare_to_be_drawn_still_has_a_conditional_posterior():
    X, y = table(4)
    exact, sampled = (
        SubsetRegressor(model_prior=Bernoulli({"x4": 1e-9}), search=search, random_state=0)
        .fit(X, y)
        .coefficients("conditional")
        .loc["x4"]
        for search in ("enumerate", "mcmc")
    )
    assert sampled["sd"] == pytest.approx(exact["sd"], rel=0.3)
    assert sampled["lower"] < exact["mean"] < sampled["upper"]


def test_stacking_uses_the_errors_of_refits_without_each_row():
    X, y = table(5, n_rows=15, n_columns=3)
    model = SubsetRegressor("g", g=4).fit(X, y)
    errors = np.empty((15, 8))
    for place, name in enumerate(model.top_models(8)["model"]):
        design = np.column_stack([np.ones(15), X[[c for c in X if c in name]]])
        for row in range(15):
            rest = np.arange(15) != row
            fitted = design[row] @ np.linalg.lstsq(design[rest], y[rest])[0]
            errors[row, place] = y[row] - 0.8 * fitted - 0.2 * y[rest].mean()
    assert_allclose(model.fitted_list_.weights["stacking"], stacking_weights(errors), atol=1e-8)


def test_the_map_shows_each_top_model_with_its_signs():
    X, y = table(6, n_rows=200, n_columns=3)
    model = SubsetRegressor(always="kind").fit(X.assign(kind=np.tile(list("abcd"), 50)), y)
    assert model.model_map(1).to_dict("records") == [{"x0": 1, "x1": -1, "x2": 1, "kind": 2}]
    assert list(model.model_map().ne(0).sum(axis=1) - 1) == list(model.top_models()["size"])


@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_everything_survives_saving(search, tmp_path):
    X, y = table(7)
    model = SubsetRegressor(
        model_prior=Dilution(base=Bernoulli({"x0": 0.8})),
        search=search,
        groups={"pair": ["x3", "x4"]},
        interactions=[("x0", "x1")],
        degree={"x2": 3},
        rule="median_stacking",
        random_state=0,
    ).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.summary().to_dict() == model.summary().to_dict()
    for read in (
        lambda m: m.coefficients("conditional", 0.5),
        lambda m: m.top_models(30),
        lambda m: m.model_map(),
        lambda m: m.size_posterior_,
        lambda m: pd.Series([*m.coef_, m.intercept_, m.kept_mass_]),
        lambda m: pd.DataFrame({rule: m.predict(X, rule) for rule in RULES}),
    ):
        assert read(loaded).equals(read(model))
