"""What must not change a fit: units, the order of rows and columns, and how repeats are given."""

import numpy as np
import pytest

from tests.estimators.tables import assert_agree, mixed, outputs


@pytest.fixture(params=[1, 2])
def rng(request):
    return np.random.default_rng(request.param)


def test_units(case, rng):
    X, y = mixed(rng)
    converted = X.assign(a=X.a + 1e6, b=X.b * 1e-9)
    plain, other = case.fit(X, y), case.fit(converted, y * 1e6 + 1e9)
    assert_agree(case, outputs(plain, X), (outputs(other, converted) - 1e9) / 1e6, y)
    if case.exact:
        assert other.weights_ == pytest.approx(plain.weights_, abs=1e-5)


def test_order_of_rows(case, rng):
    X, y = mixed(rng)
    order = rng.permutation(len(y))
    shuffled = case.fit(X.iloc[order], y[order])
    assert_agree(case, outputs(case.fit(X, y), X), outputs(shuffled, X), y)


def test_order_of_columns(case, rng):
    X, y = mixed(rng)
    backwards = case.fit(X.iloc[:, ::-1], y)
    assert_agree(case, outputs(case.fit(X, y), X), outputs(backwards, X), y)


def test_weights_are_counts(case, rng):
    X, y = mixed(rng)
    counts = rng.choice([0, 1, 1, 1, 2], len(y))
    absent = counts == 0
    spoilt = X.assign(a=np.where(absent, 1e3, X.a), kind=np.where(absent, "fir", X.kind))
    weighted = case.fit(spoilt, np.where(absent, 1e6, y), sample_weight=counts, weighting="counts")
    rows = np.repeat(np.arange(len(y)), counts)
    repeated = case.fit(X.iloc[rows], y[rows])
    assert_agree(case, outputs(weighted, X), outputs(repeated, X), y)
    assert weighted.extrapolated(spoilt).tolist() == absent.tolist()


def test_a_copy_of_a_column_changes_little(case, rng):
    X, y = mixed(rng)
    doubled = X.assign(again=X.a)
    difference = case.fit(doubled, y).predict(doubled) - case.fit(X, y).predict(X)
    assert np.std(difference) < max(case.tolerance, 0.05) * y.std()


def test_intervals_cover_new_rows(case, rng):
    X, y = mixed(rng, 1200)
    lower, upper = case.fit(X[:200], y[:200]).predict_interval(X[200:], level=0.9).T
    assert 0.82 < np.mean((lower <= y[200:]) & (y[200:] <= upper)) < 0.97


@pytest.mark.parametrize("form", ["weights", "pasted", "repeated"])
def test_counting_every_row_many_times_does_not_make_noise_look_like_signal(case, rng, form):
    X = rng.normal(size=(328, 4))
    y = X[:, 0] + rng.normal(size=328)
    rows = {"pasted": np.tile(np.arange(28), 5), "repeated": np.repeat(np.arange(28), 5)}
    chosen = rows.get(form, np.arange(28))
    model = case.fit(X[chosen], y[chosen], np.full(28, 50) if form == "weights" else None)
    assert np.sqrt(np.mean((model.predict(X[28:]) - y[28:]) ** 2)) < 1.1 * y.std()


def test_replicates_that_share_an_error_are_not_taken_for_signal(case, rng):
    X = rng.normal(size=(330, 5))
    y = X[:, 0] + rng.normal(size=330)
    rows = np.repeat(np.arange(30), 3)
    read = y[rows] + 0.1 * rng.normal(size=90)
    model = case.make()
    assert model.fit(X[rows], read).diagnose(X[rows], read).facts["Variance explained"] < 0.7
    if case.name in ("ModelListRegressor", "NestedRegressor", "SequentialRegressor"):
        assert np.sqrt(np.mean((model.predict(X[30:]) - y[30:]) ** 2)) < 1.1 * y.std()
        lower, upper = model.predict_interval(X[30:]).T
        assert np.mean((lower <= y[30:]) & (y[30:] <= upper)) > 0.75
