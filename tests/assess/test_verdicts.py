"""Clear cases must get the right verdict in at least 80% of seeded draws."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.assess import CLEAR_CASES, noise, plane, subjects, verdicts
from modelist import ModelListRegressor, NestedRegressor, SubsetRegressor
from modelist.assess.patterns import find_pattern


def diagnose(model, X, y):
    X = X.reshape(len(y), -1)
    return model.fit(X, y).diagnose(X, y)


@pytest.mark.parametrize(
    ("source", "model", "state"), [c for c in CLEAR_CASES if c[0] is not subjects]
)
def test_clear_cases(source, model, state):
    draws = 1 if isinstance(model, ModelListRegressor) else 5  # its fits are the costly ones
    states = verdicts(source, model, draws)
    assert states[state] >= 0.8 * draws, states


def test_the_mean_comes_first_when_it_is_not_beaten():
    diagnosis = diagnose(NestedRegressor(), *noise(np.random.default_rng(0)))
    assert not diagnosis.verdict.predictable
    assert "than the mean" in diagnosis.headlines[0]
    assert "hardly predictable" in diagnosis.headlines[0]


@pytest.mark.parametrize("noise_sd", [0, 0.3])
def test_a_straight_line_raises_no_alarm(noise_sd):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=200)
    diagnosis = diagnose(NestedRegressor(), x, 2 * x + 1 + noise_sd * rng.normal(size=200))
    assert (diagnosis.verdict.state, diagnosis.verdict.advice) == ("healthy", "")
    assert not diagnosis.notes


def test_one_wild_target_does_not_hide_a_good_model():
    X, y = plane(np.random.default_rng(0))
    model = SubsetRegressor().fit(X, y)
    y[0] = 1e4
    verdict = model.diagnose(X, y, held_out=True).verdict
    assert (verdict.state, verdict.predictable) == ("healthy", True)
    assert "a few large errors decide" in verdict.accuracy


def test_a_missed_interaction_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    y = 3 * X.a + 2 * X.b + 2 * X.c + 2 * X.b * X.c + 0.3 * rng.normal(size=300)
    assert "pattern along 'b', 'c'" in SubsetRegressor().fit(X, y).diagnose(X, y).verdict.reason


def test_uneven_skewed_noise_is_no_pattern():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(100):
        places = np.vstack([rng.uniform(-1, 1, (2, 150)), rng.integers(0, 3, 150)])
        errors = np.exp(2 * places[0]) * (rng.exponential(size=150) - 1)
        alarms += find_pattern(places, "abc", errors, places[0], np.arange(150)) is not None
    assert alarms <= 2


@pytest.mark.parametrize("where", ["level", "gap", "middle"])
def test_intervals_that_fail_along_a_column_are_never_healthy(where):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=700), "b": rng.uniform(-1, 1, 700)})
    noisy = (abs(X.b) < 0.3) & (X.index >= 300)
    model = SubsetRegressor()
    y = 5 * X.a + rng.normal(size=700) * np.where(noisy, 2, 1)
    X["b"] = {"level": np.where(abs(X.b) < 0.3, "old", "new"), "gap": X.b.mask(noisy)}.get(
        where, X.b
    )
    diagnosis = model.fit(X[:300], y[:300]).diagnose(X[300:], y[300:], held_out=True)
    assert diagnosis.verdict.state == "miscalibrated"
    assert "one part of 'b'" in diagnosis.verdict.reason
    assert "healthy" not in repr(diagnosis)


def test_sound_intervals_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 8))
    model = SubsetRegressor(max_size=1).fit(X, 3 * X[:, 0] + rng.normal(size=400))
    draws = ((X, 3 * X[:, 0] + rng.normal(size=150)) for X in rng.normal(size=(25, 150, 8)))
    assert sum(bool(model.diagnose(*draw, held_out=True).miscoverage) for draw in draws) <= 1


def test_advice_names_only_options_that_the_estimator_has():
    x = np.linspace(-1, 1, 100)
    assert "n_terms" in diagnose(NestedRegressor("legendre", 1), x, x + x**2).verdict.advice
    advice = diagnose(SubsetRegressor(), x, 2 * x + x**2).verdict.advice
    assert "degree" in advice
    assert "n_terms" not in advice
