"""Choose the basis, the axis and the order of a list by cross-validation."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from modelist.common.progress import progress
from modelist.common.random import spaced_rows
from modelist.data.rows import Rows
from modelist.data.table import Axis
from modelist.search.nested.cross_validation import CrossValidation, FoldedPool, cross_validate
from modelist.search.nested.pool import Blocks, Pool, blocks_within, distinct_orders
from modelist.search.nested.screening import leading_columns, screened
from modelist.search.nested.settings import MAX_TERMS, NestedSettings

SAMPLE_ROWS = 4_000
"""Lists are compared on at most this many rows; the winner then gets them all."""
_BUDGET, _BUDGET_A_ROW = 800, 4
_NARROW = 4  # with more columns than this, the budget leaves out products that may matter
_LONGEST = 300
_CUT_SHORT = 0.8  # a winner whose best model lies this far along its list is given a longer one
_FIRST_NOISE = 0.3
# The best of many noisy scores flatters itself, so a longer or a later list must win clearly.
_SIZE_PRIOR, _MARGIN = 2.0, 1.0


class TriedList(NamedTuple):
    """One way to build a list, and its best model's out-of-fold error."""

    basis: str
    axis: str
    order: str
    rmse: float


def choose(
    rows: Rows, columns: Iterable[int], settings: NestedSettings
) -> tuple[CrossValidation, TriedList, list[TriedList]]:
    """The winner's cross-validation on all the rows, the winner, and everything that was tried."""
    sample = rows.take(spaced_rows(len(rows.y), SAMPLE_ROWS)) if len(rows.y) > SAMPLE_ROWS else rows
    orders = distinct_orders(sample.table, list(columns))
    blocks, curved = _blocks(sample, orders, settings), max(orders.values(), default=0) > 1
    # A user who fixes the basis and the length gets that list, on the plain range axis.
    fixed = len(settings.bases) == 1 and settings.n_terms is not None
    axes = [Axis.RANGE] if fixed or not curved else [Axis.RANGE, Axis.RANK]
    ways = list(product(settings.bases if curved else settings.bases[:1], axes))
    noise = _FIRST_NOISE if settings.noise_sd is None else settings.noise_sd**2
    tried, to_beat = [], -np.inf
    with progress("Choosing the list", len(ways) + (sample is not rows)) as advance:
        for basis, axis in ways:
            pool = screened(Pool.of(blocks, rows.schema, basis, axis), rows)
            folded = FoldedPool(sample, pool, settings)
            for order in settings.orders:
                found = cross_validate(folded, order, noise, _length(folded))
                rmse = float(np.sqrt(found.losses.min()))
                tried.append(TriedList(basis.name, axis.name.lower(), order, rmse))
                if (score := found.scores(_SIZE_PRIOR).max()) > to_beat:
                    best, winner, noise, to_beat = found, tried[-1], found.noise, score + _MARGIN
            advance(1)
        if sample is not rows:
            folded = replace(best.folded, rows=rows)
            best = cross_validate(folded, best.order, noise, _length(folded))
        length, longest = len(best.losses), _length(best.folded, MAX_TERMS)
        if longest > length and best.losses.argmin() > _CUT_SHORT * length:
            best = cross_validate(best.folded, best.order, best.noise, longest)
    return best, winner, tried


def _blocks(sample: Rows, orders: dict[int, int], settings: NestedSettings) -> Blocks:
    """The pool's terms. The leading columns get further curves and products."""
    at_least = settings.n_terms or 1
    budget = max(min(_BUDGET, _BUDGET_A_ROW * round(sample.count)), 2 * at_least)
    blocks = blocks_within(sample.schema, orders, budget, at_least)
    if len(orders) > _NARROW and (leaders := leading_columns(sample, list(orders))):
        further = blocks_within(sample.schema, {c: orders[c] for c in leaders}, budget // 3)
        for tier, terms in further.items():
            blocks[tier] = list(dict.fromkeys(blocks.get(tier, []) + terms))
    return blocks


def _length(folded: FoldedPool, longest: int = _LONGEST) -> int:
    """The steps to take: as many as asked for, or else as the rows can support."""
    rows, settings = folded.rows, folded.settings
    supported = int(np.clip(min(0.6 * rows.count + 1e-6, len(rows.y) - 1), 1, longest))
    return min(settings.n_terms or supported, len(folded.pool.terms)) + settings.intercept
