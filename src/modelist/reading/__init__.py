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
    r"""Read text, a workbook or Parquet as a frame of floats, datetimes, booleans and categories.

    Where the table is ambiguous, an `InputError` names the column, the line and the argument that
    settles it. No argument is needed until then.

    Parameters
    ----------
    source : path, open file, or "-" for standard input
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    separator : {"comma", "semicolon", "tab", "bar", "space"}, optional
    header : int, optional
        The line of column names, counting from 1.
    skip : list of int
        Lines to leave out.
    decimal : {".", ","}, optional
    dates : {"dmy", "mdy", "ymd"}, optional
    missing : list of str
        Other spellings of a missing value, such as "-999".
    units : list of str
        Units to drop from numbers, such as "kg".
    factors, drop : list of str
        Columns to read as levels, and columns to leave out.
    model : fitted estimator, optional
        Read just the columns that it uses, each as the type that it had at the fit.

    Returns
    -------
    DataFrame
        Its `attrs["notes"]` says what was left out.

    Examples
    --------
    >>> from io import BytesIO
    >>> read_table(BytesIO(b"dose;yield\n1,5;12%\n2,5;14%\n")).to_dict("list")
    {'dose': [1.5, 2.5], 'yield': [0.12, 0.14]}
    """
    options = ReadOptions(
        sheet, separator, header, skip, decimal, dates, missing, units, factors, drop
    )
    with open_table(source, options) as table:
        wanted = {} if model is None else table.columns_for(model.fitted_list_.schema)
        frame = table.read(wanted, others=model is None)
    frame.attrs["notes"] = list(table.notes)
    return frame
