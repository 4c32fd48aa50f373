"""The predictive mixture and the target's scale, against SciPy's distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from modelist.fitted.mixture import Mixture
from modelist.fitted.target import TargetScale

PROBABILITIES = (0.0005, 0.05, 0.5, 0.8, 0.995)
TARGETS = [TargetScale(), TargetScale(3, 2, 0.3), TargetScale(3, 2, -0.2)]


def random_mixture(rng, targets, gap):
    size = 4 * len(targets)
    locations, scales = gap * rng.normal(size=(size, 6)), 0.3 * rng.lognormal(size=(size, 6))
    weights, dof = rng.dirichlet(np.full(size, 0.5)), rng.choice([3, 4.5, 30, np.inf], size)
    groups = len(targets)
    mixture = Mixture(targets, np.split(locations, groups), np.split(scales, groups), weights, dof)

    def distribution(y):
        z = np.repeat([target.forward(y) for target in targets], 4, axis=0)
        return weights @ stats.t.cdf(z, np.minimum(dof, 1e12)[:, None], locations, scales)

    return mixture, distribution


@pytest.mark.parametrize("dof", [1, 2, 2.5, 7, 1e3, np.inf])
def test_one_component_is_students_t(dof):
    at, scale = np.array([[-2.0, 1e6]]), np.array([[0.5, 3.0]])
    mixture = Mixture([TargetScale()], [at], [scale], np.ones(1), np.array([dof], float))
    exact = stats.norm(at[0], scale[0]) if dof == np.inf else stats.t(dof, at[0], scale[0])
    for probability in PROBABILITIES:
        assert_allclose(mixture.quantile(probability), exact.ppf(probability), rtol=1e-6)
    y = at[0] + scale[0] * [0.3, -25]
    assert_allclose(mixture.log_density(y), exact.logpdf(y), rtol=1e-6)


@pytest.mark.parametrize(("targets", "gap"), [(TARGETS[:1], 0.1), (TARGETS[:1], 30), (TARGETS, 1)])
def test_quantiles_invert_the_distribution_and_the_density_is_its_slope(targets, gap):
    rng = np.random.default_rng(0)
    for _ in range(10):
        mixture, distribution = random_mixture(rng, targets, gap)
        for probability in PROBABILITIES:
            y, slack = mixture.quantile(probability), 2e-5 * min(probability, 1 - probability)
            # Two-sided, as a bent scale packs a far tail against its end, within rounding.
            assert (distribution(y - 1e-9) < probability + slack).all()
            assert (distribution(y + 1e-9) > probability - slack).all()
        y = mixture.quantile(0.4)
        slope = (distribution(y + 1e-5) - distribution(y - 1e-5)) / 2e-5
        assert_allclose(np.exp(mixture.log_density(y)), slope, rtol=1e-4)


def test_components_without_spread_give_a_weighted_quantile():
    at, weights = np.array([[1.0], [2.0], [5.0]]), np.array([0.2, 0.5, 0.3])
    mixture = Mixture([TargetScale()], [at], [np.zeros((3, 1))], weights, np.full(3, 5.0))
    assert_allclose([mixture.quantile(p)[0] for p in (0.1, 0.5, 0.9)], [1, 2, 5], atol=1e-9)


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_scale_inverts_and_knows_its_slope(target):
    y = np.linspace(-2, 9, 12)
    z = target.forward(y)
    assert_allclose(target.inverse(z), y, atol=1e-12)
    slope = (target.inverse(z + 1e-6) - target.inverse(z - 1e-6)) / 2e-6
    assert_allclose(target.slope(y), slope, rtol=1e-6)
    assert np.isfinite(target.inverse(np.array([-1e9, 1e9]))).all()


def test_the_smear_gives_the_mean_of_a_lognormal():
    sd, bend = 0.8, 0.5
    target = TargetScale(3, 2, bend, smear=bend * sd**2 / 2)
    mean = 3 + 2 * (stats.lognorm.mean(bend * sd, scale=np.exp(bend * 0.4)) - 1) / bend
    assert_allclose(target.expected(np.array([0.4])), mean)
