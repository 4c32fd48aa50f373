"""An open table, from which the wanted columns are read whole or a block at a time."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelist.common.errors import InputError, quoted
from modelist.reading import limits
from modelist.reading.cells.kinds import Known, Reading, as_array, labels_rows, read_column
from modelist.reading.cells.measures import Clues, Measures
from modelist.reading.formats.source import Source, open_grid
from modelist.reading.grid import Block, Cells, Grid, Notes, brief, is_empty, is_text, join_blocks
from modelist.reading.names import Names
from modelist.reading.options import ReadOptions

Wanted = Mapping[str, Known | None]
Picks = dict[int, tuple[str, Known | None]]  # by place, a column's name and what is known of it


class Chunk(NamedTuple):
    header: list[str]
    written: list[Cells]  # all of the table's columns, as they were written
    frame: pd.DataFrame  # the wanted columns, as they were understood
    share: float  # the part of the table's rows that it holds


@contextmanager
def open_table(source: Source, options: ReadOptions) -> Iterator["TableFile"]:
    label = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the table"
    label = "standard input" if source == "-" else label
    with ExitStack() as stack:
        with _naming(label):
            grid = open_grid(source, options, stack)
        yield TableFile(grid, options, label)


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
        self, schema: Any, apart: Collection[str] = (), left_out: bool = False
    ) -> dict[str, Known | None]:
        """The columns that a model uses, each as it was at fit, and if asked those it left out.

        A model that was fitted on an array takes all columns but those set `apart`, in order.
        """
        names, inputs = self._names, schema.input_names
        known: dict[str, Known | None] = {
            column.name: Known(getattr(column, "kind", "factor"), getattr(column, "levels", ()))
            for column in schema.columns
        }
        known |= {name: Known("number") for name in (schema.exposure, schema.trials) if name}
        if schema.named:
            if schema.random_effect and not names.has(schema.random_effect):
                known.pop(schema.random_effect, None)  # every row is then of a new group
            unused = (name for name in schema.left_out if left_out and name not in known)
            return known | {name: None for name in unused if names.has(name)}
        if all(map(names.has, inputs)):
            return {name: known.get(name) for name in inputs}
        with _naming(self.label):
            taken = names.unnamed | {names.place(name) for name in apart}
            given = [name for place, name in enumerate(names.all) if place not in taken]
            if len(given) != len(inputs):
                raise InputError(
                    f"it has {len(given)} columns, but the model was fitted on {len(inputs)} that "
                    "had no names. Give just those, in order, or name them x0, x1 and so on."
                )
        return {name: known.get(own) for name, own in zip(given, inputs, strict=True)}

    def read(self, wanted: Wanted, others: bool = False) -> pd.DataFrame:
        """Read the wanted columns, in that order; or with `others`, all that are not dropped."""
        with _naming(self.label):
            picks = self._pick(wanted)
            as_text = {at for at, (_, known) in picks.items() if known and known.kind == "factor"}
            if clean := self._grid.clean(
                {*as_text, *map(self._names.place, self._options.factors)}
            ):
                with suppress(InputError):  # the cells as they were written explain it better
                    return self._read_whole([clean], picks, others, is_parsed=True)
            return self._read_whole(self._grid.blocks(), picks, others, is_parsed=False)

    def _read_whole(
        self, blocks: Iterable[Block], picks: Picks, others: bool, is_parsed: bool
    ) -> pd.DataFrame:
        block = join_blocks(list(self._data_rows(blocks, are_cases=False)))
        picks = self._with_others(picks, block) if others else picks
        readings = self._read(block, picks)
        evidence = self._evidence(block, readings)
        spelt = (place for place in evidence if is_text(block.table.column(place)))
        if is_parsed and any(evidence[place].kind == "number" for place in spelt):
            raise InputError("some numbers are spelt otherwise than those that were parsed.")
        return self._frame(readings, picks, evidence, len(block))

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """Read in bounded memory. A first pass finds every fault before any chunk is given."""
        evidence: dict[int, Clues] = {}
        blank, n_rows = self._names.unnamed, 0
        with _naming(self.label):
            picks = self._pick(wanted)
            for block in self._data_rows(self._grid.blocks(), are_cases=True):
                blank, n_rows = _blank_places(block, blank), n_rows + len(block)
                for place, found in self._evidence(block, self._read(block, picks)).items():
                    evidence[place] = evidence.get(place, found).plus(found)
            shown = [place for place in range(len(self._names.all)) if place not in blank]
            header = [self._grid.header[place] for place in shown]
            for block in self._data_rows(self._grid.blocks(), are_cases=True):
                frame = self._frame(self._read(block, picks), picks, evidence, len(block))
                yield Chunk(header, block.table.select(shown).columns, frame, len(block) / n_rows)

    def _pick(self, wanted: Wanted) -> Picks:
        picks: Picks = {}
        for name, known in wanted.items():
            if (place := self._names.place(name)) in picks:
                own, first = brief(self._names.all[place]), brief(picks[place][0])
                raise InputError(f"its column {own} cannot be both {first} and {brief(name)}.")
            picks[place] = name, known
        return picks

    def _with_others(self, picks: Picks, block: Block) -> Picks:
        """The picks, and every other column that holds data and is not dropped."""
        names, options = self._names, self._options
        dropped = {place for name in options.drop for place in names.places(name)}
        factors = {names.place(name): Known("factor") for name in options.factors}
        for name in (brief(names.all[at]) for at in picks if at in dropped or at in factors):
            raise InputError(f"{name} has a job of its own, so --drop or --factor cannot name it.")
        places = sorted({*range(len(names.all))} - _blank_places(block, names.unnamed) | {*picks})
        labels = names.unnamed - factors.keys() - picks.keys()
        while places and places[0] in labels and labels_rows(block.column(places[0]), options):
            number = places.pop(0) + 1
            self.notes.add(f"Left out column {number}, which has no name and labels the rows.")
        if twins := [names.all[place] for place in names.twins if place not in dropped]:
            self.notes.add(f"Numbered the columns that share a name: {quoted(twins)}.")
        kept = (place for place in places if place not in dropped)
        return {place: picks.get(place, (names.all[place], factors.get(place))) for place in kept}

    def _data_rows(self, blocks: Iterable[Block], are_cases: bool) -> Iterator[Block]:
        blocks = (block[~np.isin(block.lines, list(self._options.skip))] for block in blocks)
        n_rows = 0
        for block in filter(len, self._grid.tidy(blocks, self.notes, are_cases)):
            n_rows += len(block)
            if not are_cases:  # which are never held whole
                limits.check_limit(n_rows * len(self._names.all), limits.CELLS, "cells")
            yield block
        if not n_rows:
            raise InputError("it has column names but no rows.")

    def _read(self, block: Block, picks: Picks) -> dict[int, Reading]:
        return {
            place: read_column(block.column(place, self._names.all[place]), known, self._options)
            for place, (_, known) in picks.items()
        }

    def _evidence(self, block: Block, readings: Mapping[int, Reading]) -> dict[int, Clues]:
        """Columns that are not wanted may settle a doubt, but never raise one."""
        evidence = {at: each.clues for at, each in readings.items() if type(each) is Measures}
        if any(found.doubts and len(found.fits) > 1 for found in evidence.values()):
            for place in set(range(len(self._names.all))) - readings.keys():
                with suppress(InputError):
                    other = read_column(block.column(place), None, self._options)
                    evidence |= {place: other.clues} if type(other) is Measures else {}
        return evidence

    def _frame(
        self, readings: dict[int, Reading], picks: Picks, evidence: dict[int, Clues], rows: int
    ) -> pd.DataFrame:
        table = {(found.kind, found.fits): found for found in evidence.values()}.values()
        columns = {}
        for place, (name, _) in picks.items():
            found = evidence.get(place)
            convention = found.convention(table, self._grid.trusts_points) if found else None
            columns[name] = as_array(readings[place], convention)
        return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def _blank_places(block: Block, places: Collection[int]) -> set[int]:
    return {place for place in places if is_empty(block.table.column(place)).all()}
