"""Tables in Parquet files, whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from modelist.common.arrays import CHUNK_CELLS
from modelist.common.errors import InputError, quoted
from modelist.reading import limits
from modelist.reading.grid import Block, Cells, Grid

_ROW_NUMBERS = "__index_level_"  # how pandas names an index that has no name


def parquet_grid(stream: BinaryIO) -> Grid:
    with _refusing_damage():
        file = pq.ParquetFile(stream)
        _check_size(file.metadata)
        fields = [field for field in file.schema_arrow if not field.name.startswith(_ROW_NUMBERS)]
        names = [field.name for field in fields if not pa.types.is_nested(field.type)]
        nested = [field.name for field in fields if pa.types.is_nested(field.type)]
        # Text stays a dictionary until its size is known: a small file can repeat a huge cell.
        file = pq.ParquetFile(stream, metadata=file.metadata, read_dictionary=names)

    def blocks() -> Iterator[Block]:
        line = 1
        text_bytes = 0
        with _refusing_damage():
            rows = max(64, CHUNK_CELLS // max(len(names), 1))
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                batch.validate(full=True)
                text_bytes += sum(map(_text_bytes, batch.columns))
                limits.check_limit(text_bytes, limits.FILE_BYTES, "bytes once unpacked")
                table = pa.table(list(map(_simplified, batch.columns)), names=names)
                yield Block(table, np.arange(line, line + len(table)))
                line += len(table)

    notes = [f"Left out {quoted(nested)}: lists and records are not cells."] if nested else []
    return Grid(names, blocks, "Parquet", notes, trusts_points=True, laid_out=False)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError("it is a damaged or incomplete Parquet file.") from error


def _check_size(metadata: Any) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_limit(metadata.num_columns, limits.COLUMNS, "columns")
    cells = sum(group.num_rows for group in groups) * metadata.num_columns
    limits.check_limit(cells, limits.CELLS, "cells")
    unpacked = sum(group.total_byte_size for group in groups)
    limits.check_limit(unpacked, limits.FILE_BYTES, "bytes once unpacked")


def _text_bytes(cells: Cells) -> int:
    if not pa.types.is_dictionary(cells.type):
        return 0
    lengths = pc.binary_length(cells.dictionary.cast(pa.string()))
    size = int(pc.sum(lengths.take(cells.indices)).as_py() or 0)
    limits.check_limit(size, limits.FILE_BYTES // 16, "bytes of text in a block of rows")
    return size


def _simplified(cells: Cells) -> Cells:
    """Numbers and dates as they are, and anything else as the text that a CSV would hold."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return cells
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells
    if pa.types.is_decimal(kind):
        return cells.cast(pa.float64(), safe=False)
    if pa.types.is_duration(kind):
        seconds = np.asarray(cells) / np.timedelta64(1, "s")
        return pa.array(seconds, from_pandas=True)
    text = cells.cast(pa.string())
    return pc.if_else(pc.equal(text, ""), None, text)
