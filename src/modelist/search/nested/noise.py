"""The noise of a list that was chosen from the data, from errors on rows that it did not see."""

import numpy as np
from scipy.special import gammaln

from modelist.common.arrays import Floats
from modelist.search.nested.path import Noise
from modelist.search.nested.validation import LEAST_NOISE, Trial

# A term picked for its fit costs about this many degrees of freedom, which widens the mean's band.
_SELECTION_COST = 2.0
_HEAVY_TAILS = (15.0, 8.0, 5.0, 4.0)
_TAIL_EVIDENCE = 2.0  # the log likelihood that heavier tails must gain


def noise_of(trial: Trial, posterior: Floats, unit: float) -> Noise:
    """An out-of-fold error is the noise and the fit's own error together; part the two.

    `unit` is what the target was divided by.
    """
    problem, length = trial.problem, len(posterior)
    tiers = problem.pool.tiers
    selects = trial.order == "greedy" or len(np.unique(tiers)) < len(tiers)
    cost = _SELECTION_COST if selects else 1.0
    if problem.settings.noise_sd is not None:
        variances = np.full(length, (problem.settings.noise_sd * unit) ** 2)
        return Noise(variances, cost * variances, np.inf)
    errors, leverages, counts = trial.out_of_fold(posterior[None])
    spare = max(round(problem.training.count - 1 - float(posterior @ np.arange(length))), 1)
    squares = errors[:, 0] ** 2 / (1 + cost * leverages) + LEAST_NOISE
    variance, dof = _student(squares, counts / counts.sum(), problem.training.count, spare)
    variance *= 1 + 2 * cost / problem.training.count  # these same errors chose the list's length
    losses = trial.losses[:length]  # a model that predicts worse is given more of the noise
    variances = unit**2 * variance * losses / (posterior @ losses)
    return Noise(variances, cost * variances, dof)


def _student(squares: Floats, shares: Floats, count: float, spare: float) -> tuple[float, float]:
    """The squared scale and degrees of freedom of errors: normal, unless their tails are heavy."""
    variance = float(shares @ squares)
    best = (_TAIL_EVIDENCE / count - 0.5 * (1 + np.log(2 * np.pi * variance)), variance, spare)
    for dof in _HEAVY_TAILS:
        for _ in range(4):  # expectation-maximisation, from the scale for the last dof
            variance = float(shares @ (squares * (dof + 1) / (dof + squares / variance)))
        height = gammaln((dof + 1) / 2) - gammaln(dof / 2) - 0.5 * np.log(np.pi * dof * variance)
        fit = height - (dof + 1) / 2 * shares @ np.log1p(squares / (dof * variance))
        best = max(best, (fit, variance, min(dof, spare)))
    return best[1], float(best[2])
