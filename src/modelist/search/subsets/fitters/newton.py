"""Maximum likelihood for counts, by Newton's method from the fit of the model before.

Up to a constant, all three families have one log likelihood:

    ℓ = Σ successes · η - trials · log(1 + exp(η + shift)).

The binomial has no shift. The negative binomial has trials = y + θ and shift = -log θ, and the
Poisson is its limit as θ grows.
"""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import bare_kernel, inner_kernel, leaf_kernel
from modelist.linalg.cholesky import factorise, solve_in_place
from modelist.search.subsets.fitters.fits import SINGULAR, Fits, add_products, list_terms, record

CONVERGED = 1e-9  # Newton's decrement, which is twice the log likelihood still to be gained
MAX_ITERATIONS = 200
SLOPE_SD, INTERCEPT_SD = 2.5, 5.0
"""The normal prior of a separated model: a slope's is for one SD of its term, as in rstanarm."""
_RECEDING = 1e-6
ETA, RESIDUAL, WEIGHT = range(3)
_EXP = 1 / np.cumprod(np.arange(1.0, 13))[::-1]
_ATANH = 2 / np.arange(31.0, 0, -2)


def aligned_zeros(count: int, n_rows: int) -> Floats:
    """Vectors of zeros, padded so that each begins a cache line and loads quickly."""
    length = n_rows + -n_rows % 32
    cells = np.zeros(count * length + 8)
    return cells[-cells.ctypes.data % 64 // 8 :][: count * length].reshape(count, length)


class WeightedCounts(NamedTuple):
    """`design` has a row for the intercept and for each term. Padding has no weight."""

    design: Floats
    offsets: Floats
    successes: Floats
    trials: Floats
    shift: float
    ridges: Floats  # the prior precision of each coefficient, used only under separation
    n_rows: float


class Scratch(NamedTuple):
    rows: Floats  # by ETA, RESIDUAL and WEIGHT
    gram: Floats
    lower: Floats
    inverse: Floats
    coefficients: Floats
    step: Floats
    terms: Ints
    places: Ints

    @classmethod
    def of(cls, most: int, n_rows: int) -> "Scratch":
        gram, lower, inverse = np.zeros((3, most, most))
        coefficients, step = np.zeros((2, most))
        terms, places = np.arange(most), np.arange(most)
        rows = aligned_zeros(3, n_rows)
        return cls(rows, gram, lower, inverse, coefficients, step, terms, places)


@leaf_kernel
def _decay(x: float) -> float:
    """exp(-|x|), by a series, since the library's function does not vectorise."""
    x = max(-abs(x), -600.0)
    power = np.floor(x * 1.4426950408889634 + 0.5)
    rest, series = x - power * 0.6931471805599453, 0.0
    for order in range(len(_EXP)):
        series = (series + _EXP[order]) * rest
    return (1 + series) * np.int64((int(power) + 1023) << 52).view(np.float64)


@leaf_kernel
def _log_one_plus(x: float) -> float:
    """log(1 + x) = 2 atanh(x / (2 + x)), for x from 0 to 1."""
    ratio, series = x / (2 + x), 0.0
    square = ratio * ratio + 1e-30  # or a tiny ratio would give a subnormal number, which is slow
    for order in range(len(_ATANH)):
        series = series * square + _ATANH[order]
    return series * ratio


@inner_kernel
def log_likelihood(successes: Floats, trials: Floats, shift: float, rows: Floats) -> float:
    """ℓ at `rows[ETA]`. The other rows get ℓ' and -ℓ''."""
    total, etas, residuals, weights = 0.0, rows[ETA], rows[RESIDUAL], rows[WEIGHT]
    for row in range(len(successes)):
        odds = etas[row] + shift
        decay = _decay(odds)
        larger = 1 / (1 + decay)
        total += successes[row] * etas[row] - trials[row] * (max(odds, 0.0) + _log_one_plus(decay))
        residuals[row] = successes[row] - trials[row] * (larger if odds > 0 else decay * larger)
        weights[row] = trials[row] * decay * larger * larger
    return total


@inner_kernel
def set_predictor(counts: WeightedCounts, terms: Ints, coefficients: Floats, eta: Floats) -> None:
    for row in range(len(eta)):
        eta[row] = counts.offsets[row]
    for i in range(len(terms)):
        values, coefficient = counts.design[terms[i]], coefficients[i]
        for row in range(len(eta)):
            eta[row] += coefficient * values[row]


@inner_kernel
def differentiate(
    counts: WeightedCounts,
    terms: Ints,
    coefficients: Floats,
    ridge: float,
    scores: Floats,
    out: Floats,
) -> None:
    """The gradient of the penalised ℓ, from each row's score."""
    for i in range(len(terms)):
        values, total = counts.design[terms[i]], 0.0
        for row in range(len(scores)):
            total += values[row] * scores[row]
        out[i] = total - ridge * counts.ridges[terms[i]] * coefficients[i]


@inner_kernel
def set_information(
    counts: WeightedCounts, terms: Ints, ridge: float, weights: Floats, gram: Floats
) -> None:
    for i in range(len(terms)):
        for j in range(i):
            gram[i, j] = 0.0
        gram[i, i] = ridge * counts.ridges[terms[i]]
    add_products(counts.design, terms, weights, gram)


@inner_kernel
def penalty(counts: WeightedCounts, terms: Ints, coefficients: Floats) -> float:
    total = 0.0
    for i in range(len(terms)):
        total += counts.ridges[terms[i]] * coefficients[i] ** 2 / 2
    return total


@inner_kernel
def _maximise(
    counts: WeightedCounts, size: int, ridge: float, at_zero: float, work: Scratch
) -> tuple[float, bool]:
    """Start from the rows of the last fit. Return the greatest ℓ, and whether it is at infinity.

    Near a maximum the decrement falls quadratically. Under separation it falls by a factor of e
    at each step, and is itself the log likelihood that is left.
    """
    rows, coefficients, step, terms = work.rows, work.coefficients, work.step, work.terms[:size]
    for row in range(rows.shape[1]):  # so that the first step fits the whole working response
        rows[RESIDUAL, row] += rows[WEIGHT, row] * (rows[ETA, row] - counts.offsets[row])
    for i in range(size):
        coefficients[i] = 0.0
    # η then has an error of under 1e-5, and so do the weights that give the standard errors.
    tolerance = min(max(CONVERGED, 1e-11 * counts.n_rows), _RECEDING / 100)
    best, before = at_zero, np.inf
    for iteration in range(MAX_ITERATIONS):
        set_information(counts, terms, ridge, rows[WEIGHT], work.gram)
        regular = factorise(work.gram, work.places[:size], work.lower, SINGULAR)
        differentiate(counts, terms, coefficients, ridge, rows[RESIDUAL], step)
        decrement = solve_in_place(work.lower, size, step)
        for i in range(size):
            coefficients[i] += step[i]
        if iteration:
            receding = not regular or before / 4 < decrement < min(before, _RECEDING)
            if decrement < tolerance or (receding and not ridge):
                return best + decrement * (1.0 if receding else 0.5), receding
            before = decrement
        floor = best - 1e-7 - 1e-12 * abs(best)
        for _ in range(60):
            set_predictor(counts, terms, coefficients, rows[ETA])
            best = log_likelihood(counts.successes, counts.trials, counts.shift, rows)
            best -= ridge * penalty(counts, terms, coefficients)
            if best >= floor:
                break
            for i in range(size):
                step[i] /= 2
                coefficients[i] -= step[i]
    return best, True


@inner_kernel
def start_at_zero(counts: WeightedCounts, work: Scratch) -> float:
    """Make the fit with no coefficients the last one, and return its ℓ."""
    set_predictor(counts, work.terms[:0], work.coefficients, work.rows[ETA])
    return log_likelihood(counts.successes, counts.trials, counts.shift, work.rows)


@inner_kernel
def fit_next(counts: WeightedCounts, at_zero: float, work: Scratch, fits: Fits, model: int) -> int:
    """Fit a model in `work`, under the prior if it is separated, and return its size."""
    size = list_terms(fits.leverages[model], work.terms)
    fits.log_likelihoods[model], fits.separated[model] = _maximise(counts, size, 0.0, at_zero, work)
    if fits.separated[model]:
        _maximise(counts, size, 1.0, start_at_zero(counts, work), work)
    return size


@bare_kernel
def fit_counts(counts: WeightedCounts, centres: Floats, work: Scratch, fits: Fits) -> None:
    """Refit each model that least squares has fitted."""
    at_zero, n_rows = start_at_zero(counts, work), counts.n_rows
    for model in range(len(fits.ranks)):
        terms = work.terms[: fit_next(counts, at_zero, work, fits, model)]
        estimate = work.coefficients
        wald = record(work.lower, terms, estimate, centres, n_rows, work.inverse, fits, model)
        fits.unexplained[model] = n_rows / (n_rows + wald)
