"""Kernels that fit every model of a subtree, and then sum the moments of their slopes.

A model's children add one later candidate each. The columns not yet decided, and the target,
are held as the triangle R of a QR factorisation. Taking the next column into the model only drops
the first row; leaving it out rotates that row into the rest. Most models have one or two columns
left, so the mean cost of a model does not grow with the number of columns. Each triangle descends
from the first by one orthogonal step a column, so rounding cannot build up along the walk.

Many subtrees of one shape are walked in step, as lanes: the last axis of every array. That turns
short, branching loops into vector instructions. `steps` holds each node's (candidate, depth),
parents first, with the empty model as node 0. The first nodes form a chain whose candidates each
lane takes or skips, as `taken` says; its last row, all ones, serves for the remaining nodes.
The walk never returns to a node of the chain, so those share one level of working memory.
"""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel, inline_kernel
from modelist.search.subsets.triangle import ALIASED

_TINY = 1e-100  # added to a pivot, so that rotating zero into zero changes nothing


@inline_kernel
def _copy_row(values: Floats | Ints, source: int, row: int) -> None:
    for lane in range(values.shape[1]):
        values[row, lane] = values[source, lane]


@inline_kernel
def _copy_block(factors: Floats, source: int, level: int, start: int) -> None:
    if source != level:
        for i in range(start, factors.shape[1]):
            for k in range(i, factors.shape[1]):
                for lane in range(factors.shape[3]):
                    factors[level, i, k, lane] = factors[source, i, k, lane]


@fast_kernel
def _rotate_in(block: Floats, start: int, work: Floats) -> None:
    """Rotate the row in `work` into `block` from `start` on. Its two last rows are scratch."""
    size, n_lanes = block.shape[0], block.shape[2]
    cos, sin = size, size + 1
    for i in range(start, size):
        for lane in range(n_lanes):
            held, incoming = block[i, i, lane] + _TINY, work[i, lane]
            length = np.sqrt(held * held + incoming * incoming)
            inverse = 1 / length
            work[cos, lane], work[sin, lane] = held * inverse, incoming * inverse
            block[i, i, lane] = length
        for k in range(i + 1, size):
            for lane in range(n_lanes):
                held, incoming = block[i, k, lane], work[k, lane]
                block[i, k, lane] = work[cos, lane] * held + work[sin, lane] * incoming
                work[k, lane] = work[cos, lane] * incoming - work[sin, lane] * held


@fast_kernel
def _take_column(block: Floats, column: int, taken: Floats, rows: Floats, work: Floats) -> bool:
    """Put the column's row in `rows` where a lane uses it, else in `work`. True if all use it."""
    size, n_lanes = block.shape[0], block.shape[2]
    n_used = 0
    for lane in range(n_lanes):
        pivot = block[column, column, lane] * taken[lane]
        rows[0, lane] = 1 / pivot if pivot > ALIASED else 0.0
        n_used += pivot > ALIASED
    for k in range(column + 1, size):
        for lane in range(n_lanes):
            value = block[column, k, lane]
            rows[k - column, lane] = value * rows[0, lane]
            work[k, lane] = 0.0 if rows[0, lane] > 0 else value
    return bool(n_used == n_lanes)


