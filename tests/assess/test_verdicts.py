"""Clear cases must get the right verdict in at least 80% of seeded draws."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.assess import CLEAR_CASES, noise, plane, verdicts
from modelist import ModelListRegressor, NestedRegressor, SubsetRegressor
from modelist.assess.patterns import find_pattern


def diagnose(model, X, y):
    X = X.reshape(len(y), -1)
    return model.fit(X, y).diagnose(X, y)


@pytest.mark.parametrize(("source", "model", "state"), CLEAR_CASES)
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
