"""A short cut for a long text table that a program wrote: parse its numbers while splitting it.

Keeping every cell as text first takes twice as long. The first block says which columns to try;
if the rest holds any surprise, the table is read in the usual way, which can say what and where.
"""

from collections.abc import Collection
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from modelist.data.reading import limits
from modelist.data.reading.footer import may_be_footer
from modelist.data.reading.grid import Block, Cells, is_text
from modelist.data.reading.numbers import USUAL_MISSING, cast_numbers, shows_points


def read_clean(
    stream: BinaryIO, separator: str, first: Block, as_text: Collection[int], trusts_points: bool
) -> Block | None:
    """All rows of a UTF-8 table, from those of `first` on, or None if they are not all clean."""
    if any(_has_decimal_commas(cells[:1000]) for cells in first.table.columns):
        return None
    numeric = [
        place
        for place, cells in enumerate(first.table.columns)
        if place not in as_text and _holds_numbers(cells)
    ]
    points = trusts_points or any(shows_points(first.table.column(place)) for place in numeric)
    names = first.table.column_names
    types = dict.fromkeys(names, pa.string())
    types |= {names[place]: pa.float64() if points else pa.int64() for place in numeric}
    stream.seek(0)
    batches, n_rows = [], 0
    try:
        for batch in arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=first.lines[0] - 1, use_threads=False
            ),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=types, null_values=["", *USUAL_MISSING]),
        ):
            batches.append(batch)
            n_rows += len(batch)
            limits.check_limit(n_rows * len(names), limits.CELLS, "cells")
    except pa.ArrowInvalid:
        return None
    columns = pa.Table.from_batches(batches).columns
    if any(map(_has_odd_quotes, filter(is_text, columns))):
        return None
    columns = [_empty_as_null(cells) if is_text(cells) else cells for cells in columns]
    block = Block(pa.table(columns, names=names), first.lines[0] + np.arange(n_rows))
    # Here a row of NAs looks like an empty one, and line numbers do not count empty lines.
    if len(block.without_empty_rows()) < n_rows or may_be_footer(block.row(n_rows - 1)):
        return None
    return block


def _has_decimal_commas(cells: Cells) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, r"^-?[\d.]+,\d+$")).as_py())


def _holds_numbers(cells: Cells) -> bool:
    values = cast_numbers(cells[:1000])
    return values is not None and (not np.isnan(values).all() or cells.null_count == len(cells))


def _has_odd_quotes(cells: Cells) -> bool:
    """Whether a quote ran over a line end, or was taken as part of a cell."""
    texts = (chunk.buffers()[2].to_pybytes() for chunk in cells.chunks)
    return any(mark in text for text in texts for mark in (b'"', b"\n", b"\r"))


def _empty_as_null(cells: Cells) -> Cells:
    empty = pc.equal(cells, "")
    return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells
