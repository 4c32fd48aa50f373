"""A model of little weight must not carry the average far from the data."""

import numpy as np

from modelist import SubsetRegressor


def test_a_row_off_the_line_of_near_copies_is_not_sent_to_the_bound():
    rng = np.random.default_rng(0)
    a = rng.normal(size=10)
    X, y = np.column_stack([a, a + 1e-4 * rng.normal(size=10)]), rng.normal(size=10)
    model, apart = SubsetRegressor().fit(X, y), np.array([[0.5, -0.5]])
    assert abs(model.intercept_ + apart @ model.coef_) > 10 * np.ptp(y)
    assert abs(model.predict(apart) - y.mean()) < 0.7 * np.ptp(y)
