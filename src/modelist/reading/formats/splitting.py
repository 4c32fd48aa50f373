"""Cut text into cells, a block of lines at a time.

Arrow splits a tidy block quickly. A block with ragged rows, or with quotes that span lines or
follow a space, goes to the csv module, which can say on which line each row starts.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from modelist.common.errors import InputError
from modelist.reading import limits
from modelist.reading.grid import Block, Row, block_of

BLOCK_CHARACTERS = 2**21
_PADDED_CELLS = 5 * BLOCK_CHARACTERS  # only the padding of short rows can fill a block this far


def lines_of(text: TextIO) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS + 1):
        limits.check_limit(len(line), limits.LINE_CHARACTERS, "characters on one line")
        yield line


def has_padded_quotes(part: str, separator: str) -> bool:
    """Whether spaces at the start of a cell must go, as they would hide its opening quote."""
    return separator == " " or (' "' in part and bool(re.search(f'(?m)(^|[{separator}]) +"', part)))


def split_rows(lines: Iterable[str], mark: str, padded: bool, first_line: int = 1) -> Iterator[Row]:
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        spaced = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        yield from spaced if mark == " " else lines
        ended = True

    reader = csv.reader(watched(), delimiter=mark, skipinitialspace=padded)
    line = first_line
    try:
        for cells in reader:
            if ended:  # the reader looks past the last line only from inside quotes
                raise InputError(f"a quote that opens on line {line} is never closed.")
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line} has a quote that is never closed, or a cell of more than "
            f"{csv.field_size_limit():,} characters."
        ) from error


class LineSplitter(NamedTuple):
    separator: str
    names: list[str]
    skip: Collection[int]

    def blocks(self, text: TextIO, line: int, size: int | None = None) -> Iterator[Block]:
        """Split the rest of `text`, whose next line has the number `line`."""
        while part := text.read(size or BLOCK_CHARACTERS):
            part += next(lines_of(text), "")
            end = line + part.count("\n") + (not part.endswith("\n"))
            padded = has_padded_quotes(part, self.separator)
            if padded or (block := self._split_tidy(part, line, end)) is None:
                lines = chain(io.StringIO(part), lines_of(text))
                block, end = self._gather(split_rows(lines, self.separator, padded, line), end)
            yield block
            line = end

    def _split_tidy(self, part: str, line: int, end: int) -> Block | None:
        # Arrow would fill each empty line out to the header's width, however many there are.
        is_sparse = (end - line) * len(self.names) > 2 * len(part)
        if is_sparse or ('"' in part and part.count('"') % 2):
            return None
        data, types = part.encode(), {str(place): pa.string() for place in range(len(self.names))}
        reading = arrow_csv.ReadOptions(column_names=list(types), use_threads=False)
        reading.block_size = len(data) + 1
        parsing = arrow_csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False)
        conversion = arrow_csv.ConvertOptions(column_types=types, null_values=[""])
        conversion.strings_can_be_null, conversion.check_utf8 = True, False
        try:
            table = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, conversion)
        except pa.ArrowInvalid:
            return None
        return Block(table, np.arange(line, end)) if len(table) == end - line else None

    def _gather(self, split: Iterable[Row], end: int) -> tuple[Block, int]:
        """Return the rows that start before line `end`, and the line that follows them."""
        rows: list[Row] = []
        (mark, names, skip), width, ragged = self, len(self.names), {}
        for row in split:
            joined = "".join(row.cells)
            line = row.line + joined.count("\n") + 1
            if joined.strip() and row.line not in skip:
                if line > row.line + 1:
                    self._refuse_swallowed_rows(row, line - row.line)
                odd = len(row.cells) != width and (row.cells[width:] or names[len(row.cells) :])
                if (odd and "".join(odd).strip()) or (row.cells[0] == "#" and mark == " "):
                    ragged[row.line] = row
                rows.append(row)
                limits.check_limit(len(rows) * width, _PADDED_CELLS, "empty cells")
            if line >= end:
                break
        return block_of(rows, width, ragged=ragged), line

    def _refuse_swallowed_rows(self, row: Row, n_lines: int) -> None:
        """Two stray quotes, such as ditto marks, would join the rows between them into one."""
        marks = len(self.names) - 1
        spanning = "".join(cell for cell in row.cells if "\n" in cell)
        inside = spanning.count(self.separator) - spanning.count(f"{self.separator} ")  # not prose
        if marks > 1 and inside == marks * (n_lines - 1):
            raise InputError(
                f"a quote on line {row.line} runs on to line {row.line + n_lines - 1}, over "
                "what look like whole rows. Remove the stray quotes."
            )
