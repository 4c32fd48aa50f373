"""Each family against SciPy's distribution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from modelist import InputError
from modelist.families import FAMILIES

Y, ETA = np.array([0.0, 1, 4, 7, 9]), np.array([-2.0, 0.3, 1.5, 0.9, 3])
CASES = {
    "poisson": (0.0, 1.0, lambda eta: stats.poisson(np.exp(eta))),
    "negative_binomial": (0.5, 1.0, lambda eta: stats.nbinom(4, 4 / (4 + np.exp(eta)))),
    "binomial": (0.0, 9.0, lambda eta: stats.binom(9, expit(eta))),
}


@pytest.mark.parametrize("name", CASES)
def test_a_discrete_family(name):
    family, (noise, trials, law) = FAMILIES[name], CASES[name]
    assert_allclose(family.log_likelihood(Y, ETA, noise, trials), law(ETA).logpmf(Y))
    assert_allclose(family.cdf(Y, ETA, noise, trials), law(ETA).cdf(Y))
    assert_allclose(family.variance(ETA, noise, trials), law(ETA).var())
    response, weights = family.working(Y, ETA, noise, trials)
    score = (law(ETA + 1e-6).logpmf(Y) - law(ETA - 1e-6).logpmf(Y)) / 2e-6
    assert_allclose(weights * (response - ETA), score, rtol=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_link_and_the_mean_under_an_uncertain_eta(name):
    family = FAMILIES[name]
    assert_allclose(family.link(family.inverse_link(ETA)), ETA)
    expected = [stats.norm(eta, 0.8).expect(family.inverse_link, lb=-12, ub=12) for eta in ETA]
    assert_allclose(family.mean(ETA, 0.64), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("lognormal", 0, "positive"),
        ("poisson", -1, "negative"),
        ("negative_binomial", 1.5, "whole"),
        ("binomial", 4, "more successes than trials"),
    ],
)
def test_an_impossible_target_is_refused_with_its_row(name, value, message):
    with pytest.raises(InputError, match=f"row 1 .*{message}"):
        FAMILIES[name].check(np.array([1, value]), 3, "y")
