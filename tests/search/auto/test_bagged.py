"""Boosted trees, networks and their bagging, against slow versions."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from modelist.data.rows import read_rows
from modelist.search.auto.bagged import tree_kernel
from modelist.search.auto.bagged.bagging import N_KEPT, _contrasts, bagged_steps
from modelist.search.auto.bagged.loss import Loss
from modelist.search.auto.bagged.networks import Networks
from modelist.search.auto.bagged.soap import Soap
from modelist.search.auto.bagged.trees import Trees
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.problem import Problem
from modelist.terms.networks import forward

each_method = pytest.mark.parametrize("kind", [Trees, Networks])


def pose(rng, n_rows=400, signal=1.0, grouped=False):
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.integers(9, size=n_rows) * 1.0})
    X["g"], X["site"] = rng.choice(list("tuvw"), n_rows), rng.integers(20, size=n_rows)
    y = signal * (np.sin(2 * X.a) * (X.g == "u") + X.b / 4) + 0.1 * rng.normal(size=n_rows)
    y += grouped * rng.normal(size=20)[X.site]
    X.loc[::17, "a"], X.loc[::19, "g"] = np.nan, None
    rows = read_rows(X, y, roles={"random_effect": "site" if grouped else None}).canonical()
    problem = Problem.of(rows, 1.0, abs, rng)
    return replace(problem, units=problem.units._replace(ratio=100) if grouped else None)


def method_of(kind, problem, rng):
    return kind(problem, Inputs.of(problem).without(problem.rows.schema.group), rng)


def member_of(kind, problem, rng, sizes=3):
    steps = bagged_steps(method_of(kind, problem, rng), lambda tasks: [task() for task in tasks])
    return [step.fit() for step in islice(steps, sizes)][-1]


def slow_tree(codes, ordered, pulls, curvatures, rows, depth=0):
    """The exhaustive tree's values at some rows."""
    values, best, most = np.zeros(len(pulls)), None, 0

    def explained(part):
        return pulls[part].sum() ** 2 / ((curvatures[part] > 0).sum() + 3)

    for feature in range(len(codes) if depth < tree_kernel.DEPTH else 0):
        for cut in range(1, codes[feature].max() + 1):
            right = codes[feature] >= cut if ordered[feature] else codes[feature] == cut
            sides = rows & right, rows & ~right
            gain = sum(map(explained, sides)) - explained(rows)
            if gain > most and min((curvatures[side] > 0).sum() for side in sides) >= 2:
                best, most = sides, gain
    if best:
        return sum(slow_tree(codes, ordered, pulls, curvatures, side, depth + 1) for side in best)
    values[rows] = 0.2 * pulls[rows].sum() / (curvatures[rows].sum() + 3)
    return values


def test_a_tree_is_the_one_that_exhaustive_search_grows(rng):
    codes, ordered = rng.integers(7, size=(3, 150), dtype=np.uint8), np.array([True, True, False])
    curvatures = rng.uniform(0.5, 2, 150) * (rng.random(150) < 0.8)
    pulls, fit = curvatures * (rng.normal(size=150) / 2 + (codes[2] == 3)), np.zeros(150)
    expected = slow_tree(codes, ordered, pulls, curvatures, np.ones(150, dtype=bool))
    nodes = tree_kernel.Nodes(*np.zeros((3, 1, 512), dtype=np.int16), *np.zeros((2, 1, 512)))
    tried = np.tile(np.arange(3), (1, tree_kernel.DEPTH, 1))
    given = tree_kernel.Codes(codes, np.full(3, 7), ordered), tree_kernel.Room.of(150), nodes
    tree_kernel.boost(*given, tried, 0.0 * tried, pulls, curvatures, fit)
    assert_allclose(fit[curvatures > 0], expected[curvatures > 0], atol=1e-6)


@each_method
def test_the_saved_terms_give_the_learners_own_fit(kind, rng):
    problem = pose(rng)
    method = method_of(kind, problem, rng)
    learner = method.learner(Loss(problem, problem.rows.weights), rng)
    learner.train(6)
    assert np.std(learner.loss.fit - problem.z) < 0.3
    assert_allclose(
        method.terms([learner]).evaluate(problem.rows.table)[0], learner.loss.fit, 0, 2e-3
    )


