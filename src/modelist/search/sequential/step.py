"""One turn of the loop: predict a batch, record the errors, learn it, and search the dictionary."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.table import Table
from modelist.data.weights import tempered
from modelist.search.sequential.batch import Batch
from modelist.search.sequential.counts import most_counts
from modelist.search.sequential.dictionary import evaluate
from modelist.search.sequential.revision import revise
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.selection import search
from modelist.search.sequential.stream import HISTORY_STEPS, Stream
from modelist.search.sequential.thresholds import Record, Trial

WAITS = (1, 5, 20, 50, 100, 200, 500)  # rows between growths of the dictionary
WAIT_SHARE = 5  # the wait is at most one part in this many of the rows remembered
ROWS_A_GROWTH, MOST_GROWTHS = 20, 4


def advance(stream: Stream, batch: Batch) -> Stream:
    """The stream after one more batch."""
    rng, before = np.random.default_rng(stream.seed_for(1)), stream
    known = zip(stream.memory.inputs.columns, batch.cells, strict=True)
    columns, values = zip(*(column.absorb(cells) for column, cells in known), strict=True)
    cells, kept = np.array(values), stream.memory.sample
    pooled = np.hstack((kept.values, cells)), np.append(kept.y, batch.y)
    limits = most_counts(columns, *pooled, len(batch))
    worth = np.minimum(limits[len(kept) :], 1)
    counts, unit = tempered(batch.weights, worth, stream.weight_unit, stream.memory.moments.weight)
    rows = Sample(cells, batch.y, counts, counts / (1 - rng.random(len(batch))))

    table = stream.memory.inputs.table(rows.values)
    atoms = evaluate(stream.terms, table)
    record, error = _test(stream, rows, table, atoms)
    stream = revise(stream, list(columns), rows)
    if (terms := stream.memory.dictionary.terms) is not before.terms:
        atoms = evaluate(terms, stream.memory.inputs.table(rows.values))
    stream = replace(stream, memory=stream.memory.recounted(limits[: len(kept)]))
    stream = _learn(stream, rows, atoms, record, unit)
    growths = _growths(before, stream)
    for _ in range(max(growths, 1)):
        stream = search(stream, growths > 0, rng)
    return _logged(stream, len(batch), error)


def _growths(before: Stream, after: Stream) -> int:
    """How often to grow the dictionary after a batch.

    Growing reads the whole sample, so it waits until enough new rows have come to find something
    new. Each time it reaches one step further, so a large batch gets several.
    """
    if after.memory.vocabulary.is_listed:
        return 0
    remembered = min(after.n_rows, after.memory.moments.weight)
    gap = max(wait for wait in WAITS if wait <= max(remembered / WAIT_SHARE, 1))
    due = after.n_rows // gap > before.n_rows // gap
    # New levels bring atoms of their own, and only a growth thins the dictionary again.
    due |= len(after.memory.atoms) > len(before.memory.atoms)
    return min(max((after.n_rows - before.n_rows) // max(gap, ROWS_A_GROWTH), due), MOST_GROWTHS)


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


def _learn(stream: Stream, rows: Sample, atoms: Floats, record: Record, unit: float) -> Stream:
    low, high = stream.target_limits
    return replace(
        stream,
        memory=stream.memory.followed_by(rows, atoms, stream.weight_unit / unit),
        record=record,
        weight_unit=unit,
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
