"""The smooth lists' evidence and held-out errors, against dense formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.linear_model import RidgeCV

from modelist.data.rows import read_rows
from modelist.search.candidates import Problem
from modelist.search.smooth import recipes
from modelist.search.smooth.evidence import Evidence
from modelist.search.smooth.features import Features
from modelist.search.smooth.inputs import Inputs
from modelist.search.smooth.lines import line_list
from modelist.search.smooth.metric import BEND, MetricPrior
from modelist.search.smooth.polynomial import polynomial_list
from modelist.search.smooth.radial import _regress
from modelist.terms.radial import warp


def make_problem(n_rows, rng, function=lambda X: np.sin(3 * X.a) * np.log1p(X.b) + (X.g == "u")):
    X = pd.DataFrame({"a": rng.uniform(size=n_rows), "b": rng.exponential(size=n_rows)})
    X["g"] = rng.choice(list("uvw"), n_rows)
    training = read_rows(X, function(X) + 0.05 * rng.normal(size=n_rows)).canonical()
    problem = Problem.of(training, 1.0, lambda amount: None, rng)
    return problem, Inputs.of(problem)


def random_metric(prior, rng, n_ridges=0):
    mode = prior.mode()._replace(directions=np.zeros((n_ridges, len(prior.inputs.atoms))))
    steps = 0.3 * rng.normal(size=mode.flat().shape)
    metric = mode.like(mode.flat() + steps)
    return metric._replace(warps=metric.warps * prior.inputs.continuous)


@pytest.mark.parametrize("n_rows", [40, 300], ids=["one block", "blocks"])
@pytest.mark.parametrize(("recipe", "n_ridges"), [(recipes.ROUGH, 0), (recipes.RIDGES, 2)])
def test_gradients_match_finite_differences(n_rows, recipe, n_ridges):
    rng = np.random.default_rng(0)
    problem, inputs = make_problem(n_rows, rng)
    prior = MetricPrior(inputs, recipe)
    evidence = Evidence(problem, inputs, recipe, np.arange(n_rows), rng)
    metric = random_metric(prior, rng, n_ridges)
    for function in (evidence.misfit, prior.penalty):
        loss = lambda flat, f=function: f(metric.like(flat))[0]  # noqa: E731
        numeric = approx_fprime(metric.flat(), loss, 1e-7)
        np.testing.assert_allclose(function(metric)[1].flat(), numeric, atol=2e-3, rtol=1e-3)


def test_the_evidence_is_that_of_a_gaussian_process():
    rng = np.random.default_rng(1)
    problem, inputs = make_problem(30, rng)
    metric = random_metric(MetricPrior(inputs, recipes.SMOOTH), rng)
    amplitude, noise, slope, smoothness = np.exp(metric.scalars[:BEND])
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
    evidence = Evidence(problem, inputs, recipes.SMOOTH, np.arange(30), rng)
    assert -evidence.misfit(metric).loss == pytest.approx(expected, abs=1e-5)


def test_held_out_errors_equal_those_of_refitting():
    rng = np.random.default_rng(2)
    problem, inputs = make_problem(25, rng)
    prior = MetricPrior(inputs, recipes.SMOOTH)
    features = Features(prior, prior.mode(), 15, rng)
    closed = _regress(problem, features, problem.z[None]).errors[0]
    values = features.at(problem.training.table)[0]
    for row in range(25):
        others = np.delete(np.arange(25), row)
        rest = replace(problem, training=problem.training.take(others), checked=np.arange(24))
        fit = _regress(rest, features, problem.z[None, others])
        predicted = values[:, row] @ np.linalg.solve(fit.root.T, fit.projected[:, 0])
        assert closed[row] == pytest.approx(problem.z[row] - predicted, abs=1e-7)


def test_the_polynomial_list_finds_a_planted_product():
    problem, inputs = make_problem(120, np.random.default_rng(3), lambda X: X.a**2 * X.b)
    [rival] = line_list(problem, inputs)
    [found] = polynomial_list(problem, inputs, rival, margin=1)
    assert "P2(a) × b" in found.groups[0].terms.names(problem.training.schema)
    assert np.sqrt(problem.mean_square(found.held_out)) * problem.training.y_sd < 0.075
    assert polynomial_list(problem, inputs, found, margin=0.5) == []


def test_the_line_is_a_ridge_regression_with_its_leave_one_out_errors():
    problem, inputs = make_problem(40, np.random.default_rng(4))
    [found] = line_list(problem, inputs)
    group, table = found.groups[0], problem.training.table
    design = group.terms.evaluate(table).T
    design /= np.where(inputs.continuous, design.std(axis=0), 0.5)
    ridge = RidgeCV(np.logspace(-8, 4, 25)).fit(design, problem.z)
    np.testing.assert_allclose(group.locations(table, [0])[0], ridge.predict(design), atol=1e-4)
    assert problem.mean_square(found.held_out) == pytest.approx(-ridge.best_score_, rel=1e-3)
