"""One turn of the loop: predict a batch, record the errors, learn it, and search the dictionary."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.sequential import drift, weights
from modelist.search.sequential.batch import Batch
from modelist.search.sequential.columns import FILL, LONE_FILL, StreamColumn
from modelist.search.sequential.listing import may_have_twins
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.selection import search
from modelist.search.sequential.stream import HISTORY_STEPS, Stream
from modelist.terms.codes import Form, unpack

WAITS = (1, 5, 20, 50, 100, 200, 500)  # rows between growths of the dictionary
WAIT_SHARE = 5  # a growth waits for at most one part in this many of the rows remembered
ROWS_A_GROWTH, MOST_GROWTHS = 20, 4


def advance(before: Stream, batch: Batch) -> Stream:
    """The stream after one more batch."""
    rng, dictionary = np.random.default_rng(before.seed_for(1)), before.memory.dictionary
    known = zip(dictionary.inputs.columns, batch.cells, strict=True)
    columns, cells = zip(*(column.absorb(cells) for column, cells in known), strict=True)
    values = np.array(cells)
    doubled = (before.n_rows + len(batch)).bit_length() > before.n_rows.bit_length()
    stream, counts, decay = weights.counted(before, columns, values, batch)
    rows = Sample.of(values, batch.y, counts, rng)
    stream = _revised(stream, list(columns), rows)
    table = stream.memory.inputs.table(values)
    rows = weights.with_gap_precisions(stream, rows, table)
    atoms = stream.memory.dictionary.evaluate(table)

    record, error, alarmed = before.record, np.nan, False
    if before.steps:
        known_atoms = atoms
        if stream.memory.dictionary is not dictionary:
            known_atoms = dictionary.evaluate(table := dictionary.inputs.table(values))
        errors = before.forecasts(table, known_atoms) - rows.y
        claimed, least = before.claimed_variances(table, known_atoms)
        claimed /= rows.precisions
        blended, seen = record.blend @ errors, before.memory.moments.weight
        error = float(np.average(blended**2, weights=counts))
        alarmed = drift.is_alarming(blended, claimed * record.widening, before.guard.range)
        record = record.after(errors, counts * rows.precisions, claimed, least, seen, decay)

    low, high = stream.target_limits
    stream = replace(
        stream,
        memory=stream.memory.followed_by(rows, atoms, decay),
        record=record,
        steps=stream.steps + 1,
        n_rows=stream.n_rows + len(rows),
        target_limits=(min(low, float(rows.y.min())), max(high, float(rows.y.max()))),
    )
    if alarmed or drift.is_due(stream, len(rows)):
        stream = drift.reviewed(stream, rng)
    stream = replace(stream, memory=stream.memory.thinned())
    growths = _growths(before, stream)
    for _ in range(max(growths, 1)):
        stream = search(stream, growths > 0, rng)
    if doubled:
        stream = weights.reweighed_by_gaps(stream)
    twinned = (doubled or stream.twinned) and may_have_twins(stream.memory)
    return _logged(stream, len(batch), error, twinned)


def _revised(stream: Stream, columns: list[StreamColumn], rows: Sample) -> Stream:
    """Learn again each column that the rows outgrow, and all of them as the stream grows."""
    memory, sample, moved = stream.memory, stream.memory.sample, False
    # A lone column's high orders feel the layout of its range; elsewhere it matters less.
    sizes, bits = (stream.n_rows, stream.n_rows + len(rows)), 1 if len(columns) == 1 else 2
    due = sizes[1].bit_length() // bits > sizes[0].bit_length() // bits
    fill = LONE_FILL if len(columns) == 1 else FILL
    lows, highs = rows.values.min(axis=1).tolist(), rows.values.max(axis=1).tolist()
    for place, (column, values) in enumerate(zip(columns, rows.values, strict=True)):
        if not (due or column.has_new_value(values)):
            if column.spans(lows[place], highs[place]) or column.covers(values):
                continue
            if not _is_ranked(memory.atoms, place) and (wider := column.widened(values)):
                columns[place] = wider
                continue
        known = np.append(sample.values[place], values)
        columns[place] = column.relearnt(known, np.append(sample.stands_for, rows.counts), fill)
        moved |= columns[place].learnt != column.learnt
    inputs = memory.inputs.with_columns(columns)
    if moved:
        pooled = np.hstack((sample.values, rows.values)), np.append(sample.stands_for, rows.counts)
        inputs = inputs if inputs.joint is None else replace(inputs, joint=None)
        return stream.narrowed(*memory.revised(inputs.with_joint(*pooled)))
    return stream if inputs is memory.inputs else replace(stream, memory=memory.with_inputs(inputs))


def _is_ranked(atoms: Ints, column: int) -> bool:
    """Whether an atom reads the column's rank axis, on which widening would move earlier rows."""
    columns, forms, _ = unpack(atoms)
    return bool(((columns == column) & (forms == Form.RANKED)).any())


def _growths(before: Stream, after: Stream) -> int:
    """How often to grow the dictionary after a batch.

    Growing reads the whole sample, so it waits until enough new rows have come to find something
    new. Each time it reaches one step further, so a large batch gets several.
    """
    if after.memory.inputs.is_listed:
        return 0
    remembered = min(after.n_rows, after.memory.moments.weight)
    wait = max(each for each in WAITS if each <= max(remembered / WAIT_SHARE, 1))
    due = after.n_rows // wait > before.n_rows // wait
    # New levels bring atoms of their own, and only a growth thins the dictionary again.
    due |= len(after.memory.atoms) > len(before.memory.atoms)
    return min(max((after.n_rows - before.n_rows) // max(wait, ROWS_A_GROWTH), due), MOST_GROWTHS)


def _logged(stream: Stream, batch_rows: int, error: float, twinned: bool) -> Stream:
    averages, blend, leader = stream.averages, stream.record.blend, stream.leader
    n_models = sum(a.n_models for a, share in zip(averages, blend, strict=True) if share)
    entry = [stream.steps, stream.n_rows, batch_rows, error]
    entry += [len(stream.working_sets[leader]), n_models, stream.taus[leader]]
    history: Floats = np.concatenate((stream.history[1 - HISTORY_STEPS :], [entry]))
    return replace(stream, history=history, blended=stream.blended_model(), twinned=twinned)