def test_no_leaf_stands_for_one_row_and_no_threshold_is_a_value(rng):
    problem = pose(rng)
    terms = member_of(Trees, problem, rng).build().terms
    inputs, is_leaf = (
        terms.inputs.evaluate(problem.rows.table),
        terms.children == range(len(terms.values)),
    )
    nodes = np.repeat(terms.roots[:, None], inputs.shape[1], axis=1)
    while not is_leaf[nodes].all():
        above = inputs[terms.splits[nodes], np.arange(inputs.shape[1])] > terms.values[nodes]
        nodes = terms.children[nodes] + (above & ~is_leaf[nodes])
    assert np.bincount(nodes.ravel())[is_leaf].min() >= 2
    assert not (inputs[terms.splits[~is_leaf]] == terms.values[~is_leaf, None]).any()


def test_a_networks_gradient_matches_finite_differences(rng, monkeypatch):
    problem, gradients = pose(rng), []
    method, batch = method_of(Networks, problem, rng), np.arange(50, 90)
    network = method.learner(Loss(problem, problem.rows.weights), rng)
    monkeypatch.setattr(Soap, "step", lambda _, gradient, rate: gradients.append(gradient) or 0)
    network._step(batch, 0.0)
    first, *rest = (layer.astype(float) for layer in network.layers)

    def loss(flat):
        fit = forward(method.standard[batch].astype(float), [flat.reshape(first.shape), *rest])
        return np.sum((fit[0][-1][:, 0] - problem.z[batch]) ** 2) / 2

    assert_allclose(-gradients[-1].ravel(), approx_fprime(first.ravel(), loss), atol=1e-4)


def test_soap_solves_least_squares_whose_inputs_are_nearly_collinear(rng):
    X = (rng.normal(size=(200, 1)) + 0.03 * rng.normal(size=(200, 6))).astype("f")
    truth, weights, soap = rng.normal(size=(6, 2)).astype("f"), np.zeros((6, 2), "f"), Soap((6, 2))
    for rate in np.linspace(0.1, 0, 200):
        weights += soap.step(X.T @ X @ (truth - weights), float(rate))
    assert_allclose(weights, truth, atol=0.02)


@each_method
def test_held_out_predictions_have_not_seen_their_rows(kind, rng):
    problem = pose(rng, signal=0)
    member = member_of(kind, problem, rng, sizes=4)
    inside = member.build().locations(problem.rows.table, np.arange(member.n_models)).mean(axis=0)
    assert np.corrcoef(inside, problem.z)[0, 1] > 0.6
    assert abs(np.corrcoef(member.held_out, problem.z)[0, 1]) < 0.15


@each_method
def test_a_known_unit_has_its_effect_and_a_new_one_has_not(kind, rng):
    problem = pose(rng, grouped=True)
    member = member_of(kind, problem, rng, sizes=4)
    known, new = (member.held_out - problem.observed).reshape(2, -1).std(axis=1)
    assert known < 0.3 < 0.6 < new
    assert member.variances[~problem.new_unit].mean() < known**2 * 2
    group, models = member.build(), np.arange(member.n_models)
    assert np.std(group.locations(problem.rows.table, models).mean(axis=0) - problem.z) < known


def test_the_effects_are_the_units_shrunken_means(rng):
    problem = pose(rng, grouped=True)
    problem = replace(problem, units=problem.units._replace(ratio=0.1))
    loss, codes = Loss(problem, problem.rows.weights), problem.units.codes
    for _ in range(3):
        loss.refit_effects()
    assert_allclose(loss.effects, np.bincount(codes, problem.z) / (np.bincount(codes) + 10))


def test_passing_an_end_where_targets_pile_up_costs_nothing(rng):
    X = rng.normal(size=(100, 1))
    problem = Problem.of(read_rows(X, X[:, 0].clip(0)).canonical(), 1.0, abs, rng)
    loss = Loss(problem, problem.rows.weights)
    loss.fit[:] = -5
    assert ((loss.derivatives()[0] == 0) == (problem.rows.y == 0)).all()


def test_the_draws_have_the_learners_mean_and_variance(rng):
    x = rng.normal(size=(N_KEPT, 5))
    deviations = _contrasts(rng) @ x
    assert_allclose(deviations.mean(axis=0), 0, atol=1e-12)
    assert_allclose(deviations.var(axis=0), x.var(axis=0, ddof=1))
