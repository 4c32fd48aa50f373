"""The shortest blend of some vectors, by Lawson and Hanson's non-negative least squares.

Solving [vectors; 1] u = [0; 1] for u ≥ 0 gives the blend w = u / sum(u) exactly. SciPy's `nnls`
finds the same, but one problem a call and at several times the cost, which would dominate a study.
"""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import fast_kernel, inner_kernel

_ROUNDING = 1e-14
_STEPS_A_VECTOR = 30


@fast_kernel
def shortest_blends(vectors: Floats, weights: Floats) -> None:
    """Fill `weights` (problems, vectors), up to a factor, from `vectors` (problems, vectors, rows).

    Vectors are scaled to unit length first, so they may differ in size by any amount.
    """
    _, count, n_rows = vectors.shape
    system, lengths = np.empty((count, n_rows + 1)), np.empty(count)
    for problem in range(len(vectors)):
        found, least = weights[problem], np.inf
        for k in range(count):
            length = np.sqrt(_dot(vectors[problem, k], vectors[problem, k]))
            lengths[k] = length if length < np.inf else np.inf
            least = min(least, lengths[k])
        if not 0 < least < np.inf:  # some are perfect, or all are useless
            for k in range(count):
                found[k] = lengths[k] == least
            continue
        for k in range(count):
            scale = 1 / lengths[k]
            for row in range(n_rows):
                system[k, row] = vectors[problem, k, row] * scale if scale else 0.0
            system[k, n_rows] = least * scale
        _solve(system, found)
        for k in range(count):
            found[k] *= system[k, n_rows]


@fast_kernel
def _solve(system: Floats, u: Floats) -> None:
    """Bring in the vector that helps most, refit, and drop any that the refit turns negative."""
    count, width = system.shape
    basis, triangle = np.empty((count, width)), np.empty((count, count))
    active, trial, residual = np.empty(count, np.int64), np.empty(count), np.zeros(width)
    barred = np.zeros(count, np.bool_)
    residual[-1], size = 1.0, int(np.int64(0))  # a literal would compile `_refit` twice
    for k in range(count):
        u[k] = 0.0
    for _ in range(_STEPS_A_VECTOR * count):
        best, steepest = -1, _ROUNDING
        for k in range(count):
            slope = 0.0 if u[k] > 0 or barred[k] else _dot(system[k], residual)
            if slope > steepest:
                best, steepest = k, slope
        if best < 0 or size == count:
            return
        active[size] = best
        size = _refit(system, active, size, basis, triangle, trial, u)
        barred[best] = u[best] == 0  # its promise was only rounding
        for row in range(width):
            residual[row] = row == width - 1
        for place in range(size):
            _subtract(residual, basis[place, width - 1], basis[place])


@inner_kernel
def _refit(
    system: Floats,
    active: Ints,
    size: int,
    basis: Floats,
    triangle: Floats,
    trial: Floats,
    u: Floats,
) -> int:
    """Move u toward the fit that includes `active[size]`, and return how many stay active."""
    valid, size, width = size, size + 1, system.shape[1]
    while True:
        for place in range(valid, size):  # Gram-Schmidt, twice over to stay orthogonal
            vector = basis[place]
            for row in range(width):
                vector[row] = system[active[place], row]
            for repeat in range(2):
                for earlier in range(place):
                    overlap = _dot(basis[earlier], vector)
                    triangle[earlier, place] = overlap + (triangle[earlier, place] if repeat else 0)
                    _subtract(vector, overlap, basis[earlier])
            triangle[place, place] = length = np.sqrt(_dot(vector, vector))
            if length < _ROUNDING and u[active[place]] == 0:
                return place
            for row in range(width):
                vector[row] /= length
        step, blocker = 1.0, -1
        for place in range(size - 1, -1, -1):
            value = basis[place, width - 1]
            for later in range(place + 1, size):
                value -= triangle[place, later] * trial[later]
            trial[place] = value = value / triangle[place, place]
            now = u[active[place]]
            reach = now / (now - value) if now > 0 else 0.0
            if value <= 0 and reach <= step:
                step, blocker = reach, place
        for place in range(size):
            u[active[place]] = max(u[active[place]] + step * (trial[place] - u[active[place]]), 0.0)
        if blocker < 0:
            return size
        u[active[blocker]], valid, size = 0.0, blocker, size - 1
        for place in range(blocker, size):
            active[place] = active[place + 1]


@inner_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for row in range(len(first)):
        total += first[row] * second[row]
    return total


@inner_kernel
def _subtract(values: Floats, multiple: float, other: Floats) -> None:
    for row in range(len(values)):
        values[row] -= multiple * other[row]
