"""The prior on the coefficients of a working set: N(0, noise variance / precision), by atom."""

import numpy as np
from scipy.linalg import lapack

from modelist.common.arrays import Floats
from modelist.search.sequential.moments import Moments, cholesky

FIRST_SCALE = 0.3
MOST_ROUNDS = 5
SETTLED = 0.7  # a round that leaves this share of the noise variance, or more, is the last
SPENT = 0.25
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
        signal, variances, _, _ = _posterior(moments, precisions)
        return precisions, signal / variances
    precisions = 1 / (FIRST_SCALE * plausibility) + floor
    log_shapes = POWERS[:, None] * np.log(plausibility)
    inverse_shapes, last_noise = np.exp(-log_shapes), np.inf
    for turn in range(MOST_ROUNDS):
        signal, variances, determined, noise = _posterior(moments, precisions)
        spent = determined.sum()
        scales = (inverse_shapes @ signal + _SCALE_WEIGHT * FIRST_SCALE) / (spent + _SCALE_WEIGHT)
        best = (log_shapes @ determined + spent * np.log(scales)).argmin()
        precisions = (1 + determined) / (scales[best] / inverse_shapes[best] + signal) + floor
        # With few rows to spare, further rounds would only talk the noise down.
        if noise >= SETTLED * last_noise or (turn and spent > SPENT * moments.dof):
            break
        last_noise = noise
    return precisions, signal / variances


def _posterior(moments: Moments, precisions: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Each coefficient's signal, unscaled variance and the data's share in it; then the noise.

    The signal is the coefficient's square over the noise variance.
    """
    factor = cholesky(moments.scatter[:-1, :-1].copy(), precisions)
    whitener = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    effects = whitener @ moments.scatter[-1, :-1]
    squares, variances = (effects @ whitener) ** 2, np.einsum("ij,ij->j", whitener, whitener)
    determined = np.maximum(1 - variances * precisions, 0.0)
    residual = moments.left_after(effects @ effects + squares @ precisions)
    noise = float(residual / max(moments.dof - determined.sum(), 1))
    return squares / noise, variances, determined, noise
