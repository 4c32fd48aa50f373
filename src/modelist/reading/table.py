"""An open table, read whole or a block at a time."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from modelist.common.errors import InputError
from modelist.reading import limits
from modelist.reading.cells.kinds import Known, Reading, as_array, evidence_of, read_column
from modelist.reading.cells.measures import Evidence
from modelist.reading.formats.source import Source, describe, open_grid
from modelist.reading.grid import Block, Cells, Grid, Notes, is_text, join_blocks
from modelist.reading.layout.footer import data_rows
from modelist.reading.names import Names
from modelist.reading.options import ReadOptions
from modelist.reading.selection import (
    Picks,
    blank_places,
    model_columns,
    pick_named,
    pick_others,
)

if TYPE_CHECKING:
    from modelist.data.schema import Schema

Wanted = Mapping[str, Known | None]


class Chunk(NamedTuple):
    header: list[str]
    written: list[Cells]
    """All of the table's columns, as they were written."""
    frame: pd.DataFrame
    """The wanted columns, as they were understood."""
    share: float
    """The part of the table's rows that it holds."""


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator["TableFile"]:
    with ExitStack() as stack:
        with _naming(describe(source)):
            grid = open_grid(source, options, stack)
        yield TableFile(grid, options, describe(source))


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {label}: {error}") from None


class TableFile:
    """`notes` grows as the table is read, with a sentence for each thing that was left out."""

    def __init__(self, grid: Grid, options: ReadOptions, label: str) -> None:
        self.label, self.form, self.notes = label, grid.form, Notes(grid.notes)
        self._grid, self._options, self._names = grid, options, Names(grid.header, grid.notes)

    def name(self, typed: str) -> str:
        """The table's own spelling of a column's name."""
        with _naming(self.label):
            return self._names.all[self._names.place(typed)]

    def columns_for(
        self, schema: "Schema", apart: Collection[str] = (), left_out: bool = False
    ) -> dict[str, Known | None]:
        """What a fitted model wants of the table."""
        with _naming(self.label):
            return model_columns(schema, self._names, apart, left_out)

    def read(self, wanted: Wanted, others: bool = False) -> pd.DataFrame:
        """Read the wanted columns, in that order; or with `others`, all that are not dropped."""
        with _naming(self.label):
            picks = pick_named(self._names, wanted)
            self._grid.check_size()
            as_text = {self._names.place(name) for name in self._options.factors}
            as_text |= {
                place for place, (_, known) in picks.items() if known and known.kind == "factor"
            }
            if clean := self._grid.clean(as_text):
                with suppress(InputError):  # the cells as they were written explain it better
                    return self._read_whole([clean], picks, others, is_parsed=True)
            return self._read_whole(self._grid.blocks(), picks, others, is_parsed=False)

    def _read_whole(
        self, blocks: Iterable[Block], picks: Picks, others: bool, is_parsed: bool
    ) -> pd.DataFrame:
        block = join_blocks(list(self._data_rows(blocks, limits.CELLS)))
        if others:
            rest = pick_others(self._names, block, picks, self._options, self.notes)
            picks = dict(sorted((picks | rest).items()))
        readings = self._read(block, picks)
        evidence = self._evidence(block, readings)
        spelt = (place for place in evidence if is_text(block.table.column(place)))
        if is_parsed and any(evidence[place].kind == "number" for place in spelt):
            raise InputError("some numbers are spelt otherwise than those that were parsed.")
        return _frame(readings, picks, self._conventions(evidence, picks), len(block))

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """Read in bounded memory. A first pass finds every fault before any chunk is given."""
        evidence: dict[int, Evidence] = {}
        blank, n_rows = self._names.unnamed, 0
        with _naming(self.label):
            picks = pick_named(self._names, wanted)
            for block in self._data_rows(self._grid.blocks(), are_cases=True):
                blank, n_rows = blank_places(block, blank), n_rows + len(block)
                for place, found in self._evidence(block, self._read(block, picks)).items():
                    evidence[place] = evidence.get(place, found).plus(found)
            conventions = self._conventions(evidence, picks)
            shown = [place for place in range(len(self._names.all)) if place not in blank]
            for block in self._data_rows(self._grid.blocks(), are_cases=True):
                yield Chunk(
                    [self._grid.header[place] for place in shown],
                    [block.table.column(place) for place in shown],
                    _frame(self._read(block, picks), picks, conventions, len(block)),
                    len(block) / n_rows,
                )

    def _data_rows(
        self, blocks: Iterable[Block], most_cells: int | None = None, are_cases: bool = False
    ) -> Iterator[Block]:
        skip, n_rows = list(self._options.skip), 0
        blocks = (block.keep(~np.isin(block.lines, skip)) for block in blocks)
        if self._grid.laid_out:
            blocks = data_rows(blocks, self.notes, are_cases)
        for block in filter(len, blocks):
            n_rows += len(block)
            if most_cells:
                limits.check_limit(n_rows * len(self._names.all), most_cells, "cells")
            yield block
        if not n_rows:
            raise InputError("it has column names but no rows.")

    def _read(self, block: Block, picks: Picks) -> dict[int, Reading]:
        return {
            place: read_column(block.column(place, self._names.all[place]), known, self._options)
            for place, (_, known) in picks.items()
        }

    def _evidence(self, block: Block, readings: Mapping[int, Reading]) -> dict[int, Evidence]:
        """Columns that are not wanted may settle a doubt, but never raise one."""
        evidence = {place: found for place, r in readings.items() if (found := evidence_of(r))}
        if any(found.doubts and len(found.fits) > 1 for found in evidence.values()):
            for place in set(range(len(self._names.all))) - readings.keys():
                with suppress(InputError):
                    reading = read_column(block.column(place, ""), None, self._options)
                    if found := evidence_of(reading):
                        evidence[place] = found
        return evidence

    def _conventions(self, evidence: Mapping[int, Evidence], picks: Picks) -> dict[int, str | None]:
        distinct = {(found.kind, found.fits): found for found in evidence.values()}.values()
        return {
            place: found.convention(distinct, self._grid.trusts_points)
            for place, found in evidence.items()
            if place in picks
        }


def _frame(
    readings: Mapping[int, Reading], picks: Picks, conventions: Mapping[int, str | None], rows: int
) -> pd.DataFrame:
    columns = {
        picks[place].name: as_array(readings[place], conventions.get(place)) for place in picks
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)
