"""The shares of the lists, and the noise that is fitted to their errors."""

import numpy as np
import pytest
from scipy import stats

from modelist.search.blend.calibration import fit_noise
from modelist.search.blend.shares import capped_gram, error_gram, posterior_shares

EVEN = np.full(400, 1 / 400)


def test_the_gram_matrix_gives_any_blend_its_error_and_optimism(rng):
    errors, shares = rng.normal(size=(3, 400)), np.array([0.5, 0.3, 0.2])
    gram = error_gram(errors, EVEN, np.array([-0.1, 0.2, 0.05]))
    expected = np.mean((shares @ errors) ** 2) - 0.1 * 0.5**2 + 0.2 * 0.3 + 0.05 * 0.2
    assert shares @ gram @ shares == pytest.approx(expected)


def test_lists_that_predict_alike_keep_their_prior_shares(rng):
    errors = rng.normal(size=400) + 0.05 * rng.normal(size=(3, 400))
    shares = posterior_shares(error_gram(errors, EVEN, np.zeros(3)), 400, np.array([30.0, 10, 10]))
    np.testing.assert_allclose(shares, [0.6, 0.2, 0.2], atol=0.03)


def test_a_clear_winner_overcomes_the_prior(rng):
    errors = rng.normal(size=(3, 400)) * [[1], [1], [0.05]]
    shares = posterior_shares(error_gram(errors, EVEN, np.zeros(3)), 400, np.array([30, 10, 0.1]))
    assert shares.tolist() == [0, 0, 1]


def test_one_wild_row_does_not_pick_the_blend(rng):
    errors = rng.normal(size=400) + 0.3 * rng.normal(size=(2, 400))
    errors[:, 0] = 60, 40
    prior = np.array([10.0, 10.0])
    assert posterior_shares(error_gram(errors, EVEN, np.zeros(2)), 400, prior)[0] < 0.1
    assert posterior_shares(capped_gram(errors, EVEN, np.zeros(2)), 400, prior)[0] > 0.3


@pytest.mark.parametrize("dof", [3, 30])
def test_the_noise_follows_the_mean_and_has_the_right_tails(rng, dof):
    predictions = rng.uniform(1, 3, 4000)
    errors = 0.1 * predictions * rng.standard_t(dof, 4000)
    profile, found = fit_noise(predictions, errors, np.zeros(4000), np.ones(4000))
    at = np.array([1.3, 2.0, 2.7])
    reach = profile.at(at) * stats.t.ppf(0.95, found)
    np.testing.assert_allclose(reach, 0.1 * at * stats.t.ppf(0.95, dof), rtol=0.08)
    assert found == pytest.approx(dof, rel=0.15) if dof == 3 else found > 15
