from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist.linalg.cholesky import subset_leverages
from modelist.linalg.leave_one_out import left_out
from modelist.linalg.moments import Moments, correlations
from modelist.linalg.qr import chunked_qr

VALUES = np.random.default_rng(0).normal(size=(5, 40))
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 40)


@pytest.mark.parametrize("n_rows", [3, 40])
def test_chunked_qr_keeps_the_inner_products(n_rows):
    values = VALUES[:, :n_rows]
    factor = chunked_qr(np.array_split(values, 3, axis=1))
    assert factor.shape == (min(n_rows, 5), 5)
    assert (factor.diagonal() > 0).all()
    assert_allclose(np.triu(factor).T @ np.triu(factor), values @ values.T, atol=1e-12)


def test_pooled_moments_are_numpys_even_far_from_zero():
    chunks = [(VALUES[:, rows] + 1e7, WEIGHTS[rows]) for rows in np.split(np.arange(40), [1, 17])]
    moments = reduce(Moments.followed_by, (Moments.of(*chunk) for chunk in chunks))
    covariance = np.cov(VALUES, aweights=WEIGHTS, ddof=0)
    assert_allclose(moments.mean - 1e7, np.average(VALUES, 1, WEIGHTS), atol=1e-7)
    assert_allclose(moments.scatter / moments.weight, covariance, atol=1e-7)
    sds = np.sqrt(covariance.diagonal())
    assert_allclose(correlations(VALUES, VALUES[0], WEIGHTS), covariance[0] / sds / sds[0])


def test_left_out_errors_are_those_of_a_refit():
    X, y = VALUES[:-1], VALUES[-1]

    def fit(weights):
        return np.linalg.solve(X * weights @ X.T + np.eye(4), X * weights) @ y @ X

    leverages = WEIGHTS * (X * np.linalg.solve(X * WEIGHTS @ X.T + np.eye(4), X)).sum(axis=0)
    refits = [fit(WEIGHTS * (np.arange(40) != row))[row] for row in range(40)]
    assert_allclose(left_out(y - fit(WEIGHTS), leverages), y - refits)


def test_subset_leverages_skip_an_aliased_term():
    values = np.vstack([VALUES, VALUES[0] + VALUES[1]])
    subsets = [[0, 1, 2], [0, 1, 5, 3], [0], [0, 1, 4], [2, 1]]
    starts = np.cumsum([0, *map(len, subsets)])
    found = subset_leverages(values @ values.T, values, starts, np.concatenate(subsets), 4, 1e-12)
    assert_allclose(found, [(np.linalg.pinv(values[s]) @ values[s]).diagonal() for s in subsets])
