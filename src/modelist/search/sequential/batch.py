"""Read and check the rows that a stream is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.common.errors import InputError, check_number
from modelist.data.columns import MAX_MAGNITUDE, check_magnitude, learn_number
from modelist.data.frames import Cells, Frame, Labels, Numbers
from modelist.data.rows import read_target, read_weights
from modelist.data.schema import MAX_COLUMNS, find_columns
from modelist.search.sequential.columns import TEXT, UNKNOWN, StreamColumn, StreamColumns
from modelist.search.sequential.settings import StreamSettings


@dataclass(frozen=True, eq=False)
class Batch:
    """Cells for every input column, targets and positive weights."""

    cells: list[Cells]
    y: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: slice | Bools) -> "Batch":
        """Some of the rows."""
        cells: list[Cells] = [
            Labels(column.codes[rows], column.labels)
            if isinstance(column, Labels)
            else Numbers(column.values[rows], column.kind)
            for column in self.cells
        ]
        return Batch(cells, self.y[rows], self.weights[rows])


def declare_inputs(
    frame: Frame, factors: object, ranges: object, settings: StreamSettings
) -> StreamColumns:
    """The columns of a stream's first frame, with what the options say of them."""
    if len(frame.names) > MAX_COLUMNS:
        raise InputError(f"X has {len(frame.names):,} columns; the limit is {MAX_COLUMNS:,}.")
    columns = [StreamColumn(name) for name in frame.names]
    for place in find_columns(frame.names, factors, "factors"):
        columns[place] = StreamColumn(frame.names[place], TEXT)
    if not isinstance(ranges, Mapping | None):
        raise InputError(f"ranges must map columns to (low, high), or be None; got {ranges!r}.")
    for column, limits in (ranges or {}).items():
        [place] = find_columns(frame.names, [column], "ranges")
        if columns[place].kind == TEXT:
            raise InputError(f"Column {column!r} is in both factors and ranges.")
        ends = _limits(column, limits)
        columns[place] = StreamColumn(frame.names[place], "number", limits=ends, declared=ends)
    return StreamColumns(tuple(columns), frame.named, frame.text_names, settings)


def _limits(column: object, limits: Any) -> tuple[float, ...]:
    what = f"Each end of the range of {column!r}"
    given = limits if np.iterable(limits) else ()
    ends = tuple(check_number(what, end, -MAX_MAGNITUDE, MAX_MAGNITUDE) for end in given)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"The range of {column!r} must be (low, high); got {limits!r}.")
    return ends


def read_batch(frame: Frame, y: Any, sample_weight: Any, inputs: StreamColumns) -> Batch:
    """Match a frame to the stream's columns, and check it all before any of it is learnt."""
    places = inputs.schema.locate(frame, inputs.schema.input_names)
    cells = [
        _read_column(frame.cells(place, as_labels=column.kind == TEXT), column)
        for column, place in zip(inputs.columns, places, strict=True)
    ]
    batch = Batch(cells, read_target(y, frame.n_rows), read_weights(sample_weight, frame.n_rows))
    return batch if batch.weights.all() else batch.take(batch.weights > 0)


def _read_column(cells: Cells, column: StreamColumn) -> Cells:
    if column.kind not in (TEXT, UNKNOWN):
        reader = column.learnt
        if isinstance(reader, str):  # left out so far, but its type is known
            reader = learn_number(column.name, np.zeros(1), np.ones(1), column.kind)
        return Numbers(reader.encode(cells), column.kind)
    if isinstance(cells, Numbers):
        check_magnitude(cells.values, f"Column {column.name!r}")
    return cells
