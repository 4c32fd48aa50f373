"""Choose the basis, the axis and the order of a list by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from modelist.common.progress import progress
from modelist.data.columns import Number
from modelist.data.rows import Rows
from modelist.data.table import Axis
from modelist.search.nested.design import spaced_rows
from modelist.search.nested.pool import (
    Pool,
    Vocabulary,
    blocks_within,
    build_pool,
    distinct_orders,
    merged,
)
from modelist.search.nested.screening import leading_columns, screened
from modelist.search.nested.settings import MAX_TERMS, Settings
from modelist.search.nested.validation import Problem, Trial, validate
from modelist.terms.bases import Basis

SAMPLE_ROWS = 4_000
"""Candidates are compared on at most this many rows; the winner then gets them all."""
_BUDGET = 800
_BUDGET_A_ROW = 4
_NARROW = 12  # with more columns than this, the budget leaves out most products
_LONGEST = 300
_CUT_SHORT = 0.8  # a winner whose best model lies this far along its list is given a longer one
_FIRST_NOISE = 0.3
# The best of many noisy scores flatters itself, so a longer or a later list must win clearly.
_SIZE_PRIOR = 2.0
_MARGIN = 1.0


@dataclass(frozen=True)
class Candidate:
    """One way to build a list, and its best model's mean squared out-of-fold error."""

    basis: Basis
    axis: Axis
    order: str
    loss: float


def choose(
    training: Rows, columns: list[int], settings: Settings
) -> tuple[Trial, Candidate, list[Candidate]]:
    """The winner's trial on all the rows, the winner, and everything that was tried."""
    sample = training
    if len(training.y) > SAMPLE_ROWS:
        sample = training.take(spaced_rows(len(training.y), SAMPLE_ROWS))
    tried = []
    noise = _FIRST_NOISE if settings.noise_sd is None else settings.noise_sd**2
    best: tuple[float, Trial, Candidate] | None = None
    pools = list(_pools(sample, columns, settings))
    with progress("Choosing the list", len(pools) + (sample is not training)) as advance:
        for basis, axis, pool in pools:
            problem = Problem(sample, screened(pool, training), settings)
            for order in settings.orders:
                trial = validate(problem, order, noise, _length(problem))
                tried.append(Candidate(basis, axis, order, float(trial.losses.min())))
                score = trial.scores(_SIZE_PRIOR).max()
                if best is None or score > best[0] + _MARGIN:
                    best, noise = (score, trial, tried[-1]), trial.noise
            advance(1)
        assert best is not None
        _, trial, winner = best
        if sample is not training:
            problem = replace(trial.problem, training=training)
            trial = validate(problem, trial.order, noise, _length(problem))
        length, longest = len(trial.losses), _length(trial.problem, MAX_TERMS)
        if longest > length and trial.losses.argmin() > _CUT_SHORT * length:
            trial = validate(trial.problem, trial.order, trial.noise, longest)
    return trial, winner, tried


def _pools(
    sample: Rows, columns: list[int], settings: Settings
) -> Iterator[tuple[Basis, Axis, Pool]]:
    """A user who fixes the basis and the length gets that list, on the plain range axis."""
    orders = distinct_orders(sample.table, columns)
    described = sample.schema.columns
    curved = any(isinstance(described[c], Number) and orders[c] > 1 for c in columns)
    fixed = len(settings.bases) == 1 and settings.n_terms is not None
    axes = [Axis.RANGE] if fixed or not curved else [Axis.RANGE, Axis.RANK]
    at_least = settings.n_terms or 1
    budget = max(min(_BUDGET, _BUDGET_A_ROW * int(sample.count)), 2 * at_least)
    wide = len(columns) > _NARROW
    leaders = leading_columns(sample, columns) if wide else []
    blocks = {}
    for axis in axes:
        words = Vocabulary(sample.schema, axis, orders)
        blocks[axis] = blocks_within(words, budget, at_least)
        if leaders:
            blocks[axis] = merged(blocks[axis], blocks_within(words.only(leaders), budget // 3))
    for basis, axis in product(settings.bases if curved else settings.bases[:1], axes):
        yield basis, axis, build_pool(blocks[axis], basis)


def _length(problem: Problem, longest: int = _LONGEST) -> int:
    """The steps to take: as many as asked for, or else as the rows can support."""
    training, settings = problem.training, problem.settings
    supported = int(np.clip(min(0.6 * training.count, len(training.y) - 1), 1, longest))
    return min(settings.n_terms or supported, len(problem.pool.terms)) + settings.intercept
