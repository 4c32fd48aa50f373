"""One turn of the loop: predict a batch, record the errors, learn it, and search the dictionary."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.search.sequential.batch import Batch
from modelist.search.sequential.codes import Form, unpack
from modelist.search.sequential.dictionary import evaluate
from modelist.search.sequential.inputs import Input
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.selection import search
from modelist.search.sequential.stream import HISTORY_STEPS, Stream
from modelist.search.sequential.thresholds import Record, Trial

WAITS = (1, 5, 20, 50, 100, 200, 500)  # rows between growths of the dictionary
WAIT_SHARE = 10  # the wait is at most one part in this many of the rows remembered
ROWS_A_GROWTH, MOST_GROWTHS = 20, 4


def advance(stream: Stream, batch: Batch) -> Stream:
    """The stream after one more batch."""
    rng = np.random.default_rng(stream.seed_for(1))
    known = zip(stream.memory.inputs.columns, batch.cells, strict=True)
    columns, values = zip(*(column.absorb(cells) for column, cells in known), strict=True)
    priorities = batch.weights / (1 - rng.random(len(batch)))
    rows = Sample(np.array(values), batch.y, batch.weights, priorities)

    table = stream.memory.inputs.table(rows.values)
    terms = stream.terms
    atoms = evaluate(terms, table)
    record, error = _test(stream, rows, table, atoms)
    n_atoms = len(stream.memory.atoms)
    stream = _revise(stream, list(columns), rows)
    memory = stream.memory
    if memory.dictionary.terms is not terms:
        atoms = evaluate(memory.dictionary.terms, memory.inputs.table(rows.values))
    stream = _learn(stream, rows, atoms, record)
    # New levels bring atoms of their own, and only a growth thins the dictionary again.
    growths = max(_growths(stream, len(batch)), len(memory.atoms) > n_atoms)
    growths *= not memory.vocabulary.is_listed
    for _ in range(max(growths, 1)):
        stream = search(stream, growths > 0, rng)
    return _logged(stream, len(batch), error)


def _growths(stream: Stream, batch_rows: int) -> int:
    """How often to grow the dictionary after a batch.

    Growing reads the whole sample, so it waits until enough new rows have come to find something
    new. Each time it reaches one step further, so a large batch gets several.
    """
    n_rows = stream.n_rows
    remembered = min(n_rows, stream.memory.moments.weight)
    gap = max(wait for wait in WAITS if wait <= max(remembered / WAIT_SHARE, 1))
    due = n_rows // gap > (n_rows - batch_rows) // gap
    return min(max(batch_rows // max(gap, ROWS_A_GROWTH), int(due)), MOST_GROWTHS)


def _test(stream: Stream, rows: Sample, table: Table, atoms: Floats) -> tuple[Record, float]:
    """The record with each threshold's errors on new rows, and the blend's mean squared error."""
    if not stream.steps:
        return stream.record, np.nan
    errors = stream.forecasts(table, atoms) - rows.y
    count = float(rows.counts.sum())
    error = float(rows.counts @ (stream.record.blend @ errors) ** 2) / count
    seen, decay = stream.memory.moments.weight, stream.settings.decay(count)
    trial = Trial(errors, rows.counts, stream.claimed_variances(atoms), stream.familiar(table))
    return stream.record.after(trial, seen, decay), error


def _revise(stream: Stream, columns: list[Input], rows: Sample) -> Stream:
    """Learn again each column that the rows outgrow, and all of them when the stream doubles."""
    memory, sample, moved = stream.memory, stream.memory.sample, False
    doubled = (stream.n_rows + len(rows)).bit_length() > stream.n_rows.bit_length()
    lows, highs = rows.values.min(axis=1).tolist(), rows.values.max(axis=1).tolist()
    for place, column in enumerate(columns):
        values = rows.values[place]
        if not (doubled or column.is_surprised(values)):
            if column.spans(lows[place], highs[place]) or column.covers(values):
                continue
            if not _is_ranked(memory.atoms, place) and (wider := column.widened(values)):
                columns[place] = wider
                continue
        values = np.append(sample.values[place], values)
        columns[place] = column.relearnt(values, np.append(sample.weights, rows.counts))
        moved |= columns[place].learnt != column.learnt
    inputs = memory.inputs.with_columns(columns)
    if moved:
        return stream.narrowed(*memory.revised(inputs))
    return stream if inputs is memory.inputs else replace(stream, memory=memory.with_inputs(inputs))


def _is_ranked(atoms: Ints, column: int) -> bool:
    columns, forms, _ = unpack(atoms)
    return bool(((columns == column) & (forms == Form.RANKED)).any())


def _learn(stream: Stream, rows: Sample, atoms: Floats, record: Record) -> Stream:
    low, high = stream.target_limits
    return replace(
        stream,
        memory=stream.memory.followed_by(rows, atoms),
        record=record,
        steps=stream.steps + 1,
        n_rows=stream.n_rows + len(rows),
        target_limits=(min(low, float(rows.y.min())), max(high, float(rows.y.max()))),
    )


def _logged(stream: Stream, batch_rows: int, error: float) -> Stream:
    averages, blend, leader = stream.averages, stream.record.blend, stream.leader
    n_models = sum(a.n_models for a, share in zip(averages, blend, strict=True) if share)
    entry = [stream.steps, stream.n_rows, batch_rows, error]
    entry += [len(stream.working_sets[leader]), n_models, stream.taus[leader]]
    return replace(stream, history=np.concatenate((stream.history[1 - HISTORY_STEPS :], [entry])))
