"""Where on its list a predictor picks its models: section 4.2 of the 2013 paper."""

import numpy as np
from numpy.typing import ArrayLike

from modelist.common.arrays import Floats, Ints

HEALTHY, BAILING_OUT, BAILING_IN = "healthy", "bailing out", "bailing in"


def end_shares(sizes: Ints, weights: Floats, smallest: int, largest: int) -> tuple[float, float]:
    """The shares of `weights` at the small end of a list and at its large end.

    An end reaches a tenth of the way along, but at most three terms and at least one: an odd
    function has no use for a last term that is even.
    """
    reach = np.clip((largest - smallest) / 10, 1, 3)
    shares = weights / weights.sum()
    return float(shares @ (sizes <= smallest + reach)), float(shares @ (sizes >= largest - reach))


def histogram_verdict(counts: ArrayLike) -> str:
    """Read a histogram of chosen models, smallest first, as the paper does: by its shape alone."""
    weights = np.asarray(counts, dtype=float)
    small, large = end_shares(np.arange(len(weights)), weights, 0, len(weights) - 1)
    if max(small, large) <= 0.5:
        return HEALTHY
    return BAILING_OUT if small >= large else BAILING_IN
