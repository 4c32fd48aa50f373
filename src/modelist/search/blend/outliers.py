"""Pull wild targets in toward a resistant fit, where that makes held-out predictions better."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.candidates import Problem
from modelist.search.sampled.sampler import Sampler
from modelist.search.smooth.inputs import Inputs
from modelist.search.smooth.recipes import SMOOTH, radial_list

_LEAST_ROWS = 20
_CAPS = (3.5, 5.0, 8.0, 15.0, 50.0)  # in robust SDs of the residuals
_TYPICAL_FREEDOM = 15  # parameters of a list, which turn noise into error of prediction
_WORTHWHILE, _GROSS = 0.7, 0.3  # the shares of the residual variance that capping leaves
_CLEAR = 2.0  # in standard errors


def _with_target(problem: Problem, y: Floats) -> Problem:
    return replace(problem, training=replace(problem.training, y=y))


def _capped(residuals: Floats, shares: Floats) -> Floats:
    """Cap the residuals where the variance saved most exceeds the bias.

    A one-sided tail that many rows share belongs to the mean, and so is left alone.
    """
    sd = np.quantile(np.abs(residuals), 0.68)
    trials = np.array(
        [residuals.clip(-cap * sd, cap * sd) if sd else residuals for cap in _CAPS] + [residuals]
    )
    removed = residuals - trials
    squared_bias = np.maximum((removed @ shares) ** 2 - 4 * removed**2 @ shares**2, 0)
    variance = trials**2 @ shares * min(_TYPICAL_FREEDOM / len(residuals), 0.5)
    best: Floats = trials[np.argmin(variance + squared_bias)]
    return best


def _misses(problem: Problem, y: Floats, rng: np.random.Generator) -> Floats:
    """How far a quick smooth list, fitted to the problem, is from `y` at rows it did not see."""
    quick = replace(problem, effort=0.3)
    candidate, _ = radial_list(quick, Inputs.of(quick), SMOOTH, rng)
    return np.abs(problem.target.inverse(candidate.held_out) - y[problem.checked])


def tame_outliers(problem: Problem, rng: np.random.Generator) -> Problem:
    """The problem with its wild targets capped, or as it was."""
    y, weights = problem.training.y, problem.training.weights
    low, high = np.quantile(y, (0.1, 0.9))
    if len(y) < _LEAST_ROWS or low == high:
        return problem
    # Far enough out, one value would leave the others no resolution in single precision.
    fenced = _with_target(problem, y.clip(low - 5 * (high - low), high + 5 * (high - low)))
    fitted = fenced.target.inverse(Sampler(fenced).resistant_fit(rng))
    residuals, shares = y - fitted, weights / weights.sum()
    capped = _capped(residuals, shares)
    whole, left = shares @ residuals**2, shares @ capped**2
    if left >= _WORTHWHILE * whole:
        return problem
    # A sharp peak looks wild to a short chain too, so the capped target has to prove itself.
    tamed = _with_target(problem, np.where(capped == residuals, y, fitted + capped))
    # Gross errors swamp any gain in squared error, so they are judged by absolute error.
    power, needed = (1, _CLEAR) if left < _GROSS * whole else (2, 1.25 * _CLEAR)
    gains = problem.shares * (_misses(problem, y, rng) ** power - _misses(tamed, y, rng) ** power)
    return tamed if gains.sum() > needed * np.linalg.norm(gains) else problem
