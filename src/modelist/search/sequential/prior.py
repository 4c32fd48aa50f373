"""The prior on the coefficients of a working set: N(0, noise variance / precision), by atom.

A step learns it several times over few atoms, so kernels stand in for chains of small array calls.
"""

import numpy as np
from scipy.linalg import blas, lapack

from modelist.common.arrays import Floats
from modelist.common.jit import fast_kernel
from modelist.linalg.cholesky import cholesky
from modelist.search.sequential.sums import Sums

FIRST_SCALE = 0.3
START_SCALES = np.array([[FIRST_SCALE], [300.0], [3000.0]])
START_POWERS = np.array([[1.0], [1.0], [2.8]])
"""A cautious trend, then two bold ones for little noise."""
BOLD_ROWS, BOLD_PRICE = 40, 10.0
MOST_ROUNDS = 5
SETTLED = 0.7  # a round that leaves this share of the noise variance, or more, is the last
SPENT = 0.25
POWERS = np.array([[0.7], [1.0], [1.4], [2.0], [2.8], [4.0]])
_SCALE_WEIGHT = 0.1  # the first scale counts for this many coefficients


def learn_precisions(
    moments: Sums, plausibility: Floats, shrinkage: float | str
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
        signal, variances, *_ = _posterior(moments, precisions, _factor(moments, precisions))
        return precisions, signal / variances
    logs = np.log(plausibility)
    precisions, factor = _best_start(moments, np.exp(-START_POWERS * logs) / START_SCALES + floor)
    shapes, last_noise = np.exp(POWERS * logs), np.inf
    for turn in range(MOST_ROUNDS):
        factor = _factor(moments, precisions) if turn else factor
        signal, variances, determined, spent, noise = _posterior(moments, precisions, factor)
        precisions = _towards_trend(signal, determined, spent, shapes, logs) + floor
        # With few rows to spare, further rounds would only talk the noise down.
        if noise >= SETTLED * last_noise or (turn and spent > SPENT * moments.dof):
            break
        last_noise = noise
    return precisions, signal / variances


def _factor(moments: Sums, precisions: Floats) -> Floats:
    return cholesky(moments.scatter[:-1, :-1].copy(), precisions)


def _best_start(moments: Sums, starts: Floats) -> tuple[Floats, Floats]:
    """The row of precisions under which all the atoms together have most evidence, and its factor.

    A cautious start takes fine detail for noise, and the rounds seldom recover. A bold one fits
    atoms that were picked by chance, so it must pay a price that grows with their number.
    """
    starts = starts if moments.weight >= BOLD_ROWS else starts[:1]
    factors, cross = [_factor(moments, start) for start in starts], moments.scatter[-1, :-1]
    effects = np.array([blas.dtrsv(factor, cross, lower=True) for factor in factors])
    pivots = np.array([factor.diagonal() for factor in factors])
    explained, log_dets = (effects**2).sum(axis=1), np.log(pivots**2 / starts).sum(axis=1)
    log_dets[1:] += BOLD_PRICE + len(cross)
    best = moments.deviances(moments.left_after(explained), log_dets).argmin()
    return starts[best], factors[best]


def _posterior(
    moments: Sums, precisions: Floats, factor: Floats
) -> tuple[Floats, Floats, Floats, float, float]:
    """Each coefficient's signal, unscaled variance and the data's share in it; the sum of those
    shares; and the noise variance. The signal is the coefficient's square over that variance.
    """
    whitener = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    effects = whitener @ moments.scatter[-1, :-1]
    squares, variances, determined, spent, fitted = _coefficients(whitener.T, effects, precisions)
    noise = float(moments.left_after(fitted)) / max(moments.dof - spent, 1)
    return squares / noise, variances, determined, spent, noise


@fast_kernel
def _coefficients(
    inverse: Floats, effects: Floats, precisions: Floats
) -> tuple[Floats, Floats, Floats, float, float]:
    """From the inverse of the upper factor. The last result is the fall in the plain residual."""
    size, spent, fitted = len(effects), 0.0, 0.0
    squares, variances, determined = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        coefficient, variance = 0.0, 0.0
        for j in range(i, size):
            coefficient += inverse[i, j] * effects[j]
            variance += inverse[i, j] * inverse[i, j]
        squares[i], variances[i] = coefficient * coefficient, variance
        determined[i] = max(1 - variance * precisions[i], 0.0)
        spent += determined[i]
        fitted += effects[i] * effects[i] + squares[i] * precisions[i]
    return squares, variances, determined, spent, fitted


@fast_kernel
def _towards_trend(
    signal: Floats, determined: Floats, spent: float, shapes: Floats, logs: Floats
) -> Floats:
    """Fit a scale to each power's shape, and give the precisions under the likeliest trend."""
    best, best_scale, least = 0, FIRST_SCALE, np.inf
    for power in range(len(shapes)):
        total, deviance = _SCALE_WEIGHT * FIRST_SCALE, 0.0
        for i in range(len(signal)):
            total += signal[i] / shapes[power, i]
            deviance += determined[i] * POWERS[power, 0] * logs[i]
        scale = total / (spent + _SCALE_WEIGHT)
        deviance += spent * np.log(scale)
        if deviance < least:
            best, best_scale, least = power, scale, deviance
    precisions = np.empty(len(signal))
    for i in range(len(signal)):
        precisions[i] = (1 + determined[i]) / (best_scale * shapes[best, i] + signal[i])
    return precisions
