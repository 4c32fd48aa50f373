"""Learn when the target has changed, and how much of the past to keep.

The sample is in order of arrival. The likeliest change point is where the running sum of the
scores peaks (Page, 1955). Two remedies compete there: a step in the level, which keeps all that was
learnt, and a discount d on every earlier row (West and Harrison, 1997, chapter 11). The better is
adopted if it clearly lowers the leave-one-out errors of the later rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.special import fdtrc

from modelist.common.arrays import Floats
from modelist.data.table import Axis
from modelist.linalg.cholesky import cholesky
from modelist.linalg.leave_one_out import left_out
from modelist.search.sequential.memory import Memory
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.stream import HISTORY, HISTORY_STEPS, Stream
from modelist.search.sequential.sums import Sums
from modelist.search.wild import wild_value

DISCOUNTS = (0.25, 0.05, 5e-3, 1e-4, 1e-7)
_LEAST_ROWS = 8  # on each side of a change
_LEAST_WAIT = 12  # rows
_WORTH_A_LOOK, _CLEAR_GAIN = 3.0, 2.0  # in standard errors
_STEP_EVIDENCE, _SHAPE_EVIDENCE = 12.0, 6.0  # halved for a stream that keeps changing
_STEP_FAVOUR = 1.5  # as a step loses nothing of the past
_ORDERED, _GROSS_GAIN = 4.0, 0.6  # in standard errors, and as a share of the error
_JUMP, _JUMP_CHANCE, _USUAL_ROWS = 1.5, 1e-6, 200  # of the RMSE, by chance, over so many rows


def is_alarming(errors: Floats, claimed: Floats, target_range: float) -> bool:
    """Whether a batch's errors are too large, or too one-sided, to wait for the next review."""
    z, limit = np.clip(errors / np.sqrt(claimed), -1e6, 1e6), _WORTH_A_LOOK * np.sqrt(len(errors))
    return bool(max(abs(z.sum()), (z @ z - len(z)) / 2) > limit or abs(errors).max() > target_range)


def is_due(stream: Stream, n_new: int) -> bool:
    """A review reads the whole sample, so the longer a stream has been steady, the rarer it is."""
    steady = stream.n_rows - (stream.changes[-1, 0] if len(stream.changes) else 0)
    longest = max(min(steady / 2, _USUAL_ROWS), steady / 4, _LEAST_WAIT)
    wait = _LEAST_WAIT << int(np.log2(longest / _LEAST_WAIT))
    return stream.n_rows % wait < n_new


class _Ridge(NamedTuple):
    """A ridge regression at some rows. `white` is P^(-1/2) x, with the intercept first."""

    white: Floats
    residuals: Floats
    leverages: Floats

    @classmethod
    def of(cls, sums: Sums, prior: Floats, values: Floats, weights: Floats) -> "_Ridge":
        """`values` has the atoms and then the target."""
        white = values - sums.mean[:, None]
        residuals = white[-1].copy()
        white[1:], white[0] = white[:-1], 1 / np.sqrt(sums.weight)
        if len(prior):
            factor = cholesky(sums.scatter[:-1, :-1].copy(), prior + sums.floor)
            white[1:] = blas.dtrsm(1.0, factor, white[1:].T, side=1, lower=1, trans_a=1).T
            residuals -= blas.dtrsv(factor, sums.scatter[-1, :-1], lower=True) @ white[1:]
        return cls(white, residuals, weights * np.einsum("ij,ij->j", white, white))

    @property
    def errors(self) -> Floats:
        return left_out(self.residuals, self.leverages)

    def with_step(self, first: int, weights: Floats) -> tuple[float, Floats]:
        """The step of the rows from `first` on, and their errors given that step."""
        white, weights = self.white[:, first:], weights[first:]
        novel = 1 - (white @ weights) @ white  # what the fit leaves of the step's indicator
        size = max(float(weights @ novel), 1e-3 * float(weights.sum()))
        step = float(weights @ self.residuals[first:]) / size
        leverages = self.leverages[first:] + weights * novel**2 / size
        return step, left_out(self.residuals[first:] - step * novel, leverages)


