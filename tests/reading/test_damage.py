import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modelist import InputError, read_table
from modelist.reading import limits
from tests.reading.forms import FORMS, damaged, workbook


def repacked(content, change):
    old = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return stream.getvalue()


def test_damage_gives_a_table_or_a_message(read):
    rng = np.random.default_rng(0)
    files = [damaged(form, rng) for name, form in FORMS.items() if "workbook" not in name]
    files += [damaged(FORMS["parquet"], rng) for _ in range(40)]
    files += [damaged(FORMS["workbook"], rng) for _ in range(4)]
    files += [repacked(FORMS["workbook"], lambda xml: damaged(xml, rng)) for _ in range(6)]
    outcomes = set()
    for content in files:
        try:
            outcomes.add(len(read(content)) > 0)
        except InputError as error:
            outcomes.add(str(error).isprintable() and "refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n,,\n", "empty"),
        (b"\n" * 6000 + b"x,y\n1,2\n", "--header"),
        (b"x,y\n", "no rows"),
        (b"x,y,z\n1,2,3\n4,", "line 3 has 2 cells"),
        (bytes(5000), "binary"),
        (np.random.default_rng(0).bytes(5000), "not a table"),
        ("x,y\n1,2\n".encode("utf-16-le"), "binary"),
        (gzip.compress(b"x,y\n1,2\n"), "compressed"),
        (b'[{"x": 1}]', "JSON"),
        (FORMS["workbook"][:-50], "damaged"),
        (FORMS["parquet"][:-50], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (b"x" * (limits.LINE_CHARACTERS + 2), "characters on one line"),
        (b"a," * limits.COLUMNS + b"a\n", "20,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv': no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="directory"):
        read_table(tmp_path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        read_table(tmp_path / "huge.csv")


def test_a_small_workbook_that_spans_a_whole_sheet(read):
    content = repacked(workbook([["x", "y"], [1, 2]]), lambda x: x.replace(b"B2", b"XFD1048576"))
    with pytest.raises(InputError, match="too large"):
        read(content)


def test_too_many_cells_are_refused_before_any_is_parsed(read, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 100)
    assert len(read("x,y\n1,2\n" + "\n" * 80)) == 1
    with pytest.raises(InputError, match="too large"):
        read("x,y\n" + "1,2\n" * 250 + "a ragged line\n")


def test_a_wide_header_does_not_multiply_short_lines(read):
    header = ",".join(f"x{number}" for number in range(1000)) + "\n" + ("1," * 999 + "1\n") * 200
    before = pa.default_memory_pool().total_bytes_allocated()
    assert read(header + "\n" * 200_000).shape == (200, 1000)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 10**8
    with pytest.raises(InputError, match="too large"):
        read(header + "\n" + "remark\n" * 200_000)


def test_a_small_parquet_file_that_repeats_a_huge_cell(read):
    column = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"g": column}), stream := io.BytesIO(), store_schema=False)
    with pytest.raises(InputError, match="too large"):
        read(stream.getvalue())


@pytest.mark.parametrize(
    ("limit", "form"),
    [
        ("CELLS", "clean"),
        ("CELLS", "parquet"),
        ("WORKBOOK_CELLS", "workbook"),
        ("WORKBOOK_CHARACTERS", "workbook"),
        ("WORKBOOK_UNPACKED_BYTES", "workbook"),
    ],
)
def test_limits(limit, form, read, monkeypatch):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(InputError, match="too large, with more than 20 "):
        read(FORMS[form])
