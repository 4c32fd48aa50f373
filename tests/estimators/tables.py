"""Small tables, and assertions, for the tests that every estimator shares."""

import numpy as np
import pandas as pd

from modelist.fitted.rules import available_rules

# These ignore or misuse the weights, so they need only be finite.
UNWEIGHTED_RULES = {"mid", "mean", "fpwm"}


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def plane(rng, n_rows=80, noise=0.3):
    """y = 2a - b + noise, with a column c that plays no part."""
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 3)), columns=list("abc"))
    return X, (2 * X.a - X.b).to_numpy() + noise * rng.normal(size=n_rows)


def mixed(rng, n_rows=90):
    """A normal, a skewed and a whole-number column and a factor, with a curved response."""
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n_rows),
            "b": rng.lognormal(0, 0.6, n_rows),
            "count": rng.integers(0, 6, n_rows).astype(float),
            "kind": rng.choice(["oak", "elm", "ash"], n_rows),
        }
    )
    y = 2 * X.a + np.log(X.b) + 0.2 * X.a * X["count"] + 1.5 * (X.kind == "elm")
    return X, y.to_numpy() + 0.3 * rng.normal(size=n_rows)


def by_rule(model, X):
    return {rule: model.predict(X, rule=rule) for rule in available_rules(model.fitted_list_)}


def by_weighted_rule(model, X):
    return {rule: p for rule, p in by_rule(model, X).items() if rule not in UNWEIGHTED_RULES}


def assert_sound(model, X):
    """Every kind of weight is on the simplex, and every rule and interval is finite."""
    for weights in model.fitted_list_.weights.values():
        assert weights.min() >= 0
        assert np.isclose(weights.sum(), 1)
    assert model.inclusion_.between(0, 1).all()
    for rule, predictions in by_rule(model, X).items():
        assert predictions.shape == (len(X),), rule
        assert np.isfinite(predictions).all(), rule
    for kind in ("observation", "mean"):
        intervals = model.predict_interval(X, kind=kind)
        assert intervals.shape == (len(X), 2)
        assert np.isfinite(intervals).all()
        assert (intervals[:, 0] <= intervals[:, 1]).all()


def outputs(model, X):
    """The predictions and the intervals' ends, as three columns."""
    return np.column_stack((model.predict(X), model.predict_interval(X)))


def assert_agree(case, first, second, y):
    assert rms(first - second) < case.tolerance * np.std(y)


def width(model, X):
    return np.diff(model.predict_interval(X))[:, 0]
