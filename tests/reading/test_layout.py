"""One table, with every kind of text round it, under every separator."""

import io

import numpy as np
import pytest

from modelist import InputError
from modelist.reading.formats import splitting
from tests.reading.forms import workbook

NUMBERS = [["time", "load", "strain"], *([i, i * i % 7, i * 2.5] for i in range(12))]
LABELLED = [["site", "load", "strain"], *([f"s{i % 3}", i * i % 7, i * 2.5] for i in range(12))]
LOGGER = ["TOA5", "Field", "CR1000", "1", "OS", "CPU:prog.CR1", "2", "Daily"]
UNITS = [["-", "kN", "mm/m"], ["-", "Avg", "Max"]]

# The lines above the names, between the names and the rows, and below the rows.
ROUND = {
    "title": ([["Results of the spring trial"]], [], []),
    "comment of three words": ([["# run number four"]], [], []),
    "title and a gap": ([["Spring trial results"], []], [], []),
    "many comments": ([[f"# gain {k}", f" offset {k}"] for k in range(40)], [], []),
    "very many notes": ([["A note on the trial"]] * 300, [], []),
    "numbered notes": ([[f"Remark {k} on the trial", " with a comma"] for k in range(250)], [], []),
    "many settings": ([[f"setting_{k}", k if k % 2 else "on"] for k in range(40)], [], []),
    "wide details": ([["Station", "North", "Owner", "County", "Logger", "Old"]], [], []),
    "logger": ([LOGGER], UNITS, []),
    "ruled": ([["Trial"], ["=" * 20]], [["-" * 20]], [["-" * 20]]),
    "closing line": ([], [], [["END OF LOG"]]),
    "closing line with a count": ([], [], [["Records:", 12]]),
    "remarks": ([], [], [[], ["load: in kN"], ["Source: the county survey", " second round"]]),
    "long remark": ([], [], [["Note: wet", " cold", " dark", " late", " windy"]]),
}


def as_text(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def columns_of(table, times=1):
    return {name: list(cells) * times for name, *cells in zip(*table, strict=True)}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "padded"])
@pytest.mark.parametrize("table", [NUMBERS, LABELLED], ids=["numbers", "labelled"])
@pytest.mark.parametrize("kind", ROUND)
def test_the_table_is_found_and_the_rest_is_named(kind, table, separator, read):
    above, units, below = ROUND[kind]
    rows = [*above, table[0], *units, *table[1:], *below]
    if separator == "padded":  # as a spreadsheet saves it
        rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
        separator = ","
    frame = read(as_text(rows, separator))
    assert frame.to_dict("list") == columns_of(table)
    assert len(frame.attrs["notes"]) == bool(above) + len(units) + bool(below)


