import re

import pandas as pd
import pytest

from modelist import InputError
from tests.reading.forms import workbook


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ('x,y\n7,1\n"1,234",2\n', ["'x'", "'1,234'", "line 3", "--decimal"]),
        ("x;y\n37.005;1\n", ["'x'", "line 2", "--decimal"]),
        ("x\ty\n1,234\t1\n", ["'x'", "line 2", "--decimal"]),
        ("x;a;b\n1,234;1,5;2.5\n", ["'x'", "--decimal"]),
        (workbook([["x", "y"], ["1,234", 2.5]]), ["'x'", "line 2", "--decimal"]),
        ("Title\n\nd,y\n03/04/2025,1\n", ["'d'", "'03/04/2025'", "line 4", "--dates"]),
        ("d,y\n13/04/2025,1\n04/13/2025,1\n03/04/2025,1\n", ["line 4", "--dates"]),
        ('g,x\n"a\nb",1\n\nc,2\nd,lost\n', ["'x'", "'lost'", "line 6", "--missing", "--factor"]),
        ("x,y\n" + "<LOD,1\n" * 9 + "0.5,1\n0.7,1\n", ["'<LOD'", "line 2", "--missing"]),
        ("g,x,y\na,bad,worse\nb,1,2\nc,2,3\n", ["'bad' on line 2"]),
        ("d,y\n5-Jan,1\n6-Feb,2\n", ["'5-Jan'", "line 2", "2024-01-31", "--factor"]),
        ("d,y\nJan-24,1\n", ["'Jan-24'", "--dates mdy"]),
        ("d,y\n2024-01-01 10:00 CET,1\n", ["line 2", "a date that cannot be read"]),
        ("d,y\n3 stycznia 2024,1\n", ["line 2", "a date that cannot be read"]),
        ("x,y\n12%,1\n13,2\n", ["'12%' on line 2", "'13' on line 3", "--unit '%'"]),
        ("x,y\n$12,1\n13 €,2\n", ["'$12' on line 2", "'13 €' on line 3"]),
        ("x\n" + "".join(f"{n}.5 kg\n" for n in range(12)), ["'0.5 kg'", "--unit 'kg'"]),
        ("x,y\n1,1\ninf,2\n", ["'inf'", "line 3"]),
        ("x,y\n1,1\n2,1\n1.2.3,2\n", ["'1.2.3'", "line 4"]),
        ("d,y\n2024-01-31,1\n2024-02-31,2\n", ["'2024-02-31'", "not a date"]),
        (workbook([["x", "y"], [1, 2], ["lost", 3]], first_cell=(3, 2)), ["'lost'", "line 5"]),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", ["line 3 has 2 cells", "--skip 3"]),
        ("x,y\n1,2\n4,5,6\n7,8\n", ["line 3 has 3 cells"]),
        ("1.5,2\n3,4\n", ["line 1", "--header 1"]),
        ('g,y\na,1\n"b,2\nc,3\n', ["line 3", "never closed"]),
        ('x,g,y\n1,a,1\n2,",2\n3,",3\n', ["line 3", "stray quotes"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_message_says_where_and_what_to_do(content, parts, read):
    with pytest.raises(InputError) as caught:
        read(content)
    assert [part for part in parts if part not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("x;y\n1,234;1\n", {"decimal": ","}, 1.234),
        ("x;y\n1,234;1\n", {"decimal": "."}, 1234),
        ("x;y\n1,234;1\n0,5;1\n", {}, 1.234),
        ("x;y\n1,234;1\n1,000,000;1\n", {}, 1234),
        ("x;y\n37.005;1,5\n", {}, 37005),
        ("x;y\n37.005;1.5\n", {}, 37.005),
        ("x;y\n37.005;1,5\n", {"drop": ["y"]}, 37005),
        ("x,y\n37.005,1\n", {}, 37.005),
        ("x;y\n37.005;1\n" + "12;1\n" * 300 + "1;0,5\n", {}, 37005),
        ("x,y\n03/04/2025,1\n", {"dates": "dmy"}, pd.Timestamp("2025-04-03")),
        ("x,y\n03/04/2025,1\n", {"dates": "mdy"}, pd.Timestamp("2025-03-04")),
        ("x,y\n03/04/25,1\n", {"dates": "ymd"}, pd.Timestamp("2003-04-25")),
        ("x,y\n03/04/2025,12/25/2025\n", {}, pd.Timestamp("2025-03-04")),
        ("x,y\n03.04.2025 1:05:30 pm,1\n", {}, pd.Timestamp("2025-04-03 13:05:30")),
        ("x,y\nJan-24,1\n", {"dates": "mdy"}, pd.Timestamp("2024-01-01")),
        ("x,y\nOct-75,1\n", {}, pd.Timestamp("1975-10-01")),
        ("x,y\n2024Q3,1\nQ4 2024,1\n", {}, pd.Timestamp("2024-07-01")),
        ("x,y\n12%,1\n13,2\n", {"units": ["%"]}, 12),
        ("x,y\n12%,1\n0.13,2\n", {}, 0.12),
        ("x;y\n1,5 m/s;EUR 2\n", {"units": ["m/s", "EUR"]}, 1.5),
        ("x,y\nlost,1\n2,2\n", {"skip": [2]}, 2),
        ("x,y\n1,2,3\n2,2\n4,2\n", {"skip": [2]}, 2),
        ("x,y\nlost,1\n2,2\n", {"factors": ["x"]}, "lost"),
        ("a,b\nx,y\n1,2\n", {"header": 2}, 1),
        ("x;y,z\n1;2,3\n", {"separator": "semicolon"}, 1),
    ],
)
def test_the_table_or_an_option_settles_it(content, options, first, read):
    assert read(content, **options)["x"][0] == first


def test_a_unit_that_was_not_named_is_refused(read):
    with pytest.raises(InputError, match="'500 g' on line 3"):
        read("x,y\n1.5 kg,1\n500 g,2\n", units=["kg"])


def test_more_spellings_of_missing(read):
    frame = read("x,z,g\nLost,-999.0,lost\n2,1.5,a\n", missing=["lost", "-999"])
    assert list(frame.isna().sum()) == [1, 1, 1]


def test_an_option_that_the_table_contradicts_is_refused(read):
    with pytest.raises(InputError, match=r"'2\.5' on line 2"):
        read("x;y\n2.5;1\n", decimal=",")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimal": "dot"}, "decimal must be one of '.', ','"),
        ({"dates": "us"}, "dates must be one of"),
        ({"separator": "::"}, "separator must be one of"),
        ({"drop": "dose"}, "drop must be a list"),
        ({"drop": ["dse"]}, "Did you mean 'dose'?"),
        ({"header": 9}, "check --header"),
        ({"sheet": "a"}, "not a workbook"),
    ],
)
def test_bad_options(options, message, read):
    with pytest.raises(InputError, match=re.escape(message)):
        read("dose,y\n1,2\n", **options)
