"""The prior on the coefficients of a working set: N(0, noise variance / precision), by atom."""

import numpy as np
from scipy.linalg import lapack

from modelist.common.arrays import Floats
from modelist.search.sequential.moments import Moments

FIRST_SCALE = 0.3
ROUNDS = 3
POWERS = np.array([0.7, 1.0, 1.4, 2.0, 2.8, 4.0])
_SCALE_WEIGHT = 0.1  # the first scale counts for this many coefficients


def learn_precisions(
    moments: Moments, plausibility: Floats, shrinkage: float | str
) -> tuple[Floats, Floats]:
    """Each atom's prior precision, and its usefulness: the square of its t statistic.

    The prior variances follow a trend, scale × plausibility^power. Each round of MacKay's update
    fits that trend, and moves each variance up to half way from it to what its own atom asks for.
    """
    if not len(plausibility):
        return plausibility, plausibility
    floor = moments.floor
    if not isinstance(shrinkage, str):
        precisions = shrinkage + floor
        return precisions, _posterior(moments, precisions)[2]
    precisions = 1 / (FIRST_SCALE * plausibility) + floor
    shapes = plausibility ** POWERS[:, None]
    for _ in range(ROUNDS):
        signal, determined, usefulness = _posterior(moments, precisions)
        scales = (signal / shapes).sum(axis=1) + _SCALE_WEIGHT * FIRST_SCALE
        trends = shapes * scales[:, None] / (determined.sum() + _SCALE_WEIGHT)
        trend = trends[(np.log(trends) @ determined).argmin()]
        precisions = (1 + determined) / (trend + signal) + floor
    return precisions, usefulness


def _posterior(moments: Moments, precisions: Floats) -> tuple[Floats, Floats, Floats]:
    """By coefficient: its square over the noise variance, the data's share in it, and t²."""
    factor = np.linalg.cholesky(moments.scatter[:-1, :-1] + np.diag(precisions))
    whitener = lapack.dtrtri(factor.T)[0].T
    effects = whitener @ moments.scatter[-1, :-1]
    squares, variances = (effects @ whitener) ** 2, np.einsum("ij,ij->j", whitener, whitener)
    determined = np.maximum(1 - variances * precisions, 0.0)
    residual = moments.left_after(effects @ effects + squares @ precisions)
    signal = squares * (max(moments.dof - determined.sum(), 1.0) / residual)
    return signal, determined, signal / variances
