import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from modelist import InputError
from modelist.data.rows import read_rows

X = np.array([[0.0], [1.0], [2.0]])
MASKED = np.ma.array([1, 2, 3], mask=[0, 1, 0])


@pytest.mark.parametrize(
    "y",
    [
        [1, 0, 1],
        [True, False, True],
        pd.Series([1, 0, 1], [9, 8, 7], "Int64"),
        pd.Series([1, 0, 1], dtype="category"),
        pl.Series([1, 0, 1]),
    ],
)
def test_targets_are_taken_by_position(y):
    assert_array_equal(read_rows(X, y).y, [1, 0, 1])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (pl.Series("cost", [1, None, 3]), "'cost' is missing .* first at row 1"),
        (MASKED, "missing"),
        ([1, np.inf, 3], "inf at row 1"),
        (["a", "b", "c"], "must hold numbers"),
        (pd.Series([1, "n/a", 3]), "^The target 'y' mixes numbers with text, such as 'n/a'"),
        (pd.date_range("2020", periods=3).to_series(), "not text or dates"),
        ([1, 2], "2 values, but X has 3 rows"),
        (np.ones((3, 2)), "one value for each row"),
        ([[1], [2, 3], [4]], "one value for each row"),
    ],
)
def test_a_bad_target_is_refused_with_the_cause(y, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(X, y)


@pytest.mark.parametrize(
    "weights", [[1, -1, 9], [1, np.nan, 1], MASKED, [0, 0, 0], [0.2, 0.3, 0.5], [2, 2], list("abc")]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="sample_weight"):
        read_rows(X, [1, 2, 3], weights, weighting="counts")


def test_a_row_of_no_weight_leaves_no_trace():
    frame = pd.DataFrame({"x": [0, 1, 1e6, 2], "kind": ["a", "b", "c", "a"]})
    training = read_rows(frame, [1, 2, 1e6, 4], [1, 2, 0, 1], weighting="counts")
    x, kind = training.schema.columns
    assert (x.high, kind.levels, kind.shares.tolist()) == (2, ("a", "b"), [0.5, 0.5])
    assert (training.count, training.y_mean) == (4, 2.25)
    assert training.y_sd == pytest.approx(np.std([1, 2, 2, 4]))


def test_the_canonical_form_forgets_order_and_merges_repeats():
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 1, 2, np.nan], (200, 3))
    y, order = rng.integers(0, 2, 200), rng.permutation(200)
    first = read_rows(rows, y).canonical()
    second = read_rows(rows[order], y[order]).canonical()
    assert_array_equal(first.table.values, second.table.values)
    assert_array_equal(first.weights, second.weights)
    assert len(first.y) == len(pd.DataFrame(rows).assign(y=y).drop_duplicates())
    assert first.count == 200


def test_the_users_arrays_are_not_shared():
    rows, y, weights = X.copy(), np.arange(3.0), np.ones(3)
    training = read_rows(rows, y, weights)
    pairs = [(training.table.values, rows), (training.y, y), (training.weights, weights)]
    assert not any(np.shares_memory(*pair) for pair in pairs)
