"""`half_life="auto"`: what a stream follows, and what it must not take for a change."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from modelist import ModelistWarning, SequentialRegressor
from modelist.search.sequential import stream


def curve(X):
    return 6 * X[:, 0] + 3 * np.sin(4 * X[:, 1])


def fit(X, y, **options):
    return SequentialRegressor(**{"random_state": 0, "batch_size": 20, **options}).fit(X, y)


@pytest.mark.parametrize(("batch_size", "sample_size"), [(20, 1000), (3, 100), (150, 100)])
def test_a_step_is_placed_and_measured_and_nothing_is_forgotten(rng, batch_size, sample_size):
    X, noise = rng.random((700, 2)), rng.normal(size=700)
    y = curve(X) + 6 * (np.arange(700) >= 207) + noise
    model = fit(X[:400], y[:400], batch_size=batch_size, sample_size=sample_size)
    lower, upper = model.predict_interval(X[400:]).T
    assert model.changes_["step"].sum() == pytest.approx(6, abs=0.6)
    assert model.changes_["row"][0] == pytest.approx(207, abs=3)
    assert model.fitted_list_.count == 400
    assert np.mean((model.predict(X[400:]) - y[400:]) ** 2) < 1.25 * np.mean(noise[400:] ** 2)
    assert 0.85 < np.mean((lower < y[400:]) & (y[400:] < upper)) < 0.96


def test_a_slope_that_turns_makes_the_stream_forget(rng):
    X = rng.random((600, 2))
    y = curve(X) - 12 * (X[:, 0] - 0.5) * (np.arange(600) >= 400) + rng.normal(size=600)
    model = fit(X, y, sample_size=200)
    assert model.changes_["kept"].min() < 0.01
    assert model.history_["error"][-5:].mean() < 1.5
    assert "changed near row" in str(model.summary())


def test_a_stream_that_keeps_changing_learns_to_forget_steadily(rng, monkeypatch):
    X, t = rng.random((900, 2)), np.arange(900)
    y = 8 * np.cos(t / 150) * (X[:, 0] - 0.5) + 8 * np.sin(t / 150) * X[:, 1] + rng.normal(size=900)
    steadily = fit(X, y).history_["error"][10:].mean()
    monkeypatch.setattr(stream, "_FADING", np.inf)
    assert steadily < 0.97 * fit(X, y).history_["error"][10:].mean()


def test_a_steady_stream_is_left_alone(rng):
    X = rng.random((600, 2))
    y = curve(X) + rng.standard_t(3, 600)
    assert_allclose(fit(X, y).predict(X), fit(X, y, half_life=None).predict(X))


@pytest.mark.parametrize("order", ["target", "column", "group"])
def test_the_order_of_a_sorted_table_is_not_taken_for_time(rng, order):
    X = rng.random((400, 2))
    y = curve(X) + 6 * (X[:, 0] > 0.5) + rng.normal(size=400)
    keys = {"target": y, "column": X[:, 0], "group": y + rng.normal(size=400)}[order]
    rows = np.argsort(keys)
    learnt, fixed = (fit(X[rows], y[rows], half_life=h).score(X, y) for h in ("auto", None))
    assert learnt > fixed - 0.05


def test_a_date_column_does_not_hide_a_step(rng):
    X = pd.DataFrame({"x": rng.random(400), "day": pd.date_range("2020-01-01", periods=400)})
    y = 3 * X["x"] + 6 * (X.index >= 300) + rng.normal(size=400)
    assert fit(X, y).history_["error"][-3:].mean() < 1.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("half_life", "remedy"), [("auto", "level moved by"), (None, r"\d\.$")])
def test_update_says_when_the_error_has_jumped_and_only_then(rng, half_life, remedy):
    X = rng.random((400, 2))
    y = curve(X) + rng.normal(size=400)
    model = fit(X[:200], y[:200], half_life=half_life).update(X[200:300], y[200:300])
    with pytest.warns(ModelistWarning, match=f"jumped after row 300.*{remedy}"):
        model.update(X[300:], y[300:] + 5)
