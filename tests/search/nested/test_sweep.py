import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist.search.nested.greedy import forward_factor
from modelist.search.nested.paper import log_scores, shrunk
from modelist.search.nested.path import Path, median_model
from modelist.search.nested.sweep import sweep


@pytest.mark.parametrize("n_rows", [13, 64, 101])
def test_every_model_agrees_with_its_own_least_squares_fit(n_rows):
    tables = np.random.default_rng(0).normal(size=(3, 7, n_rows))
    held = np.arange(n_rows) % 5 == 2
    fit = sweep(tables, held)
    for table, rss, errors in zip(tables, fit.rss, fit.errors, strict=True):
        for k in range(6):
            terms, y = table[: k + 1].T, table[-1]
            residuals = y - terms @ np.linalg.lstsq(terms[~held], y[~held])[0]
            assert_allclose(rss[k], residuals[~held] @ residuals[~held])
            assert_allclose(errors[k], residuals[held], atol=1e-10)


def test_an_aliased_term_is_skipped_and_its_model_ruled_out():
    a, b, c, y = np.random.default_rng(1).normal(size=(4, 30))
    fit = sweep(np.array([a, b, 1e8 * (a - 2 * b), 0 * a, c, y]))
    assert fit.ranks.tolist() == [1, 2, 2, 2, 3]
    scores = log_scores(fit, 30, 2.0)
    assert np.isinf(scores).tolist() == [False, False, True, True, False]
    assert_allclose(scores[[0, 1, 4]], log_scores(sweep(np.array([a, b, c, y])), 30, 2.0))


def test_a_model_with_a_term_for_each_row_is_ruled_out():
    fit = sweep(np.random.default_rng(2).normal(size=(7, 4)))
    assert np.isfinite(log_scores(fit, 4, 2.0)).tolist() == [True] * 3 + [False] * 3


def test_posterior_means_solve_the_ridge_equations():
    table = np.random.default_rng(3).normal(size=(6, 20))
    ridge = np.linspace(0.5, 3, 5)
    path = Path.of(shrunk(sweep(table).factor, ridge).factor[:-1])
    for k in range(1, 6):
        precision = table[:k] @ table[:k].T + np.diag(ridge[:k] ** 2)
        means = np.linalg.solve(precision, table[:k] @ table[-1])
        assert_allclose(path.coefficients[k - 1, :k], means)
        assert_allclose(path.whitener[:k, :k].T @ path.whitener[:k, :k], np.linalg.inv(precision))


@pytest.mark.parametrize("tiers", [np.zeros(12, int), np.arange(12) // 4])
def test_forward_selection_agrees_with_trying_every_term(tiers):
    rng = np.random.default_rng(4)
    table = rng.normal(size=(13, 40)) + rng.normal(size=40)
    gram, ridge = table @ table.T, rng.uniform(0.1, 5, 12)

    def means(terms):
        return np.linalg.solve(gram[np.ix_(terms, terms)] + np.diag(ridge[terms]), gram[-1, terms])

    chosen = []
    for _ in range(9):
        left = [term for term in range(12) if term not in chosen]
        trials = [[*chosen, term] for term in left if tiers[term] == tiers[left].min()]
        chosen = max(trials, key=lambda terms: means(terms) @ gram[-1, terms])
    order, factor = forward_factor(gram, ridge, tiers, 9)
    assert order.tolist() == chosen
    assert_allclose(Path.of(factor).coefficients[-1], means(chosen))


def test_the_median_model_is_the_last_with_half_the_weight_from_it_on():
    weights = np.array([[0.6, 0.1, 0.3], [0.5, 0.2, 0.3], [0.3, 0.1, 0.6]])
    assert median_model(weights).tolist() == [0, 1, 2]
