"""The chains against exact enumeration, on a menu small enough to list every model; and against
quadrature, for each family.
"""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy import stats
from scipy.special import softmax

from modelist.data.rows import read_rows
from modelist.families import FAMILIES
from modelist.search.auto.problem import Problem, Units
from modelist.search.auto.products import gibbs, latent, moves, state
from modelist.search.auto.products import menu as menus
from modelist.search.auto.products.chain import Chain
from modelist.search.auto.products.screening import likely_features

N_ROWS, NOISE, COEFFICIENT = 24, 0.6, 0.5
FEATURE_ODDS = np.array([0.7, 0.3])
KIND_ODDS = np.array([3, 1, 2, 1, 1, 2, 1, 1, 4]) / 16
TOLERANCE = 0.03


UNITS, UNIT_RATIO = np.arange(N_ROWS) // 4, 1.5


@cache
def way_in(kernel, count):
    if count == 4:  # packing the arguments into one tuple would cost far more than a sweep
        return njit(lambda a, b, c, d: kernel(a, b, c, d))
    return njit(lambda a, b, c, d, e: kernel(a, b, c, d, e))


def call(kernel, *arguments):
    """Only compiled code can call an inner kernel."""
    return way_in(kernel, len(arguments))(*arguments)


def pose(X, y, **roles):
    return Problem.of(read_rows(X, y, roles=roles), 1, abs, np.random.default_rng(0))


@pytest.fixture(scope="module")
def toy():
    """A number with two knots and a factor, with each atom's values and prior probability."""
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"x": rng.uniform(size=N_ROWS), "g": rng.choice(list("ab"), N_ROWS)})
    z = (1.5 * (X.x > 0.3) * (X.g == "a")).to_numpy() + 0.7 * rng.standard_normal(N_ROWS)
    problem = pose(X, z)
    menu, atoms = menus.build_menu(problem.rows, [0, 1], n_knots=2)
    prior = np.zeros(len(atoms))
    for feature, odds in enumerate([KIND_ODDS, [1.0]]):
        for kind, share in enumerate(odds):
            first, size = menu.firsts[feature, kind], menu.sizes[feature, kind]
            prior[first : first + size] = FEATURE_ODDS[feature] * share / size
    return (
        menu,
        atoms.evaluate(problem.rows.table),
        prior,
        problem,
        rng.integers(1, 3, N_ROWS).astype(float),
    )


def describe(terms, n_atoms):
    """The share of terms at each depth, then how often each atom is used."""
    depths = np.bincount([len(term) for term in terms], minlength=3) / len(terms)
    return np.append(depths, np.bincount([a for term in terms for a in term], minlength=n_atoms))


def enumerated(toy, n_terms, depth_odds, units=False):
    """Posterior means, from each model's n-by-n covariance with a nearly flat intercept."""
    _, values, prior, problem, weights = toy
    z, shared = problem.z, units * NOISE * UNIT_RATIO * (UNITS[:, None] == UNITS)
    depths = np.flatnonzero(depth_odds)
    terms = [term for depth in depths for term in product(range(len(prior)), repeat=depth)]
    logs, described = [], []
    for model in product(terms, repeat=n_terms):
        covariance, log_prior = np.diag(NOISE / weights) + shared + 1e6, 0.0
        for term in model:
            log_prior += np.log(depth_odds[len(term)] * prior[list(term)].prod())
            column = values[list(term)].prod(axis=0)
            size = np.sqrt(np.cov(column, aweights=weights, ddof=0) + 0.01)
            covariance += COEFFICIENT / size * np.outer(column, column)
        misfit = z @ np.linalg.solve(covariance, z) + np.linalg.slogdet(covariance)[1]
        logs.append(log_prior - misfit / 2)
        described.append(describe(model, len(prior)))
    return np.average(described, axis=0, weights=np.exp(np.array(logs) - max(logs)))


