import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from modelist import InputError, ModelListRegressor, SubsetRegressor, optimize, suggest

BOX = {"a": (0, 1), "b": (0, 1)}


def runs(n, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n, 2)), columns=["a", "b"])


def test_a_few_runs_find_the_bottom_of_a_well():
    def well(X):
        return -np.exp(-4 * ((X.a - 0.3) ** 2 + (X.b - 0.8) ** 2))

    X = runs(6)
    for step in range(9):
        model = ModelListRegressor(random_state=0, n_jobs=1).fit(X, well(X))
        X = pd.concat([X, suggest(model, X, "min", bounds=BOX, random_state=step)[["a", "b"]]])
    assert well(X[:6]).min() > -0.9
    assert well(X).min() < -0.98


@pytest.fixture(scope="module")
def plane():
    X = runs(30)
    return SubsetRegressor().fit(
        X, X.a + 2 * X.b + 0.02 * np.random.default_rng(1).normal(size=30)
    ), X


def test_a_batch_is_spread_out_even_where_the_model_is_sure(plane):
    batch = suggest(*plane, "max", 5, BOX, random_state=0)
    assert_allclose(batch.iloc[0, :2].astype(float), 1, atol=0.06)
    assert pdist(batch[["a", "b"]]).min() > 0.09
    assert batch.prediction.min() > 2.5
    pd.testing.assert_frame_equal(batch, suggest(*plane, "max", 5, BOX, random_state=0))


def test_a_run_is_not_suggested_again(plane):
    model, X = plane
    X = pd.concat([X, pd.DataFrame({"a": [1, 1, 0], "b": [1, 0, 1]})])
    [run] = suggest(model, X, "max", random_state=0)[["a", "b"]].to_numpy()
    assert 0.04 < np.linalg.norm(run - 1) < 0.06
    grid = dict.fromkeys("ab", frozenset({0, 1}))
    assert not suggest(model, X, "max", bounds=grid, random_state=0)[["a", "b"]].any(axis=None)


def test_suggestions_keep_to_the_constraints(plane):
    options = {"constraints": "a + b = 7", "whole": ["a", "b"], "random_state": 0}
    batch = suggest(*plane, "min", 3, {"a": (0, 5), "b": (0, 9)}, **options)
    assert (batch.a + batch.b == 7).all()
    assert len(set(batch.a) & set(range(6))) == 3
    assert (suggest(*plane, "max", 2, fixed={"b": 0.25}, random_state=0).b == 0.25).all()


def test_a_wanted_value_and_a_least_cost(plane):
    assert_allclose(suggest(*plane, 1.2, 2, random_state=0).prediction, 1.2, atol=0.02)
    [run] = suggest(*plane, "min", bounds=BOX, cost="a + b", above=1.5, random_state=0).itertuples()
    assert (run.a, run.b) == pytest.approx((0, 0.77), abs=0.03)
    assert run.probability > 0.8


def test_runs_take_turns_at_exploring_and_refining():
    X = pd.DataFrame({"a": np.linspace(0, 1, 12)})
    y = (X.a - 0.4) ** 2 + 0.03 * np.random.default_rng(0).normal(size=12)
    model = SubsetRegressor(degree=3).fit(X, y)
    best = optimize(model, X, "min").a.item()
    explore, _, refine = (
        suggest(model, pd.concat([X, X[:more]]), "min", random_state=0).a.item()
        for more in range(3)
    )
    assert abs(refine - best) < min(0.02, abs(explore - best))


def test_too_many_are_refused(plane):
    with pytest.raises(InputError, match="n must be a whole number from 1 to 100"):
        suggest(*plane, "min", 101)
