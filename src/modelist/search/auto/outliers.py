"""Pull wild targets in toward a resistant fit, where that makes held-out predictions better."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.pilot import Pilot
from modelist.search.auto.problem import Problem
from modelist.search.auto.products.sampler import Sampler

_LEAST_ROWS = 10
_CAPS = (3.5, 5.0, 8.0, 15.0, 50.0)  # in robust SDs of the residuals
_TYPICAL_FREEDOM = 15  # parameters of a list, which turn noise into error of prediction
_WORTHWHILE, _GROSS, _BEYOND_DOUBT = 0.7, 0.3, 0.01  # shares of the residual variance left
_CLEAR = 2.0  # in standard errors
_GAP = 4.0  # a residual this many times the next smaller one is no part of the same tail
_STRAY_ROWS, _STRAY_SHARE = 3, 0.05
_LEAST_PAIRS, _PAIRED_SHARE = 8, 0.2  # a shorter run may be one spell of bad readings


def _capped(residuals: Floats, shares: Floats) -> Floats:
    """Cap the residuals where the variance saved most exceeds the bias."""
    sd = float(np.quantile(np.abs(residuals), 0.68)) + 1e-300
    above, below = (residuals > _CAPS[0] * sd).sum(), (residuals < -_CAPS[0] * sd).sum()
    if abs(above - below) >= min(_CLEAR * np.sqrt(above + below), above + below):
        return _without_strays(residuals, _CAPS[0] * sd)
    trials = np.array([*(residuals.clip(-cap * sd, cap * sd) for cap in _CAPS), residuals])
    removed = residuals - trials
    squared_bias = np.maximum((removed @ shares) ** 2 - 4 * removed**2 @ shares**2, 0)
    variance = trials**2 @ shares * min(_TYPICAL_FREEDOM / len(residuals), 0.5)
    best: Floats = trials[np.argmin(variance + squared_bias)]
    return best


def _without_strays(residuals: Floats, least_cap: float) -> Floats:
    """A tail on one side belongs to the mean, so cap only a few rows that lie far past its end."""
    most = max(_STRAY_ROWS, int(_STRAY_SHARE * len(residuals)))
    largest = np.maximum(np.sort(np.abs(residuals))[-most - 1 :], least_cap)
    cap = min(largest[:-1][largest[1:] > _GAP * largest[:-1]], default=np.inf)
    return residuals.clip(-cap, cap)


def lie_in_runs(columns: Floats, signs: Floats) -> bool:
    """Whether wild rows of one sign are neighbours along some column, so that it predicts them."""
    shuffled = np.random.default_rng(0).permutation(len(signs))  # ties are in the targets' order
    signs, n_wild = signs[shuffled], np.count_nonzero(signs)
    by_chance = signs.sum() ** 2 / len(signs)
    needed = by_chance + max(_LEAST_PAIRS, _PAIRED_SHARE * n_wild)
    along = (signs[v[shuffled].argsort(kind="stable")] for v in columns)
    return any(ordered[1:] @ ordered[:-1] >= needed for ordered in along)


def with_outliers_capped(problem: Problem, sampler: Sampler, inputs: Inputs) -> Problem:
    """The problem with its wild targets capped, or as it was."""
    y, weights = problem.rows.y, problem.rows.weights
    if len(y) < _LEAST_ROWS or problem.has_few_values:
        return problem
    # Far enough out, one value would leave the others no resolution in single precision.
    low, high = np.sort(y)[[len(y) // 10, -1 - len(y) // 10]]
    fenced = problem.with_target(y.clip(low - 5 * (high - low), high + 5 * (high - low)))
    fitted = fenced.target.inverse(sampler.resistant_fit(replace(fenced, units=None)))
    residuals, shares = y - fitted, weights / weights.sum()
    capped = _capped(residuals, shares)
    whole, left = shares @ residuals**2, shares @ capped**2
    if left >= _WORTHWHILE * whole:
        return problem
    signs, beyond_doubt = np.sign(residuals - capped), left < _BEYOND_DOUBT * whole
    plainly_stray = beyond_doubt and np.abs(signs).mean() <= _STRAY_SHARE
    if not plainly_stray and lie_in_runs(problem.rows.table.values, signs):
        return problem
    # A sharp peak looks wild to a short chain too, so the capped target has to prove itself.
    tamed = problem.with_target(np.where(capped == residuals, y, fitted + capped))
    # Gross errors swamp any gain in squared error, so they are judged by absolute error.
    power, needed = (1, _CLEAR) if left < _GROSS * whole else (2, 1.25 * _CLEAR)
    if beyond_doubt:
        needed = 0
    pilots = (Pilot.of(each, inputs) for each in (problem, tamed))
    before, after = (np.abs(pilot.means - y[problem.checked]) ** power for pilot in pilots)
    gains = shares[problem.checked] * (before - after)
    return tamed if gains.sum() > needed * np.linalg.norm(gains) else problem
