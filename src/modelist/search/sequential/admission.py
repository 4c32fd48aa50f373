"""The slides' test: an atom joins the working set if it lies within τ of the residual."""

from collections.abc import Callable

import numpy as np

from modelist.common.arrays import Floats, Ints

KERNEL_WIDTH = 1.0

# Each distance between two unit vectors, in [0, 2], as a function of their inner product.
DISTANCES: dict[str, Callable[[Floats], Floats]] = {
    "inner": lambda cosine: 2 * (1 - np.abs(cosine)),
    "norm": lambda cosine: np.sqrt(2 - 2 * cosine),
    # A Gaussian kernel on the gap between the vectors, taking whichever sign brings them nearer.
    "kernel": lambda cosine: -2 * np.expm1((np.abs(cosine) - 1) / KERNEL_WIDTH**2),
}
ADMISSIONS = ("all", "best", "stochastic")


def admitted(distances: Floats, tau: float, how: str, rng: np.random.Generator) -> Ints:
    """The atoms that join, nearest first. Those that cannot join have an infinite distance."""
    passing = np.flatnonzero(distances <= tau)
    passing = passing[np.argsort(distances[passing], kind="stable")]
    if how == "stochastic" and len(passing):
        margins = tau - distances[passing]  # the nearest is sure to join, one at τ never does
        return np.compress(rng.random(len(passing)) * margins[0] <= margins, passing)
    return passing[:1] if how == "best" else passing
