"""The default estimators' families, noise, groups and small designs."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from modelist import InputError, ModelListClassifier, ModelListRegressor
from tests.estimators.tables import rms, width
from tests.estimators.test_intervals import coverage


def fit(X, y, kind=ModelListRegressor, **options):
    return kind(**{"effort": 0.5, "random_state": 0, "n_jobs": 1, **options}).fit(X, y)


def test_the_noise_follows_a_column_and_the_fit_leans_on_the_precise_rows(rng):
    X = pd.DataFrame({"a": rng.uniform(size=1300), "rig": rng.choice(["old", "new"], 1300)})
    quiet, truth = (X.rig == "new").to_numpy(), np.sin(6 * X.a.to_numpy())
    y = truth + np.where(quiet, 0.1, 1) * rng.normal(size=1300)
    model, new = fit(X[:300], y[:300]), np.arange(1300) >= 300
    assert "rig" in model.summary().facts["Noise follows"]
    assert all(0.84 < coverage(model, X[new & r], y[new & r]) < 0.97 for r in (quiet, ~quiet))
    assert rms((model.predict(X) - truth)[quiet]) < 0.04


def test_a_power_law_over_decades_is_fitted_on_the_log_scale(rng):
    size = 10 ** rng.uniform(-2, 4, (400, 1))
    median = size[:, 0] ** 0.75
    model = fit(size, median * rng.lognormal(0, 0.6, 400))
    assert model.family_ == "lognormal"
    assert_allclose(model.predict(size) / median, np.exp(0.18), rtol=0.2)
    assert np.mean(model.predict(size) / median) == pytest.approx(np.exp(0.18), rel=0.07)
    assert model.predict_interval(size).min() > 0


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("poisson", lambda rng, mean: rng.poisson(mean)),
        ("negative_binomial", lambda rng, mean: rng.poisson(mean * rng.exponential(size=300))),
        ("gaussian", lambda rng, mean: np.round(mean + 0.5 * rng.normal(size=300)).clip(0)),
    ],
)
def test_whole_numbers_get_the_family_that_predicts_them(rng, family, draw):
    X = rng.normal(size=(300, 2))
    model = fit(X, draw(rng, np.exp(1.5 + 0.5 * X[:, 0])))
    limits = model.predict_interval(X)
    assert model.family_ == family
    assert limits.min() >= 0
    assert (limits == limits.round()).all() == (family != "gaussian")


@pytest.mark.parametrize("role", ["exposure", "trials"])
def test_a_size_implies_the_family_and_multiplies_the_mean(rng, role):
    X = pd.DataFrame({"a": rng.normal(size=900), "size": rng.integers(5, 60, 900)})
    rate, extra = expit(X.a - 1), rng.gamma(4, 0.25, 900)
    odds = expit(X.a - 1 + 0.7 * rng.normal(size=900))
    y = (
        rng.poisson(X["size"] * rate * extra)
        if role == "exposure"
        else rng.binomial(X["size"], odds)
    )
    model = fit(X[:300], y[:300], **{role: "size"})
    assert model.family_ == {"exposure": "negative_binomial", "trials": "binomial"}[role]
    assert rms(model.predict(X) / X["size"] - rate) < 0.05
    assert_allclose(model.predict(X.assign(size=2 * X["size"])), 2 * model.predict(X))
    assert 0.88 < coverage(model, X[300:], y[300:]) < 0.98
    with pytest.raises(InputError, match=f"{role} needs a family of counts"):
        fit(X, y, family="gaussian", **{role: "size"})


def test_a_straight_calibration_line_gets_the_textbooks_interval(rng):
    x, new = np.repeat([0, 1, 2, 5, 10, 20.0], 3)[:, None], np.array([[15.0], [25.0]])
    y = 0.02 + 0.05 * x[:, 0] + 0.005 * rng.normal(size=18)
    model, line = fit(x, y), np.polynomial.Polynomial.fit(x[:, 0], y, 1)
    assert_allclose(model.predict(new), line(new[:, 0]), atol=0.003)
    assert width(model, new)[0] == pytest.approx(3.7 * rms(y - line(x[:, 0])) * 1.06, rel=0.3)


def test_a_quadratic_surface_wins_a_central_composite_design(rng):
    star = np.sqrt(2) * np.r_[np.eye(2), -np.eye(2)]
    a, b = np.r_[[[-1, -1], [-1, 1], [1, -1], [1, 1]], star, np.zeros((5, 2))].T
    y = 80 + a + 0.5 * b - 1.4 * a**2 - b**2 + 0.25 * a * b + 0.1 * rng.normal(size=13)
    assert fit(np.c_[a, b], y).summary().tables["Lists"].weight["quadratic surface"] > 0.8


@pytest.fixture
def visits(rng):
    """Sixty subjects, of which the first thirty are seen, with three idle columns of their own."""
    subject = np.r_[np.arange(240) // 8, rng.integers(60, size=800)]
    X = pd.DataFrame(rng.normal(size=(60, 3))[subject], columns=list("abc"))
    X = X.assign(time=rng.normal(size=1040), subject=subject)
    y = 0.5 * X.time + np.tile(rng.normal(size=30), 2)[subject] + 0.2 * rng.normal(size=1040)
    return X, y.to_numpy(), (np.arange(1040) >= 240) & (subject < 30), subject >= 30


@pytest.mark.parametrize("declared", [True, False])
def test_a_known_subject_has_its_own_effect_and_a_new_one_a_wider_interval(visits, declared):
    X, y, known, new = visits
    X = X if declared else X.drop(columns="subject")
    model = fit(X[:240], y[:240], random_effect="subject" if declared else None)
    assert rms(model.predict(X[known]) - y[known]) < 0.24
    assert all(0.8 < coverage(model, X[rows], y[rows]) < 0.98 for rows in (known, new))
    assert np.median(width(model, X[known])) < 0.9
    facts = model.summary().facts
    assert (
        facts[f"Held-out RMSE, new {'group' if declared else 'unit'}"] > 3 * facts["Held-out RMSE"]
    )


def test_a_new_a_missing_and_an_absent_group_are_alike_and_raise_no_warning(visits):
    X, y, _, _ = visits
    model, rows = fit(X[:240], y[:240], random_effect="subject", effort=0.1), X[:5]
    with warnings.catch_warnings(action="error"):
        tables = rows.assign(subject=99), rows.assign(subject=None), rows.drop(columns="subject")
        first, *others = map(model.predict_interval, tables)
    assert_allclose(others, [first, first])
    assert not model.extrapolated(tables[0]).any()


def test_a_resampled_table_is_worth_no_more_than_its_distinct_rows(rng):
    X = rng.normal(size=(560, 3))
    y = X[:, 0] + rng.normal(size=560)
    model = fit(np.tile(X[:60], (4, 1)), np.tile(y[:60], 4))
    assert rms(model.predict(X[60:]) - fit(X[:60], y[:60]).predict(X[60:])) < 1e-6
    assert coverage(model, X[60:], y[60:]) > 0.82


def test_probabilities_of_a_curved_boundary_are_close_and_their_intervals_hold(rng):
    X = rng.uniform(-1, 1, (1100, 3))
    truth = expit(6 * X[:, 0] * X[:, 1] + 1)
    model = fit(X[:600], np.where(rng.random(600) < truth[:600], "yes", "no"), ModelListClassifier)
    assert rms(model.predict_proba(X[600:])[:, 1] - truth[600:]) < 0.08
    no, yes = model.predict_proba_interval(X[600:]).transpose(1, 2, 0)
    assert np.mean((yes[0] < truth[600:]) & (truth[600:] < yes[1])) > 0.8
    assert_allclose(no, 1 - yes[::-1], atol=1e-3)


def test_several_classes(rng):
    X = rng.normal(size=(450, 2))
    truth = softmax(2 * np.c_[X, -X.sum(axis=1)], axis=1)
    y = np.array([30, 10, 20])[(rng.random((450, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    model = fit(X, y, ModelListClassifier)
    found, limits = model.predict_proba(X), model.predict_proba_interval(X)
    assert model.classes_.tolist() == [10, 20, 30]
    assert rms(found - truth[:, [1, 2, 0]]) < 0.08
    assert np.mean((limits[..., 0] <= found) & (found <= limits[..., 1])) > 0.9
