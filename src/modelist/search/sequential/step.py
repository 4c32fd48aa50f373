"""One turn of the loop: predict a batch, record the errors, learn it, and search the dictionary."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.sequential.batch import Batch
from modelist.search.sequential.inputs import Input
from modelist.search.sequential.memory import checked
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.selection import search
from modelist.search.sequential.stream import HISTORY_STEPS, Stream
from modelist.search.sequential.thresholds import Trial

WAITS = (1, 5, 20, 50, 100)  # rows between growths of the dictionary
WAIT_SHARE = 10  # the wait is at most one part in this many of the rows so far
ROWS_A_GROWTH, MOST_GROWTHS = 20, 4


def advance(stream: Stream, batch: Batch) -> Stream:
    """The stream after one more batch."""
    rng = stream.generator(1)
    known = zip(stream.memory.inputs.columns, batch.cells, strict=True)
    columns, values = zip(*(column.absorb(cells) for column, cells in known), strict=True)
    priorities = batch.weights / (1 - rng.random(len(batch)))
    rows = Sample(np.array(values), batch.y, batch.weights, priorities)

    stream, error = _test(stream, rows)
    stream = _learn(_revise(stream, list(columns), rows), rows)
    growths = 0 if stream.memory.vocabulary.is_listed else _growths(stream.n_rows, len(batch))
    for _ in range(max(growths, 1)):
        stream = search(stream, growths > 0, rng)
    return _logged(stream, len(batch), error)


def _growths(n_rows: int, batch_rows: int) -> int:
    """How often to grow the dictionary after a batch.

    Growing reads the whole sample, so it waits until enough new rows have come to find something
    new. Each time it reaches one step further, so a large batch gets several.
    """
    gap = max(wait for wait in WAITS if wait <= max(n_rows / WAIT_SHARE, 1))
    due = n_rows // gap > (n_rows - batch_rows) // gap
    return min(max(batch_rows // max(gap, ROWS_A_GROWTH), int(due)), MOST_GROWTHS)


def _test(stream: Stream, rows: Sample) -> tuple[Stream, float]:
    """Record each threshold's errors on new rows, and return the blend's mean squared error."""
    if not stream.steps:
        return stream, np.nan
    memory = stream.memory
    table = memory.inputs.table(rows.values)
    values = checked(stream.terms.evaluate(table))
    errors = stream.forecasts(table, values) - rows.y
    count = float(rows.counts.sum())
    error = float(rows.counts @ (stream.record.blend @ errors) ** 2) / count
    seen, decay = memory.moments.weight, stream.settings.decay(count)
    trial = Trial(errors, rows.counts, stream.claimed_variances(values), ~table.extrapolated())
    return replace(stream, record=stream.record.after(trial, seen, decay)), error


def _revise(stream: Stream, columns: list[Input], rows: Sample) -> Stream:
    """Learn again each column that the rows outgrow, and all of them when the stream doubles."""
    sample, old = stream.memory.sample, stream.memory.inputs
    doubled = (stream.n_rows + len(rows)).bit_length() > stream.n_rows.bit_length()
    for place, column in enumerate(columns):
        if doubled or not column.covers(rows.values[place]):
            values = np.append(sample.values[place], rows.values[place])
            columns[place] = column.relearnt(values, np.append(sample.weights, rows.counts))
    inputs = old.with_columns(columns)
    if inputs.schema.columns == old.schema.columns:
        return replace(stream, memory=replace(stream.memory, inputs=inputs))
    return stream.narrowed(*stream.memory.revised(inputs))


def _learn(stream: Stream, rows: Sample) -> Stream:
    memory, (low, high) = stream.memory, stream.target_limits
    values: Floats = memory.evaluate(memory.inputs.table(rows.values))
    return replace(
        stream,
        memory=memory.followed_by(rows, values),
        steps=stream.steps + 1,
        n_rows=stream.n_rows + len(rows),
        target_limits=(min(low, float(rows.y.min())), max(high, float(rows.y.max()))),
    )


def _logged(stream: Stream, batch_rows: int, error: float) -> Stream:
    averages, blend, leader = stream.averages, stream.record.blend, stream.leader
    n_models = sum(len(a.posterior) for a, share in zip(averages, blend, strict=True) if share)
    entry = [stream.steps, stream.n_rows, batch_rows, error]
    entry += [len(stream.working_sets[leader]), n_models, stream.taus[leader]]
    logged = replace(stream, history=np.vstack([stream.history[1 - HISTORY_STEPS :], entry]))
    vars(logged)["averages"] = averages  # the same lists: spare the next step forming them again
    return logged
