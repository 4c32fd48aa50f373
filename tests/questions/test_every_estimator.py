"""Each question, for every estimator and family."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import modelist
from modelist import contrast, effects, optimize, sensitivity, suggest

DEFAULT = {"effort": 0.3, "n_jobs": 1}
FITS = {
    "default": ("ModelListRegressor", "number", DEFAULT),
    "nested": ("NestedRegressor", "number", {}),
    "stream": ("SequentialRegressor", "number", {}),
    "subsets": ("SubsetRegressor", "number", {}),
    "default, two classes": ("ModelListClassifier", "two", DEFAULT),
    "default, three classes": ("ModelListClassifier", "three", DEFAULT),
    "subsets, two classes": ("SubsetClassifier", "two", {}),
}
for method, name, options in (
    ("default", "ModelListRegressor", DEFAULT),
    ("subsets", "SubsetRegressor", {}),
):
    for family, target, role in (
        ("lognormal", "positive", {}),
        ("poisson", "count", {"exposure": "size"}),
        ("negative_binomial", "count", {}),
        ("binomial", "successes", {"trials": "size"}),
        ("gaussian", "number", {"random_effect": "site"}),
    ):
        FITS[f"{method}, {family}"] = name, target, {**options, "family": family, **role}
every_fit = pytest.mark.parametrize("key", FITS)


@cache
def fitted(key):
    """The target rises with a and falls with b."""
    (name, target, options), rng = FITS[key], np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (150, 2)), columns=["a", "b"])
    X["site"], X["size"] = rng.choice(list("pqrst"), 150), rng.integers(5, 20, 150)
    eta = 1.5 * X.a - 0.7 * X.b + 0.4 * (X.site == "q")
    latent = 2 * eta + rng.logistic(size=150)
    y = {
        "number": eta + 0.3 * rng.normal(size=150),
        "positive": np.exp(eta + 0.3 * rng.normal(size=150)),
        "count": rng.poisson(X["size"] * np.exp(eta)),
        "successes": rng.binomial(X["size"], expit(eta)),
        "two": np.where(latent > 0, "yes", "no"),
        "three": np.digitize(latent, [-1, 1]),
    }[target]
    return getattr(modelist, name)(random_state=0, **options).fit(X, y), X


def mean(model, X):
    return model.predict_proba(X)[:, -1] if hasattr(model, "classes_") else model.predict(X)


def awkward(X):
    """Plain rows, one past the edge, and one with a gap."""
    return X[:6].assign(a=[0.1, -0.5, 0.8, 1.2, 0.3, 0], b=[0.2, 0.9, -0.4, 0, np.nan, 0])


@every_fit
def test_draws_quantiles_and_intervals_agree(key):
    model, X = fitted(key)
    rows, tails = awkward(X), np.array([[0.05], [0.95]])
    law, draws = model.predict_distribution(rows, "mean"), model.draws(rows, 4000, 0)
    limits = law.ppf(tails)
    if hasattr(model, "classes_"):
        assert_allclose(model.predict_proba_interval(rows)[:, -1], limits.T)
    else:
        assert_allclose(model.predict_interval(rows, kind="mean"), limits.T)
    assert_allclose(law.cdf(limits), np.tile(tails, 6), atol=0.02)  # draws come in lumps
    assert_allclose((draws[:, None] <= limits).mean(axis=0), np.tile(tails, 6), atol=0.025)
    assert_allclose(law.mean(), mean(model, rows))
    assert (abs(draws.mean(axis=0) - law.mean()) < 0.5 * draws.std(axis=0)).all()
    assert_allclose(model.draws(rows[::-2], 4000, 0), draws[:, ::-2], rtol=1e-7, atol=1e-9)


@every_fit
def test_an_observations_quantiles_and_intervals_agree(key):
    model, X = fitted(key)
    law, tails = model.predict_distribution(awkward(X)), np.array([[0.05], [0.95]])
    limits = law.ppf(tails)
    step = 1 if model.fitted_list_.likelihood.discrete else 1e-4
    assert (law.cdf(limits - step) < tails).all()
    assert (law.cdf(limits) > tails - 1e-6).all()
    if not hasattr(model, "classes_"):
        assert_allclose(model.predict_interval(awkward(X)), limits.T)


@every_fit
def test_the_questions_are_answered_on_the_scale_of_predict(key):
    model, X = fitted(key)
    X, A = X[:40], X[:40].assign(a=0.5)
    found = contrast(model, A, X, average=True).iloc[0]
    assert found.estimate == pytest.approx((mean(model, A) - mean(model, X)).mean())
    assert 0 < found.lower < found.estimate < found.upper
    slopes = effects(model, X)
    assert slopes.upper.b < 0 < slopes.lower.a
    assert sensitivity(model).total.idxmax() == "a"
    best = optimize(model, X, "max", {"a": (-0.5, 0.5)}, {"b": 0})
    assert best.a.item() > 0.4
    assert best.prediction.item() == pytest.approx(mean(model, best).item())
    runs = suggest(model, X, "min", 2, random_state=0)
    assert (runs.a < 0).all()
    assert_allclose(runs.prediction, mean(model, runs))


@pytest.mark.parametrize("key", [key for key in FITS if key.startswith("subsets,")])
def test_the_exported_function_of_every_family(key):
    (model, X), namespace = fitted(key), {}
    exec(model.equation("python"), namespace)
    assert_allclose(X.apply(namespace["predict"], axis=1), mean(model, X), rtol=0, atol=1e-9)


def test_the_summary_of_several_classes_speaks_of_them_all():
    tables = fitted("default, three classes")[0].summary().tables
    by_class = tables["Effects by class"]
    assert list(by_class) == ["0", "1", "2"]
    assert by_class.loc["a", "1"] < by_class.loc["a", "2"]
    assert_allclose(tables["Columns"].effect, by_class.mean(axis=1), atol=1e-3)


@pytest.mark.parametrize("key", ["default, poisson", "default, binomial"])
def test_a_rates_noise_is_that_of_the_usual_size(key):
    columns = fitted(key)[0].summary().tables["Columns"]
    assert columns.effect.a > 0.5
    assert columns.inclusion.b > 0.9


def test_a_label_picks_the_class():
    model, X = fitted("subsets, two classes")
    slopes, other = effects(model, X), effects(model, X, label="no")
    assert_allclose(other[["estimate", "upper"]], -slopes[["estimate", "lower"]], atol=1e-9)
    assert optimize(model, X, "max", label="no").a.item() < -0.8
    assert model.equation(label="no").startswith("P(y = no) = ")


def test_an_exposure_is_one_and_a_group_is_new_unless_they_are_fixed():
    model, X = fitted("subsets, poisson")
    rate, count = (optimize(model, X, "max", fixed=given) for given in (None, {"size": 30}))
    assert (rate["size"].item(), count["size"].item()) == (1, 30)
    assert count.prediction.item() == pytest.approx(30 * rate.prediction.item(), rel=1e-4)
    model, X = fitted("subsets, gaussian")
    new, known = (optimize(model, X, "max", fixed=given) for given in (None, {"site": "q"}))
    assert new.site.isna().item()
    assert new.prediction.item() < known.prediction.item()
    assert not effects(model, X).index.str.startswith("site").any()
