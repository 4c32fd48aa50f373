"""Counts with a dispersion or a random intercept, by the BFGS method from the plain fit.

Group g has the effect σ u_g, with u_g standard normal. Laplace's approximation, as in lme4 (Bates,
Mächler, Bolker and Walker, 2015), integrates it out at the mode û_g:

    L(β, σ, s) = ℓ(Xβ + σû) - Σ û_g² / 2 - Σ log(D_g) / 2,    D_g = 1 + σ² Σ_g (-ℓ'').

The negative binomial has θ = 1 / s². L is even in σ and in s, so zero is no boundary. The
parameters are held as the coefficients, then σ, then s.
"""

import math
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import bare_kernel, inner_kernel
from modelist.linalg.cholesky import factorise, invert
from modelist.search.subsets.fitters.fits import SINGULAR, Fits, add_products, record
from modelist.search.subsets.fitters.newton import (
    CONVERGED,
    ETA,
    MAX_ITERATIONS,
    RESIDUAL,
    SLOPE_SD,
    WEIGHT,
    Scratch,
    WeightedCounts,
    aligned_zeros,
    differentiate,
    fit_next,
    log_likelihood,
    penalty,
    set_information,
    set_predictor,
    start_at_zero,
)

_LINEAR, _TRIALS, _SLOPE = range(3, 6)  # by row, after those of `log_likelihood`
_MODE, _SCORE, _INFORMATION, _SKEW = range(4)  # by group
_NUDGE = 1e-4
_FIRST_SD = 0.5


class Latent(NamedTuple):
    """The groups and the distinct counts, either of which may be empty, and working memory."""

    codes: Ints
    weights: Floats
    values: Floats
    tallies: Floats  # the weight of the rows with each of those values
    rows: Floats
    groups: Floats
    sums: Floats  # of each weighted term, by group
    curvature: Floats  # the inverse Hessian of BFGS
    vectors: Floats

    @classmethod
    def of(
        cls, codes: Ints, weights: Floats, tallied: tuple[Floats, Floats], most: int
    ) -> "Latent":
        count, size = int(codes.max(initial=-1)) + 1, most + 2
        shapes = (4, count), (most, count), (size, size), (6, size)
        return cls(codes, weights, *tallied, aligned_zeros(6, len(weights)), *map(np.zeros, shapes))


@inner_kernel
def _log_rising(latent: Latent, theta: float) -> float:
    """Σ log Γ(y + θ) - log Γ(θ) - y log θ. Stirling's series keeps the digits of a large θ."""
    total, start = 0.0, math.lgamma(theta)
    for k in range(len(latent.values)):
        y = latent.values[k]
        if theta > 1e3:
            rise = (y + theta - 0.5) * np.log1p(y / theta) - y - y / (12 * theta * (y + theta))
        else:
            rise = math.lgamma(y + theta) - start - y * np.log(theta)
        total += latent.tallies[k] * rise
    return total


@inner_kernel
def _laplace(counts: WeightedCounts, latent: Latent, sd: float, dispersion: float) -> float:
    """L at the linear predictor in `rows[_LINEAR]`. It leaves the rows and groups at the modes."""
    rows, groups, codes = latent.rows, latent.groups, latent.codes
    trials, shift, total = counts.trials, counts.shift, 0.0
    if len(latent.values):
        theta = 1 / (dispersion**2 + 1e-20)
        trials, shift, total = rows[_TRIALS], -np.log(theta), _log_rising(latent, theta)
        for row in range(len(trials)):
            trials[row] = counts.successes[row] + theta * latent.weights[row]
    value = 0.0
    for _ in range(MAX_ITERATIONS):
        for row in range(len(trials)):
            rows[ETA, row] = rows[_LINEAR, row]
        for row in range(len(codes)):
            rows[ETA, row] += sd * groups[_MODE, codes[row]]
        value, largest = log_likelihood(counts.successes, trials, shift, rows), 0.0
        for group in range(groups.shape[1]):
            groups[_SCORE, group] = groups[_INFORMATION, group] = groups[_SKEW, group] = 0.0
        for row in range(len(codes)):
            chance = (counts.successes[row] - rows[RESIDUAL, row]) / trials[row]
            rows[_SLOPE, row] = rows[WEIGHT, row] * (1 - 2 * chance)
            groups[_SCORE, codes[row]] += rows[RESIDUAL, row]
            groups[_INFORMATION, codes[row]] += rows[WEIGHT, row]
            groups[_SKEW, codes[row]] += rows[_SLOPE, row]
        for group in range(groups.shape[1]):
            mode = groups[_MODE, group]
            step = (sd * groups[_SCORE, group] - mode) / (1 + sd**2 * groups[_INFORMATION, group])
            groups[_MODE, group] += step / max(abs(sd * step), 1.0)  # a step of η up to 1 is safe
            largest = max(largest, abs(step))
        if largest < 1e-9:
            break
    for group in range(groups.shape[1]):
        value -= (groups[_MODE, group] ** 2 + np.log1p(sd**2 * groups[_INFORMATION, group])) / 2
    return total + value


