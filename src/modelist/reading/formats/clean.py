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
import pyarrow.csv as csv

from modelist.reading.cells.numbers import USUAL_MISSING, cast_numbers, shows_mark
from modelist.reading.grid import Block, Cells, empty_as_null, is_text

_TRUE, _FALSE = ["true", "True", "TRUE"], ["false", "False", "FALSE"]


def read_clean(
    stream: BinaryIO, separator: str, first: Block, as_text: Collection[int], mark: str
) -> Block | None:
    """All rows from those of `first` on, or None. `mark` is the decimal mark if they show none."""
    names, head = first.table.column_names, first.table[:1000].columns
    shown = (m for m in ".," if any(shows_mark(c, m) and _holds_numbers(c, m) for c in head))
    mark = next(shown, mark)
    types = {str(j): pa.string() if j in as_text else _type(c, mark) for j, c in enumerate(head)}
    words = {"null_values": ["", *USUAL_MISSING], "true_values": _TRUE, "false_values": _FALSE}
    conversion = csv.ConvertOptions(column_types=types, decimal_point=mark or ".", **words)
    reading = csv.ReadOptions(column_names=names, skip_rows=first.lines[0] - 1, use_threads=False)
    parsing = csv.ParseOptions(delimiter=separator)
    stream.seek(0)
    try:
        table = csv.open_csv(stream, reading, parsing, conversion).read_all()
    except pa.ArrowInvalid:
        return None
    texts = (part.buffers()[2] for cells in filter(is_text, table.columns) for part in cells.chunks)
    if not len(table) or any(b in text for text in map(bytes, texts) for b in (b'"', b"\n", b"\r")):
        return None  # a quote ran over a line end, or was taken as part of a cell
    table = pa.table([empty_as_null(c) if is_text(c) else c for c in table.columns], names=names)
    block = Block(table, first.lines[0] + np.arange(len(table)))
    return block if len(block.without_empty_rows()) == len(block) else None  # or a row of NAs


def _type(cells: Cells, mark: str) -> Any:
    if _holds_numbers(cells, mark):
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