def reviewed(stream: Stream, rng: np.random.Generator) -> Stream:
    """Look for a change, and for a wild target. The widest working set is used."""
    memory, sample, atoms = stream.memory, stream.memory.sample, stream.working_sets[0]
    if len(sample) <= _LEAST_ROWS:
        return stream
    everything = np.vstack((memory.dictionary.evaluate(memory.table), sample.y))
    values, own = everything[np.append(atoms, -1)], sample.counts * sample.precisions
    prior = stream.averages[0].precisions
    fit = _Ridge.of(memory.moments.take(atoms), prior, values, own)
    studentised = np.sqrt(fit.errors * fit.residuals * sample.precisions) * np.sign(fit.errors)
    if stream.settings.half_life == "auto" and len(sample) >= 2 * _LEAST_ROWS:
        stream = _after_change(stream, fit, everything, values, rng)
    wild = wild_value(sample.y, studentised / np.sqrt(sample.complete))
    return stream if wild is None else replace(stream, wild=wild)


def _after_change(
    stream: Stream, fit: _Ridge, everything: Floats, values: Floats, rng: np.random.Generator
) -> Stream:
    memory, sample, changes = stream.memory, stream.memory.sample, stream.changes
    own, weights, sizes = sample.counts * sample.precisions, sample.weights, np.abs(fit.errors)
    since = int(stream.n_rows - changes[-1, 0]) if len(changes) else stream.n_rows + len(sample)
    bar = 0.5 if len(changes) > 1 and stream.n_rows - changes[-2, 0] < len(sample) else 1.0

    def gain(first: int, errors: Floats) -> float:
        """The fall in absolute error, which one wild row cannot decide; 0 unless it is clear."""
        gains = own[first:] * (sizes[first:] - np.abs(errors))
        clear = gains.sum() > bar * _CLEAR_GAIN * np.linalg.norm(gains)
        clear = clear and gains.sum() > _least_gain(memory, first) * own[first:] @ sizes[first:]
        return float(gains.sum() * clear)

    row, for_step = _change_point(fit.white[:1], fit.residuals, own)
    first, for_shape = _change_point(fit.white, fit.residuals, own)
    step, errors = fit.with_step(row, weights)
    best, discount = 0.0, 1.0
    if for_step > bar * _STEP_EVIDENCE or for_shape > bar * _SHAPE_EVIDENCE:
        best = _STEP_FAVOUR * gain(row, errors)
    if for_shape > bar * _SHAPE_EVIDENCE:
        earlier, later = (Sums.of(values[:, r], own[r]) for r in (slice(first), slice(first, None)))
        for each in DISCOUNTS:
            sums, prior = earlier.followed_by(later, each), stream.averages[0].precisions
            found = gain(first, _Ridge.of(sums, prior, values[:, first:], own[first:]).errors)
            best, row, discount = max((best, row, discount), (found, first, each))
    if best > 0:
        at = max(stream.n_rows - round(_rows_after(stream, row)), 0)
        changes = np.vstack((changes[1 - HISTORY_STEPS :], [at, step * (discount == 1), discount]))
        stream = replace(stream, record=replace(stream.record, surprise=0.0, surprise_count=0.0))
    elif len(changes) and changes[-1, 2] == 1 and since <= sample.n_latest:
        row, discount = len(sample) - since, 1.0  # later rows measure the last step better
        step, changes = fit.with_step(row, weights)[0], changes.copy()
        changes[-1, 1] += step
    else:
        return stream
    earlier_rows = np.arange(len(sample)) < row
    if discount < 1:  # the rows that are gone cannot be told apart, so start from the sample
        counts = np.maximum(sample.counts * np.where(earlier_rows, discount, 1), 1e-200)
        priorities = Sample.of(sample.values, sample.y, counts, rng).priorities
        memory = memory.recounted(replace(sample, counts=counts, priorities=priorities, cutoff=0.0))
    else:
        moments = memory.moments.lifted(step, Sums.of(everything[:, row:], weights[row:]))
        memory = Memory(
            memory.dictionary, moments, replace(sample, y=sample.y + step * earlier_rows)
        )
    return replace(stream, memory=memory, changes=changes)


