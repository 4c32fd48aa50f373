import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

from modelist import InputError, predictive_error
from modelist.assess.folds import Splitter
from modelist.data.rows import read_rows

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = X[:, 0] + RNG.normal(size=60)
DATA = read_rows(X, Y)


def make_folds(rows, folds=None, **options):
    return Splitter(rows, folds=folds, **options).split()


def test_error_agrees_with_scikit_learn():
    folds = KFold(5, shuffle=True, random_state=0)
    losses = abs(Y - cross_val_predict(LinearRegression(), X, Y, cv=folds)) ** 1.5
    found = predictive_error(LinearRegression(), X, Y, p=1.5)
    assert found == pytest.approx((losses.mean(), losses.std(ddof=1) / 60**0.5))


def test_each_row_from_those_before_it():
    losses = [abs(Y[row] - Y[:row].mean()) for row in range(6, 60)]
    found = predictive_error(DummyRegressor(), X, Y, time=True, folds=60)
    assert found.value == pytest.approx(np.mean(losses))


def test_held_out_rows_score_the_fitted_model():
    model = DummyRegressor(strategy="constant", constant=3).fit(X, Y)
    assert predictive_error(model, X, Y, held_out=True).value == pytest.approx(abs(Y - 3).mean())


def test_groups_are_never_split():
    groups = np.array(list("abc") * 20)
    plan = make_folds(DATA, 5, groups=groups)
    assert_array_equal(np.sort(plan.rows), range(60))
    assert [set(groups[train]) & set(groups[test]) for train, test in plan.splits] == [set()] * 3


@pytest.mark.parametrize("folds", [2, 5, 100])
def test_time_never_looks_ahead(folds):
    days = pd.Series(pd.to_datetime(np.random.default_rng(0).integers(0, 15, 60), unit="D"))
    splits = make_folds(DATA, folds, time=days).splits
    assert len(splits) >= 2
    assert all(days[train].max() < days[test].min() for train, test in splits)


def test_copies_of_a_row_share_a_fold():
    plan = make_folds(read_rows(np.tile(X, (3, 1)), np.tile(Y, 3)))
    assert not any(set(train % 60) & set(test % 60) for train, test in plan.splits)


def test_chance_repeats_do_not_share_a_fold():
    cells = np.random.default_rng(0).integers(0, 6, (2, 300))
    plan = make_folds(read_rows(cells[:1].T, cells[1]))
    assert [len(test) for _, test in plan.splits] == [60] * 5


def test_a_long_table_needs_fewer_fits():
    values = np.arange(30_000.0)
    assert make_folds(read_rows(values[:, None], values)).description == "2 of 5 random folds"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds must be"),
        ({"groups": [1, 2]}, "one value for each"),
        ({"groups": ["a"] * 60}, "two distinct"),
        ({"groups": [None, "a", "b"] * 20}, "missing in 20"),
        ({"time": ["May", "June"] * 30}, "numbers or dates"),
        ({"time": True, "groups": Y}, "not both"),
        ({"p": 0}, "p must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        predictive_error(DummyRegressor(), X, Y, **options)
