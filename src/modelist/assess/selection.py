"""Where on its list a predictor picks its models: section 4.2 of the 2013 paper."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modelist.common.arrays import Floats, Ints

HEALTHY, BAILING_OUT, BAILING_IN = "healthy", "bailing out", "bailing in"
INTERIOR = "interior"  # a shape alone cannot show that a list is healthy


class Ends(NamedTuple):
    """The shares of picks in each part of a list, by the size of the model."""

    tiny: float  # the first two sizes
    small: float  # the first tenth
    large: float  # the last sixth
    upper: float  # the last third


def end_shares(sizes: Ints, weights: Floats, smallest: int, largest: int) -> Ends:
    """Weigh the picks in each part.

    A part spans at least two sizes, since an odd function has no use for a last term that is even.
    """
    length = largest - smallest
    regions = (
        sizes <= smallest + 1,
        sizes <= smallest + max(length / 10, 1),
        sizes >= largest - max(length / 6, 1),
        sizes >= largest - max(length / 3, 1),
    )
    return Ends(*(float(weights @ region / weights.sum()) for region in regions))


def histogram_verdict(counts: ArrayLike) -> str:
    """Read a histogram of chosen models, smallest first, as the paper does: by its shape alone."""
    weights = np.asarray(counts, dtype=float)
    ends = end_shares(np.arange(len(weights)), weights, 0, len(weights) - 1)
    if ends.small > 0.5 and weights.argmax() == 0:  # a mode just inside the list is a nice one
        return BAILING_OUT
    at_the_top = ends.upper > 0.5 and weights.argmax() == len(weights) - 1
    return BAILING_IN if at_the_top or ends.large > 0.5 else INTERIOR
