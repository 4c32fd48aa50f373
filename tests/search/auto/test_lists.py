"""The linear and radial lists' likelihoods and held-out errors, against dense formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from modelist.data.rows import read_rows
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.lines import formulas
from modelist.search.auto.linear.polynomial import polynomial_list
from modelist.search.auto.linear.posterior import Features, Regression, linear_member
from modelist.search.auto.problem import Problem
from modelist.search.auto.radial import recipes
from modelist.search.auto.radial.centres import radial_features
from modelist.search.auto.radial.likelihood import Likelihood
from modelist.search.auto.radial.metric import BEND, POWER, MetricPrior
from modelist.terms.products import ProductTerms
from modelist.terms.radial import warp


def curve(X):
    return np.sin(3 * X.a) * np.log1p(X.b) + (X.g == "u")


def make_problem(n_rows, rng, function=curve, noise=0.05, grouped=False):
    X = pd.DataFrame({"a": rng.uniform(size=n_rows), "b": rng.exponential(size=n_rows)})
    X["g"] = rng.choice(list("uvw"), n_rows)
    y = function(X) + noise * rng.normal(size=n_rows)
    if grouped:
        X["site"] = rng.integers(9, size=n_rows)
    rows = read_rows(X, y, roles={"random_effect": "site" if grouped else None}).canonical()
    problem = Problem.of(rows, 1.0, abs, rng)
    return problem, Inputs.of(problem)


def plain_features(inputs):
    atoms = [inputs.atoms.atom(k) for k in range(4)]
    return Features("lines", ProductTerms.of([atom] for atom in atoms), np.ones(4))


def random_metric(prior, rng, n_ridges=0):
    mode = prior.mode()._replace(directions=np.zeros((n_ridges, len(prior.inputs.atoms))))
    steps = 0.3 * rng.normal(size=mode.flat().shape)
    metric = mode.like(mode.flat() + steps)
    return metric._replace(warps=metric.warps * prior.inputs.continuous)


@pytest.mark.parametrize("n_rows", [40, 300], ids=["one block", "blocks"])
@pytest.mark.parametrize(("recipe", "n_ridges"), [(recipes.ROUGH, 0), (recipes.RIDGES, 2)])
def test_gradients_match_finite_differences(n_rows, recipe, n_ridges):
    rng = np.random.default_rng(0)
    problem, inputs = make_problem(n_rows, rng, grouped=True)
    problem, prior = (
        problem.with_precisions(rng.lognormal(size=n_rows)),
        MetricPrior(inputs, recipe),
    )
    evidence = Likelihood(problem, inputs, recipe, n_rows, rng)
    metric = random_metric(prior, rng, n_ridges)
    for function in (evidence.misfit, prior.penalty):
        loss = lambda flat, f=function: f(metric.like(flat))[0]  # noqa: E731
        numeric = approx_fprime(metric.flat(), loss, 1e-7)
        np.testing.assert_allclose(function(metric)[1].flat(), numeric, atol=2e-3, rtol=1e-3)


def test_the_evidence_is_that_of_a_gaussian_process():
    rng = np.random.default_rng(1)
    problem, inputs = make_problem(30, rng)
    metric = random_metric(MetricPrior(inputs, recipes.SMOOTH), rng)
    amplitude, noise, slope, _, smoothness = np.exp(metric.scalars[:POWER])
    linear = inputs.standardise(warp(inputs.values, metric.warps[:, None])[0]).T
    points = linear * np.exp(metric.log_scales)[inputs.features]
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    covariance = amplitude**2 * (1 + distances / (2 * smoothness)) ** -smoothness + 1
    covariance += slope**2 / inputs.n_features * linear @ linear.T + noise**2 * np.eye(30)
    bend, unit = metric.scalars[BEND], (problem.z - problem.z.min()) / np.ptp(problem.z)
    bent = np.log1p(np.expm1(bend) * unit) / bend
    slopes = np.expm1(bend) / (1 + np.expm1(bend) * unit) / bend / bent.std()
    expected = multivariate_normal(cov=covariance).logpdf((bent - bent.mean()) / bent.std())
    expected += np.log(slopes).sum() + 15 * np.log(2 * np.pi)
    evidence = Likelihood(problem, inputs, recipes.SMOOTH, 30, rng)
    assert -evidence.misfit(metric).loss == pytest.approx(expected, abs=1e-5)


def dense_covariance(problem, features, penalty):
    """Of the function at the rows, then of their noise and effects, over the noise variance."""
    values = features.at(problem.rows.table)[0][1:]
    rest = np.diag(1 / problem.weights)
    if problem.units:
        rest += problem.units.ratio * (problem.units.codes[:, None] == problem.units.codes)
    return values.T @ values / penalty + 1e7, rest


@pytest.mark.parametrize("grouped", [False, True])
def test_held_out_predictions_equal_those_of_refitting(rng, grouped):
    problem, inputs = make_problem(40, rng, grouped=grouped)
    problem, features = problem.with_precisions(rng.lognormal(size=40)), plain_features(inputs)
    [fit], variances = Regression(problem, features, problem.z[None], 0.3).held_out()
    function, rest = dense_covariance(problem, features, 0.3)
    whole = function + rest
    for case, row in enumerate(problem.cases):
        others, cross, own = (
            np.arange(40) != row,
            whole[row],
            whole[row, row] - 1 / problem.weights[row],
        )
        if problem.new_unit[case]:
            others = problem.units.folds != problem.units.folds[row]
            cross, own = function[row], function[row, row]
        solved = np.linalg.solve(whole[np.ix_(others, others)], cross[others])
        assert fit[case] == pytest.approx(solved @ problem.z[others], abs=1e-4)
        assert variances[case] == pytest.approx(own - solved @ cross[others], abs=1e-4)


def test_a_radial_lists_spread_is_its_exact_posterior_variance(rng):
    problem, inputs = make_problem(30, rng)
    prior = MetricPrior(inputs, recipes.SMOOTH)
    features = replace(radial_features(prior, prior.mode(), 20, rng), amplitude=0.0)
    group = linear_member(problem, features, rng, penalty=0.1).build()
    function, rest = dense_covariance(problem, features, 0.1)
    exact = np.diag(function - function @ np.linalg.solve(function + rest, function))
    found = group.function_variances(problem.rows.table, np.array([0]))[0]
    np.testing.assert_allclose(found / group.noise**2, exact, rtol=1e-4)


def test_the_penalty_is_that_of_greatest_evidence(rng):
    problem, inputs = make_problem(40, rng, noise=0.5)
    features, penalties = plain_features(inputs), np.logspace(-10, 5, 46)[20:40]

    def evidence(penalty):
        covariance = sum(dense_covariance(problem, features, penalty))
        squares = problem.z @ np.linalg.solve(covariance, problem.z)
        return -np.linalg.slogdet(covariance)[1] - 39 * np.log(squares)

    found = linear_member(problem, features, rng).held_out
    expected = linear_member(problem, features, rng, max(penalties, key=evidence)).held_out
    np.testing.assert_allclose(found, expected)


def test_a_logistic_list_is_at_the_mode_that_scikit_learn_finds(rng):
    problem, inputs = make_problem(80, rng, noise=0.5)
    problem = replace(problem.with_target(1.0 * (problem.z > 0.3)), family="binomial")
    features = plain_features(inputs)
    group = linear_member(problem, features, rng, penalty=0.5).build()
    design = features.terms.evaluate(problem.rows.table).T
    theirs = LogisticRegression(C=2, tol=1e-10).fit(design, problem.rows.y)
    eta = group.target.inverse(group.locations(problem.rows.table, np.array([0]))[0])
    np.testing.assert_allclose(eta, theirs.decision_function(design), atol=1e-3)


def test_a_bent_list_is_smeared_back_to_the_mean(rng):
    problem, inputs = make_problem(
        600, rng, lambda X: np.exp(3 * X.a + 0.5 * rng.normal(size=600)), 0
    )
    member = linear_member(problem, plain_features(inputs), rng, bend=4.0)
    assert member.build().target.bend > 0
    assert abs(member.held_out.mean()) < 0.05


def test_the_polynomial_list_finds_a_planted_product():
    rng = np.random.default_rng(3)
    problem, inputs = make_problem(120, rng, lambda X: X.a**2 * X.b)
    found = polynomial_list(problem, inputs, formulas(problem, inputs, rng)[-1], rng)
    assert "P2(a) × b" in found.build().terms.names(problem.rows.schema)
    assert np.sqrt(problem.mean_square(found.held_out)) * problem.rows.y_sd < 0.075
    far_ahead = replace(found, held_out=(found.held_out + problem.observed) / 2)
    assert polynomial_list(problem, inputs, far_ahead, rng) is None
