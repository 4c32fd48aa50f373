import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from modelist import InputError, read_table
from tests.reading.forms import CLEAN, FORMS, NAMES, ROWS, workbook


@pytest.mark.parametrize("form", FORMS)
def test_each_form_equals_the_clean_table(form, tmp_path):
    path = tmp_path / "table.dat"
    path.write_bytes(FORMS[form])
    pd.testing.assert_frame_equal(read_table(path), CLEAN, check_exact=True)


@pytest.mark.parametrize(
    ("form", "note"),
    [("title", "line 3"), ("units", "line 2"), ("total", "'Total'"), ("row numbers", "column 1")],
)
def test_what_is_left_out_is_said(form, note, read):
    assert note in " ".join(read(FORMS[form]).attrs["notes"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_symbols_survive_in_short_tables(encoding, read):
    words = ["é", "µm", "°C", "€", "½", "m²", "±", "“x”", "Größe", "×", "‰", "Ø"]
    for first in words:
        for second in words[:4]:
            frame = read(f"{first},y\n{second},1\n".encode(encoding))
            assert frame.to_dict("list") == {first: [second], "y": [1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_far_down_a_long_file(encoding, read):
    frame = read(("site,y\n" + "somewhere far away,1\n" * 60_000 + "Süd,2\n").encode(encoding))
    assert frame["site"].iloc[-1] == "Süd"


def test_floats_come_back_exactly(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500), "y": 1.0})
    for options in ({}, {"sep": ";", "decimal": ","}):
        assert read(frame.to_csv(index=False, **options)).equals(frame)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("mass, kg\n1\n2\n3\n", {"mass, kg": [1, 2, 3]}),
        ("dry mass\n1.234\n", {"dry mass": [1.234]}),
        ("a, mm;b, kg\n1,5;2,5\n", {"a, mm": [1.5], "b, kg": [2.5]}),
        ("Title\nx,y\n1,2\n", {"x": [1], "y": [2]}),
        ("Operator,Lab\n\nx,y\n1,2\n3,4\n5,6\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("400,410.5,y\n1,2,3\n", {"400": [1], "410.5": [2], "y": [3]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        (",x\n0,5\n1,6\n", {"x": [5, 6]}),
        (",x\n0.5,5\n", {"column 1": [0.5], "x": [5]}),
        ("a,b\nu,v\n\nw,x\n", {"a": ["u", "w"], "b": ["v", "x"]}),
        ("T,t\n1,2\n", {"T": [1], "t": [2]}),
        ('g,y\n"two\nlines",1\n5" pipe,2\n', {"g": ["two lines", '5" pipe'], "y": [1, 2]}),
        ("g,y\nTotal,1\nPart,2\nTotal,3\n", {"g": ["Total", "Part", "Total"], "y": [1, 2, 3]}),
        ('x,y,g\n1,2,"a\nb, c, d"\n', {"x": [1], "y": [2], "g": ["a b, c, d"]}),
        ("g,y\nLow,1\nHigh,2\nAverage,3\n", {"g": ["Low", "High", "Average"], "y": [1, 2, 3]}),
        ("g,y\na,1\nb,2\nMean,1.5\nSD,0.71\n", {"g": ["a", "b"], "y": [1, 2]}),
        ("g,y\nAnn,1\nBob,2\nMax,2\n", {"g": ["Ann", "Bob", "Max"], "y": [1, 2, 2]}),
        ("x\n1\n2\n3\n4\n10\n", {"x": [1, 2, 3, 4, 10]}),
        ("g\n5 mg\n10 mg\n", {"g": ["5 mg", "10 mg"]}),
        ("g\nSet 1\nSET-75\n", {"g": ["Set 1", "SET-75"]}),
        ("g\nAA\nAa\naa\n", {"g": ["AA", "Aa", "aa"]}),
        ("g\nNone\nNA\nsome\n", {"g": ["None", "NA", "some"]}),
        ("v\n1.2.3\n1.2.10\n", {"v": ["1.2.3", "1.2.10"]}),
        ("p,y\n12.5%,1\n", {"p": [0.125], "y": [1]}),
        ("  x    y\n  1.5  2\n 10.5  3\n", {"x": [1.5, 10.5], "y": [2, 3]}),
    ],
)
def test_small_tables(content, expected, read):
    assert read(content).to_dict("list") == expected


def test_sums_without_a_label(read):
    rows = "g,x,y\n" + "".join(f"a,{n},0.1\n" for n in range(1, 11))
    summed = read(rows + ",55,1\n")
    assert summed.equals(read(rows))
    assert "line 12" in summed.attrs["notes"][0]
    assert [len(read(rows + last)) for last in (",55,1.1\n", "a,55,1\n")] == [11, 11]


def test_a_choice_of_sheet(read):
    content = workbook(before=[("Notes", [["a", "b"], [1, 2], [3, 4]])])
    assert list(read(content)) == ["a", "b"]
    assert "'Data'" in read(content).attrs["notes"][0]
    assert read(content, sheet=" data").equals(CLEAN)
    assert read(content, sheet=2).equals(CLEAN)
    with pytest.raises(InputError, match="no sheet 'Other'; --sheet takes 'Notes', 'Data'"):
        read(content, sheet="Other")


def test_a_workbooks_own_numbers_follow_no_decimal_mark(read):
    content = workbook([["x", "y"], [1.234, "1,5"], ["2,5", 2.125]])
    for decimal in (None, ","):
        assert read(content, decimal=decimal).to_dict("list") == {
            "x": [1.234, 2.5],
            "y": [1.5, 2.125],
        }


def test_an_empty_column_has_one_type_in_every_format(read):
    for content in ("x,y\n,1\n", "x,y\nNA,1\n", workbook([["x", "y"], [None, 1]])):
        assert read(content).equals(pd.DataFrame({"x": [np.nan], "y": [1.0]}))


def test_an_open_document_sheet(read):
    cells = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    rows = [cells, '<table:table-cell office:value-type="float" office:value="1.234"/>']
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')
    assert read(stream.getvalue()).to_dict("list") == {"x": [1.234]}


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook([NAMES, *ROWS])))
    book.active.merge_cells("B5:B6")
    book.save(stream := io.BytesIO())
    assert list(read(stream.getvalue())["region"][3:]) == ["North", "North"]


def test_factors_and_drop(read):
    frame = read("Plot,Note,y\n10,1,1\n02,x,2\nNA,3,3\n9,4,4\n", factors=["plot "], drop=["NOTE"])
    assert list(frame) == ["Plot", "y"]
    assert list(frame["Plot"].cat.categories) == ["02", "9", "10"]
    assert list(frame["Plot"].isna()) == [False, False, True, False]


@pytest.mark.parametrize("form", ["clean", "parquet", "workbook"])
def test_the_frame_can_be_edited(form, read):
    frame = read(FORMS[form])
    frame.iloc[0] = frame.iloc[1]
    assert list(frame.iloc[0]) == list(CLEAN.iloc[1])
