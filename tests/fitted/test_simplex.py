import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls

from modelist.fitted.weights import stacking_weights


def by_scipy(errors):
    norms = np.linalg.norm(errors, axis=0)
    system = np.vstack((errors / norms, norms.min() / norms))
    weights = nnls(system, np.append(np.zeros(len(errors)), 1), maxiter=10_000)[0] / norms
    return weights / weights.sum()


@pytest.mark.parametrize("n_rows", [3, 20, 200])
@pytest.mark.parametrize("apart", [0, 1e-12, 1e-4])
@pytest.mark.parametrize("decades", [0, 8])
def test_near_twins_and_blends_of_any_size_are_stacked_as_well_as_by_scipy(n_rows, apart, decades):
    rng = np.random.default_rng(0)
    base = rng.normal(size=(20, n_rows, 10)) + rng.normal(size=(20, n_rows, 1))
    kinds = (base, base + apart * rng.normal(size=base.shape), (base + base[..., ::-1]) / 2)
    problems = np.concatenate(kinds, axis=-1) * 10 ** rng.uniform(-decades, decades, (20, 1, 30))
    for errors, weights in zip(problems, stacking_weights(problems), strict=True):
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        excess = np.linalg.norm(errors @ weights) - np.linalg.norm(errors @ by_scipy(errors))
        assert excess < 1e-11 * np.linalg.norm(errors, axis=0).min()


def test_a_repeated_model_changes_nothing():
    errors = np.random.default_rng(1).normal(size=(50, 2))
    twice = stacking_weights(errors[:, [0, 0, 1]])
    assert_allclose([twice[0] + twice[1], twice[2]], stacking_weights(errors))
    assert_array_equal(twice, stacking_weights(errors[:, [0, 0, 1]]))


def test_perfect_and_useless_models():
    assert stacking_weights(np.array([[1.0, 0, 2], [-1, 0, 1]])).tolist() == [0, 1, 0]
    assert_allclose(stacking_weights(np.array([[np.nan, 1, -1, np.inf]])), [0, 0.5, 0.5, 0])
    assert stacking_weights(np.full((2, 2), np.nan)).tolist() == [0.5, 0.5]
