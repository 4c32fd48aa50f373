import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from modelist import InputError, ModelistWarning
from modelist.data.axes import REACH
from modelist.data.columns import MAX_LEVELS, UNSEEN, learn_number
from modelist.data.frames import Frame
from modelist.data.schema import MAX_COLUMNS, find_columns, learn_schema
from modelist.data.table import Axis, Table


def schema_of(factors=None, **columns):
    X = pd.DataFrame(columns)
    return learn_schema(Frame(X), np.ones(len(X)), factors)


def table_of(schema, **columns):
    return Table(schema, schema.encode(Frame(pd.DataFrame(columns))))


def number(values, weights=None):
    values = np.asarray(values, float)
    return learn_number("x", values, np.ones(len(values)) if weights is None else weights)


def test_the_range_axis_is_a_line_that_levels_off_a_quarter_range_out():
    schema = schema_of(x=np.linspace(10, 30, 41))
    placed = table_of(schema, x=[10, 20, 27.5, 32, 35, 1e9, -1e9, np.nan]).coordinates(Axis.RANGE)
    assert_allclose(placed[0], [-1, 0, 0.75, 1.2, 1.5, 1.5, -1.5, 0], atol=1e-12)


def test_a_wild_value_leaves_the_others_most_of_the_axis():
    x = np.append(np.linspace(0, 1, 99), 1e6)
    placed = table_of(schema_of(x=x), x=x).coordinates(Axis.RANGE)[0]
    assert placed[-2] - placed[0] > 1.8
    assert placed[-1] == 1


def test_weights_are_repeats_and_the_median_is_numpys():
    rng = np.random.default_rng(0)
    values, counts = rng.lognormal(size=50), rng.integers(1, 5, 50)
    weighted, repeated = number(values, counts), number(np.repeat(values, counts))
    for part in ("knots", "range_axis", "rank_axis"):
        assert_allclose(getattr(weighted, part), getattr(repeated, part))
    assert weighted.median == np.quantile(values, 0.5, method="inverted_cdf", weights=counts)


@pytest.mark.filterwarnings("error")
def test_axes_rise_and_stay_bounded_whatever_the_values():
    rng = np.random.default_rng(0)
    awkward = [0.0, 0.3, 0.1 + 0.2, -0.3, -0.1 - 0.2, 1e-200, 1e100, -1e100, 1e16, 1e16 + 2, -50.0]
    for _ in range(200):
        x = rng.choice(rng.choice(awkward, rng.integers(2, 6), replace=False), 60)
        x[: rng.integers(58)] = rng.choice([0, 1]) * rng.normal()
        new = np.sort(np.concatenate((x, awkward, rng.normal(size=9))))
        table = table_of(schema_of(x=x), x=new)
        for placed in (*table.coordinates(Axis.RANGE), *table.coordinates(Axis.RANK)):
            assert (np.diff(placed) >= -1e-12).all()
            assert np.abs(placed).max() <= 1 + REACH + 1e-12


def test_useless_columns_are_left_out_with_the_reason():
    schema = schema_of(
        kept=[1, 2, 3, 4],
        gap=[1, 1, None, 1],
        empty=[None] * 4,
        one=[2.5] * 4,
        word=["a"] * 4,
        id=list("abcd"),
    )
    assert schema.names == ["kept", "gap"]
    reasons = {name: why.split(":")[0] for name, why in schema.left_out.items()}
    assert reasons == {
        "empty": "empty",
        "one": "constant",
        "word": "constant",
        "id": "an identifier",
    }


def test_levels_are_matched_loosely_and_a_new_one_is_flagged():
    schema = schema_of(tree=["oak", "oak", "Élm", "AA", "AA", "aa", "aa"])
    levels = schema.columns[0].levels
    with pytest.warns(ModelistWarning, match="'tree' .* 'Aa', 'yew'"):
        table = table_of(schema, tree=[" OAK", "E\u0301lm", "aa", "Aa", "yew", None])
    expected = [levels.index("oak"), levels.index("Élm"), levels.index("aa"), UNSEEN, UNSEEN]
    assert_array_equal(table.values[0], [*expected, np.nan])
    assert table.extrapolated().tolist() == [False, False, False, True, True, False]


def test_only_numbers_past_the_range_are_flagged():
    table = table_of(schema_of(x=[-1.0, 2.0]), x=[-1, 2, np.nan, -1.001, 2.001])
    assert table.extrapolated().tolist() == [False, False, False, True, True]


def test_columns_are_found_by_name_and_others_ignored():
    schema = schema_of(**{"Fly ash": [1, 2], "water": [3, 4], "same": [0, 0]})
    table = table_of(schema, **{"extra": ["?"], "water": [7], " fly  ASH": [5]})
    assert_array_equal(table.values, [[5], [7]])
    assert_array_equal(schema.encode(Frame(np.array([[5, 7, 9]]))), [[5], [7]])
    with pytest.raises(InputError, match="lack the model's column 'water'"):
        table_of(schema, **{"Fly ash": [1]})
    with pytest.raises(InputError, match="2 features, but modelist is expecting 3"):
        schema.encode(Frame(np.ones((1, 2))))


@pytest.mark.parametrize("given", ["age", "AGE"])
def test_one_column_never_stands_for_two(given):
    with pytest.raises(InputError, match="lack the model's column 'Age'"):
        table_of(schema_of(Age=[1, 2], age=[3, 5]), **{given: [1]})


def test_a_column_must_keep_its_type():
    days = pd.to_datetime(["2020-01-01", "2020-02-01"])
    numeric, dated = schema_of(x=[1, 2]), schema_of(x=days)
    assert_array_equal(table_of(numeric, x=["1.5", None]).values, [[1.5, np.nan]])
    assert table_of(dated, x=[None]).missing.all()
    for schema, cells in [(numeric, ["low"]), (numeric, days), (dated, [1]), (numeric, [np.inf])]:
        with pytest.raises(InputError, match="Column 'x'"):
            table_of(schema, x=cells)


def test_an_option_lists_columns_by_name_or_position_but_not_by_mask():
    assert find_columns("abc", ["C", np.int64(0)], "factors") == [2, 0]
    assert find_columns("abc", "b", "factors") == [1]
    for wanted in (["d"], [3], [-1], [True, False, False], np.array([True, False, False])):
        with pytest.raises(InputError, match="factors names"):
            find_columns("abc", wanted, "factors")


def test_the_limits_are_stated():
    with pytest.raises(InputError, match=f"'code' .* limit is {MAX_LEVELS:,}"):
        schema_of(["code"], code=np.repeat(np.arange(MAX_LEVELS + 1), 2))
    with pytest.raises(InputError, match=f"limit is {MAX_COLUMNS:,}"):
        learn_schema(Frame(np.ones((2, MAX_COLUMNS + 1))), np.ones(2))
