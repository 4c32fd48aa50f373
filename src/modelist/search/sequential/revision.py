"""Revise a stream's columns for a batch, as lightly as the batch allows."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Ints
from modelist.search.sequential.codes import Form, unpack
from modelist.search.sequential.inputs import FILL, LONE_FILL, Input
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.stream import Stream


def revise(stream: Stream, columns: list[Input], rows: Sample) -> Stream:
    """Learn again each column that the rows outgrow, and all of them when the stream doubles."""
    memory, sample, moved = stream.memory, stream.memory.sample, False
    doubled = (stream.n_rows + len(rows)).bit_length() > stream.n_rows.bit_length()
    fill = LONE_FILL if len(columns) == 1 else FILL
    lows, highs = rows.values.min(axis=1).tolist(), rows.values.max(axis=1).tolist()
    for place, (column, values) in enumerate(zip(columns, rows.values, strict=True)):
        if not (doubled or column.is_surprised(values)):
            if column.spans(lows[place], highs[place]) or column.covers(values):
                continue
            if not _is_ranked(memory.atoms, place) and (wider := column.widened(values)):
                columns[place] = wider
                continue
        known = np.append(sample.values[place], values)
        columns[place] = column.relearnt(known, np.append(sample.weights, rows.counts), fill)
        moved |= columns[place].learnt != column.learnt
    inputs = memory.inputs.with_columns(columns)
    if moved:
        return stream.narrowed(*memory.revised(inputs))
    return stream if inputs is memory.inputs else replace(stream, memory=memory.with_inputs(inputs))


def _is_ranked(atoms: Ints, column: int) -> bool:
    """Whether an atom reads the column's rank axis, on which widening would move earlier rows."""
    columns, forms, _ = unpack(atoms)
    return bool(((columns == column) & (forms == Form.RANKED)).any())
