"""Keep the complete rows, so that every model is fitted to the same ones."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, quoted
from modelist.data.columns import Column, Number, learn_column
from modelist.data.frames import Cells, Labels, Numbers
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.data.training import Training


def complete_rows(training: Training) -> tuple[Training, str | None]:
    """The rows without a missing cell, and a sentence on any that were dropped.

    The columns are learnt again, so that a level or a range seen only in dropped rows is unknown.
    """
    schema, missing = training.schema, training.table.missing
    complete = np.asarray(~missing.any(axis=0))
    if complete.all():
        return training, None
    gaps = missing @ training.weights
    emptiest = quoted((schema.names[k] for k in np.argsort(-gaps, kind="stable") if gaps[k]), 5)
    kept = training.take(complete)
    if kept.count < 2:
        raise InputError(
            f"Subsets are fitted on complete rows, and there are only {kept.count:g}. Drop or fill "
            f"the columns with most gaps ({emptiest}), or use the default estimator."
        )
    columns, encoded, left_out = [], [], dict(schema.left_out)
    for old, values in zip(schema.columns, kept.table.values, strict=True):
        cells = _cells(old, values)
        new = learn_column(old.name, cells, kept.weights)
        if isinstance(new, str):
            left_out[old.name] = f"{new} (in the complete rows)"
        else:
            columns.append(new)
            encoded.append(new.encode(cells))
    schema = Schema(schema.input_names, schema.named, tuple(columns), left_out)
    table = Table(schema, np.array(encoded).reshape(len(columns), len(kept.y)))
    note = (
        f"Dropped {training.count - kept.count:,.10g} of {training.count:,.10g} rows that have a "
        f"missing cell, in {emptiest}."
    )
    return Training(table, kept.y, kept.weights, training.target_name), note


def _cells(column: Column, values: Floats) -> Cells:
    if isinstance(column, Number):
        return Numbers(values, column.kind)
    return Labels(values.astype(np.int64), list(column.levels))
