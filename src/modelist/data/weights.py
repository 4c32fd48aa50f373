"""What a row's weight means."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import check_choice

WEIGHTINGS = ("relative", "precision", "counts")
_LEAST_SIZE = 3.0


def as_counts(weights: Floats, weighting: str) -> Floats:
    """Scale weights so that a search may take them as counts of rows.

    Relative weights then add up to Kish's (1965) effective sample size, (Σw)² / Σw². That gives
    the right variances for survey weights, and safe ones for precisions. Precisions average 1.
    """
    if check_choice("weighting", weighting, WEIGHTINGS) == "counts":
        return weights
    weights = weights / weights.max()
    size = float(np.count_nonzero(weights))
    if weighting == "relative":
        size = max(weights.sum() ** 2 / (weights @ weights), min(size, _LEAST_SIZE))
    scaled: Floats = weights * (size / weights.sum())
    return scaled
