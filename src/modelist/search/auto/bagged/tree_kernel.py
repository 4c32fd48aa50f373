"""Grow a few trees of gradient boosting (Friedman, 2001), level by level, from histograms.

A split is the one that explains most of the gradient's sum of squares, and a leaf then takes a
share of a Newton step. Each level looks at a few features, and at a random, coarse grid of each.
That is far quicker than looking at all, and the average of several such sums is smoother.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import bare_kernel, leaf_kernel

DEPTH = 8
N_CODES = 256
LEAST_ROWS = 2
"""In a leaf, so that none stands for one row."""
_GRID = 16
_WHOLE = 2.0**30  # the sum of the gradients' sizes, once they are whole numbers
_RATE, _RIDGE, _MAX_STEP = 0.2, 3.0, 3.0


# A leaf's rule: its feature, the least code that goes right, how many more do, and the two leaves.
_FEATURE, _CUT, _SPAN, _LEFT, _RIGHT = range(5)


class Codes(NamedTuple):
    """Each row's place in the order of a feature's values or, if not `ordered`, its level."""

    values: Ints  # uint8, of shape (features, rows)
    sizes: Ints
    ordered: Bools


class Nodes(NamedTuple):
    """Each has the shape (trees, nodes). A row goes right from code `cuts` on, or at that level."""

    features: Ints
    cuts: Ints
    children: Ints  # the left one, or 0 at a leaf
    values: Floats
    gains: Floats  # in the sum of squares, of gradients whose sizes have a fixed sum


class Room(NamedTuple):
    """Scratch space. A pair has a sum of gradients in its high 32 bits, and a count in the low."""

    leaves: Ints  # each row's
    pairs: Ints  # each row's
    cells: Ints  # each code's, in the histograms
    histograms: Ints  # (cells, leaves)
    sums: Floats  # four rows, with a place for each leaf, as all that follow have
    gains: Floats
    nodes: Ints
    rules: Ints  # a row for each of the five names above

    @classmethod
    def of(cls, n_rows: int) -> "Room":
        most = 2**DEPTH
        return cls(
            np.zeros(n_rows, dtype=np.uint8),
            np.zeros(n_rows, dtype=np.int64),
            np.zeros(N_CODES, dtype=np.uint8),
            np.zeros((N_CODES, most // 2 + 8), dtype=np.int64),  # not a power of two, for caches
            np.zeros((4, most), dtype=np.float32),
            np.zeros(most, dtype=np.float32),
            np.zeros(most, dtype=np.int64),
            np.zeros((5, most), dtype=np.uint32),
        )


# Inlined, or a fresh compilation and the cache would run two copies that round ties differently.
@leaf_kernel
def _offer(codes: Codes, room: Room, feature: int, shift: float, n_leaves: int) -> None:
    """Give each leaf the feature's best split, if that gains more than the one that it has."""
    size, ordered = codes.sizes[feature], codes.ordered[feature]
    histograms, sums = room.histograms, room.sums
    width = -(-size // _GRID) if ordered else 1
    offset = int(shift * width)
    n_cells, ridge = (size - 1 + offset) // width + 1, np.float32(_RIDGE)
    for cell in range(n_cells):
        for code in range(max(cell * width - offset, 0), min((cell + 1) * width - offset, size)):
            room.cells[code] = cell
        for leaf in range(n_leaves):
            histograms[cell, leaf] = 0
    for row in range(len(room.leaves)):
        histograms[room.cells[codes.values[feature, row]], room.leaves[row]] += room.pairs[row]
    for leaf in range(n_leaves):
        sums[0, leaf] = sums[1, leaf] = sums[2, leaf] = sums[3, leaf] = 0
    for cell in range(n_cells):
        for leaf in range(n_leaves):
            sums[0, leaf] += np.float32(np.int32(histograms[cell, leaf] >> 32))
            sums[1, leaf] += np.float32(np.int32(histograms[cell, leaf]))
    kept = np.float32(ordered)
    for cell in range(n_cells - 1, 0, -1):
        for leaf in range(n_leaves):
            total, count = sums[0, leaf], sums[1, leaf]
            sums[2, leaf] = right = kept * sums[2, leaf] + np.float32(
                np.int32(histograms[cell, leaf] >> 32)
            )
            sums[3, leaf] = n_right = kept * sums[3, leaf] + np.float32(
                np.int32(histograms[cell, leaf])
            )
            gain = right**2 / (n_right + ridge) + (total - right) ** 2 / (count - n_right + ridge)
            gain -= total**2 / (count + ridge)
            if (gain > room.gains[leaf]) & (min(n_right, count - n_right) >= LEAST_ROWS):
                room.gains[leaf], room.rules[_FEATURE, leaf] = gain, feature
                room.rules[_CUT, leaf] = cell * width - offset


@leaf_kernel
def _divide(codes: Codes, room: Room, nodes: Nodes, tree: int, n_leaves: int) -> int:
    """Split each leaf that has a rule. Its left part keeps its number. Return the leaves' count."""
    rules, count = room.rules, n_leaves
    for leaf in range(n_leaves):
        rules[_LEFT, leaf] = rules[_RIGHT, leaf] = leaf
        if room.gains[leaf] > 0:
            node, child = room.nodes[leaf], 2 * count - 1
            nodes.features[tree, node], nodes.cuts[tree, node] = (
                rules[_FEATURE, leaf],
                rules[_CUT, leaf],
            )
            nodes.children[tree, node], nodes.gains[tree, node] = child, room.gains[leaf]
            room.nodes[leaf], room.nodes[count] = child, child + 1
            rules[_SPAN, leaf], rules[_RIGHT, leaf] = (
                N_CODES * codes.ordered[rules[_FEATURE, leaf]],
                count,
            )
            count += 1
    for row in range(len(room.leaves)):
        own = room.leaves[row]
        # A code below the cut wraps round. A branch would be mispredicted half of the time.
        past = np.uint32(codes.values[rules[_FEATURE, own], row] - rules[_CUT, own])
        room.leaves[row] = rules[np.uint64(_LEFT + (past <= rules[_SPAN, own])), own]
    return count


@bare_kernel
def boost(
    codes: Codes,
    room: Room,
    nodes: Nodes,
    tried: Ints,
    shifts: Floats,
    pulls: Floats,
    curvatures: Floats,
    fit: Floats,
) -> None:
    """Fill `nodes`, and add the trees to `fit`, for a loss that is quadratic in it.

    `pulls` are minus its slopes, and a row counts if it has curvature. `tried` and `shifts` have
    the shape (trees, levels, features a level), and give the features and their grids' places.
    """
    sums = room.sums
    for tree in range(len(tried)):
        n_leaves, room.nodes[0], mass = 1, 0, 1e-300
        for row in range(len(fit)):
            mass += abs(pulls[row])
        for row in range(len(fit)):
            gradient = np.int64(np.int32(pulls[row] * (_WHOLE / mass)))
            room.leaves[row], room.pairs[row] = 0, (gradient << 32) + (curvatures[row] > 0)
        for level in range(DEPTH):
            for leaf in range(n_leaves):
                room.gains[leaf] = 0
            for k in range(tried.shape[2]):
                _offer(codes, room, tried[tree, level, k], shifts[tree, level, k], n_leaves)
            n_leaves = _divide(codes, room, nodes, tree, n_leaves)
        for leaf in range(n_leaves):
            sums[0, leaf], sums[1, leaf] = 0, _RIDGE
        for row in range(len(fit)):
            sums[0, room.leaves[row]] += pulls[row]
            sums[1, room.leaves[row]] += curvatures[row]
        for leaf in range(n_leaves):
            sums[0, leaf] = _RATE * min(max(sums[0, leaf] / sums[1, leaf], -_MAX_STEP), _MAX_STEP)
            nodes.values[tree, room.nodes[leaf]] = sums[0, leaf]
        for row in range(len(fit)):
            fit[row] += sums[0, room.leaves[row]]
            pulls[row] -= sums[0, room.leaves[row]] * curvatures[row]
