"""Open a file or a stream, and tell its format from its first bytes, whatever its name."""

import os
import sys
import tempfile
from contextlib import ExitStack
from typing import BinaryIO

from modelist.common.errors import InputError
from modelist.common.files import PathLike
from modelist.reading import limits
from modelist.reading.formats.text import text_grid
from modelist.reading.formats.workbook import workbook_grid
from modelist.reading.grid import Grid
from modelist.reading.options import ReadOptions

Source = PathLike | BinaryIO

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed: unpack it first",
    (b"%PDF", b"\x89PNG", b"\xff\xd8\xff"): "a document or a picture, not a table",
    (b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html"): "a web page or XML: save it as CSV or xlsx",
    (b'{"', b'[{"', b"{\n", b"[\n"): "JSON: save it as CSV or Parquet",
}


def open_grid(source: Source, options: ReadOptions, stack: ExitStack) -> Grid:
    """Open `source` until `stack` closes."""
    stream = _open(source, stack)
    limits.check_limit(stream.seek(0, os.SEEK_END), limits.FILE_BYTES, "bytes")
    stream.seek(0)
    start = stream.read(16)
    if start.startswith(_WORKBOOKS):
        return workbook_grid(stream, options)
    if options.sheet is not None:
        raise InputError("it is not a workbook, so --sheet does not apply.")
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        from modelist.reading.formats.parquet import parquet_grid  # slow to import

        return parquet_grid(stream)
    for marks, what in _OTHER_FORMATS.items():
        if start.startswith(marks):
            raise InputError(f"it is {what}.")
    return text_grid(stream, options)


def _open(source: Source, stack: ExitStack) -> BinaryIO:
    source = sys.stdin.buffer if source == "-" else source
    if not isinstance(source, str | os.PathLike):
        return _copy(source, stack)
    try:
        stream = stack.enter_context(open(source, "rb"))  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{(error.strerror or 'it cannot be opened').lower()}.") from error
    return stream if os.path.isfile(source) else _copy(stream, stack)


def _copy(stream: BinaryIO, stack: ExitStack) -> BinaryIO:
    """A pipe can be read only once, and a table is read more than once."""
    if not hasattr(stream, "read"):
        raise InputError(f"a path or an open file is needed, not a {type(stream).__name__}.")
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while part := stream.read(2**20):
        if not copy.tell() and len(part) > 2**10 and not any(part):
            raise InputError("it is not a table: it holds binary data.")
        copy.write(part.encode() if isinstance(part, str) else part)
        limits.check_limit(copy.tell(), limits.FILE_BYTES, "bytes")
    return copy
