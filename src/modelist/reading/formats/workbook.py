"""Tables in workbooks: xlsx, xlsm, xlsb, xls and ods."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from modelist.common.errors import InputError, quoted
from modelist.reading import limits
from modelist.reading.grid import Grid, Row, block_of
from modelist.reading.layout.header import HEAD_ROWS, find_header
from modelist.reading.options import ReadOptions

_DAMAGED = "it is not a workbook that can be opened: it is damaged, has a password or is too large."


def workbook_grid(stream: BinaryIO, options: ReadOptions) -> Grid:
    wanted = "" if options.sheet is None else str(options.sheet)
    sheet = _load_sheet(stream, wanted)
    if "name" not in sheet:
        if not wanted:
            raise InputError("it is empty.")
        raise InputError(f"it has no sheet {wanted!r}; --sheet takes {quoted(sheet['names'])}.")
    limits.check_limit(sheet["size"], limits.WORKBOOK_CELLS, "cells in the span of its sheet")
    limits.check_limit(sheet["characters"], limits.WORKBOOK_CHARACTERS, "characters of text")
    rows = [Row(line, [_as_text(value) for value in row]) for line, row in sheet["rows"]]
    header = find_header(rows[: HEAD_ROWS + (options.header or 0)], options)
    stored = np.array([[type(value) in (int, float) for value in row] for _, row in sheet["rows"]])
    block = block_of(rows, len(header.row.cells), stored)
    block = block.keep(block.lines > header.last_line)
    notes = header.notes
    if not wanted and (others := [name for name in sheet["names"] if name != sheet["name"]]):
        notes = [f"--sheet chooses one of the other sheets: {quoted(others)}.", *notes]
    form = f"sheet {sheet['name']!r} of a workbook"
    return Grid(header.row.cells, lambda: iter([block]), form, notes)


def _load_sheet(stream: BinaryIO, wanted: str) -> dict[str, Any]:
    unpacked = _unpacked_bytes(stream)
    limits.check_limit(unpacked, limits.WORKBOOK_UNPACKED_BYTES, "bytes once unpacked")
    script = Path(__file__).with_name("workbook_process.py")
    request = json.dumps(
        [limits.WORKBOOK_MEMORY_BYTES, wanted, limits.WORKBOOK_CELLS, limits.WORKBOOK_CHARACTERS]
    )
    stream.seek(0)
    try:
        answer = subprocess.run(
            [sys.executable, "-P", script, request],
            input=stream.read(),
            capture_output=True,
            check=True,
            timeout=20 + unpacked / 2**20,
        )
    except subprocess.SubprocessError as error:
        raise InputError(_DAMAGED) from error
    return dict(json.loads(answer.stdout))


def _unpacked_bytes(stream: BinaryIO) -> int:
    stream.seek(0)
    if stream.read(2) != b"PK":  # the old xls format is not compressed
        return stream.seek(0, 2)
    try:
        with zipfile.ZipFile(stream) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise InputError(_DAMAGED) from error


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
