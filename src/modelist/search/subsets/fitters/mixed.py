"""Linear models with a random intercept, by maximum likelihood.

Let λ be the variance between groups over that within them. With W the scatter within the groups,
and n_g and m_g a group's size and means, generalised least squares has the Gram matrix

    G(λ) = W + Σ c_g m_g m_g',    c_g = n_g / (1 + λ n_g),

and the profiled deviance is n log RSS(λ) + Σ log(1 + λ n_g) (Pinheiro and Bates, 2000). So no fit
reads the rows, and groups of one size are pooled into at most one row for each column.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.common.jit import fast_kernel, inner_kernel
from modelist.linalg.cholesky import factorise, solve_in_place
from modelist.linalg.qr import chunked_qr
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.fits import SINGULAR, Fits, add_products, list_terms, record

_STRIDE = 8.0  # of λ, in the scan for every minimum of the deviance
_SCANNED, _HIGHEST = 1e2, 1e12  # of λ times the mean size; past the first only while it falls


class Strata(NamedTuple):
    """The columns are the intercept, the terms and the target."""

    within: Floats
    between: Floats  # (columns, pooled rows)
    pooled_sizes: Floats  # the size of the groups that each of those rows stands for
    sizes: Floats  # distinct
    repeats: Floats  # the number of groups of each
    n_rows: float


class MixedFitter(Fitter):
    """The Gaussian family with a random intercept."""

    n_variances = 2

    @cached_property
    def _strata(self) -> Strata:
        groups = self.groups
        if len(groups.sizes) >= len(self.rows.y):
            raise InputError(
                f"Every row is a group of its own in {self.rows.schema.random_effect!r}, so a "
                "random effect cannot be told from the noise."
            )
        means = np.vstack((np.ones(len(groups.sizes)), groups.means))
        sizes, places, repeats = np.unique(groups.sizes, return_inverse=True, return_counts=True)
        alike = np.split(means[:, np.argsort(places)], np.cumsum(repeats)[:-1], axis=1)
        pooled = [chunked_qr([part]).T if part.shape[1] > len(part) else part for part in alike]
        return Strata(
            within=np.pad(groups.within @ groups.within.T, (1, 0)),
            between=np.ascontiguousarray(np.hstack(pooled)),
            pooled_sizes=np.repeat(sizes, [part.shape[1] for part in pooled]),
            sizes=sizes,
            repeats=repeats.astype(float),
            n_rows=self.rows.count,
        )

    def fit(self, members: Bools, centres: Floats, detailed: bool = False) -> Fits:
        fits = self.least_squares(members, centres)
        most = fits.most
        fits = fits.with_details(most, 0) if detailed else fits
        _fit_each(self._strata, centres, most, fits)
        if not detailed:
            return fits
        means, slopes = self.groups.means, fits.slopes[:, :-1]
        intercepts = fits.levels - fits.slopes[:, -1] + slopes @ centres
        residuals = means[-1] - intercepts[:, None] - slopes @ means[:-1]
        return fits._replace(effects=self.groups.reliabilities(fits.ratios) * residuals)

    def seconds(self, rank: float) -> float:
        each = 100 + (rank + 2) ** 2 * (4 + rank / 6 + len(self._strata.pooled_sizes) / 16)
        return super().seconds(rank) + 12e-9 * each


@inner_kernel
def _profile(
    strata: Strata, terms: Ints, ratio: float, squares: Floats, vectors: Floats, places: Ints
) -> tuple[float, float]:
    """Fit at λ. Return RSS, and a number with the sign of the deviance's slope.

    That is Σ c_g RSS / (n Σ c_g² r_g²) - 1, which for groups of one size is linear in λ.
    """
    gram, lower, size, between = squares[0], squares[1], len(terms) - 1, strata.between
    n_pooled = between.shape[1]
    coefficients, weights, residuals = vectors[0], vectors[1, :n_pooled], vectors[2]
    for row in range(n_pooled):
        weights[row] = strata.pooled_sizes[row] / (1 + ratio * strata.pooled_sizes[row])
        residuals[row] = between[terms[size], row]
    for i in range(size + 1):
        for j in range(i + 1):
            gram[i, j] = strata.within[terms[i], terms[j]]
    add_products(between, terms, weights, gram)
    factorise(gram, places[:size], lower, SINGULAR)
    for i in range(size):
        coefficients[i] = gram[size, i]
    left = gram[size, size] - solve_in_place(lower, size, coefficients)
    left = max(left, SINGULAR * gram[size, size])
    for i in range(size):
        for row in range(n_pooled):
            residuals[row] -= coefficients[i] * between[terms[i], row]
    falling, rising = 1e-200, 0.0
    for row in range(n_pooled):
        falling += (weights[row] * residuals[row]) ** 2
    for k in range(len(strata.sizes)):
        rising += strata.repeats[k] * strata.sizes[k] / (1 + ratio * strata.sizes[k])
    return left, rising * left / (strata.n_rows * falling) - 1


@inner_kernel
def _log_determinant(strata: Strata, ratio: float) -> float:
    total = 0.0
    for k in range(len(strata.sizes)):
        total += strata.repeats[k] * np.log1p(ratio * strata.sizes[k])
    return total


@inner_kernel
def _best_ratio(
    strata: Strata, terms: Ints, unit: float, squares: Floats, vectors: Floats, places: Ints
) -> float:
    """Scan λ, and solve for each minimum by the Anderson-Björck rule of false position.

    There can be two, where a column has one slope within the groups and another between them.
    """
    best = last = 0.0
    left, last_slope = _profile(strata, terms, last, squares, vectors, places)
    least = strata.n_rows * np.log(left)
    while last < _SCANNED * unit or (last_slope < 0 and last < _HIGHEST * unit):
        other, other_slope, last = last, last_slope, max(last * _STRIDE, 2 * unit)
        left, last_slope = _profile(strata, terms, last, squares, vectors, places)
        ratio, slope = last, last_slope
        if other_slope >= 0 or (slope < 0 and last < _HIGHEST * unit):
            continue
        for _ in range(40 if slope > 0 else 0):
            before, slope_before = ratio, slope
            ratio -= slope * (ratio - other) / (slope - other_slope)
            left, slope = _profile(strata, terms, ratio, squares, vectors, places)
            if abs(slope) < 1e-9:
                break
            if slope * slope_before < 0:
                other, other_slope = before, slope_before
            else:
                other_slope *= 1 - slope / slope_before if slope / slope_before < 1 else 0.5
        deviance = strata.n_rows * np.log(left) + _log_determinant(strata, ratio)
        if deviance < least:
            best, least = ratio, deviance
    return best


@fast_kernel
def _fit_each(strata: Strata, centres: Floats, most: int, fits: Fits) -> None:
    squares = np.zeros((3, most + 1, most + 1))
    vectors = np.zeros((3, max(most, strata.between.shape[1])))
    terms, places, n_rows = np.arange(most + 1), np.arange(most + 1), strata.n_rows
    unit = strata.repeats.sum() / n_rows
    for model in range(len(fits.ranks)):
        size = list_terms(fits.leverages[model], terms)
        terms[size] = len(centres) + 1
        ratio = _best_ratio(strata, terms[: size + 1], unit, squares, vectors, places)
        left = _profile(strata, terms[: size + 1], ratio, squares, vectors, places)[0]
        lower, inverse = squares[1], squares[2]
        total = left + record(
            lower, terms[:size], vectors[0], centres, n_rows, inverse, fits, model
        )
        fits.unexplained[model], fits.totals[model], fits.ratios[model] = left / total, total, ratio
        fits.log_likelihoods[model] = (
            -(n_rows * np.log(total) + _log_determinant(strata, ratio)) / 2
        )
