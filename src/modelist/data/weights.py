"""Weights that a flexible list can believe.

Noisy rows that are taken at many times their worth look free of noise, and get fitted exactly.
"""

import numpy as np

from modelist.common.arrays import Floats

_HEAVIEST = 8  # in typical rows; one heavier would decide every choice by itself


def tempered(weights: Floats, unit: float = 1.0, count: float = 0.0) -> tuple[Floats, float]:
    """Cap the weights, and divide them by their mean if it is over 1. Return that divisor too.

    Earlier rows, if any, add up to `count` after they were divided by `unit`.
    """
    weights = np.minimum(weights, _HEAVIEST * max(float(np.median(weights)), unit))
    unit = max(float((count * unit + weights.sum()) / (count + len(weights))), 1.0)
    return weights / unit, unit
