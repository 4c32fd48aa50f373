"""Part the out-of-fold errors of a list into the noise and the fit's own error."""

import numpy as np
from scipy.special import stdtrit

from modelist.common.arrays import Floats
from modelist.fitted.mixture import log_student_density
from modelist.search.nested.cross_validation import LEAST_NOISE, CrossValidation
from modelist.search.nested.path import Noise

_LEAST_NOISE_SHARE = 0.05  # of the out-of-fold squared error
_LENGTH_COST = 4.0  # in rows: the same errors chose the list's length
_HEAVY_TAILS = np.array([[15.0], [8.0], [5.0], [4.0]])
_TAIL_EVIDENCE = 2.0  # the log likelihood that heavier tails must gain


def noise_of(found: CrossValidation, posterior: Floats, unit: float) -> Noise:
    """At a row of leverage h, the squared error is v (1 + h). Part of v is no noise, but the error
    of holding these terms and not others.

    That part is taken as twice the jackknife's variance: once for the choice of terms, and once
    for the bias, which at the best length is about as large. `unit` is the target's divisor.
    """
    count, length = found.folded.rows.count, len(posterior)
    errors, leverages, weights = found.out_of_fold(posterior[None])
    shares, losses = weights / weights.sum(), found.losses[:length]
    squares = errors[:, 0] ** 2 / (1 + leverages) + LEAST_NOISE
    risk = 2 * found.jackknife_variance(posterior)
    selection = min(risk / float(shares @ squares), 1 - _LEAST_NOISE_SHARE)
    if (known_sd := found.folded.settings.noise_sd) is not None:
        variances = np.full(length, (known_sd * unit) ** 2)
        return Noise(variances, variances, np.inf, unit**2 * risk)
    spare = float(max(round(count - 1 - float(posterior @ np.arange(length))), 1))
    variance, dof = _student(squares, shares, count)
    # A model that predicts worse is given more of the error.
    variances = unit**2 * variance * (1 + _LENGTH_COST / count) * losses / (posterior @ losses)
    return Noise((1 - selection) * variances, variances, min(dof, spare), selection * variances)


def _student(squares: Floats, shares: Floats, count: float) -> tuple[float, float]:
    """The squared scale and degrees of freedom of errors: normal, unless their tails are heavy.

    A t is scaled to hold nine errors in ten where it says it will, whatever their true shape.
    """
    variance, dof = float(shares @ squares), _HEAVY_TAILS
    edge = np.quantile(squares, 0.9, weights=shares, method="inverted_cdf")
    scales = edge / stdtrit(dof, 0.95) ** 2
    fits = (log_student_density(np.sqrt(squares / scales), dof) - np.log(scales) / 2) @ shares
    if count * (fits.max() + 0.5 * (1 + np.log(2 * np.pi * variance))) <= _TAIL_EVIDENCE:
        return variance, np.inf
    return float(scales.flat[fits.argmax()]), float(dof.flat[fits.argmax()])
