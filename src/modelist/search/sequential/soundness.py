"""Checks of a stream that comes from a file. They would cost too much at every step."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.data.columns import MAX_MAGNITUDE, Factor, Number
from modelist.search.sequential.inputs import TEXT, UNKNOWN, Input
from modelist.search.sequential.memory import Memory


def verify_memory(memory: Memory) -> None:
    """Raise unless the sample, sums, atoms and columns could have come from some rows."""
    sample, moments = memory.sample, memory.moments
    targets = np.append(sample.y, moments.mean)
    require(len(sample) and (sample.counts > 0).all(), "sample")
    require(np.abs(targets).max() <= 2 * MAX_MAGNITUDE and moments.scatter[-1, -1] >= 0, "sums")
    memory.dictionary.terms.check(memory.inputs.schema)
    for column, values in zip(memory.inputs.columns, sample.values, strict=True):
        _verify_column(column, values[~np.isnan(values)])


def _verify_column(column: Input, values: Floats) -> None:
    learnt = column.learnt
    require(len(column.limits) in (0, 2) and len(column.declared) in (0, 2), "column")
    require((np.abs(np.append(values, column.limits)) <= MAX_MAGNITUDE).all(), "column")
    if column.kind == TEXT:
        require(np.isin(values, np.arange(len(column.labels))).all(), "column")
    else:
        require(column.kind in (UNKNOWN, "number", "boolean", "date"), "column")
        require(column.kind != UNKNOWN or not len(values), "column")
    if isinstance(learnt, Factor):
        require(column.kind == TEXT and len(learnt.levels) <= len(column.labels), "column")
    elif isinstance(learnt, Number):
        require(column.kind == learnt.kind and column.limits, "column")
