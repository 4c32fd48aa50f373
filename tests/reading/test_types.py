"""A file with types of its own gives what the same frame gives."""

import io
import sys
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modelist import InputError, read_table
from modelist.data.frames import read_cells
from tests.reading.forms import workbook

WAITS = pd.to_timedelta([2, None, 36.5], "h")
COLUMNS = {
    "durations": WAITS,
    "months": pd.PeriodIndex(["2020-01", None, "2021-03"], freq="M"),
    "weeks": pd.period_range("2020-01-01", periods=3, freq="W"),
    "zones": pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo"),
    "days": [date(2020, 1, 1), None, date(1900, 5, 6)],
    "times of day": [time(9, 30), None, time(10)],
    "decimals": [Decimal("1.25"), None, Decimal("3.50")],
    "truths": [True, None, False],
    "codes": ["00501", None, "10001"],
    "category of digits": pd.Categorical(["501", None, "10001"]),
    "category of numbers": pd.Categorical([10, 2, 2]),
    "ordered category": pd.Categorical(["low", "high", "Low"], ["low", "Low", "high"]),
    "intervals": pd.interval_range(0, 3),
}


def understood(frame):
    return vars(read_cells(frame["x"], "x"))


def parquet(column, **options):
    pq.write_table(pa.table({"x": column}), stream := io.BytesIO(), **options)
    return stream.getvalue()


@pytest.mark.parametrize("kind", COLUMNS)
def test_parquet(kind, read):
    frame = pd.DataFrame({"x": COLUMNS[kind]})
    np.testing.assert_equal(understood(read(frame.to_parquet())), understood(frame))


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_in_any_encoding(encoding, read):
    content = parquet(["a", "b"] * 600, use_dictionary=False, column_encoding=encoding)
    assert list(read(content)["x"]) == ["a", "b"] * 600


def test_parquet_types_of_warehouses(read):
    key, far = uuid.UUID(int=2**127 + 1), datetime(9999, 12, 31)
    assert read(parquet(pa.array([key.bytes], pa.uuid())))["x"][0] == str(key)
    assert read(parquet([b"\xff\xfe"]))["x"][0] == "0xfffe"
    assert read(parquet([far], use_deprecated_int96_timestamps=True))["x"][0] == far
    # DuckDB wrote 36 hours, a null, and a month and two days.
    days = read_table(Path(__file__).with_name("interval.parquet"))["x"]
    np.testing.assert_allclose(days, [1.5, np.nan, 365.25 / 12 + 2])


def test_parquet_lists_are_left_out(read):
    table = read(pd.DataFrame({"v": [[1], [2]], "y": [1, 2]}).to_parquet())
    assert list(table) == ["y"]
    assert "'v'" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    "content",
    [
        workbook([["x", "y"], [timedelta(hours=2), 1], [None, 2], [timedelta(hours=36.5), 3]]),
        pd.DataFrame({"x": WAITS, "y": 1}).to_csv(index=False),
        "x,y\n2:00:00,1\n,2\n36:30:00,3\n",
        'x,y\n2:00:00,1\n,2\n"1 day, 12:30:00",3\n',
    ],
    ids=["workbook", "pandas", "spreadsheet", "python"],
)
def test_durations_are_days(content, read):
    np.testing.assert_allclose(read(content)["x"], np.array([2, np.nan, 36.5]) / 24)


def test_times_of_day_are_text(read):
    assert list(read("x,y\n09:30:00,1\n23:00:00,2\n")["x"]) == ["09:30:00", "23:00:00"]


def test_dates_that_a_spreadsheet_half_converted(read):
    rows = [["day", "y"], [date(2024, 11, 3), 1], [date(2024, 12, 3), 2], ["03/13/2024", 3]]
    with pytest.raises(InputError, match=r"'day' .* line 2, but the text '03/13/2024' on line 4"):
        read(workbook(rows))
    assert len(read(workbook([*rows, [date(2024, 3, 14), 4]]))) == 4  # which no swap can give


def test_formulas_with_no_saved_value(read):
    content = workbook([["x", "y"], [1, "=A2*2"], [2, "=A3*2"], ["Total", "=SUM(B2:B3)"]])
    with pytest.raises(InputError, match=r"'y' .* on line 2: a formula with no saved value"):
        read(content)
    assert read(content, drop=["y"]).to_dict("list") == {"x": [1, 2]}
    assert read(content, missing=["#UNSAVED!"])["y"].isna().all()


def test_a_workbook_is_opened_with_the_callers_libraries(read, tmp_path, monkeypatch):
    content = workbook()
    (tmp_path / "python_calamine.py").write_text("import a_library_that_is_absent")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    with pytest.raises(InputError, match="python-calamine"):
        read(content)
