"""What the default estimator promises beyond the shared tests."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from modelist import InputError, ModelListRegressor, load_concrete
from modelist.search.auto.products.chain import Chain
from tests.estimators.tables import rms, width


def fit(X, y, **options):
    return ModelListRegressor(**{"random_state": 0, "n_jobs": 1, **options}).fit(X, y)


def covered(model, X, y):
    lower, upper = model.predict_interval(X).T
    return (lower <= y) & (y <= upper)


@pytest.fixture(scope="module")
def friedman():
    X, truth = make_friedman1(1200, 8, random_state=0)
    X = pd.DataFrame(X, columns=list("abcdefgh"))
    y = truth + np.random.default_rng(0).normal(size=1200)
    return X, y, truth, fit(X[:200], y[:200])


def test_concrete():
    X, y = load_concrete()
    new = np.random.default_rng(0).permutation(len(y)) < 206
    model = fit(X[~new], y[~new])
    assert rms(model.predict(X[new]) - y[new]) < 5
    assert 0.84 < covered(model, X[new], y[new]).mean() < 0.96


def test_the_summary_finds_what_matters_and_knows_its_error(friedman):
    X, y, _, model = friedman
    summary = model.summary()
    assert (model.inclusion_[list("abcde")] > 0.9).all()
    assert (model.inclusion_[list("fgh")] < 0.2).all()
    assert set(summary.tables["Interactions"].index[0].split(" × ")) == {"a", "b"}
    assert summary.tables["Lists"].weight.sum() == pytest.approx(1, abs=0.01)
    actual = rms(model.predict(X[200:]) - y[200:])
    assert summary.facts["Held-out RMSE"] == pytest.approx(actual, rel=0.15)


def test_the_band_holds_the_regression_function(friedman):
    X, _, truth, model = friedman
    lower, upper = model.predict_interval(X[200:], kind="mean").T
    assert 0.8 < np.mean((lower <= truth[200:]) & (truth[200:] <= upper)) < 0.995


def test_threads_change_nothing(friedman):
    X, y, _, alone = friedman
    many = pd.concat([X] * 15)
    np.testing.assert_array_equal(
        fit(X[:200], y[:200], n_jobs=3).predict(many), alone.predict(many)
    )


@pytest.mark.parametrize("rule", ["aicma", "bb", "best", "mean", "fpwm", "mid"])
def test_a_rule_without_meaning_says_why(friedman, rule):
    X, _, _, model = friedman
    with pytest.raises(InputError, match="not available: "):
        model.predict(X, rule=rule)


@pytest.mark.parametrize(
    ("function", "most"),
    [(lambda X: X @ [3, -2, 1, 0, 0], 0.3), (lambda X: np.sin(X @ [3, -2, 2, 1, 0]), 0.8)],
    ids=["a plane", "a ridge"],
)
def test_smooth_functions_are_found_to_within_the_noise(rng, function, most):
    X = rng.uniform(size=(700, 5))
    model = fit(X[:200], function(X[:200]) + 0.01 * rng.normal(size=200))
    assert rms(model.predict(X[200:]) - function(X[200:])) < 0.01 * most


def test_a_total_of_heavy_tailed_columns(rng):
    X = np.exp(2 * rng.normal(size=(500, 6)))
    model = fit(X[:200], X[:200].sum(axis=1) + rng.normal(size=200))
    inside = X[200:][(X[200:] < 2 * X[:200].max(axis=0)).all(axis=1)]
    assert rms(model.predict(inside) - inside.sum(axis=1)) < 1


def test_counts_are_not_predicted_below_their_pile_of_zeros(rng):
    X = rng.uniform(size=(150, 2))
    model = fit(X, rng.poisson(8 * np.maximum(X[:, 0] - 0.4, 0)), effort=0.3)
    assert model.predict_interval(X).min() == 0
    assert model.predict(X).min() >= 0


def test_a_tail_on_one_side_stays_part_of_the_mean(rng):
    X = rng.normal(size=(200, 4))
    for y in ((rng.random(200) < 0.15) * rng.lognormal(3, 0.7, 200), rng.lognormal(0, 1.3, 200)):
        assert fit(X, y, effort=0.3).predict(X).mean() == pytest.approx(y.mean(), rel=0.15)


def test_an_exact_table_of_few_settings_is_learnt(rng):
    X = rng.integers(2, size=(100, 2))
    y = X[:, 0] ^ X[:, 1]
    np.testing.assert_allclose(fit(X, y).predict(X), y, atol=0.02)


def test_one_heavy_row_does_not_decide_the_fit(rng):
    X = rng.normal(size=(600, 4))
    y = X[:, 0] + rng.normal(size=600)
    model = ModelListRegressor(0.3, random_state=0).fit(X[:100], y[:100], np.r_[1000, np.ones(99)])
    assert covered(model, X[100:], y[100:]).mean() > 0.82


def test_mistyped_targets_do_not_spoil_the_rest(friedman):
    X, y, truth, _ = friedman
    mistyped = y[:200].copy()
    mistyped[:3] *= 100
    model = fit(X[:200], mistyped)
    assert model.summary().facts["Outliers capped"] >= 3
    assert rms(model.predict(X[200:]) - truth[200:]) < 1.3


def test_extreme_targets_that_a_column_predicts_are_not_capped(rng):
    X = np.column_stack((rng.uniform(size=(300, 4)), rng.permutation(300) % 50))
    y = X[:, 0] + 0.2 * rng.normal(size=300)
    y += 8 * np.isin(X[:, 4], [7, 33]) - 8 * np.isin(X[:, 4], [20, 41])
    assert "Outliers capped" not in fit(X, y).summary().facts


def test_a_product_of_skewed_columns_is_found(rng):
    X = rng.lognormal(0, 1.5, size=(400, 3))
    y = X[:, 0] * X[:, 1] + 0.01 * rng.normal(size=400)
    model = fit(X[:200], y[:200])
    inside = ~model.extrapolated(X[200:])
    assert rms((model.predict(X[200:]) - y[200:])[inside]) < 0.005 * y.std()


def test_noise_that_grows_with_the_mean(rng):
    X = rng.uniform(size=(2300, 2))
    y = np.exp(3 * X[:, 0] + 0.25 * rng.normal(size=2300))
    model, new, seen = fit(X[:300], y[:300]), X[300:], y[300:]
    low, high = new[:, 0] < 0.3, new[:, 0] > 0.7
    assert width(model, new[high]).mean() > 4 * width(model, new[low]).mean()
    for part in (low, high):
        assert 0.83 < covered(model, new[part], seen[part]).mean() < 0.97


def test_a_factor_with_hundreds_of_levels_is_pooled(rng):
    codes, x = rng.integers(200, size=1600), rng.uniform(size=1600)
    X = pd.DataFrame({"site": codes.astype(str), "x": x})
    truth = rng.normal(size=200)[codes] + 2 * x
    model = fit(X[:1000], truth[:1000] + rng.normal(size=1000), effort=0.3)
    known = X.site[1000:].isin(X.site[:1000]).to_numpy()
    assert rms(model.predict(X[1000:][known]) - truth[1000:][known]) < 0.5


def test_the_columns_that_matter_are_found_in_a_wide_table(rng):
    X = rng.normal(size=(300, 150))
    y = 3 * X[:, 17] - 2 * np.abs(X[:, 140]) + 0.3 * rng.normal(size=300)
    model = fit(X[:100], y[:100])
    assert rms(model.predict(X[100:]) - y[100:]) < 0.6
    assert covered(model, X[100:], y[100:]).mean() > 0.85
    assert set(model.inclusion_.nlargest(2).index) == {"x17", "x140"}


def test_an_interrupt_stops_the_other_chains_and_keeps_the_old_fit(friedman, monkeypatch):
    X, y, _, _ = friedman
    model = fit(X[:40], y[:40], n_jobs=2, effort=0.1)
    before, runs, run = model.predict(X), [], Chain.run

    def interrupted(chain, *stage):
        runs.append(chain)
        if len(runs) == 11:
            raise KeyboardInterrupt
        return run(chain, *stage)

    monkeypatch.setattr(Chain, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(effort=1).fit(X[:200], y[:200])
    assert len(runs) < 16
    np.testing.assert_array_equal(model.predict(X), before)
