"""Where a long file is cut into blocks must not matter."""

import io

import numpy as np
import pandas as pd
import pytest

from modelist import InputError
from modelist.reading.cells.kinds import Known
from modelist.reading.formats import splitting, text
from modelist.reading.formats.clean import read_clean
from modelist.reading.options import ReadOptions
from modelist.reading.table import open_table
from tests.reading.forms import CLEAN, FORMS, damaged


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", 100)


def chunks(content, wanted):
    with open_table(io.StringIO(content), ReadOptions()) as table:
        yield from table.chunks(wanted)


@pytest.mark.parametrize("form", ["clean", "total", "remark", "empty rows", "utf-16", "comments"])
def test_forms_in_short_blocks(form, read):
    assert read(FORMS[form]).equals(CLEAN)


def test_quoted_line_ends_at_any_place_in_a_block(read):
    rows = "".join(f'{i},"a\n{"b" * (i % 7)}c"\n' for i in range(100))
    assert list(read("x,g\n" + rows)["x"]) == list(range(100))
    with pytest.raises(InputError, match="line 202"):
        read("x,g\n" + rows + "lost,a\n")


def test_a_late_row_settles_an_early_chunk():
    content = "x;d\n1,234;03/04/2025\n" + "1;01/01/2025\n" * 300 + "0,5;25/12/2025\n"
    frames = [chunk.frame for chunk in chunks(content, {"x": Known("number"), "d": Known("date")})]
    assert sum(map(len, frames)) == 302
    assert list(frames[0].iloc[0]) == [1.234, pd.Timestamp("2025-04-03")]


def test_a_long_file_comes_in_chunks_but_only_once_it_is_known_to_be_good():
    content = "x,y\n" + "1,2\n" * 500
    assert max(len(chunk.frame) for chunk in chunks(content, {"x": Known("number")})) < 50
    with pytest.raises(InputError, match="line 502"):
        next(chunks(content + "lost,2\n", {"x": Known("number")}))


def test_the_short_cut_for_clean_tables_changes_no_result(read, monkeypatch):
    def outcome(content):
        try:
            frame = read(content)
        except InputError as error:
            return str(error)
        return frame.to_csv(), list(map(str, frame.dtypes)), frame.attrs

    rng = np.random.default_rng(1)
    files = [form for name, form in FORMS.items() if not name.startswith(("workbook", "parquet"))]
    files += [damaged(FORMS[name], rng) for name in ["clean", "decimal commas", "all quoted"] * 15]
    files += [
        ("x;y\n" + "1;2\n" * 50 + last).encode()
        for last in ["37.005;1\n", "NA;NA\n1;1\n", "0;0\n\n", "1,5;2.500\n", "inf;1\n"]
    ]
    usual = list(map(outcome, files))
    taken = []

    def watched(*arguments):
        taken.append(read_clean(*arguments))
        return taken[-1]

    monkeypatch.setattr(text, "CLEAN_BYTES", 0)
    monkeypatch.setattr(text, "read_clean", watched)
    assert list(map(outcome, files)) == usual
    assert sum(block is not None for block in taken) > 40


def test_an_identifier_stays_plain_text(read, monkeypatch):
    monkeypatch.undo()
    frame = read("id,y\n" + "".join(f" r{number},1\n" for number in range(11_000)) + " ,2\n")
    assert frame["id"].dtype == "string"
    assert (frame["id"][7], frame["id"].isna().sum()) == ("r7", 1)
