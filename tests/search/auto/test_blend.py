"""The shares of the lists, and the noise that is fitted to their errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from modelist.data.rows import read_rows
from modelist.fitted.mixture import skewed_moments
from modelist.search.auto.blend import Blend
from modelist.search.auto.calibration import _narrowing
from modelist.search.auto.dispersion import calibrated_scale, fit_dispersion
from modelist.search.auto.lists import Lists
from modelist.search.auto.members import Member
from modelist.search.auto.noise import Errors, Regressors, fit_scale, with_shape
from modelist.search.auto.outliers import lie_in_runs
from modelist.search.auto.problem import Problem


def pose(X, y, rng, family="gaussian"):
    return replace(Problem.of(read_rows(X, y), 1, abs, rng), family=family)


def blend(errors, rng, **last):
    n_rows = errors.shape[1]
    problem = pose(rng.normal(size=(n_rows, 1)), rng.normal(size=n_rows), rng)
    members = [Member(problem.z - each, np.ones(n_rows), "list", 1, None) for each in errors]
    members[-1] = replace(members[-1], **last)
    return Blend(Lists(problem, members, 0.0, None), problem.rows)


def test_lists_that_predict_alike_get_equal_shares(rng):
    errors = rng.normal(size=400) + 0.02 * rng.normal(size=(3, 400))
    np.testing.assert_allclose(blend(errors, rng).shares, 1 / 3, atol=0.06)


def test_a_list_that_growth_added_has_to_earn_its_share(rng):
    errors = rng.normal(size=400) + 0.02 * rng.normal(size=(4, 400))
    assert blend(errors, rng).shares[-1] < 0.18  # 0.25 under a prior that treats all alike


def test_a_clear_winner_overcomes_the_prior(rng):
    for scales in ([1, 1, 0.05], [1, 1, 1, 0.05]):
        assert blend(rng.normal(size=(len(scales), 400)) * np.c_[scales], rng).shares[-1] == 1


def test_one_wild_row_does_not_pick_the_blend(rng):
    errors = rng.normal(size=400) + 0.3 * rng.normal(size=(3, 400))
    errors[:, 0] = 60, 40, 60
    assert blend(errors, rng).shares[0] > 0.19  # 0 if the row counts in full


def test_a_formula_wins_a_tie_only_where_it_leaves_little_error(rng):
    errors = rng.normal(size=40) + 0.1 * rng.normal(size=(4, 40))
    assert blend(0.03 * errors, rng, simplicity=2).shares[3] > 0.95
    assert blend(0.03 * errors, rng, simplicity=1e-3).shares[3] < 0.05
    assert blend(0.9 * errors, rng, simplicity=2).shares[3] < 0.05


def test_optimism_counts_against_a_list_and_in_the_residuals(rng):
    errors = (rng.normal(size=400) + 0.1 * rng.normal(size=(4, 400))) * np.c_[[1, 1, 1, 0.9]]
    assert blend(errors, rng, optimism=0.5).shares[3] == 0
    trusted = blend(errors * np.c_[[1, 1, 1, 0.5]], rng, optimism=0.1)
    np.testing.assert_allclose(trusted.residuals, np.sqrt(1.1) * errors[3] / 2)


def test_a_lists_own_wander_is_not_held_against_it(rng):
    errors = rng.normal(size=2000) + rng.normal(size=(2, 2000)) * np.c_[[0.3, 0.6]]
    assert blend(errors, rng).shares[1] < 0.3
    averaged = blend(errors, rng, wander=0.36 / 1.36 * 0.75)  # as if its own SD were 0.3 too
    assert averaged.shares[1] == pytest.approx(0.5, abs=0.12)
    assert averaged.residuals.var() == pytest.approx(1 + 0.09 / 2, rel=0.07)


def test_thousands_of_rows_give_the_shares_that_they_prefer(rng):
    """The third list is the worst alone, but its errors cancel the first's."""
    shared, own = rng.normal(size=3000), rng.normal(size=(3, 3000))
    errors = 0.3 * shared + np.array([own[0], own[1], -1.5 * own[0]])
    np.testing.assert_allclose(blend(errors, rng).shares, [0.6, 0, 0.4], atol=0.03)


