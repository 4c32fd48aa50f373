"""What a row's weight means."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import check_choice

WEIGHTINGS = ("relative", "precision", "counts")
_LEAST_SIZE = 3.0
_HEAVIEST = 8  # in typical rows; one heavier would decide every choice by itself


def tempered(
    weights: Floats, worth: Floats | float = 1.0, unit: float = 1.0, count: float = 0.0
) -> tuple[Floats, float]:
    """Cap the weights, and divide them by their mean if it is over 1. Return that divisor too.

    Each row is `worth` some share of a row. Earlier rows, if any, add up to `count` after they
    were divided by `unit`.
    """
    weights = worth * np.minimum(weights, _HEAVIEST * max(float(np.median(weights)), unit))
    n_rows = np.broadcast_to(worth, weights.shape).sum()
    unit = max(float((count * unit + weights.sum()) / (count + n_rows)), 1.0)
    return weights / unit, unit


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
