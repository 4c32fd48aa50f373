"""SOAP (Vyas and others, 2024): Adam's steps, in the eigenvectors of a layer's gradients.

With G the gradient, the axes are those of the running means of GG' and G'G.
"""

import numpy as np
from scipy.linalg.lapack import ssyevd

from modelist.common.arrays import Floats
from modelist.common.jit import bare_kernel

_MOMENTUM, _MEMORY = 0.9, 0.99
_KEPT = 0.3  # of the sums of GG' and G'G, from one set of axes to the next


@bare_kernel
def _adam(gradient: Floats, means: Floats, squares: Floats, scale: float) -> None:
    """Update the running means, and replace the gradient by the step."""
    real = np.float32
    for i in range(len(gradient)):
        for j in range(gradient.shape[1]):
            means[i, j] += real(1 - _MOMENTUM) * (gradient[i, j] - means[i, j])
            squares[i, j] += real(1 - _MEMORY) * (gradient[i, j] ** 2 - squares[i, j]) + real(1e-20)
            gradient[i, j] = real(scale) * means[i, j] / np.sqrt(squares[i, j])


class Soap:
    """The steps of one layer. Its running means are kept on its own axes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._means, self._squares = np.zeros((2, *shape), dtype=np.float32)
        self._axes: list[Floats] = [np.eye(size, dtype=np.float32) for size in shape]
        self._spreads = [0 * axes for axes in self._axes]
        self._count, self._next_turn = 0, 1

    def step(self, gradient: Floats, rate: float) -> Floats:
        self._count = count = self._count + 1
        if count % 2:
            for spread, side in zip(self._spreads, (gradient, gradient.T), strict=True):
                spread += side @ side.T
        if count == self._next_turn:
            self._turn()
            self._next_turn += round(4 * count**0.5)  # the axes settle, and cost much to find
        left, right = self._axes
        step = left.T @ gradient @ right
        unbiasing = (1 - _MEMORY**count) ** 0.5 / (1 - _MOMENTUM**count)
        _adam(step, self._means, self._squares, rate * unbiasing)
        return left @ step @ right.T

    def _turn(self) -> None:
        fresh = [ssyevd(spread)[1] for spread in self._spreads]
        left, right = (new.T @ old for new, old in zip(fresh, self._axes, strict=True))
        self._means, self._squares = (
            left @ self._means @ right.T,
            left**2 @ self._squares @ right.T**2,
        )
        self._axes, self._spreads = fresh, [_KEPT * spread for spread in self._spreads]
