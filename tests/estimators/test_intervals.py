"""Intervals hold for the row in front of you, in every estimator. The benchmark has more draws."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

from modelist import InputError, ModelListRegressor, SubsetRegressor
from tests.estimators.tables import outputs, plane, rms, width

pytestmark = pytest.mark.filterwarnings("ignore::modelist.ModelistWarning")


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.parametrize("share_at_fit", [0, 0.15])
def test_a_gap_widens_its_own_row_by_what_the_other_cells_leave_open(case, rng, share_at_fit):
    X = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 900)
    y = 3 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=900)
    holed = np.where([[True, False]], np.nan, X)
    model = case.fit(np.where(rng.random((300, 1)) < share_at_fit, holed[:300], X[:300]), y[:300])
    for rows, sd in ((X[300:], 0.3), (holed[300:], np.hypot(1.8, 0.3))):
        assert 0.84 < coverage(model, rows, y[300:]) < 0.97
        assert np.median(width(model, rows)) == pytest.approx(3.29 * sd, rel=0.25)


def test_an_unseen_level_has_the_spread_between_levels(case, rng):
    site, effects = np.arange(300) % 30, 3 * rng.normal(size=30)
    X = pd.DataFrame({"a": rng.normal(size=300), "site": site.astype(str)})
    model = case.fit(X, X.a + effects[site] + rng.normal(size=300))
    sd = model.predict(X[:5].assign(site="new"), return_std=True)[1]
    assert_allclose(sd, np.hypot(effects.std(ddof=1), 1), rtol=0.15)


def test_weights_move_the_fit_and_their_scale_does_not(case, rng):
    X, y = plane(rng, 200)
    trusted = rng.random(200) < 0.5
    weights = np.where(trusted, 1, 1 / 64)
    found = [outputs(case.fit(X, y + 2 * ~trusted, scale * weights), X) for scale in (1, 2**-9)]
    assert_allclose(*found)
    assert abs(np.mean(found[0][:, 0] - y)) < 0.15
    assert_allclose(outputs(case.fit(X, y, np.full(200, 50.0)), X), outputs(case.fit(X, y), X))


@pytest.fixture(scope="module")
def skewed():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(200, 2))
    return ModelListRegressor(0.3, random_state=0).fit(
        X, X[:, 0] + rng.exponential(size=200) - 5
    ), X


def test_the_density_and_the_moments_are_those_of_the_distribution_function(skewed):
    model, X = skewed
    law, grid = model.predict_distribution(X[:3]), np.linspace(-12, 12, 2001)[:, None]
    density = law.pdf(grid)
    assert_allclose(np.gradient(law.cdf(grid), grid[:, 0], axis=0), density, atol=0.01)
    assert_allclose(trapezoid(grid * density, grid, axis=0), law.mean(), atol=0.03)
    assert_allclose(law.rvs((4000, 3), random_state=0).std(axis=0), law.std(), rtol=0.12)
    assert (law.median() < law.mean() - 0.1).all()


def test_a_distribution_broadcasts_as_scipys_do(skewed):
    law = skewed[0].predict_distribution(skewed[1][:3])
    assert law.ppf([[0.1], [0.9]]).shape == (2, 3)
    assert [law.rvs(size).shape for size in (None, 5, (5, 3))] == [(3,), (5, 3), (5, 3)]
    assert np.isnan(law.ppf([np.nan, 1.5, 0.5])).tolist() == [True, True, False]
    assert law.cdf([-np.inf, np.inf, np.inf]).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="give them as a column"):
        law.cdf([1, 2])


def test_one_linear_models_draws_have_the_textbook_covariance(rng):
    X, y = plane(rng, 30)
    model, design = SubsetRegressor("aic", always=list("abc")).fit(X, y), np.c_[np.ones(30), X]
    hat = design @ np.linalg.pinv(design)
    expected = rms(y - hat @ y) ** 2 * 30 / 24 * hat[:4, :4]  # a t of 26 degrees of freedom
    found = np.cov(model.draws(X[:4], 40_000, random_state=0).T)
    assert_allclose(found, expected, atol=0.04 * expected.max())


def test_narrowing_draws_in_the_band_and_the_draws_alike_but_not_past_the_data(skewed):
    model, X = skewed
    narrow, rows = copy(model), np.r_[X[:4], [[1.3, 0.5]]]
    narrow.fitted_list_ = replace(model.fitted_list_, narrowing=0.5)
    for sds in (
        lambda m: m.predict_distribution(rows, "mean").std(),
        lambda m: m.draws(rows, 500, 0).std(axis=0),
    ):
        assert_allclose(sds(narrow) / sds(model), [0.5, 0.5, 0.5, 0.5, 1], rtol=0.03)
    assert_allclose(narrow.predict(rows), model.predict(rows))