@inner_kernel
def _penalty(counts: WeightedCounts, terms: Ints, point: Floats) -> float:
    """Under separation σ and s could grow without bound too, so they share the slopes' prior."""
    squares = float(point[len(terms)] ** 2 + point[len(terms) + 1] ** 2)
    return penalty(counts, terms, point) + squares / SLOPE_SD**2 / 2


@inner_kernel
def _objective(
    counts: WeightedCounts,
    latent: Latent,
    terms: Ints,
    ridge: float,
    point: Floats,
    gradient: Floats,
) -> float:
    """The penalised L, and its gradient: exact in β and σ, and by differences in s."""
    rows, groups, codes, size = latent.rows, latent.groups, latent.codes, len(terms)
    sd, dispersion = point[size], point[size + 1]
    set_predictor(counts, terms, point, rows[_LINEAR])
    gradient[size] = gradient[size + 1] = 0.0
    if len(latent.values):
        nudge = _NUDGE * (abs(dispersion) + 0.01)
        above = _laplace(counts, latent, sd, dispersion + nudge)
        gradient[size + 1] = (above - _laplace(counts, latent, sd, dispersion - nudge)) / nudge / 2
    value = _laplace(counts, latent, sd, dispersion)
    # D_g changes with each η, both directly and through the mode.
    for row in range(len(codes)):
        share = sd**2 / (1 + sd**2 * groups[_INFORMATION, codes[row]])
        through_mode = share * groups[_SKEW, codes[row]] * rows[WEIGHT, row]
        rows[RESIDUAL, row] -= share * (rows[_SLOPE, row] - through_mode) / 2
        gradient[size] += rows[RESIDUAL, row] * groups[_MODE, codes[row]]
    for group in range(groups.shape[1]):
        information = groups[_INFORMATION, group]
        share = sd / (1 + sd**2 * information)
        through_mode = share * sd * groups[_SKEW, group] * groups[_SCORE, group]
        gradient[size] -= share * (information + through_mode / 2)
    differentiate(counts, terms, point, ridge, rows[RESIDUAL], gradient)
    gradient[size] -= ridge * sd / SLOPE_SD**2
    gradient[size + 1] -= ridge * dispersion / SLOPE_SD**2
    return value - ridge * _penalty(counts, terms, point)


@inner_kernel
def _factorise_information(
    counts: WeightedCounts, latent: Latent, size: int, ridge: float, work: Scratch
) -> None:
    """Of the coefficients, given σ and s, with the groups' effects integrated out."""
    rows, groups, codes, terms = latent.rows, latent.groups, latent.codes, work.terms[:size]
    sd, dispersion = latent.vectors[0, size], latent.vectors[0, size + 1]
    if not len(codes):  # Fisher's weights, as in glm.nb
        for row in range(rows.shape[1]):
            rows[WEIGHT, row] = latent.weights[row] / (np.exp(-rows[ETA, row]) + dispersion**2)
    set_information(counts, terms, ridge, rows[WEIGHT], work.gram)
    for group in range(groups.shape[1]):
        groups[_SKEW, group] = -(sd**2) / (1 + sd**2 * groups[_INFORMATION, group])
        for i in range(size):
            latent.sums[i, group] = 0.0
    for i in range(size):
        for row in range(len(codes)):
            latent.sums[i, codes[row]] += rows[WEIGHT, row] * counts.design[terms[i], row]
    add_products(latent.sums, work.places[:size], groups[_SKEW], work.gram)
    factorise(work.gram, work.places[:size], work.lower, SINGULAR)
    invert(work.lower, size, work.inverse)


@inner_kernel
def _set_curvature(latent: Latent, size: int, inverse: Floats) -> None:
    """The inverse of the expected information, with none shared between β, σ and s."""
    curvature = latent.curvature
    sd = latent.vectors[0, size]
    dispersion = latent.vectors[0, size + 1]
    for i in range(size + 2):
        for j in range(size + 2):
            curvature[i, j] = 0.0
            for k in range(max(i, j), size):
                curvature[i, j] += inverse[k, i] * inverse[k, j]
    of_sd = of_dispersion = 1.0
    for information in latent.groups[_INFORMATION]:
        of_sd += 2 * (sd * information / (1 + sd**2 * information)) ** 2
    for row in range(len(latent.weights)):
        of_dispersion += (
            2 * (dispersion * latent.rows[WEIGHT, row]) ** 2 / (latent.weights[row] or 1.0)
        )
    curvature[size, size], curvature[size + 1, size + 1] = 1 / of_sd, 1 / of_dispersion


