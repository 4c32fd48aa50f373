"""What every format is turned into: a header, and blocks of cells as they were written."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.arrays import Bools, Ints

Cells: TypeAlias = Any  # an Arrow array, null where a cell is empty
_LONGEST = 60  # characters of a cell in a message


class Notes(list[str]):
    """Sentences on what was left out, each once however often the table is read."""

    def add(self, note: str) -> None:
        if note not in self:
            self.append(note)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def filled(self) -> dict[int, str]:
        return {place: text for place, cell in enumerate(self.cells) if (text := cell.strip())}


class RawColumn(NamedTuple):
    name: str
    cells: Cells
    lines: Ints
    stored: Bools | None  # which cells a workbook held as numbers, and so are in Python's spelling

    def cite(self, row: int | np.integer[Any]) -> str:
        """Point at a cell in a message."""
        cell = brief(str(self.cells[row].as_py()).strip())
        return f"column {brief(self.name)} has {cell} on line {self.lines[row]}"


@dataclass(frozen=True)
class Block:
    """Neighbouring rows. A column holds text, unless it came with a type of its own."""

    table: Any  # an Arrow table
    lines: Ints
    stored: Bools | None = None
    ragged: dict[int, Row] = field(default_factory=dict)  # by line, before they were cut or padded

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Bools) -> "Block":
        if not isinstance(rows, slice) and rows.all():
            return self
        table = self.table[rows] if isinstance(rows, slice) else self.table.filter(rows)
        stored = None if self.stored is None else self.stored[rows]
        return replace(self, table=table, lines=self.lines[rows], stored=stored)

    def column(self, place: int, name: str = "") -> RawColumn:
        stored = None if self.stored is None else self.stored[:, place]
        return RawColumn(name, self.table.column(place), self.lines, stored)

    def row(self, index: int) -> Row:
        line, cells = int(self.lines[index]), (each[index].as_py() for each in self.table.columns)
        return self.ragged.get(line) or Row(line, ["" if c is None else str(c) for c in cells])

    def without_empty_rows(self) -> "Block":
        empty = np.ones(len(self), dtype=bool)
        for cells in self.table.columns:
            if not (empty := empty & is_empty(cells)).any():
                break
        return self[~empty]


class Grid(NamedTuple):
    header: list[str]
    blocks: Callable[[], Iterator[Block]]  # starts again from the first row at each call
    form: str  # the format in words, such as "comma-separated UTF-8 text"
    notes: list[str]
    trusts_points: bool = False  # whether 1.234 is a fraction when nothing else in the table says
    tidy: Callable[[Iterable[Block], Notes, bool], Iterable[Block]] = lambda blocks, *_: blocks
    """Takes out the totals and remarks that a person may have left among the rows."""
    clean: Callable[[Collection[int]], Block | None] = lambda as_text: None
    """A short cut to all rows, with numbers already parsed outside the given columns."""


def block_of(rows: Sequence[Row], width: int, **more: Any) -> Block:
    """Turn rows into `width` columns."""
    padded = [cells if len(cells) >= width else (cells + [""] * width) for _, cells in rows]
    columns = {str(j): pa.array([c[j] or None for c in padded], pa.string()) for j in range(width)}
    return Block(pa.table(columns), np.array([row.line for row in rows], np.int64), **more)


def join_blocks(blocks: Sequence[Block]) -> Block:
    table = pa.concat_tables([block.table for block in blocks])
    ragged = {line: row for block in blocks for line, row in block.ragged.items()}
    stored = blocks[0].stored  # only a workbook has any, and it is one block
    return Block(table, np.concatenate([block.lines for block in blocks]), stored, ragged)


def matches(texts: Cells, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def as_text(cells: Cells) -> Cells:
    """Cells of any type as they would be written."""
    texts = cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type) or pa.types.is_time(cells.type):
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    return texts


def empty_as_null(texts: Cells) -> Cells:
    empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(empty, None, texts) if pc.any(empty).as_py() else texts


def is_empty(cells: Cells) -> Bools:
    return np.array(pc.utf8_is_space(cells).fill_null(True) if is_text(cells) else cells.is_null())


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def brief(text: str) -> str:
    """Quote a user's text for a message."""
    return repr(text if len(text) <= _LONGEST else text[:_LONGEST] + "…")
