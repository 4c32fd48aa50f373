import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from modelist import InputError
from modelist.assess.errors import error_along, lp_error, mean_estimate, skill, square_root
from modelist.assess.selection import histogram_verdict
from modelist.assess.signs import SignTest, sign_test


@pytest.mark.parametrize(
    ("wins", "trials", "probability", "odds"),
    [(5, 5, 63 / 64, 63), (4, 5, 57 / 64, 57 / 7), (0, 5, 1 / 64, 1 / 63), (0, 0, 0.5, 1)],
)
def test_sign_test_figures(wins, trials, probability, odds):
    result = SignTest(wins, trials)
    assert (result.probability, result.bayes_factor) == pytest.approx((probability, odds))


def test_sign_test_leaves_out_ties():
    assert sign_test([1, 1, 2, 5], [2, 1, 3, 4]) == SignTest(wins=2, trials=3)


def test_sign_test_refuses_nonsense():
    with pytest.raises(InputError, match="wins"):
        SignTest(6, 5)
    with pytest.raises(InputError, match="one shape"):
        sign_test([1, 2], [1])


def test_lp_error_by_hand():
    assert lp_error(np.array([-1.0, 4.0, 9.0, 0.0]), 0.5) == pytest.approx((1.5, (5 / 12) ** 0.5))


def test_standard_errors_match_the_scatter_over_repeats():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(1000, 200))
    rivals = errors + rng.normal(size=errors.shape)
    roots = map(square_root, map(mean_estimate, errors**2))
    for estimates in (roots, map(skill, errors**2, rivals**2)):
        values, standard_errors = np.transpose(list(estimates))
        assert standard_errors.mean() == pytest.approx(values.std(), rel=0.08)


def test_copies_within_a_group_add_no_precision():
    values = np.random.default_rng(0).normal(size=12)
    copied = mean_estimate(np.repeat(values, 5), np.repeat(np.arange(12), 5))
    assert copied == pytest.approx(mean_estimate(values))


def test_error_along_agrees_with_a_group_by():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=500)
    errors = x * rng.normal(size=500)
    expected = pd.Series(abs(errors)).groupby(np.floor(x * 5)).agg(["size", "mean", "var"])
    found = error_along(x, errors, 5, limits=(0, 1))
    assert_allclose(found[["rows", "mean", "variance"]], expected)
    assert list(error_along(x, errors, 5)["rows"]) == [100] * 5


def test_error_along_gives_few_values_a_bin_each():
    found = error_along(np.array([0, 0, 0, 1, 2, np.nan]), np.arange(6.0))
    assert_allclose(found[["x", "rows", "bias"]], [[0, 3, 1], [1, 1, 3], [2, 1, 4]])


@pytest.mark.parametrize(
    ("peak", "verdict"), [(0, "bailing out"), (2, "interior"), (27, "bailing in")]
)
def test_histogram_verdict(peak, verdict):
    assert histogram_verdict(np.exp(-abs(np.arange(29) - peak))) == verdict


def test_a_broad_histogram_that_climbs_to_the_largest_model_bails_in():
    climb = np.arange(29.0)
    assert histogram_verdict(climb) == "bailing in"
    assert histogram_verdict(np.append(climb[:-1], 0)) == "interior"