@inner_kernel
def _maximise(
    counts: WeightedCounts, latent: Latent, size: int, ridge: float, work: Scratch
) -> float:
    """Climb from the point in `vectors[0]`, with backtracking (Nocedal and Wright, 2006)."""
    vectors, curvature, terms, count = latent.vectors, latent.curvature, work.terms[:size], size + 2
    point, gradient, trial, found = vectors[0], vectors[1], vectors[2], vectors[3]
    step, image = vectors[4], vectors[5]
    value = _objective(counts, latent, terms, ridge, point, gradient)
    _factorise_information(counts, latent, size, ridge, work)
    _set_curvature(latent, size, work.inverse)
    for _ in range(MAX_ITERATIONS):
        gain = 0.0
        for i in range(count):
            step[i] = 0.0
            for j in range(count):
                step[i] += curvature[i, j] * gradient[j]
            gain += step[i] * gradient[i]
        length, reached = 1 / max(abs(step[size]), abs(step[size + 1]), 1.0), -np.inf
        while length * gain > CONVERGED / 100:
            for i in range(count):
                trial[i] = point[i] + length * step[i]
            reached = _objective(counts, latent, terms, ridge, trial, found)
            if reached > value + length * gain / 10:
                break
            length /= 3
        if not length * gain > CONVERGED / 100:
            break
        s_y = y_h_y = 0.0  # s'y and y'Hy of the BFGS update
        for i in range(count):
            step[i], image[i] = length * step[i], 0.0
            for j in range(count):
                image[i] += curvature[i, j] * (gradient[j] - found[j])
            s_y += step[i] * (gradient[i] - found[i])
            y_h_y += image[i] * (gradient[i] - found[i])
        for i in range(count):
            for j in range(count if s_y > 0 else 0):
                shared = step[i] * image[j] + image[i] * step[j]
                curvature[i, j] += ((1 + y_h_y / s_y) * step[i] * step[j] - shared) / s_y
            point[i], gradient[i] = trial[i], found[i]
        value = reached
    value = _objective(counts, latent, terms, ridge, point, gradient)
    _factorise_information(counts, latent, size, ridge, work)
    return value + ridge * _penalty(counts, terms, point)


@inner_kernel
def _observe_information(
    counts: WeightedCounts, latent: Latent, size: int, ridge: float, work: Scratch
) -> None:
    """Replace the factor by that of L's own Hessian with σ profiled out, as glmer reports it.

    The differences are along the axes of the present factor, so that they are all of one size.
    """
    vectors, hessian, lower = latent.vectors, latent.curvature, work.lower
    point, gradient, trial, found = vectors[0], vectors[1], vectors[2], vectors[3]
    for axis in range(size + 1):
        for i in range(size + 2):
            trial[i] = point[i] + (_NUDGE * work.inverse[axis, i] if i <= axis < size else 0.0)
        trial[size] += _NUDGE * (axis == size) * point[size]
        _objective(counts, latent, work.terms[:size], ridge, trial, found)
        for i in range(size + 1):
            hessian[axis, i] = (gradient[i] - found[i]) / _NUDGE
    of_sd = hessian[size, size] * point[size]
    for i in range(size):
        for j in range(i + 1):
            entry = -hessian[size, i] * hessian[size, j] / of_sd if of_sd > 1e-4 else 0.0
            for axis in range(i + 1):
                entry += hessian[axis, j] * (lower[i, axis] if axis < i else 1 / lower[i, i]) / 2
            for axis in range(j + 1):
                entry += hessian[axis, i] * (lower[j, axis] if axis < j else 1 / lower[j, j]) / 2
            work.gram[i, j] = entry
    if factorise(work.gram, work.places[:size], work.inverse, SINGULAR):
        factorise(work.gram, work.places[:size], lower, SINGULAR)


@bare_kernel
def fit_latent(
    counts: WeightedCounts, latent: Latent, centres: Floats, work: Scratch, fits: Fits
) -> None:
    """Refit each model that least squares has fitted. σ is of η, and the effects are too."""
    at_zero, n_rows, point = start_at_zero(counts, work), counts.n_rows, latent.vectors[0]
    sd = dispersion = _FIRST_SD
    for model in range(len(fits.ranks)):
        size = fit_next(counts, at_zero, work, fits, model)
        ridge, terms = 1.0 * fits.separated[model], work.terms[:size]
        for i in range(size):
            point[i] = work.coefficients[i]
        # Zero is always stationary, so a start there could never leave.
        point[size] = max(sd, _FIRST_SD / 2) * (len(latent.codes) > 0)
        point[size + 1] = max(dispersion, _FIRST_SD / 2) * (len(latent.values) > 0)
        fits.log_likelihoods[model] = _maximise(counts, latent, size, ridge, work)
        sd, dispersion = abs(point[size]), abs(point[size + 1])
        fits.ratios[model], fits.dispersions[model] = sd**2, dispersion
        for group in range(fits.effects.shape[1]):
            fits.effects[model, group] = point[size] * latent.groups[_MODE, group]
        if len(latent.codes):
            _observe_information(counts, latent, size, ridge, work)
        wald = record(work.lower, terms, point, centres, n_rows, work.inverse, fits, model)
        fits.unexplained[model] = n_rows / (n_rows + wald)