def test_among_many_rows_the_hard_ones_pick_the_blend(rng):
    errors = 0.1 * rng.normal(size=(2, 3000)) * np.c_[[1, 3]]
    errors[:, :150] = 10 * rng.normal(size=(2, 150)) * np.c_[[3, 1]]
    assert blend(errors, rng).shares[1] > 0.8


def fit_noise(errors, predictions, regressors=None, variances=0.0):
    errors = Errors(errors, np.full(len(errors), variances), np.ones(len(errors)))
    return with_shape(fit_scale(errors, predictions, regressors), errors)


@pytest.mark.parametrize("dof", [3, 30])
def test_the_noise_follows_the_mean_and_has_the_right_tails(rng, dof):
    predictions = rng.uniform(1, 3, 3000)
    model = fit_noise(0.1 * predictions * rng.standard_t(dof, 3000), predictions).model
    at = np.array([1.3, 2.0, 2.7])
    reach = np.interp(at, model.predictions, model.scales) * stats.t.ppf(0.95, model.dof)
    np.testing.assert_allclose(reach, 0.1 * at * stats.t.ppf(0.95, dof), rtol=0.1)
    assert 2.4 < model.dof < 4.2 if dof == 3 else model.dof > 12
    assert abs(model.skew) < 0.1


def test_the_noise_finds_its_columns_and_its_skew(rng):
    X = pd.DataFrame(rng.uniform(size=(1000, 5))).assign(rig=rng.choice(["old", "new"], 1000))
    sds = np.exp(2 * np.sin(3 * X[1])) * np.where(X.rig == "old", 3, 1)
    errors, table = (sds * (rng.exponential(size=1000) - 1)).to_numpy(), read_rows(X, sds).table
    found = fit_noise(errors, None, Regressors.of(table, list(range(6)), abs(errors)))
    assert set(found.model.terms.atoms.columns) == {1, 5}
    assert np.std(np.log(found.scales / sds)) < 0.2
    assert found.model.skew > 0.5
    assert np.mean(found.cdf(errors) > 0.95) == pytest.approx(0.05, abs=0.02)


def test_the_models_own_variance_is_not_taken_for_noise(rng):
    found = fit_noise(np.sqrt(1.5) * rng.normal(size=1000), None, variances=0.5)
    variance = found.scales[0] ** 2 * skewed_moments(found.model.dof, found.model.skew)[1]
    assert variance == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("dispersion", [0.0, 0.6])
def test_the_dispersion_of_counts(rng, dispersion):
    means = rng.lognormal(1.5, 0.5, 2000)
    y = rng.poisson(means * (rng.gamma(1 / 0.36, 0.36, 2000) if dispersion else 1))
    problem = pose(means[:, None], y, rng, "negative_binomial")
    found = fit_dispersion(problem, means, np.zeros(2000), np.ones(2000, dtype=bool))
    assert np.median(found.scales) == pytest.approx(dispersion, abs=0.05)


def test_timid_probabilities_are_stretched(rng):
    eta = 2 * rng.normal(size=3000)
    problem = pose(eta[:, None], 1.0 * (rng.random(3000) < expit(eta)), rng, "binomial")
    assert calibrated_scale(problem, expit(eta / 1.4)).scale == pytest.approx(1.4, abs=0.12)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(slice(100, 120), True), (slice(100, 105), False), (slice(0, 300, 10), False)],
    ids=["a long run", "a short run", "scattered"],
)
def test_wild_rows_are_signal_only_in_long_runs(rng, rows, expected):
    signs = np.zeros(300)
    signs[rows] = 1
    assert lie_in_runs(np.vstack((rng.uniform(size=(5, 300)), np.arange(300))), signs) is expected


def test_ties_in_a_column_do_not_make_a_run(rng):
    signs = np.repeat([-1.0, 0.0, 1.0], [15, 270, 15])  # as rows in order of their targets are
    assert not lie_in_runs(rng.integers(2, size=(3, 300)).astype(float), signs)


def test_a_spread_is_narrowed_only_where_many_errors_show_it_too_wide(rng):
    sds = rng.lognormal(size=500)
    errors = sds * rng.normal(size=500)
    assert _narrowing(2 * errors, sds**2) == 1
    assert _narrowing(errors / 4, sds**2) == pytest.approx(0.2, abs=0.04)
    assert _narrowing(errors[:8] / 4, sds[:8] ** 2) > _narrowing(
        np.tile(errors[:8] / 4, 50), np.tile(sds[:8] ** 2, 50)
    )
