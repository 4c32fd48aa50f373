"""Code lengths, which section 6 of the 2013 paper proposes as the measure of complexity."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.fitted.mixture import log_student_density

RESOLUTION = 0.01
"""Targets are coded to this share of their SD, so that lengths do not depend on units."""
_ESCAPE = 1e-3


def code_lengths(
    y: Floats, log_densities: Floats, means: Floats, sds: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """The bits for each target under a predictor, and under the plain baseline.

    The baseline is the Student-t prediction from the mean, SD and count of the targets seen.
    The predictor's code keeps a rare escape to it, so that no value is impossible to code.
    """
    step = RESOLUTION * max(y.std(), sds.max())
    if step == 0:
        return np.zeros(len(y)), np.zeros(len(y))
    dof = np.maximum(counts - 1, 1)
    scales = np.maximum(sds * np.sqrt((counts + 1) / dof), step)
    plain = log_student_density((y - means) / scales, dof) - np.log(scales)
    ours = np.logaddexp(log_densities + np.log1p(-_ESCAPE), plain + np.log(_ESCAPE))
    bits, plain_bits = np.maximum(-(np.array([ours, plain]) + np.log(step)) / np.log(2), 0)
    return bits, plain_bits
