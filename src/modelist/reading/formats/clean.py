"""A short cut for a long text table that a program wrote: parse its cells while splitting it.

Keeping every cell as text first takes three times as long. The first rows say which types to try;
if the rest holds any surprise, the table is read in the usual way, which can say what and where.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from modelist.reading.cells.numbers import USUAL_MISSING, cast_numbers, shows_mark
from modelist.reading.grid import Block, Cells, is_text
from modelist.reading.layout.footer import may_be_footer
from modelist.reading.options import DECIMAL_MARKS

_TRUE, _FALSE = ["true", "True", "TRUE"], ["false", "False", "FALSE"]


def read_clean(
    stream: BinaryIO, separator: str, first: Block, as_text: Collection[int], mark: str | None
) -> Block | None:
    """All rows of a UTF-8 table, from those of `first` on, or None if they are not all clean.

    `mark` is the decimal mark to take if the first rows show none.
    """
    names, head = first.table.column_names, first.table.slice(0, 1000).columns
    shown = [
        each
        for each in DECIMAL_MARKS
        if any(shows_mark(cells, each) and _holds_numbers(cells, each) for cells in head)
    ]
    mark = shown[0] if shown else mark
    types = [pa.string() if j in as_text else _type(cells, mark) for j, cells in enumerate(head)]
    conversion = arrow_csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)),
        null_values=["", *USUAL_MISSING],
        true_values=_TRUE,
        false_values=_FALSE,
        decimal_point=mark or ".",
    )
    reading = arrow_csv.ReadOptions(
        column_names=names, skip_rows=first.lines[0] - 1, use_threads=False
    )
    parsing = arrow_csv.ParseOptions(delimiter=separator)
    stream.seek(0)
    try:
        columns = arrow_csv.open_csv(stream, reading, parsing, conversion).read_all().columns
    except pa.ArrowInvalid:
        return None
    if not len(columns[0]) or any(map(_has_odd_quotes, filter(is_text, columns))):
        return None
    table = pa.table([_empty_as_null(c) if is_text(c) else c for c in columns], names=names)
    block = Block(table, first.lines[0] + np.arange(len(table)))
    # Here a row of NAs looks like an empty one, and line numbers do not count empty lines.
    if len(block.without_empty_rows()) < len(block) or may_be_footer(block.row(len(block) - 1)):
        return None
    return block


def _type(cells: Cells, mark: str | None) -> Any:
    if _holds_numbers(cells, mark or "."):
        return pa.float64() if mark else pa.int64()
    if pc.all(pc.is_in(cells.drop_null(), pa.array(_TRUE + _FALSE))).as_py():
        return pa.bool_()
    with suppress(pa.ArrowInvalid):
        return cells.drop_null()[:10].cast(pa.timestamp("us")).type
    return pa.string()


def _holds_numbers(cells: Cells, mark: str) -> bool:
    if mark == ",":  # a point must then fail the cast
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    values = cast_numbers(cells)
    return values is not None and (not np.isnan(values).all() or cells.null_count == len(cells))


def _has_odd_quotes(cells: Cells) -> bool:
    """Whether a quote ran over a line end, or was taken as part of a cell."""
    texts = (chunk.buffers()[2].to_pybytes() for chunk in cells.chunks)
    return any(mark in text for text in texts for mark in (b'"', b"\n", b"\r"))


def _empty_as_null(cells: Cells) -> Cells:
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells
