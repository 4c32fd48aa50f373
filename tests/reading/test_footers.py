"""Rows below the data, whatever people call them."""

import io

import pytest

from modelist import read_table
from modelist.reading.options import ReadOptions
from modelist.reading.table import open_table

ROWS = "plot,x,y\n" + "".join(f"p{k},{k},{k * k}\n" for k in range(1, 10))


@pytest.mark.parametrize(
    "footer",
    ["All,45,285\n", "Total (n=9),45,285\n", "Mean,5,31.67\nCV%,54.8,88.7\n"],
)
def test_summary_rows_are_left_out(footer):
    table = read_table(io.BytesIO((ROWS + footer).encode()))
    assert table.x.tolist() == list(range(1, 10))


def test_a_last_row_that_sums_only_one_column_is_data():
    assert len(read_table(io.BytesIO((ROWS + "All,45,3\n").encode()))) == 10


def test_spaces_with_row_labels_as_r_writes_them():
    table = read_table(io.BytesIO(b'"x" "y"\n"1" 0.5 3\n"2" 1.5 4\n"3" 2.5 5\n'))
    assert table.to_dict("list") == {"x": [0.5, 1.5, 2.5], "y": [3, 4, 5]}


def test_a_level_called_n_that_closes_the_table_is_no_count_of_rows():
    rows = "".join(f"{'AN'[k > 9]},{'FM'[k % 2]},{k}\n" for k in range(20))
    with open_table(io.BytesIO(f"eth,sex,days\n{rows}".encode()), ReadOptions()) as table:
        assert (len(table.read({}, others=True)), list(table.notes)) == (20, [])
