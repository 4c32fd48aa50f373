"""Tables in workbooks: xlsx, xlsm, xlsb, xls and ods."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from modelist.common.errors import InputError, quoted
from modelist.reading import limits
from modelist.reading.cells.numbers import UNSAVED
from modelist.reading.grid import Grid, Row, block_of
from modelist.reading.layout.body import data_rows
from modelist.reading.layout.header import HEAD_ROWS, Heading
from modelist.reading.options import ReadOptions

_DAMAGED = "it is not a workbook that can be opened: it is damaged, has a password or is too large."
_NO_VALUE = re.compile(  # an empty value of type "str" is a saved empty text
    rb'<c((?: (?!t=)[\w:]+="[^"]*")*+)(?: t="n")?((?: (?!t=)[\w:]+="[^"]*")*+)>\s*'
    rb"<f[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)


def workbook_grid(stream: BinaryIO, options: ReadOptions) -> Grid:
    wanted = "" if options.sheet is None else str(options.sheet)
    sheet = _load_sheet(stream, wanted)
    if "name" not in sheet:
        absent = f"it has no sheet {wanted!r}; --sheet takes {quoted(sheet['names'])}."
        raise InputError(absent if wanted else "it is empty.")
    limits.check_limit(sheet["size"], limits.WORKBOOK_CELLS, "cells in the span of its sheet")
    limits.check_limit(sheet["characters"], limits.WORKBOOK_CHARACTERS, "characters of text")
    rows = [Row(line, [_as_text(value) for value in row]) for line, row in sheet["rows"]]
    heading = Heading(rows[: HEAD_ROWS + (options.header or 0)], options)
    stored = np.array([[type(value) in (int, float) for value in row] for _, row in sheet["rows"]])
    block = block_of(rows, len(heading.names.cells), stored=stored)
    body, notes = [block[block.lines > heading.last_line]], heading.notes
    if not wanted and (others := [name for name in sheet["names"] if name != sheet["name"]]):
        notes = [f"--sheet chooses one of the other sheets: {quoted(others)}.", *notes]
    form = f"sheet {sheet['name']!r} of a workbook"
    return Grid(heading.names.cells, body.__iter__, form, notes, tidy=partial(data_rows, heading))


def _load_sheet(stream: BinaryIO, wanted: str) -> dict[str, Any]:
    stream.seek(0)
    content = stream.read()
    content, size = _unpack(content) if content.startswith(b"PK") else (content, len(content))
    limits.check_limit(size, limits.WORKBOOK_UNPACKED_BYTES, "bytes once unpacked")
    caps = [limits.WORKBOOK_MEMORY_BYTES, limits.WORKBOOK_CELLS, limits.WORKBOOK_CHARACTERS]
    script = Path(__file__).with_name("workbook_process.py")
    command = [sys.executable, "-P", str(script), json.dumps([*caps, wanted])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    run = partial(subprocess.run, command, capture_output=True, check=True, env=env)
    try:
        return dict(json.loads(run(input=content, timeout=20 + size / 2**20).stdout))
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        if re.search(rb"(?m)^(Import|ModuleNotFound)Error", error.stderr or b""):
            raise InputError("python-calamine, which opens workbooks, does not load.") from error
        raise InputError(_DAMAGED) from error


def _unpack(content: bytes) -> tuple[bytes, int]:
    """Its size, and a mark for each formula with no value, which calamine would take for a gap."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as old:
            size = sum(member.file_size for member in old.infolist())
            sheets = (old.read(name) for name in old.namelist() if "worksheets/" in name)
            marked = (b"<f" in xml and _NO_VALUE.search(xml) for xml in sheets)
            if size > limits.WORKBOOK_UNPACKED_BYTES or not any(marked):
                return content, size
            cell = rb'<c\1\2 t="str"><v>%s</v></c>' % UNSAVED.encode()
            with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
                for name in old.namelist():
                    new.writestr(name, _NO_VALUE.sub(cell, old.read(name)))
            return copy.getvalue(), size
    except Exception as error:  # each way to pack a member has errors of its own
        raise InputError(_DAMAGED) from error


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
