"""The sampler against exact enumeration, on a menu small enough to list every model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from modelist.data.rows import read_rows
from modelist.search.sampled import menu as menus
from modelist.search.sampled import moves, state

N_ROWS, NOISE, COEFFICIENT = 24, 0.6, 0.5
FEATURE_ODDS = np.array([0.7, 0.3])
KIND_ODDS = np.array([3, 1, 2, 1, 1, 2, 1, 1, 4]) / 16
TOLERANCE = 0.03


@pytest.fixture(scope="module")
def toy():
    """A number with two knots and a factor, with each atom's values and prior probability."""
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"x": rng.uniform(size=N_ROWS), "g": rng.choice(list("ab"), N_ROWS)})
    z = (1.5 * (X.x > 0.3) * (X.g == "a")).to_numpy() + 0.7 * rng.standard_normal(N_ROWS)
    table = read_rows(X, z).table
    menu, atoms = menus.build_menu(table, [0, 1], n_knots=2)
    prior = np.zeros(len(atoms))
    for feature, odds in enumerate([KIND_ODDS, [1.0]]):
        for kind, share in enumerate(odds):
            first, size = menu.firsts[feature, kind], menu.sizes[feature, kind]
            prior[first : first + size] = FEATURE_ODDS[feature] * share / size
    return menu, atoms.evaluate(table), prior, z, rng.integers(1, 3, N_ROWS).astype(float)


def describe(terms, n_atoms):
    """The share of terms at each depth, then how often each atom is used."""
    depths = np.bincount([len(term) for term in terms], minlength=3) / len(terms)
    return np.append(depths, np.bincount([a for term in terms for a in term], minlength=n_atoms))


def enumerated(toy, n_terms, depth_odds):
    """Posterior means, from each model's n-by-n covariance with a nearly flat intercept."""
    _, values, prior, z, weights = toy
    depths = np.flatnonzero(depth_odds)
    terms = [term for depth in depths for term in product(range(len(prior)), repeat=depth)]
    logs, described = [], []
    for model in product(terms, repeat=n_terms):
        covariance, log_prior = np.diag(NOISE / weights) + 1e6, 0.0
        for term in model:
            log_prior += np.log(depth_odds[len(term)] * prior[list(term)].prod())
            column = values[list(term)].prod(axis=0)
            size = np.sqrt(np.cov(column, aweights=weights, ddof=0) + 0.01)
            covariance += COEFFICIENT / size * np.outer(column, column)
        misfit = z @ np.linalg.solve(covariance, z) + np.linalg.slogdet(covariance)[1]
        logs.append(log_prior - misfit / 2)
        described.append(describe(model, len(prior)))
    return np.average(described, axis=0, weights=np.exp(np.array(logs) - max(logs)))


def sampled(toy, n_terms, depth_odds, tempering=1.0, sweeps=30_000):
    menu, _, prior, z, weights = toy
    rng = np.random.default_rng(0)
    model, priors = state.start(menu, n_terms, rng)
    priors.scalars[:2] = tempering * NOISE, tempering * COEFFICIENT
    priors.features[:], priors.kinds[:] = FEATURE_ODDS.cumsum(), KIND_ODDS.cumsum()
    priors.log_depths[:] = np.log(np.array(depth_odds) + 1e-300)
    work = state.workspace(menu, n_terms, menus.padded(weights))
    work.residuals[:N_ROWS] = z
    moves.restore(menu, model, work)
    described = []
    for done in range(sweeps):
        moves.sweep(rng, menu, model, priors, work)
        if done % 5 == 0:
            atoms = zip(model.factors[:, :, state.ATOM], model.depths, strict=True)
            described.append(describe([term[:depth] for term, depth in atoms], len(prior)))
    return np.mean(described, axis=0)


PRODUCTS, SUMS = [0.5, 0.4, 0.1, 0, 0], [0.7, 0.3, 0, 0, 0]


@pytest.mark.parametrize(("n_terms", "depth_odds"), [(1, PRODUCTS), (2, SUMS)])
def test_the_chain_has_the_exact_posterior(toy, n_terms, depth_odds):
    exact = enumerated(toy, n_terms, depth_odds)
    np.testing.assert_allclose(sampled(toy, n_terms, depth_odds), exact, atol=TOLERANCE)


@pytest.mark.parametrize(
    "mistake",
    [{"depth_odds": [1, 1, 1, 0, 0]}, {"depth_odds": PRODUCTS, "tempering": 2.0}],
    ids=["the ratio omits the prior on depth", "the ratio halves the gain in fit"],
)
def test_a_wrong_acceptance_ratio_is_rejected(toy, mistake):
    gaps = sampled(toy, 1, **mistake, sweeps=10_000) - enumerated(toy, 1, PRODUCTS)
    assert np.abs(gaps).max() > 3 * TOLERANCE
