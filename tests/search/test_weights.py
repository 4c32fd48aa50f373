"""Gaps, wild targets and the mean's band, in the two searches that have one noise for all rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist import ModelistWarning, NestedRegressor, SequentialRegressor
from modelist.search.weights import gap_shares, unit_shares

each_estimator = pytest.mark.parametrize("estimator", [NestedRegressor, SequentialRegressor])


def covered(limits, truth):
    return (limits[:, 0] < truth) & (truth < limits[:, 1])


def test_copies_share_one_count_and_unrelated_rows_keep_theirs(rng):
    units = np.repeat(np.arange(2000), 4)
    assert_allclose(unit_shares(units, rng.normal(size=2000)[units]), 0.25)
    assert_allclose(unit_shares(units, rng.normal(size=8000)), 1, atol=0.1)


def test_gap_shares_find_the_noise_of_the_complete_rows(rng):
    added = np.tile([0.0, 3, 15], 2000)
    residuals = np.sqrt(1 + added) * rng.normal(size=6000)
    assert_allclose(gap_shares(added, residuals, np.ones(6000)), 1 / (1 + added), rtol=0.1)


@each_estimator
@pytest.mark.parametrize(("correlation", "share"), [(0, 0.4), (0.9, 0.15)])
def test_rows_with_gaps_do_not_widen_complete_rows(rng, estimator, correlation, share):
    X = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 1600)
    y = 3 * X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=1600)
    gap = rng.random(1600) < np.where(np.arange(1600) < 400, share, 0.5)
    X[gap, 0] = np.nan
    limits = estimator(random_state=0).fit(X[:400], y[:400]).predict_interval(X[400:])
    for rows, sd in ((~gap[400:], 0.5), (gap[400:], np.sqrt(0.25 + 9 * (1 - correlation**2)))):
        assert covered(limits, y[400:])[rows].mean() > 0.84
        assert np.diff(limits)[rows].mean() == pytest.approx(3.29 * sd, rel=0.2)


@each_estimator
@pytest.mark.parametrize("row", [2, 50, 99])
def test_one_wild_target_is_named_at_the_fit(rng, estimator, row):
    X = rng.random((100, 3))
    y = 20 + 5 * X[:, 0] + rng.normal(size=100)
    y[row] = -999
    with pytest.warns(ModelistWarning, match="wild value, -999"):
        model = estimator(random_state=0).fit(X, y)
    assert "-999" in str(model.summary())


@each_estimator
@pytest.mark.filterwarnings("error")
def test_a_skewed_target_has_no_wild_value(rng, estimator):
    X = rng.random((200, 2))
    model = estimator(random_state=0).fit(X, np.exp(3 * X[:, 0] + 0.5 * rng.normal(size=200)))
    assert "wild" not in str(model.summary())


@pytest.mark.parametrize(
    ("estimator", "n_rows", "kind", "least"),
    [(NestedRegressor, 100, "mean", 0.8), (SequentialRegressor, 30, "observation", 0.86)],
)
def test_intervals_allow_for_the_choice_of_terms(rng, estimator, n_rows, kind, least):
    held = []
    for _ in range(12):
        X = rng.random((n_rows + 200, 10))
        a, b, c, d, e = X.T[:5]
        mean = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
        y = mean + rng.normal(size=len(X))
        model = estimator(random_state=0).fit(X[:n_rows], y[:n_rows])
        truth = mean if kind == "mean" else y
        held.append(covered(model.predict_interval(X[n_rows:], kind=kind), truth[n_rows:]))
    assert least < np.mean(held) < 0.96
