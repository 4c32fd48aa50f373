"""The prior on the coefficients of a working set: N(0, noise variance / precision), by atom."""

import numpy as np
from scipy.linalg import lapack

from modelist.common.arrays import Floats
from modelist.search.sequential.moments import Moments

FIRST_SCALE = 0.3
ROUNDS = 2
_SCALE_WEIGHT = 0.1  # the first scale counts for this many coefficients


def learn_precisions(
    moments: Moments, plausibility: Floats, shrinkage: float | str
) -> tuple[Floats, Floats]:
    """Each atom's prior precision, and its usefulness: the square of its t statistic.

    The prior variances start in proportion to `plausibility`. Each round of MacKay's update then
    learns their common scale, and moves each about half way to what its own coefficient asks for.
    """
    if not len(plausibility):
        return plausibility, plausibility
    floor = moments.floor
    if not isinstance(shrinkage, str):
        precisions = shrinkage + floor
        signal, doubt = _posterior(moments, precisions)
        return precisions, signal / doubt
    precisions = 1 / (FIRST_SCALE * plausibility) + floor
    for _ in range(ROUNDS):
        signal, doubt = _posterior(moments, precisions)
        determined = np.clip(1 - doubt * precisions, 0, 1)
        scale = (signal / plausibility).sum() + _SCALE_WEIGHT * FIRST_SCALE
        scale /= determined.sum() + _SCALE_WEIGHT
        precisions = (1 + determined) / (scale * plausibility + signal) + floor
    return precisions, signal / doubt


def _posterior(moments: Moments, precisions: Floats) -> tuple[Floats, Floats]:
    """Each coefficient's squared mean and its variance, in units of the noise variance."""
    factor = np.linalg.cholesky(moments.scatter[:-1, :-1] + np.diag(precisions))
    whitener = lapack.dtrtri(factor.T)[0].T
    effects = whitener @ moments.scatter[-1, :-1]
    noise = moments.left_after(effects @ effects) / moments.dof
    return (effects @ whitener) ** 2 / noise, np.einsum("ij,ij->j", whitener, whitener)
