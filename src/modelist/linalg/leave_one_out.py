"""What a linear fit would have done at a row that it had not seen (Allen, 1974)."""

import numpy as np

from modelist.common.arrays import Floats

UNRESOLVED = 1e-6
"""A leverage this near 1 leaves a leave-one-out error to rounding."""


def left_out(in_sample: Floats, leverages: Floats) -> Floats:
    """v / (1 - h), where h is the row's weight times x'P⁻¹x, and P the posterior precision.

    If v is the row's residual, this is its error when left out. If v is the variance of its
    fitted value, this is that variance without the row.
    """
    return np.asarray(in_sample / np.maximum(1 - leverages, UNRESOLVED))
