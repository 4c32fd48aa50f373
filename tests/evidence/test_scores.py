import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from modelist.evidence.scores import EVIDENCES, build_evidence


def by_brute_force(kind, n, k, unexplained):
    """The log Bayes factor and moments of s, from a fine grid in extended precision."""
    log_g = np.arange(-40, 120, 0.04, dtype=np.longdouble)
    g, rho = np.exp(log_g), np.longdouble(unexplained)
    if kind == "hyper_g":
        log_prior = -1.5 * np.log1p(g) - np.log(2)
    else:
        log_prior = 0.5 * np.log(n / 2 / np.pi) - 1.5 * log_g - n / 2 / g
    logs = (n - 1 - k) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * rho) + log_prior + log_g
    weights = np.exp(logs - logs.max())
    s, noise = g / (1 + g), (1 + g * rho) / (1 + g) / (n - 3)
    means = [weights @ value / weights.sum() for value in (s, s * s, s * noise, noise)]
    return float(logs.max() + np.log(weights.sum() * 0.04)), np.array(means, dtype=float)


@pytest.mark.parametrize("kind", ["hyper_g", "zellner_siow"])
@pytest.mark.parametrize(("n", "max_rank"), [(6, 4), (47, 15), (100, 98), (1_000_000, 40)])
def test_mixtures_match_their_integrals(kind, n, max_rank):
    evidence = build_evidence(kind, n, max_rank)
    for k in (1, max_rank // 2, max_rank):
        near_chance = 1 - k / n * np.array([0.1, 0.9, 1.01])
        for unexplained in (1.0, *near_chance, 0.3, 1e-3, 1e-9, 1e-15, 1e-23):
            log_factor, moments = by_brute_force(kind, n, k, unexplained)
            model = np.array([k]), np.array([unexplained])
            assert_allclose(evidence.log_evidence(*model), log_factor, atol=1e-7, rtol=1e-14)
            assert_allclose(np.ravel(evidence.shrinkage(*model)), moments, rtol=1e-5)


def test_hyper_g_matches_the_hypergeometric_function():
    n, k, r2 = 30, np.arange(1, 9), np.linspace(0.05, 0.95, 8)
    expected = np.log(special.hyp2f1((n - 1) / 2, 1, (k + 3) / 2, r2) / (k + 1))
    assert_allclose(build_evidence("hyper_g", n, 8).log_evidence(k, 1 - r2), expected, atol=1e-9)


@pytest.mark.parametrize("kind", EVIDENCES)
@pytest.mark.parametrize("n", [3, 8, 1e6, 1e12])
def test_scores_are_finite_rise_with_fit_and_start_at_zero(kind, n):
    evidence = build_evidence(kind, n, 1)
    unexplained = np.append(np.logspace(0, -30, 200), 0.0)
    ranks = np.ones(len(unexplained), dtype=np.int64)
    scores = evidence.log_evidence(ranks, unexplained)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > -1e-9).all()
    assert (np.array(evidence.shrinkage(ranks, unexplained)) > 0).all()
    assert evidence.log_evidence(np.array([0]), np.array([1.0])) == pytest.approx(0, abs=1e-3)