@pytest.mark.parametrize("block", [60, 330, 2**21])
@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("kind", ["title", "logger", "closing line", "comment of three words"])
def test_joined_logs(kind, separator, block, read, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", block)
    above, units, below = ROUND[kind]
    log = as_text([*above, NUMBERS[0], *units, *NUMBERS[1:], *below], separator)
    frame = read(log * 9)
    assert frame.to_dict("list") == columns_of(NUMBERS, 9)
    assert "repeats of the heading" in " ".join(frame.attrs["notes"])


def test_joined_files_with_byte_order_marks(read):
    content = as_text(NUMBERS, ",").encode("utf-8-sig") * 2
    assert read(content).to_dict("list") == columns_of(NUMBERS, 2)


def test_a_joined_log_with_other_names_is_refused(read):
    with pytest.raises(InputError, match="line 14"):
        read(as_text([*NUMBERS, ["load", "time", "strain"], *NUMBERS[1:] * 3], ","))


def test_a_workbook_from_a_logger(read):
    log = [LOGGER, NUMBERS[0], *UNITS, *NUMBERS[1:], ["END OF LOG"]]
    assert read(workbook(log * 2)).to_dict("list") == columns_of(NUMBERS, 2)


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("table", [NUMBERS, LABELLED], ids=["numbers", "labelled"])
@pytest.mark.parametrize("line", [2, 3, 7, 13])
@pytest.mark.parametrize("places", [[1], [2], [1, 2]])
def test_a_stray_word_in_any_row_stops_the_reading(places, line, table, separator, read):
    rows = [list(row) for row in table]
    for place in places:
        rows[line - 1][place] = ["", "lost", "broken"][place]
    with pytest.raises(InputError, match=f"on line {line}, which is not"):
        read(as_text([*rows, [], ["Source: the lab"]], separator))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("title", ["", "run four\n", "run number four\n"])
def test_what_numpy_saves(title, separator, read):
    header = title + separator.join(NUMBERS[0])
    np.savetxt(stream := io.BytesIO(), NUMBERS[1:], delimiter=separator, header=header)
    assert read(stream.getvalue()).to_dict("list") == columns_of(NUMBERS)
    assert read(stream.getvalue() * 2).to_dict("list") == columns_of(NUMBERS, 2)


def test_certified_values_above_a_short_table(read):
    content = """Reference data, set 4
Data:      1 Response Variable (y)
           1 Predictor Variable (x)
           3 Observations

     Parameter     Estimate     Deviation
        B0          -0.26         0.23
        B1           1.002        0.43E-03
     R-Squared       0.9999

Data:     y     x
         3.5    4
         4.5    5
         4.0    6
"""
    assert read(content).to_dict("list") == {"y": [3.5, 4.5, 4], "x": [4, 5, 6]}


@pytest.mark.parametrize("last", [" ", "\t"])
def test_spaces_and_then_a_tab(last, read):
    content = f'mpg  weight{last}name\n15.0   2000.\t"old saloon"\n16.5   2037.\t"van"\n'
    expected = {"mpg": [15, 16.5], "weight": [2000, 2037], "name": ["old saloon", "van"]}
    assert read(content).to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Spring trial\nx y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("Trial 7, 2023\nYear,y\n1,2\n3,4\n", {"Year": [1, 3], "y": [2, 4]}),
        (
            "g,2019,2020\na,1,2\ng,2019,2020\nb,3,4\n",
            {"g": [*"ab"], "2019": [1, 3], "2020": [2, 4]},
        ),
        ("x y\nseconds newtons\nfirst peak\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x y\ns kN\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("#x y\n#hr m/s\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("% x y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x,y\nIU,bushels\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x,y\nmm,mm\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("x y\n1 2\n# paused\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("# of cars,y\n1,2\n", {"# of cars": [1], "y": [2]}),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("g,y\n#ff0000,1\n#00ff00,2\n", {"g": ["#ff0000", "#00ff00"], "y": [1, 2]}),
        ("0,1\n5,6\n0,1\n", {"0": [5, 0], "1": [6, 1]}),
        ("g\nPlot 1\nPlot 2\n", {"g": ["Plot 1", "Plot 2"]}),
        ("a b\tc\n1\t2\n3\t4\n", {"a b": [1, 3], "c": [2, 4]}),
        ("tags,y\na;1;b,3\nc;2;d,4\n", {"tags": ["a;1;b", "c;2;d"], "y": [3, 4]}),
        ("x,x,x (1)\n1,2,3\n", {"x (2)": [1], "x (3)": [2], "x (1)": [3]}),
    ],
)
def test_small_tables(content, expected, read):
    assert read(content).to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# no names\n1 2 3 4\n5 6 7 8\n", "line 2"),
        ("Results\n1 2 3\n4 5 6\n", "line 2 holds data"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n7 8 9\n", "line 3 has 2 cells"),
        ("g,x,y\na,1,2\nb,2,3\nc,4\n", "line 4 has 2 cells"),
        ("g,y\n" + "a,1\n" * 9 + "Smith, J,4\n", "line 11 has 3 cells"),
        ("x,y\n1,2\n2,3\nERR,ERR\n", "'ERR' on line 4"),
        ("x\n1\n2\nlost\n", "'lost' on line 4"),
        ("x,y\n1,2\n2,3\nrestart\n3,4\n", "line 4 has 1 cell"),
    ],
)
def test_what_is_not_a_remark_is_refused(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_columns_of_one_name_are_numbered(read):
    content = "salt,salt,y\n1,2,3\n"
    assert "'salt (1)', 'salt (2)'" in read(content).attrs["notes"][0]
    assert read(content, drop=["salt (1)"]).to_dict("list") == {"salt (2)": [2], "y": [3]}
    assert list(read(content, drop=["salt"])) == ["y"]
    with pytest.raises(InputError, match="columns 1 and 2 are both named 'salt'"):
        read(content, factors=["salt"])
