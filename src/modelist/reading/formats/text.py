"""Tables in text: CSV, TSV and their relatives."""

import io
import re
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import filterfalse, islice
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from modelist.common.errors import InputError
from modelist.reading import limits
from modelist.reading.formats.clean import read_clean
from modelist.reading.formats.separator import NO_SEPARATOR, aligned, find_separator
from modelist.reading.formats.splitting import LineSplitter, has_padded_quotes, lines_of, split_rows
from modelist.reading.grid import Block, Grid
from modelist.reading.layout.body import data_rows, may_be_footer
from modelist.reading.layout.header import HEAD_ROWS, Heading
from modelist.reading.layout.shape import weight
from modelist.reading.options import SEPARATORS, ReadOptions

CLEAN_BYTES = 2**21  # from this size on, the short cut for clean tables is worth trying

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_EXCERPT_BYTES = 2**17
_HEAD_CHARACTERS = 2**18
_DEEPEST_HEADER = 5_000
_EXCEL_HINT = re.compile(r'"?sep=([\t;,|])"?\s*$', re.I)


def text_grid(stream: BinaryIO, options: ReadOptions) -> Grid:
    encoding, above = _encoding(stream), (options.header or 1) - 1
    named = next((mark for mark in SEPARATORS if options.separator in (mark, SEPARATORS[mark])), "")
    for most in (HEAD_ROWS, _DEEPEST_HEADER):  # look further if the first lines hold no table
        with _as_text(stream, encoding) as text:
            lines = _first_lines(text, above + most, at_least=above + 20)
        hint = _EXCEL_HINT.match("".join(lines[:1]))
        shown = ["\n"] * len(lines[:above]) + lines[above:]
        separator, run = find_separator(shown, named or (hint[1] if hint else ""))
        if len(lines) < above + most or (len(run) > most / 4 and weight(run) > most / 120):
            break
    with _as_text(stream, encoding) as text:
        rows = split_rows(lines_of(text), separator, has_padded_quotes("".join(lines), separator))
        head = list(islice(rows, bool(hint), len(lines)))
    limits.check_limit(max((len(row.cells) for row in head), default=0), limits.COLUMNS, "columns")
    heading = Heading(aligned(head, run, separator), options, spaced=separator == " ")
    names = list(heading.names.cells)
    if separator == " " or heading.shape.columns <= heading.shape.numeric:  # as NumPy writes them
        names[0] = re.sub(r"^#(?=.) ?" if separator == " " else r"^# (?!of )", "", names[0])
    start = next((row.line for row in head if row.line > heading.last_line), 0)
    trusts_points = separator in (",", " ", NO_SEPARATOR)

    def blocks(size: int | None = None) -> Generator[Block, None, None]:
        with _as_text(stream, encoding) as text:
            if start:
                list(islice(lines_of(text), start - 1))
                yield from LineSplitter(separator, names, options.skip).blocks(text, start, size)

    def clean(as_text: Collection[int]) -> Block | None:
        size = stream.seek(0, io.SEEK_END)
        if size > limits.CELLS:  # a cell takes a byte at least
            limits.check_limit(_count_cells(stream, separator, len(names)), limits.CELLS, "cells")
        is_plain = encoding == "utf_8" and separator != " " and size > CLEAN_BYTES
        if not is_plain or options.skip or options.decimal:
            return None
        with closing(blocks(_HEAD_CHARACTERS)) as parts:
            first = next(filter(len, parts), None)
        block = first and read_clean(stream, separator, first, as_text, "." * trusts_points)
        # Its lines are not counted exactly, so it cannot tell a remark by the gap above it.
        return None if not block or may_be_footer(block.row(-1), heading) else block

    layout = f"{SEPARATORS[separator]}-separated " if separator in SEPARATORS else ""
    form = f"{layout}{_ENCODINGS[encoding]} text"
    tidy = partial(data_rows, heading)
    return Grid(names, blocks, form, heading.notes, trusts_points, tidy, clean)


def _encoding(stream: BinaryIO) -> str:
    # A long file is never held whole, so the excerpt is its first part that has more than ASCII.
    stream.seek(0)
    parts = iter(partial(stream.read, _EXCERPT_BYTES), b"")
    excerpt = next(filterfalse(bytes.isascii, parts), b"") + stream.readline(limits.LINE_CHARACTERS)
    # Scoring text as prose mistakes tables of figures and symbols, so it is switched off.
    match = from_bytes(
        excerpt.removesuffix(b"\n") if len(excerpt) % 2 else excerpt,  # whole UTF-16 units
        cp_isolation=list(_ENCODINGS),
        preemptive_behaviour=False,
        threshold=100,
        steps=1,
        chunk_size=0,
    ).best()
    if match is None:
        raise InputError("it is not a table in UTF-8, UTF-16 or Windows-1252 text.")
    return match.encoding


def _count_cells(stream: BinaryIO, separator: str, width: int) -> int:
    """Count by lines and by separators, as either may be swollen: by empty lines, or by quotes."""
    stream.seek(0)
    lines, marks = 1, 0
    while part := stream.read(_EXCERPT_BYTES):
        lines += part.count(b"\n") or part.count(b"\r")
        marks += part.count(separator.encode())
    return min(lines * width, lines + marks)


@contextmanager
def _as_text(stream: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """The whole stream as text with one kind of line end, leaving the stream open."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, "utf_8_sig" if encoding == "utf_8" else encoding)
    try:
        yield text
    except UnicodeError as error:
        raise InputError(f"it is damaged: only part of it is {_ENCODINGS[encoding]}.") from error
    finally:
        if not stream.closed:
            text.detach()


def _first_lines(text: TextIO, most: int, at_least: int) -> list[str]:
    lines, size = [], 0
    for line in islice(lines_of(text), min(most, 2**31)):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) >= at_least:
            break
    if sum(line.count("\0") for line in lines) * 4 > size:
        raise InputError("it is binary data, or UTF-16 with no byte-order mark: save it as UTF-8.")
    return lines
