"""What every format is turned into: a header, and blocks of cells as they were written."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.arrays import Bools, Ints

Cells: TypeAlias = Any  # an Arrow array, null where a cell is empty


class Notes(list[str]):
    """Sentences on what was left out, each once however often the table is read."""

    def add(self, note: str) -> None:
        if note not in self:
            self.append(note)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Column(NamedTuple):
    name: str
    cells: Cells
    lines: Ints
    stored: Bools | None = None
    """Which cells a workbook held as numbers, so that their text is in Python's spelling."""

    def cite(self, row: int) -> str:
        """Point at a cell in a message."""
        cell = brief(str(self.cells[row].as_py()).strip())
        return f"column {brief(self.name)} has {cell} on line {self.lines[row]}"


@dataclass(frozen=True)
class Block:
    """Neighbouring rows. A column holds text, unless it came with a type of its own."""

    table: Any  # an Arrow table
    lines: Ints
    stored: Bools | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, place: int, name: str) -> Column:
        stored = None if self.stored is None else self.stored[:, place]
        return Column(name, self.table.column(place), self.lines, stored)

    def row(self, index: int) -> Row:
        cells = [column[index].as_py() for column in self.table.columns]
        return Row(int(self.lines[index]), ["" if cell is None else str(cell) for cell in cells])

    def keep(self, rows: Bools) -> "Block":
        if rows.all():
            return self
        stored = None if self.stored is None else self.stored[rows]
        return Block(self.table.filter(rows), self.lines[rows], stored)

    def without_empty_rows(self) -> "Block":
        empty = np.ones(len(self), dtype=bool)
        for cells in self.table.columns:
            empty &= is_empty(cells)
            if not empty.any():
                break
        return self.keep(~empty)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    blocks: Callable[[], Iterator[Block]]
    """Starts again from the first row at each call."""
    form: str
    """The format in words, such as "comma-separated UTF-8 text"."""
    notes: list[str]
    trusts_points: bool = False
    """Whether 1.234 is a fraction when nothing else in the table says."""
    laid_out: bool = True
    """Whether a person may have left empty rows, totals or remarks among the rows."""
    check_size: Callable[[], None] = lambda: None
    """Refuses a table that is too large to hold whole, without holding it."""
    clean: Callable[[Collection[int]], Block | None] = lambda as_text: None
    """A short cut to all rows, with numbers already parsed outside the given columns."""


def block_of(rows: Sequence[Row], width: int, stored: Bools | None = None) -> Block:
    """Turn rows of at least `width` cells into columns."""
    columns = [pa.array([row.cells[j] or None for row in rows], pa.string()) for j in range(width)]
    lines = np.array([row.line for row in rows], dtype=np.int64)
    return Block(pa.table(columns, names=[str(j) for j in range(width)]), lines, stored)


def join_blocks(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:  # as a workbook always is
        return blocks[0]
    table = pa.concat_tables([block.table for block in blocks])
    return Block(table, np.concatenate([block.lines for block in blocks]))


def is_empty(cells: Cells) -> Bools:
    empty = pc.utf8_is_space(cells).fill_null(True) if is_text(cells) else cells.is_null()
    return np.asarray(empty)


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def brief(text: str, most: int = 60) -> str:
    """Quote a user's text for a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
