import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from modelist import NestedRegressor, contrast
from modelist.search.nested import scaled


def confounded(rng, n=100):
    """A weak treatment that follows a strong column, so that a greedy order passes it over."""
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["treated"] = (0.7 * X.a + rng.normal(size=n) > 0) * 1
    return X, 2 * np.sin(X.a) + 0.5 * X.b**2 + 0.4 * X.treated + rng.normal(size=n)


def test_a_treatment_that_the_list_leaves_out_is_not_surely_idle(rng):
    found = []
    for _ in range(30):
        X, y = confounded(rng)
        model = NestedRegressor("legendre", order="greedy").fit(X, y)
        found.append(contrast(model, X.assign(treated=1), X.assign(treated=0), True, 0.9))
    found = pd.concat(found)
    assert ((found.lower < 0.4) & (found.upper > 0.4)).mean() >= 0.7
    assert (found.upper - found.lower).mean() < 1.6  # twice the width if the terms were known


@pytest.mark.parametrize("intercept", [True, False])
def test_the_fit_and_its_mean_variance_over_the_rows_stay_as_they_were(rng, monkeypatch, intercept):
    X, y = confounded(rng)
    X["twin"] = X.c
    model = NestedRegressor("legendre", fit_intercept=intercept, order="greedy")

    def fit():
        group = model.fit(X, y).fitted_list_.groups[0]
        return model.predict(X), group.function_variances(model._table(X), np.arange(len(group)))

    predictions, variances = fit()
    monkeypatch.setattr(scaled, "with_omitted", lambda noise, _, chosen, model: (noise, chosen))
    plain_predictions, plain_variances = fit()
    assert_allclose(predictions, plain_predictions)
    assert_allclose(variances.mean(axis=1), plain_variances.mean(axis=1))
    assert not np.allclose(variances, plain_variances)
