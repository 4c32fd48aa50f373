"""One reader for the tables that people keep: text, workbooks and Parquet.

`formats` opens a file as a `Grid` of cells as they were written, `layout` finds the table among
titles and totals, `cells` decides what each column holds, and `table` joins the three.
"""

from collections.abc import Collection
from typing import Any

import pandas as pd

from modelist.reading.formats.source import Source
from modelist.reading.options import ReadOptions
from modelist.reading.table import open_table


def read_table(
    source: Source,
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    header: int | None = None,
    skip: Collection[int] = (),
    decimal: str | None = None,
    dates: str | None = None,
    missing: Collection[str] = (),
    units: Collection[str] = (),
    factors: Collection[str] = (),
    drop: Collection[str] = (),
    model: Any = None,
) -> pd.DataFrame:
    """Read a text table, a workbook or a Parquet file as people saved it.

    Columns come back as floats, datetimes, booleans or categories, and `frame.attrs["notes"]`
    says what was left out. Where the table is ambiguous, an `InputError` names the column, the
    line and the option that settles it; each option is the argument of the same name.

    Parameters
    ----------
    source : path, open file, or "-" for standard input
        The format is told from the content, not from the name.
    sheet : name, or number counting from 1
        By default, a workbook's first visible sheet that holds a table of numbers.
    separator : "comma", "semicolon", "tab", "bar" or "space"
    header : int
        The line of column names, counting from 1.
    skip : list of int
        Lines to leave out.
    decimal : "." or ","
    dates : "dmy", "mdy" or "ymd"
    missing : list of str
        More spellings of a missing value, in any column.
    units : list of str
        Units to drop from numbers, as "kg" from "12.5 kg".
    factors, drop : list of str
        Columns to read as levels, and columns to leave out.
    model : fitted estimator
        Read just the columns that it uses, each as the type that it had at fit.
    """
    options = ReadOptions(
        sheet, separator, header, skip, decimal, dates, missing, units, factors, drop
    )
    with open_table(source, options) as table:
        wanted = {} if model is None else table.columns_for(model.fitted_list_.schema)
        frame = table.read(wanted, others=model is None)
    frame.attrs["notes"] = list(table.notes)
    return frame
