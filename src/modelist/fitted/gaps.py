"""Integrate over missing cells and unseen levels, by multiple imputation (Rubin, 1987).

A row with gaps is completed in `N_COMPLETIONS` ways, at fixed, evenly spread quantiles of those
cells given its others. An unseen level is one of the known ones. The completions give the spread
of the prediction. They give its centre too, unless the models have one for such a row: a term for
the gap, learnt from rows that had it, or the average of the levels on a straight link.
"""

import zlib
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from modelist.common.arrays import Bools, Floats, row_chunks
from modelist.data.columns import MAX_LEVELS
from modelist.data.table import Table
from modelist.fitted.model_list import POSTERIOR, FittedList

N_COMPLETIONS = 64


@lru_cache(maxsize=8192)
def _normals(name: str) -> Floats:
    """A column of a Latin hypercube. NumPy has frozen the streams of `RandomState`."""
    order = np.random.RandomState(zlib.crc32(name.encode(errors="replace"))).permutation
    return np.asarray(ndtri((order(N_COMPLETIONS) + 0.5) / N_COMPLETIONS))


def gaps_of(fitted: FittedList, table: Table) -> Bools:
    """The cells to integrate over. A new group is not one where the models know its spread."""
    gaps = table.missing | table.unseen
    if table.schema.group is not None and any(g.group_sd is not None for g in fitted.groups):
        gaps[table.schema.group] = False
    return gaps


def has_gaps(fitted: FittedList, table: Table) -> Bools:
    return np.asarray(gaps_of(fitted, table).any(axis=0))


def _without_centre(fitted: FittedList, table: Table) -> Bools:
    gaps = gaps_of(fitted, table)
    if gaps.any():
        gaps &= ~(table.missing & [[bool(column.has_missing)] for column in table.schema.columns])
        if fitted.family == "gaussian":
            gaps &= ~table.schema.scales.is_factor
    return np.asarray(gaps.any(axis=0))


def _at_completions(work: Callable[[Table], Floats], fitted: FittedList, table: Table) -> Floats:
    """Work that gives (..., rows), at each completion: (..., completions, rows)."""
    schema, parts = table.schema, []
    normals = np.array([_normals(name) for name in schema.names])
    width = len(schema.columns) + max(group.terms.working_width for group in fitted.groups)
    for rows in row_chunks(table.n_rows, N_COMPLETIONS * width, least=1):
        part = table.take(rows)
        values = schema.copula.complete(part.values, gaps_of(fitted, part), normals)
        tiled = part.take(np.tile(np.arange(part.n_rows), N_COMPLETIONS))
        found = work(Table(schema, values.reshape(len(values), -1), tiled.offsets, tiled.trials))
        parts.append(found.reshape(*found.shape[:-1], N_COMPLETIONS, part.n_rows))
    return np.concatenate(parts, axis=-1)


def over_gaps(predict: Callable[[Table], Floats], fitted: FittedList, table: Table) -> Floats:
    """A prediction at each row, averaged over the cells that the models have no answer for."""
    predictions, rows = predict(table), _without_centre(fitted, table)
    if rows.any():
        predictions[rows] = _at_completions(predict, fitted, table.take(rows)).mean(axis=0)
    return predictions


def gap_shifts(fitted: FittedList, table: Table) -> dict[int, Floats]:
    """How far each completion moves a group's average model, on the group's own scale.

    The keys are the groups' `id`s, and the values have shape (completions, rows).
    """
    averages = fitted.group_averages(POSTERIOR, fitted.posterior)

    def locations(rows: Table) -> Floats:
        return np.array([group.terms.combine(rows, row)[0] for group, _, _, row in averages])

    completed = _at_completions(locations, fitted, table)
    means = completed.mean(axis=1, keepdims=True)
    shifts = completed - means
    new = np.flatnonzero((gaps_of(fitted, table) <= table.unseen).all(axis=0))
    shifts[..., new] = _as_new_levels(shifts[..., new], table.take(new))
    shifts += (means - locations(table)[:, None]) * _without_centre(fitted, table)
    return {id(part[0]): shifts[k] for k, part in enumerate(averages)}


def _as_new_levels(shifts: Floats, table: Table) -> Floats:
    """Turn the spread of k known levels into that of one more, in the same order.

    If levels are normal, it is their SD times √((k + 1) / (k - 1)) times a t on k - 1 degrees.
    """
    counts = np.array([[len(getattr(column, "levels", ()))] for column in table.schema.columns])
    k = np.where(table.unseen, counts, MAX_LEVELS).min(axis=0, initial=MAX_LEVELS).clip(2)
    sds = shifts.std(axis=1, keepdims=True)
    order = (shifts / (sds + 1e-300)).round(6).argsort(axis=1, kind="stable")  # ties stay ties
    sizes, which = np.unique(k, return_inverse=True)
    t = stdtrit(np.maximum(sizes - 1, 3), (np.arange(N_COMPLETIONS)[:, None] + 0.5) / N_COMPLETIONS)
    return np.asarray(sds * np.sqrt((k + 1) / (k - 1)) * t[order.argsort(axis=1), which])


def gap_variances(fitted: FittedList, table: Table) -> Floats:
    """The variance that its gaps add to each row's prediction. The family must be Gaussian."""
    variances, rows = np.zeros(table.n_rows), has_gaps(fitted, table)
    if rows.any():

        def predict(completed: Table) -> Floats:
            return fitted.predict_average(completed, POSTERIOR, fitted.posterior)

        variances[rows] = _at_completions(predict, fitted, table.take(rows)).var(axis=0)
    return variances
