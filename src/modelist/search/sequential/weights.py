"""What each row of a stream counts for, given its weight, its repeats and its gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.columns import IDENTIFIER
from modelist.data.table import Table
from modelist.data.units import copies, shared_columns
from modelist.fitted.gaps import gap_variances
from modelist.fitted.model_list import POSTERIOR
from modelist.search.sequential.batch import Batch
from modelist.search.sequential.columns import StreamColumn
from modelist.search.sequential.listing import average_list
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.stream import Stream
from modelist.search.weights import gap_shares, unit_shares

_COPY = 1e-3  # not zero, so that a batch of copies is still a batch
_LEAST_PRECISION = 1e-9


def counted(
    stream: Stream, columns: Sequence[StreamColumn], values: Floats, batch: Batch
) -> tuple[Stream, Floats, float]:
    """The stream, the counts of a batch's rows, and the factor on all earlier counts.

    This is `as_counts` over all the rows so far. The weight that counts as one row is their mean
    weight for precisions, and Σw² / Σw for relative weights.
    """
    memory, weighting, unit = stream.memory, stream.settings.weighting, stream.weight_unit
    if weighting == "counts":
        counts = batch.weights / unit
        return stream, counts, stream.decay(float(counts.sum()))
    sample, n_kept = memory.sample, len(memory.sample)
    shares = _repeat_shares(stream, columns, values, batch.y)
    if sample.cutoff == 0 and (sample.counts > shares[:n_kept]).any():  # they prove to be repeats
        lower = np.minimum(shares[:n_kept] / sample.counts, 1)
        sample = replace(sample, counts=lower * sample.counts, priorities=lower * sample.priorities)
        stream = replace(stream, memory=memory.recounted(sample))
    shares, earlier = np.minimum(shares[n_kept:], 1), stream.memory.moments.weight
    before = unit if n_kept else float(batch.weights.max())
    ratios, new = batch.weights / before, shares > _COPY
    votes = shares * new * (ratios if weighting == "relative" else 1.0)
    growth = float((earlier + votes @ ratios) / (earlier + votes.sum()))
    counts = np.maximum(np.where(new, shares * ratios / growth, _COPY), 1e-200)
    if growth * before != unit:
        stream = replace(stream, weight_unit=growth * before)
    return stream, counts, stream.decay(float(shares.sum())) / growth


def _repeat_shares(
    stream: Stream, columns: Sequence[StreamColumn], values: Floats, y: Floats
) -> Floats:
    """The most that each row of the sample, then of the batch, may count for as a repeat."""
    sample = stream.memory.sample
    telling = [column.learnt != IDENTIFIER for column in columns]
    values, y = np.hstack((sample.values, values))[telling], np.append(sample.y, y)
    shares = np.full(len(y), np.inf)
    multipliers = np.sin(np.arange(1.0, len(values) + 1))[:, None]
    keys = (np.where(np.isnan(values), np.pi, values) * multipliers).sum(axis=0)
    firsts, n_kept = np.arange(len(y)), len(sample)
    if not _recurs(keys, n_kept):  # as is usual
        return shares
    # With a continuous target the keys will do, and take far less time than every column.
    table = Table(
        stream.memory.inputs.schema, keys[None] if 2 * len(np.unique(y)) > len(y) else values
    )
    if _recurs(keys + y, n_kept) and (codes := copies(table, y)) is not None:
        firsts = np.unique(codes, return_index=True)[1]
        shares[:], shares[firsts] = _COPY, np.inf
    settings = np.unique(keys[firsts], return_inverse=True)[1]
    sizes = np.bincount(settings)
    # Shared columns tell replicates from the settings of a design.
    if 2 * (sizes > 1).sum() > len(sizes) and n_kept and shared_columns(stream.memory.table):
        shares[firsts] = np.where(sizes[settings] > 1, unit_shares(settings, y[firsts]), np.inf)
    return shares


def _recurs(keys: Floats, n_kept: int) -> bool:
    """Whether any of the keys after the first `n_kept` is another's too."""
    ordered, new = np.sort(keys), keys[n_kept:]
    return bool((ordered.searchsorted(new, "right") - ordered.searchsorted(new) > 1).any())


def with_gap_precisions(stream: Stream, rows: Sample, table: Table) -> Sample:
    """New rows, with the precision σ² / (σ² + g) where missing cells add the variance g."""
    complete = stream.memory.sample.complete
    if stream.steps and table.missing.any():
        added = gap_variances(average_list(stream), table)
        shares = np.maximum(stream.noise / (stream.noise + complete * added), _LEAST_PRECISION)
        return rows.with_precisions(complete * shares, complete)
    return rows if complete == 1 else rows.with_precisions(complete * rows.precisions, complete)


def reweighed_by_gaps(stream: Stream) -> Stream:
    """Weigh the rows again by what is now known of their gaps, if none is gone yet."""
    memory, sample = stream.memory, stream.memory.sample
    if sample.cutoff or not memory.table.missing.any():
        return stream
    average = average_list(stream)
    residuals = sample.y - average.predict_average(memory.table, POSTERIOR, average.posterior)
    shares = gap_shares(gap_variances(average, memory.table), residuals, sample.counts)
    complete = 1 / float(np.average(shares, weights=sample.counts))
    reweighed = sample.with_precisions(complete * shares, complete)
    return replace(stream, memory=memory.recounted(reweighed))
