"""Tables in Parquet files, whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from modelist.common.arrays import CHUNK_CELLS
from modelist.common.errors import InputError, quoted
from modelist.reading import limits
from modelist.reading.grid import Block, Cells, Grid, as_text, empty_as_null, is_text, matches

_ROW_NUMBERS = "__index_level_"  # how pandas names an index that has no name
_INTERVAL_DAYS = np.array([365.25 / 12, 1, 1 / 86_400_000])  # in a month, a day and a millisecond


def parquet_grid(stream: BinaryIO) -> Grid:
    pa.array(pd.PeriodIndex([], freq="D").array)  # so that pandas tells Arrow of its types
    with _refusing_damage():
        file = pq.ParquetFile(stream)
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        width, unpacked = file.metadata.num_columns, sum(each.total_byte_size for each in groups)
        limits.check_limit(width, limits.COLUMNS, "columns")
        limits.check_limit(sum(each.num_rows for each in groups) * width, limits.CELLS, "cells")
        limits.check_limit(unpacked, limits.FILE_BYTES, "bytes once unpacked")
        types = {f.name: f.type for f in file.schema_arrow if not f.name.startswith(_ROW_NUMBERS)}
        nested = [name for name, kind in types.items() if pa.types.is_nested(kind)]
        names = [name for name in file.schema_arrow.names if name in types and name not in nested]
        described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
        factors = {each["field_name"] for each in described if each["pandas_type"] == "categorical"}
        intervals = {each.path for each in file.schema if str(each.logical_type) == "Interval"}
        # Text stays a dictionary until its size is known: a small file can repeat a huge cell.
        # Arrow cannot read the delta encodings so, and takes fewer rows at a time instead.
        parts = (each.column(index) for each in groups for index in range(width))
        delta = {part.path_in_schema for part in parts if "BYTE_ARRAY" in "".join(part.encodings)}
        packed = [each.path for each in file.schema if each.path in types.keys() - delta]
        file = pq.ParquetFile(stream, read_dictionary=packed, coerce_int96_timestamp_unit="us")

    def column(name: str, cells: Cells, is_first: bool) -> Cells:
        plain = _simplified(cells, name in intervals)
        if is_first and is_text(plain) and matches(plain[:1000], r"^0\d+$").any():
            factors.add(name)  # a leading zero shows that its digits are a code
        has_order = pa.types.is_dictionary(types[name]) and pa.types.is_dictionary(cells.type)
        if not has_order and name not in factors:
            return plain
        levels = (
            cells.dictionary.cast(plain.type) if has_order else plain.unique().drop_null().sort()
        )
        return pa.DictionaryArray.from_arrays(pc.index_in(plain, levels), as_text(levels))

    def blocks() -> Iterator[Block]:
        line, text_bytes = 1, 0
        rows = 1024 if delta else max(64, CHUNK_CELLS // max(len(names), 1))
        with _refusing_damage():
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                batch.validate(full=True)
                text_bytes += sum(map(_text_bytes, batch.columns))
                limits.check_limit(text_bytes, limits.FILE_BYTES, "bytes once unpacked")
                columns = [column(name, batch[at], line == 1) for at, name in enumerate(names)]
                yield Block(pa.table(columns, names=names), np.arange(line, line + len(batch)))
                line += len(batch)

    notes = [f"Left out {quoted(nested)}: lists and records are not cells."] if nested else []
    return Grid(names, blocks, "Parquet", notes, trusts_points=True)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError("it is a damaged or incomplete Parquet file.") from error


def _text_bytes(cells: Cells) -> int:
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    size = int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    limits.check_limit(size, limits.FILE_BYTES // 16, "bytes of text in a block of rows")
    return size


def _simplified(cells: Cells, is_interval: bool) -> Cells:
    """Numbers and dates as they are, durations as days, and anything else as text."""
    kind = str(cells.type)
    if kind.startswith(("int", "uint", "halffloat", "float", "double", "timestamp", "date")):
        return cells
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64(), safe=False)
    if pa.types.is_duration(cells.type):
        return pa.array(np.asarray(cells) / np.timedelta64(1, "D"), from_pandas=True)
    if is_interval:
        days = [each and np.frombuffer(each, "<i4") @ _INTERVAL_DAYS for each in cells.to_pylist()]
        return pa.array(days, pa.float64())
    if kind.startswith("extension"):  # such as a period or a UUID
        values = pa.chunked_array([cells]).to_pandas()
        if isinstance(values.dtype, pd.PeriodDtype):
            return pa.array(values.dt.to_timestamp())
        return pa.array(values.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    with suppress(pa.ArrowInvalid):  # unless it is bytes that are not text
        return empty_as_null(as_text(cells))
    return pa.array([each and f"0x{each.hex()}" for each in cells.to_pylist()], pa.string())
