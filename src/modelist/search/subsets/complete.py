"""Keep the complete rows, so that every model is fitted to the same ones."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, quoted
from modelist.data.columns import UNSEEN, Column, Number, learn_column
from modelist.data.frames import Cells, Labels, Numbers
from modelist.data.rows import Rows, with_joint
from modelist.data.weights import as_counts

_LEAST_SHARE = 0.25  # fewer complete rows than this are seldom like the rest


def complete_rows(rows: Rows, keep_columns: bool) -> tuple[Rows, list[str]]:
    """The rows without a missing cell, and a sentence on any rows or columns that were dropped.

    The columns are learnt again, so that a level or a range seen only in dropped rows is unknown.
    """
    schema, missing = rows.schema, rows.table.missing
    if not missing.any():
        return rows, []
    gaps = missing @ rows.weights
    gappy = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    hopeless, gappy = np.split(gappy, [0 if keep_columns else _count_hopeless(rows, gappy)])
    emptiest = quoted((schema.names[place] for place in gappy), 5)
    kept = rows.take(np.asarray(~missing[gappy].any(axis=0)))
    if (left := n_given(kept)) < 2:
        raise InputError(
            f"Subsets are fitted on complete rows, and there are only {left:g}. Drop or fill "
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
            f"Dropped {n_given(rows) - left:,.10g} of {n_given(rows):,.10g} rows that have "
            f"a missing cell, in {emptiest}."
        )
    return _relearnt(kept, schema.left_out | left_out), notes


def n_given(rows: Rows) -> float:
    """The number of rows as the user counts them."""
    return rows.count if rows.weighting == "counts" else float(len(rows.y))


def _count_hopeless(rows: Rows, gappy: Ints) -> int:
    """How many of the columns, emptiest first, must go for enough rows to be complete."""
    spoilt = np.logical_or.accumulate(rows.table.missing[gappy[::-1]])
    complete = rows.count - spoilt @ rows.weights
    return int((complete < max(_LEAST_SHARE * rows.count, 2)).sum())


def _relearnt(rows: Rows, left_out: dict[str, str]) -> Rows:
    schema, columns, encoded = rows.schema, [], []
    for old, values in zip(schema.columns, rows.table.values, strict=True):
        if old.name not in left_out:
            cells, is_group = _cells(old, values), old.name == schema.random_effect
            new = learn_column(old.name, cells, rows.weights, is_group)
            if isinstance(new, str):
                left_out[old.name] = f"{new} (in the complete rows)"
            else:
                columns.append(new)
                encoded.append(np.nan_to_num(new.encode(cells), nan=UNSEEN))
    schema = replace(schema, columns=tuple(columns), left_out=left_out, joint=None, ellipsoid=None)
    table = replace(rows.table, schema=schema, values=np.reshape(encoded, (-1, len(rows.y))))
    return with_joint(replace(rows, table=table, weights=as_counts(rows.weights, rows.weighting)))


def _cells(column: Column, values: Floats) -> Cells:
    if isinstance(column, Number):
        return Numbers(values, column.kind)
    return Labels(values.astype(np.int64), list(column.levels))