def _change_point(white: Floats, residuals: Floats, weights: Floats) -> tuple[int, float]:
    """The row from which on the residuals agree most with one function, and its z statistic."""
    scores = white * (weights * (residuals - np.average(residuals, weights=weights)))
    own = np.einsum("ij,ij->j", scores, scores)
    tails, share = scores[:, ::-1].cumsum(axis=1), weights[::-1].cumsum() / weights.sum()
    tails -= tails[:, -1:] * share
    agreement = np.einsum("ij,ij->j", tails, tails) - own[::-1].cumsum() * (1 - share)
    rows = slice(_LEAST_ROWS - 1, -_LEAST_ROWS)
    # Rows that have been forgotten make no side of a change.
    agreement = (agreement * (share < 1 - 1 / len(share)) / (share * (1 - share) + 1e-9))[rows]
    by_chance = np.sqrt(2) * np.linalg.norm(scores @ scores.T) + 1e-300
    return len(weights) - _LEAST_ROWS - int(agreement.argmax()), float(agreement.max() / by_chance)


def _least_gain(memory: Memory, first: int) -> float:
    """The share of the later rows' error that a change must explain, given the order of the rows.

    None will do if they are sorted by the target, or by a column other than a date. If the columns
    move with the order at all, a table may merely be grouped, and only a gross change is believed.
    """
    moves = np.diff(memory.sample.y[first:])
    fewer, more = sorted(((moves > 0).sum(), (moves < 0).sum()))
    undated = [getattr(column, "kind", "") != "date" for column in memory.inputs.schema.columns]
    values = memory.table.coordinates(Axis.RANK)[undated]
    low, high = np.quantile(values[:, :first], (0.05, 0.95), axis=1)
    middle = np.median(values[:, first:], axis=1)
    if 4 * fewer <= more or ((middle < low) | (middle > high)).any():
        return 1.0
    z = (values - values.mean(axis=1, keepdims=True)) / (values.std(axis=1, keepdims=True) + 1e-9)
    n_rows = z.shape[1]
    shifts = z[:, first:].sum(axis=1) / np.sqrt(first * (1 - first / n_rows))
    serial = (z[:, 1:] * z[:, :-1]).sum(axis=1) / np.sqrt(n_rows)
    return _GROSS_GAIN * bool((np.abs(np.append(shifts, serial)) > _ORDERED).any())


def _rows_after(stream: Stream, first: int) -> float:
    """How many rows have come since one of the sample: exactly, for one of the latest."""
    sample = stream.memory.sample
    return float((sample.stands_for / sample.counts)[first:].sum())


def error_jump(history: Floats, n_steps: int) -> tuple[int, float, float] | None:
    """The row at which the error jumped within the last steps, and the RMSE before and after."""
    rows, sizes, errors = (history[1:, HISTORY.index(n)] for n in ("rows", "batch_rows", "error"))
    counts, totals = np.append(0, sizes.cumsum()), np.append(0, (sizes * errors).cumsum())
    for step in range(max(len(sizes) - n_steps, 1), len(sizes)):
        start = max(counts.searchsorted(counts[step] - _USUAL_ROWS, "right") - 1, 0)
        stop = min(counts.searchsorted(counts[step] + _USUAL_ROWS), len(sizes))
        n_before = counts[step] - counts[start]
        before = np.average(errors[start:step], weights=sizes[start:step]) + 1e-300
        for end in (step + 1, stop):
            n_after = counts[end] - counts[step]
            after = (totals[end] - totals[step]) / n_after
            raised = min(after, errors[step]) > _JUMP**2 * before
            if raised and fdtrc(n_after, n_before, after / before) < _JUMP_CHANCE:
                return int(rows[step] - sizes[step]), float(before**0.5), float(after**0.5)
    return None
