"""What is learnt of the rows together: their weights, units, copula and ellipsoid."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri

from modelist import InputError, load_concrete
from modelist.data.frames import Frame
from modelist.data.rows import read_rows
from modelist.data.table import Axis, Table
from modelist.data.units import deal_folds, row_keys
from modelist.data.weights import as_counts

NORMALS = ndtri((np.arange(500) + 0.5) / 500)


def test_what_weights_add_up_to():
    weights = np.array([1.0, 1, 2, 4, 0, 4])
    assert as_counts(1e3 * weights, "relative").sum() == pytest.approx(144 / 38)
    assert as_counts(1e3 * weights, "precision").sum() == pytest.approx(5)
    assert_array_equal(as_counts(weights, "counts"), weights)
    assert_array_equal(as_counts(np.full(7, 0.02), "relative"), np.ones(7))


def test_the_visits_of_a_subject_and_the_ages_of_a_mix_are_units(rng):
    subject = np.arange(100) // 5
    rows = read_rows(np.c_[rng.normal(size=(20, 2))[subject], rng.normal(size=100)], subject)
    assert rows.shared_columns == [0, 1]
    assert_array_equal(rows.units, subject)
    assert read_rows(*load_concrete()).units.max() + 1 == 427


def test_designs_squares_and_zeros_make_no_units(rng):
    grid, age = np.tile(np.indices((10, 10)).reshape(2, -1).T, (2, 1)), rng.integers(40, size=200)
    zeros = rng.lognormal(size=(200, 2)) * (rng.random((200, 1)) < 0.4)
    for X in (grid, np.c_[age, (age - 20) ** 2], zeros):
        assert read_rows(X, rng.normal(size=200)).units is None


def test_copies_are_units_unless_they_are_there_by_chance(rng):
    x = rng.normal(size=(30, 1))
    assert read_rows(np.tile(x, (2, 1)), np.tile(x[:, 0], 2)).units.max() == 29
    assert read_rows(rng.integers(9, size=(200, 1)), rng.integers(2, size=200)).units is None


def test_folds_keep_units_together_and_are_even(rng):
    units = rng.integers(40, size=300)
    folds = pd.Series(deal_folds(units, 5, rng)).groupby(units)
    assert (folds.nunique() == 1).all()
    assert_array_equal(np.bincount(folds.first()), 8)


def test_the_hash_of_a_unit_never_changes():
    keys = row_keys(np.array([[0.0, -0.0, 1.5, np.nan], [2.0, 2.0, 2.0, 2.0]]))
    assert keys.tolist() == [
        9019922684863654355,
        9019922684863654355,
        -4912662888332368761,
        -5238643864593060107,
    ]


def test_a_missing_number_is_drawn_given_the_others(rng):
    X = rng.multivariate_normal([0, 10], [[1, 1.6], [1.6, 4]], 3000)
    schema, values = read_rows(X, X[:, 0]).schema, np.array([[1.0], [np.nan]])
    drawn = schema.copula.complete(values, np.isnan(values), np.tile(NORMALS, (2, 1)))[1]
    assert_allclose([drawn.mean(), drawn.std()], [11.6, 1.2], atol=0.08)
    assert Table(schema, values).coordinates(Axis.RAW)[1, 0] == pytest.approx(11.6, abs=0.08)


def test_a_missing_level_is_drawn_given_the_numbers(rng):
    heavy = rng.random(500) < 0.3
    X = pd.DataFrame({"mass": 5 * heavy + rng.normal(size=500), "kind": np.where(heavy, "b", "a")})
    values = np.array([[0.0, 5.5, np.nan], [np.nan] * 3])
    copula = read_rows(X, heavy).schema.copula
    drawn = copula.complete(values, np.isnan(values), np.tile(NORMALS, (2, 1)))[1]
    assert_allclose(drawn.mean(axis=0), [0.1, 0.85, heavy.mean()], atol=0.12)


def test_a_new_combination_is_flagged_and_ordinary_rows_are_not(rng):
    shares = rng.dirichlet([1, 1, 1], 2060)
    schema = read_rows(shares[:60], shares[:60, 0]).schema
    assert Table.of(schema, Frame(np.full((1, 3), 0.6))).extrapolated().all()
    new = Table.of(schema, Frame(shares[60:]))
    assert new.extrapolated().mean() - new.overshoot.any(axis=0).mean() < 0.02


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"exposure": "zero"}, "'zero' holds 0 at row 0 .* must be positive"),
        ({"trials": "half"}, "a positive whole number"),
        ({"exposure": "word"}, "must hold numbers"),
        ({"exposure": "half", "trials": "zero"}, "not both"),
        ({"random_effect": ["word", "zero"]}, "only one column"),
        ({"random_effect": "(half | word)"}, "no random slopes"),
        ({"random_effect": "wrod"}, "but the columns are"),
    ],
)
def test_a_bad_role_is_refused(roles, message):
    X = pd.DataFrame({"zero": [0, 1, 2], "half": [0.5, 1, 2], "word": list("aab")})
    with pytest.raises(InputError, match=message):
        read_rows(X, [0, 1, 1], roles=roles)
