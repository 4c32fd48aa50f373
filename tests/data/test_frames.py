"""Each type of column, from each library, comes out as the same numbers or labels."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from modelist import InputError
from modelist.data.frames import Frame

NAN = np.nan
LIBRARIES = {
    "objects": lambda cells: pd.DataFrame({"c": pd.Series(cells, dtype=object)}),
    "pandas": lambda cells: pd.DataFrame({"c": cells}),
    "nullable": lambda cells: pd.DataFrame({"c": cells}).convert_dtypes(),
    "pandas-arrow": lambda cells: pa.table({"c": cells}).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda cells: pa.table({"c": cells}),
    "polars": lambda cells: pl.DataFrame({"c": cells}),
    "lists": lambda cells: [[cell] for cell in cells],
}
each_library = pytest.mark.parametrize("table", LIBRARIES.values(), ids=LIBRARIES)


def texts(X, as_labels=False):
    cells = Frame(X).cells(0, as_labels)
    return [cells.labels[code] if code >= 0 else None for code in cells.codes]


@each_library
def test_numbers_truth_values_dates_and_durations(table):
    for cells, numbers, kind in [
        ([3, None, -1], [3, NAN, -1], "number"),
        ([0.5, NAN, None], [0.5, NAN, NAN], "number"),
        ([Decimal("1.25"), None], [1.25, NAN], "number"),
        ([True, None, False], [1, NAN, 0], "boolean"),
        ([date(1970, 1, 3), None, date(1969, 12, 31)], [2, NAN, -1], "date"),
        ([datetime(1970, 1, 2, 12), None], [1.5, NAN], "date"),
        ([timedelta(hours=6), None], [0.25, NAN], "number"),
        ([None, None], [NAN, NAN], "number"),
    ]:
        read = Frame(table(cells)).cells(0)
        assert_array_equal(read.values, numbers)
        assert (read.kind, read.values.dtype) == (kind, np.float64), cells


@each_library
def test_text_and_declared_factors(table):
    assert texts(table(["b", None, "", "nan", "1"])) == ["b", None, "", "nan", "1"]
    assert texts(table([time(9, 30), None])) == ["09:30:00", None]
    assert texts(table([2, None, 10]), True) == texts(table([2.0, NAN, 10.0]), True)
    assert texts(table([2.0, NAN, 0.5]), True) == ["2", None, "0.5"]
    assert texts(table([date(2020, 5, 1), None]), True) == ["2020-05-01", None]
    assert Frame(table([10, 2, 10])).cells(0, True).labels == ["2", "10"]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"c": pd.Categorical(["high", None, "low"], ["low", "unused", "high"])}),
        pl.DataFrame({"c": pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "high"]))}),
        pa.table(
            {"c": pa.DictionaryArray.from_arrays(pa.array([1, None, 0]), ["low", "high"])}
        ).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["pandas", "polars", "pandas-arrow"],
)
def test_categories_keep_their_declared_order(X):
    assert texts(X) == ["high", None, "low"]
    assert Frame(X).cells(0).labels == ["low", "high"]


def test_times_in_any_zone_and_periods_are_dates():
    tokyo = pd.DataFrame({"c": pd.to_datetime(["1970-01-02 09:00"]).tz_localize("Asia/Tokyo")})
    months = pd.DataFrame({"c": pd.period_range("1970-02", periods=1, freq="M")})
    days = [Frame(X).cells(0).values[0] for X in (tokyo, months, months.astype(object))]
    assert days == [1, 31, 31]


def test_masked_cells_are_missing():
    assert_array_equal(Frame(np.ma.array([[1], [2]], mask=[[0], [1]])).cells(0).values, [1, NAN])


def test_short_and_long_frames_are_read_alike():
    X = pd.DataFrame({"t": ["a", "b"], "i": [2**53 - 1, 1], "b": [True, False], "f": [0.1, NAN]})
    X = X.astype({"f": np.float32})
    short, long = Frame(X), Frame(pd.concat([X] * 1_000))
    for place in (1, 2, 3):
        assert_array_equal(short.cells(place).values, long.cells(place).values[:2])
        assert short.cells(place).kind == long.cells(place).kind


def test_a_column_that_is_not_asked_for_may_hold_anything():
    cells = {"x": [1.0, 2.0], "junk": [object(), object()]}
    for X in (pd.DataFrame(cells), pl.DataFrame(cells, {"x": pl.Float64, "junk": pl.Object})):
        assert_array_equal(Frame(X).cells(0).values, [1, 2])


@pytest.mark.parametrize(
    "cells", [[1, "n/a"], [[1], [2]], [{}, 1], [1j, 2], [date(2020, 1, 1), 3], [10**400, 1]]
)
def test_an_unreadable_column_is_named(cells):
    with pytest.raises(InputError, match="'c'"):
        Frame(LIBRARIES["objects"](cells)).cells(0)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.ones(3), "2D"),
        ([[1], [1, 2]], "2D"),
        (np.ones((0, 2)), "0 sample"),
        (pd.DataFrame({"a": []}), "0 rows"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "More than one column is named '1'"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (sparse.csr_array(np.eye(2)), "dense"),
    ],
)
def test_what_is_no_table_is_refused(X, cause):
    with pytest.raises(InputError, match=cause):
        Frame(X)
