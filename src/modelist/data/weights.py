"""Weights that a flexible list can believe.

Noisy rows that are taken at many times their worth look free of noise, and get fitted exactly.
"""

import numpy as np

from modelist.common.arrays import Floats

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
