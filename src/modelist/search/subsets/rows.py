"""Keep the complete rows, so that every model is fitted to the same ones."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, quoted
from modelist.data.columns import Column, Number, learn_column
from modelist.data.frames import Cells, Labels, Numbers
from modelist.data.rows import Rows
from modelist.data.schema import Schema
from modelist.data.table import Table

_LEAST_SHARE = 0.25  # fewer complete rows than this are seldom like the rest


def complete_rows(training: Rows, keep_columns: bool) -> tuple[Rows, list[str]]:
    """The rows without a missing cell, and a sentence on any rows or columns that were dropped.

    The columns are learnt again, so that a level or a range seen only in dropped rows is unknown.
    """
    schema, missing = training.schema, training.table.missing
    if not missing.any():
        return training, []
    gaps = missing @ training.weights
    gappy = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    hopeless, gappy = np.split(gappy, [0 if keep_columns else _count_hopeless(training, gappy)])
    emptiest = quoted((schema.names[place] for place in gappy), 5)
    kept = training.take(np.asarray(~missing[gappy].any(axis=0)))
    if kept.count < 2:
        raise InputError(
            f"Subsets are fitted on complete rows, and there are only {kept.count:g}. Drop or fill "
            f"the columns with most gaps ({emptiest}), or use the default estimator."
        )
    notes, left_out = [], {schema.names[place]: "too often missing" for place in hopeless}
    if left_out:
        notes.append(
            f"Left out {quoted(left_out)}: with so many gaps, too few rows would be complete. "
            "The default estimator can use such columns."
        )
    if len(gappy):
        notes.append(
            f"Dropped {training.count - kept.count:,.10g} of {training.count:,.10g} rows that have "
            f"a missing cell, in {emptiest}."
        )
    return _relearnt(kept, schema.left_out | left_out), notes


def _count_hopeless(training: Rows, gappy: Ints) -> int:
    """How many of the columns, emptiest first, must go for enough rows to be complete."""
    spoilt = np.logical_or.accumulate(training.table.missing[gappy[::-1]])
    complete = training.count - spoilt @ training.weights
    return int((complete < max(_LEAST_SHARE * training.count, 2)).sum())


def _relearnt(training: Rows, left_out: dict[str, str]) -> Rows:
    schema, columns, encoded = training.schema, [], []
    for old, values in zip(schema.columns, training.table.values, strict=True):
        if old.name not in left_out:
            cells = _cells(old, values)
            new = learn_column(old.name, cells, training.weights)
            if isinstance(new, str):
                left_out[old.name] = f"{new} (in the complete rows)"
            else:
                columns.append(new)
                encoded.append(new.encode(cells))
    schema = Schema(schema.input_names, schema.named, tuple(columns), left_out)
    table = Table(schema, np.array(encoded).reshape(len(columns), len(training.y)))
    return replace(training, table=table)


def _cells(column: Column, values: Floats) -> Cells:
    if isinstance(column, Number):
        return Numbers(values, column.kind)
    return Labels(values.astype(np.int64), list(column.levels))
