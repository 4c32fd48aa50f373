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
    """Read text, a workbook or Parquet from a path, an open file, or "-" for standard input.

    Columns come back as floats, datetimes, booleans or categories, and `frame.attrs["notes"]`
    says what was left out. Where the table is ambiguous, an `InputError` names the column, the
    line and the argument that settles it: "Reading files" in the manual lists them all.

    Given a fitted `model`, read just the columns that it uses, each as the type that it had at fit.
    """
    options = ReadOptions(
        sheet, separator, header, skip, decimal, dates, missing, units, factors, drop
    )
    with open_table(source, options) as table:
        wanted = {} if model is None else table.columns_for(model.fitted_list_.schema)
        frame = table.read(wanted, others=model is None)
    frame.attrs["notes"] = list(table.notes)
    return frame
