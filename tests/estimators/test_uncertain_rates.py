"""Intervals and draws where η is far from normal, or far more certain than the chains can be."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from modelist import InputError, ModelListClassifier, ModelListRegressor, SubsetRegressor


def default(**options):
    return ModelListRegressor(random_state=0, **options)


def test_large_counts_get_poisson_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    means = 1e4 * np.exp(X[:, 0])
    model = default(family="poisson").fit(X[:100], rng.poisson(means[:100]))
    widths = np.diff(model.predict_interval(X[100:]))[:, 0]
    assert np.median(widths / (3.29 * np.sqrt(means[100:]))) < 1.2


def test_the_mean_of_a_few_counts_is_not_shrunk():
    assert_allclose(default(family="poisson").fit([[0], [1]], [100, 100]).predict([[0]]), 100)


@pytest.mark.parametrize("estimator", [ModelListRegressor, SubsetRegressor])
def test_a_count_with_a_missing_level_is_a_mixture_of_the_levels(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": np.tile(["low", "high"], 100), "other": rng.normal(size=200)})
    y = rng.poisson(np.where(X.dose == "high", 100, 5))
    model = estimator(family="poisson", random_state=0).fit(X, y)
    law = model.predict_distribution(X[:1].assign(dose=None))
    assert_allclose(law.std(), y.std(), rtol=0.05)
    assert law.cdf(60) - law.cdf(20) < 0.08


def test_new_groups_of_counts_are_covered():
    covered = []
    for rng in map(np.random.default_rng, range(6)):
        groups = np.r_[np.repeat(np.arange(25), 10), np.arange(25, 325)]
        X = pd.DataFrame({"x": rng.normal(size=550), "site": groups})
        means = np.exp(1.5 + 0.6 * X.x.to_numpy() + rng.normal(size=325)[groups])
        model = default(random_effect="site").fit(X[:250], rng.poisson(means[:250]))
        assert model.family_ in ("poisson", "negative_binomial")
        low, high = model.predict_interval(X[250:], kind="mean").T
        covered.append((low <= means[250:]) & (means[250:] <= high))
    assert 0.86 < np.mean(covered) < 0.95


def test_a_level_beyond_five_known_ones_is_covered():
    covered = []
    for rng in map(np.random.default_rng, range(60)):
        levels, effects = np.arange(50) % 5, 3 * rng.normal(size=5)
        X = pd.DataFrame({"site": levels.astype(str).astype(object) + "a"})
        model = SubsetRegressor().fit(X, effects[levels] + 0.3 * rng.normal(size=50))
        with pytest.warns(UserWarning, match="site"):
            [(low, high)] = model.predict_interval(pd.DataFrame({"site": ["new"]}))
        new = 3 * rng.normal(size=200)
        covered.append((low <= new) & (new <= high))
    assert 0.85 < np.mean(covered) < 0.95


def test_noise_that_few_rows_show_does_not_inflate_a_lognormal_mean():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(300, 1))
    y = 40 * np.exp(0.05 * X[:, 0].clip(0, 10) * rng.standard_t(3, 300).clip(-4, 4))
    model = default(family="lognormal").fit(X, y)
    far = [[X.max()]]
    assert model.predict(far) < 1.2 * model.predict(far, "l1_bma")


def test_the_held_out_error_on_a_log_scale_is_that_of_the_mean():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 1)), rng.uniform(0.01, 1, 300)
    facts = default(family="lognormal").fit(X, y).summary().facts
    assert_allclose(facts["Held-out RMSE"], y.std(), rtol=0.02)


def test_a_designed_experiment_gets_its_quadratic():
    star = np.sqrt(2) * np.r_[np.eye(2), -np.eye(2)]
    runs = np.r_[[[-1, -1], [-1, 1], [1, -1], [1, 1]], star, np.zeros((5, 2))]
    truth = runs @ [1, 0.5] - runs**2 @ [1.4, 1]
    shares = []
    for rng in map(np.random.default_rng, range(10)):
        lists = default().fit(runs, truth + 0.2 * rng.normal(size=13)).summary().tables["Lists"]
        shares.append(lists.weight["quadratic surface"])
    assert np.mean(shares) > 0.6


class TestSeveralClasses:
    X, y = load_iris(return_X_y=True)
    rows = np.r_[X[[0, 70, 83]], [[np.nan, 3, np.nan, np.nan]]]

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls):
        return ModelListClassifier(random_state=0).fit(cls.X, cls.y)

    def test_each_draw_sums_to_one(self, model):
        assert_allclose(sum(model.draws(self.rows, 50, 0, label=k) for k in range(3)), 1)

    def test_an_outcome_has_the_predicted_probability(self, model):
        found = [model.predict_distribution(self.rows, label=k).pmf(1) for k in range(3)]
        assert_allclose(np.transpose(found), model.predict_proba(self.rows), atol=1e-9)

    def test_intervals_hold_nine_draws_in_ten(self, model):
        low, high = model.predict_proba_interval(self.rows)[:, 1].T
        draws = model.draws(self.rows, 2000, 1, label=1)
        assert_allclose(((low <= draws) & (draws <= high)).mean(axis=0), 0.9, atol=0.04)
        assert_allclose(model.predict_distribution(self.rows, "mean", 1).interval(0.9), (low, high))

    def test_bytes_can_be_labels(self):
        labels = np.array([b"a", b"b"])[self.y[:100]]
        assert ModelListClassifier(0.1).fit(self.X[:100], labels).predict(self.X[:1]) == [b"a"]


def test_a_target_too_small_to_square_is_refused():
    with pytest.raises(InputError, match="rescale"):
        default().fit([[0], [1], [2], [3]], np.arange(4) * 1e-200)
