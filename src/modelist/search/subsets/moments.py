"""The kernel that sums the moments of the slopes over a tree, from the rows that `descend` left."""

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel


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
