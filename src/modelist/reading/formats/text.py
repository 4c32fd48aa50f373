"""Tables in text: CSV, TSV and their relatives."""

import io
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import filterfalse, islice
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from modelist.common.errors import InputError
from modelist.reading import limits
from modelist.reading.formats.clean import read_clean
from modelist.reading.formats.separator import NO_SEPARATOR, find_separator, hinted_separator
from modelist.reading.formats.splitting import (
    BLOCK_CHARACTERS,
    Splitter,
    has_padded_quotes,
    lines_of,
    split_rows,
)
from modelist.reading.grid import Block, Grid, Row
from modelist.reading.layout.header import HEAD_ROWS, find_header, is_figures
from modelist.reading.options import SEPARATORS, ReadOptions

CLEAN_BYTES = 2**21  # from this size on, the short cut for clean tables is worth trying

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_EXCERPT_BYTES = 2**17
_HEAD_CHARACTERS = 2**18


def text_grid(stream: BinaryIO, options: ReadOptions) -> Grid:
    encoding = _encoding(stream)
    head_lines = HEAD_ROWS + (options.header or 0)
    with _as_text(stream, encoding) as text:
        lines = _first_lines(text, head_lines, at_least=20 + (options.header or 0))
    if sum(line.count("\0") for line in lines) * 4 > sum(map(len, lines)):
        raise InputError(
            "it holds binary data, or UTF-16 with no byte-order mark: save it as UTF-8."
        )
    hint = hinted_separator(lines[0]) if lines else None
    separator = _named(options.separator) or hint or find_separator(lines[_above(options) :])
    with _as_text(stream, encoding) as text:
        rows = split_rows(lines_of(text), separator, has_padded_quotes("".join(lines), separator))
        head = list(islice(rows, bool(hint), len(lines)))
    limits.check_limit(max((len(row.cells) for row in head), default=0), limits.COLUMNS, "columns")
    header = find_header(head, options)
    body = [row for row in head if row.line > header.last_line]
    names = _with_row_names(header.row.cells, body)

    def blocks(size: int | None = None) -> Generator[Block, None, None]:
        with _as_text(stream, encoding) as text:
            if body:
                for _ in range(body[0].line - 1):
                    text.readline()
                yield from Splitter(separator, names, options.skip).blocks(text, body[0].line, size)

    trusts_points = separator in (",", " ", NO_SEPARATOR)

    def check_size() -> None:
        if stream.seek(0, io.SEEK_END) > limits.CELLS:  # a cell takes a byte at least
            limits.check_limit(_count_cells(stream, separator, len(names)), limits.CELLS, "cells")

    def clean(as_text: Collection[int]) -> Block | None:
        is_plain = (
            encoding == "utf_8" and separator != " " and not (options.skip or options.decimal)
        )
        if not is_plain or stream.seek(0, io.SEEK_END) <= CLEAN_BYTES:
            return None
        with closing(blocks(_HEAD_CHARACTERS)) as parts:
            first = next(filter(len, parts), None)
        return first and read_clean(
            stream, separator, first, as_text, "." if trusts_points else None
        )

    layout = f"{SEPARATORS[separator]}-separated " if separator in SEPARATORS else ""
    form = f"{layout}{_ENCODINGS[encoding]} text"
    return Grid(names, blocks, form, header.notes, trusts_points, True, check_size, clean)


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
    while part := stream.read(BLOCK_CHARACTERS):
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
    return lines


def _above(options: ReadOptions) -> int:
    return (options.header or 1) - 1


def _named(separator: str | None) -> str | None:
    return next((mark for mark, name in SEPARATORS.items() if separator in (mark, name)), None)


def _with_row_names(names: list[str], body: list[Row]) -> list[str]:
    """R's write.table starts every row with its name, and gives the header no cell for it."""
    rows = [row.cells for row in body if row.cells]
    if rows and all(len(cells) == len(names) + 1 for cells in rows):
        labels = [cells[0] for cells in rows]
        counted = labels == [str(number + 1) for number in range(len(rows))]
        worded = (
            len(rows) > 1 and len(set(labels)) == len(rows) and not any(map(is_figures, labels))
        )
        if (counted or worded) and any(cells[-1].strip() for cells in rows):
            return ["", *names]
    return names