def sampled(toy, n_terms, depth_odds, tempering=1.0, sweeps=150_000, units=False):
    menu, _, prior, problem, weights = toy
    rng = np.random.default_rng(0)
    model, priors = state.start(menu, n_terms, rng)
    priors.scalars[:2] = tempering * NOISE, tempering * COEFFICIENT
    priors.features[:], priors.kinds[:] = FEATURE_ODDS.cumsum(), KIND_ODDS.cumsum()
    priors.log_depths[:] = np.log(np.array(depth_odds) + 1e-300)
    problem = replace(problem, units=Units(UNITS, UNITS) if units else None)
    work = state.workspace(menu, n_terms, problem, weights)
    call(moves.restore, menu, model, work, 0.0)
    if units:
        call(latent.integrate_units, rng, model, priors, work, True)
        pulls = UNIT_RATIO * work.masses  # in place of the ratio that the call drew
        work.weights[len(work.z) :][: len(pulls)] = -work.masses * pulls / (1 + pulls)
    described = []
    for done in range(sweeps):
        call(moves.sweep, rng, menu, model, priors, work)
        if done % 10 == 0:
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
    gaps = sampled(toy, 1, **mistake, sweeps=5_000) - enumerated(toy, 1, PRODUCTS)
    assert np.abs(gaps).max() > 3 * TOLERANCE


def test_the_units_effects_are_integrated_out_exactly(toy):
    exact = enumerated(toy, 1, PRODUCTS, units=True)
    np.testing.assert_allclose(sampled(toy, 1, PRODUCTS, units=True), exact, atol=TOLERANCE)
    assert np.abs(exact - enumerated(toy, 1, PRODUCTS)).max() > 1.5 * TOLERANCE


