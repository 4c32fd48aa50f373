"""Awkward targets, far-off rows and misspelt options, for every estimator."""

import numpy as np
import pandas as pd
import pytest

from modelist import InputError
from tests.estimators.tables import assert_sound, by_weighted_rule, plane, rms, width


def test_an_exact_line(case):
    X = np.linspace(0, 1, 60)[:, None]
    y = 2 * X[:, 0] + 1
    model = case.fit(X, y)
    assert_sound(model, X)
    for rule, predictions in by_weighted_rule(model, X).items():
        assert predictions == pytest.approx(y, abs=0.03), rule


def test_many_rows_with_little_noise(case, rng):
    X = rng.uniform(size=(10_000, 1))
    model = case.fit(X, X[:, 0] + 0.1 * rng.normal(size=10_000))
    assert_sound(model, X[:50])
    assert rms(model.predict(X[:500]) - X[:500, 0]) < 0.02


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e8])
def test_a_constant_target(case, rng, constant):
    X, _ = plane(rng, 30)
    model = case.fit(X, np.full(30, constant))
    assert_sound(model, X)
    assert model.predict(X) == pytest.approx(constant, rel=1e-12, abs=1e-9)


def test_two_rows(case):
    X = np.array([[0.0], [1.0]])
    model = case.fit(X, [1.0, 3.0])
    assert_sound(model, X)
    assert model.predict([[0.5]]) == pytest.approx(2, abs=1)


def test_pure_noise_is_predicted_by_its_mean(case, rng):
    X, y = rng.normal(size=(560, 8)), 100 + rng.normal(size=560)
    model = case.fit(X[:60], y[:60])
    of_the_mean = rms(y[:60].mean() - y[60:])
    for rule, predictions in by_weighted_rule(model, X[60:]).items():
        assert rms(predictions - y[60:]) < 1.15 * of_the_mean, rule


def test_allowing_more_terms_does_not_overfit(case, rng):
    if case.size_option is None:
        pytest.skip("it has no limit on the terms to vary")
    x = rng.uniform(-1, 1, (8, 230, 1))
    y = x[..., 0] ** 2 + 0.1 * rng.normal(size=(8, 230))

    def error(size):
        models = [case.fit(a[:30], b[:30], **{case.size_option: size}) for a, b in zip(x, y)]  # noqa: B905
        return rms([m.predict(a[30:]) - b[30:] for m, a, b in zip(models, x, y, strict=True)])

    assert max(error(10), error(40)) < 1.25 * error(2)


def test_outside_the_range_nothing_blows_up_and_intervals_do_not_narrow(case, rng):
    X = np.linspace(0, 1, 100)[:, None]
    model = case.fit(X, np.sin(3 * X[:, 0]) + 0.05 * rng.normal(size=100))
    beyond = np.array([[1.2], [3.0], [100.0]])
    assert_sound(model, beyond)
    assert model.extrapolated(beyond).all()
    assert (width(model, beyond) >= width(model, X[-1:]) - 1e-9).all()
    if case.curves:
        predictions = model.predict(beyond)
        assert (abs(predictions) < 3).all()
        assert (predictions < 0.6).all()  # the curve is falling, and must not come round again


def test_far_from_the_line_of_two_near_copies(case, rng):
    a = rng.normal(size=100)
    X = pd.DataFrame({"a": a, "c": a + 0.01 * rng.normal(size=100)})
    y = a + 0.3 * rng.normal(size=100)
    model = case.fit(X, y)
    apart = pd.DataFrame({"a": [1.5, -1.5], "c": [-1.5, 1.5]})
    assert (abs(model.predict(apart) - y.mean()) <= 3 * np.ptp(y)).all()
    assert (abs(model.predict_interval(apart) - y.mean()) <= 4 * np.ptp(y)).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_target_that_is_not_finite_is_refused_by_name(case, rng, bad):
    X, y = plane(rng)
    y[5] = bad
    with pytest.raises(InputError, match="'yield'"):
        case.fit(X, pd.Series(y, name="yield"))


def test_a_misspelt_option_lists_the_valid_ones(case, rng):
    X, y = plane(rng, 30)
    options = case.make().get_params()
    for name in (name for name, default in options.items() if isinstance(default, str)):
        with pytest.raises(InputError, match=f"{name}.*'{options[name]}'"):
            case.fit(X, y, **{name: "bogus"})
    model = case.fit(X, y)
    with pytest.raises(InputError, match="'pwm'"):
        model.predict(X, rule="pmw")
    with pytest.raises(InputError, match="'observation'"):
        model.predict_interval(X, kind="new")


def test_each_kind_of_weight_is_labelled(case, rng):
    text = str(case.fit(*plane(rng)).summary())
    assert "posterior probability" in text or "stacking weight" in text
    assert ("stacking weight" in text) <= ("not probabilities" in text)