@fast_kernel
def descend(
    starts: Ints,
    steps: Ints,
    taken: Floats,
    factors: Floats,
    ranks: Ints,
    unexplained: Floats,
    log_determinants: Floats,
    rows: Floats,
) -> None:
    """Fit each node, given the whole problem in `factors[0]`, and a level for each later depth.

    `rows` gets, for each node's new columns, 1 / pivot and the rest of the row over the pivot, or
    zeros where the column is skipped or aliased. `log_determinants` is left alone if it is empty.
    """
    size, n_lanes = factors.shape[2], factors.shape[3]
    target, cell, n_chained = size - 1, 0, len(taken) - 2
    work = np.empty((size + 2, n_lanes))
    # By depth: the latest node, the level that holds its triangle, and its first undecided column.
    latest = np.zeros((len(factors) + n_chained, 3), np.int64)
    for node in range(1, len(steps)):
        candidate, depth = steps[node, 0], steps[node, 1]
        start, stop, mask = starts[candidate], starts[candidate + 1], min(node, len(taken) - 1)
        parent, source, done = latest[depth - 1, 0], latest[depth - 1, 1], latest[depth - 1, 2]
        above, level = max(depth - 1 - n_chained, 0), max(depth - n_chained, 0)
        if done < start:
            _copy_block(factors, source, above, start)
            for row in range(done, start):
                for k in range(start, size):
                    for lane in range(n_lanes):
                        work[k, lane] = factors[source, row, k, lane]
                _rotate_in(factors[above], start, work)
            source = above
            latest[depth - 1, 1], latest[depth - 1, 2] = source, start

        _copy_row(ranks, parent, node)
        if len(log_determinants):
            _copy_row(log_determinants, parent, node)
        for column in range(start, stop):
            if len(log_determinants):
                for lane in range(n_lanes):
                    pivot = max(factors[source, column, column, lane], ALIASED)
                    log_determinants[node, lane] += 2 * np.log(pivot) * taken[mask, lane]
            if not _take_column(factors[source], column, taken[mask], rows[cell:], work):
                _copy_block(factors, source, level, column + 1)
                _rotate_in(factors[level], column + 1, work)
                source = level
            for lane in range(n_lanes):
                ranks[node, lane] += rows[cell, lane] > 0
            cell += size - column

        for i in range(stop, size):
            for lane in range(n_lanes):
                unexplained[node, lane] += factors[source, i, target, lane] ** 2
        latest[depth, 0], latest[depth, 1], latest[depth, 2] = node, source, stop


@fast_kernel
def ascend(
    starts: Ints,
    steps: Ints,
    n_chained: int,
    rows: Floats,
    weights: Floats,
    factor: Floats,
    squared: Floats,
    spread: Floats,
    sums: Floats,
    subtree_weights: Floats,
) -> None:
    """Sum over the nodes, children first, leaving the weighted moments in `sums[0]`.

    Back-substitution makes a slope linear in z = (later slopes, -s), plus independent noise of
    variance σ²s / pivot². So a whole subtree's sums of z and zz' give those of the slope above it.
    For each level, `sums` holds the upper triangle of zz' with z as a last column, and in its
    last row the sums of the weight and of σ²s.
    """
    size, n_lanes, cell = sums.shape[1] - 1, sums.shape[3], len(rows)
    target = size - 1
    for node in range(len(steps) - 1, -1, -1):
        candidate, depth = steps[node, 0], steps[node, 1]
        level = max(depth - n_chained, 0)
        for lane in range(n_lanes):
            sums[level, size, 0, lane] += weights[node, lane]
            sums[level, size, 1, lane] += weights[node, lane] * spread[node, lane]
        for lane in range(n_lanes):
            sums[level, target, size, lane] -= weights[node, lane] * factor[node, lane]
            sums[level, target, target, lane] += weights[node, lane] * squared[node, lane]
        if node == 0:
            return
        start, stop = starts[candidate], starts[candidate + 1]
        # Without children, the slopes between this candidate and the target are all zero.
        childless = node + 1 == len(steps) or steps[node + 1, 1] <= depth
        gap = target - stop if childless else 0
        for column in range(stop - 1, start - 1, -1):
            cell -= size - column
            for later in range(column + 1, size - gap):
                j = later if later < stop else later + gap
                slot = cell + j - column
                for other in range(column + 1, size + 1 - gap):
                    k = other if other < stop else other + gap
                    low, high = min(j, k), max(j, k)
                    for lane in range(n_lanes):
                        change = rows[slot, lane] * sums[level, low, high, lane]
                        sums[level, column, k, lane] -= change
            for lane in range(n_lanes):
                noise = sums[level, size, 1, lane] * rows[cell, lane] ** 2
                sums[level, column, column, lane] = noise
            for later in range(column + 1, size - gap):
                j = later if later < stop else later + gap
                slot = cell + j - column
                for lane in range(n_lanes):
                    change = rows[slot, lane] * sums[level, column, j, lane]
                    sums[level, column, column, lane] -= change

        for lane in range(n_lanes):
            subtree_weights[node, lane] = sums[level, size, 0, lane]
        if level == 0:
            continue
        for later in range(start, size + 1 - gap):
            j = later if later < stop else later + gap
            for other in range(later, size + 1 - gap) if j < size else range(2):
                k = other if other < stop or j == size else other + gap
                for lane in range(n_lanes):
                    sums[level - 1, j, k, lane] += sums[level, j, k, lane]
                    sums[level, j, k, lane] = 0.0