def trace_without_terms(problem, sweeps=20_000):
    menu = menus.build_menu(problem.rows, problem.column_order, n_knots=2)[0]
    chain = Chain(menu, 1, np.random.default_rng(0))
    menu.sources[:] = 0  # so that every term is constant, and only the intercept can move
    return chain.run(problem, problem.rows.weights, abs, 100, sweeps, sweeps // 2)


@pytest.mark.parametrize(
    ("family", "dispersion", "y", "roles"),
    [
        ("binomial", 0.0, [0, 0, 0, 1, 0, 0, 1, 0, 0, 1], {}),
        ("binomial", 0.0, [0, 2, 1, 4, 3, 5, 2, 6, 8, 4], {"trials": "size"}),
        ("negative_binomial", 0.7, [0, 9, 1, 30, 3, 5, 21, 6, 8, 40], {"exposure": "size"}),
        ("negative_binomial", 0.0, [0, 1, 1, 0, 3, 2, 1, 0, 2, 1], {}),
    ],
    ids=["yes or no", "trials", "negative binomial", "Poisson"],
)
def test_each_family_has_the_posterior_of_quadrature(family, dispersion, y, roles):
    X = pd.DataFrame({"x": np.arange(10.0), "size": np.arange(1, 11)})
    problem = replace(pose(X, y, **roles), family=family, dispersion=dispersion)
    grid, trials = np.linspace(-6, 6, 2001), problem.rows.table.n_trials
    eta = grid[:, None] + problem.origins
    density = softmax(FAMILIES[family].log_likelihood(np.array(y), eta, dispersion, trials).sum(1))
    mean = density @ grid
    sd, run = np.sqrt(density @ (grid - mean) ** 2), trace_without_terms(problem)
    assert run.means[0, 0] == pytest.approx(mean, abs=0.07 * sd)
    assert np.sqrt(run.variances[0, 0]) == pytest.approx(sd, rel=0.06)


def test_the_variance_of_the_units_has_the_posterior_of_quadrature(rng):
    y = rng.normal(size=6)[UNITS] + 0.7 * rng.normal(size=N_ROWS)
    problem = replace(pose(rng.normal(size=(N_ROWS, 1)), y), units=Units(UNITS, UNITS))
    logs, densities = np.linspace(-10, 8, 400), []
    for ratio in np.exp(logs):  # with the intercept and the noise integrated out
        inverse = np.linalg.inv(np.eye(N_ROWS) + ratio * (UNITS[:, None] == UNITS))
        squares = problem.z @ inverse @ problem.z - (inverse @ problem.z).sum() ** 2 / inverse.sum()
        evidence = np.linalg.slogdet(inverse)[1] - np.log(inverse.sum() * squares ** (N_ROWS - 1))
        densities.append(evidence / 2 + np.log(np.sqrt(ratio) / (1 + ratio)))
    drawn = np.log(trace_without_terms(problem, 100_000).trace.scalars[:, state.UNIT_RATIO])
    assert drawn.mean() == pytest.approx(softmax(densities) @ logs, abs=0.1)


def test_the_noise_and_the_scale_of_the_coefficients_are_learnt(toy, rng):
    menu, _, _, problem, weights = toy
    (model, priors), work = (
        state.start(menu, 300, rng),
        state.workspace(menu, 300, problem, weights),
    )
    model.coefficients[:], work.residuals[:N_ROWS] = 2 * rng.standard_t(3, 300), problem.z
    drawn = []
    for _ in range(3_000):
        call(gibbs.draw_variances, rng, model, priors, work, weights.sum())
        drawn.append(priors.scalars[:2].copy())
    noises, scales = np.transpose(drawn)
    squares = weights @ problem.z**2
    assert stats.kstest(squares / noises, stats.chi2(weights.sum()).cdf).pvalue > 0.001
    assert np.sqrt(scales[100:].mean()) == pytest.approx(2, rel=0.2)


def test_the_probabilities_follow_what_the_terms_use(toy, rng):
    menu, _, _, problem, weights = toy
    (model, priors), work = (
        state.start(menu, 200, rng),
        state.workspace(menu, 200, problem, weights),
    )
    model.depths[:], model.factors[..., state.FEATURE], model.factors[..., state.KIND] = 2, 0, 4
    call(gibbs.draw_probabilities, rng, menu, model, priors, work)
    assert priors.features[0, 0] / priors.features[0, 1] > 0.95
    assert np.diff(priors.kinds[0])[3] / priors.kinds[0, -1] > 0.95
    assert softmax(priors.log_depths)[2] > 0.95


def test_the_effects_of_many_levels_are_shrunken_means(rng):
    codes = np.arange(120) // 2
    problem = pose(pd.DataFrame({"site": codes.astype(str)}), rng.normal(size=120) + codes % 3)
    menu, level = (
        menus.build_menu(problem.rows, [0], 2)[0],
        problem.rows.table.values[0].astype(int),
    )
    (model, priors), work = (
        state.start(menu, 1, rng),
        state.workspace(menu, 1, problem, np.ones(120)),
    )
    work.residuals[:120], total = problem.z, np.zeros(60)
    for _ in range(2_000):
        priors.level_variances[:] = 0.5
        call(gibbs.draw_level_effects, rng, menu, model, priors, work)
        total += model.level_effects / 2_000
    np.testing.assert_allclose(total, np.bincount(level, problem.z) / (2 + 1 / 0.5), atol=0.05)
    np.testing.assert_allclose(
        work.residuals[:120], problem.z - model.level_effects[level], atol=1e-3
    )


def test_a_wide_table_is_screened_for_lines_and_parabolas(rng):
    X = rng.normal(size=(80, 100))
    problem = pose(X, X[:, 7] + X[:, 50] ** 2 + 0.1 * rng.normal(size=80))
    menu = menus.build_menu(problem.rows, list(range(100)), 2)[0]
    hinted = np.flatnonzero(likely_features(menu, problem, 0))
    assert {7, 50} <= set(hinted)
    assert len(hinted) <= 10
