"""What every fitter finds for a list of models, and the kernels that they share."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import inner_kernel
from modelist.linalg.cholesky import invert

SINGULAR = 1e-14
"""The share of its information under which rounding hides a term from Cholesky's method."""
_BLOCK = 1024  # rows that stay in the cache while all their products are summed


class Fits(NamedTuple):
    """One row for each model, in the units of the triangle.

    `slopes` has a column for each term, and a last for the slopes times the terms' centres: the
    intercept is `levels` less that. `leverages` has their variances over σ², and is zero for an
    unused term. The fields from `levels` on keep their defaults under plain least squares.
    """

    ranks: Ints
    unexplained: Floats  # ρ = n / (n + Q), where Q is Wald's statistic for all the slopes
    log_determinants: Floats
    slopes: Floats
    leverages: Floats
    levels: Floats  # the prediction at the model's own weighted means
    informations: Floats  # about that level, over σ⁻² n
    totals: Floats  # the sum of squares about that level
    log_likelihoods: Floats  # less a constant and, if σ² is unknown, less -(n / 2) log ρ
    dispersions: Floats  # of a negative binomial
    ratios: Floats  # the variance between groups, over σ²
    separated: Bools
    roots: Floats  # if asked for: L⁻¹, where LL' is the information of the intercept and slopes
    effects: Floats  # and each group's effect

    @classmethod
    def zeros(cls, n_models: int, n_terms: int) -> "Fits":
        return cls(
            ranks=np.zeros(n_models, dtype=np.int64),
            unexplained=np.zeros(n_models),
            log_determinants=np.zeros(n_models),
            slopes=np.zeros((n_models, n_terms + 1)),
            leverages=np.zeros((n_models, n_terms + 1)),
            levels=np.zeros(n_models),
            informations=np.ones(n_models),
            totals=np.ones(n_models),
            log_likelihoods=np.zeros(n_models),
            dispersions=np.zeros(n_models),
            ratios=np.zeros(n_models),
            separated=np.zeros(n_models, dtype=bool),
            roots=np.zeros((n_models, 0, 0)),
            effects=np.zeros((n_models, 0)),
        )

    def take(self, models: Ints | Bools) -> "Fits":
        return Fits._make(values[models] for values in self)

    @property
    def most(self) -> int:
        """The number of coefficients in the largest model."""
        return int(self.ranks.max(initial=0)) + 1

    def with_details(self, most: int, n_groups: int) -> "Fits":
        """With room for the roots and the effects."""
        count = len(self.ranks)
        return self._replace(
            roots=np.zeros((count, most, most)), effects=np.zeros((count, n_groups))
        )


@inner_kernel
def list_terms(leverages: Floats, terms: Ints) -> int:
    """Put in `terms` the intercept, as 0, and the terms that least squares used, from 1."""
    terms[0], size = 0, 1
    for term in range(len(leverages) - 1):
        if leverages[term] > 0:
            terms[size], size = term + 1, size + 1
    return size


@inner_kernel
def add_products(values: Floats, terms: Ints, weights: Floats, gram: Floats) -> None:
    """Add Σ weights · values[terms[i]] · values[terms[j]] to gram[i, j], for j up to i."""
    for first in range(0, len(weights), _BLOCK):
        rows = slice(first, first + _BLOCK)
        weight = weights[rows]
        for i in range(len(terms)):
            own = values[terms[i], rows]
            for j in range(0, i + 1, 4):  # four sums at a time share their loads
                a, b = values[terms[j], rows], values[terms[min(j + 1, i)], rows]
                c, d = values[terms[min(j + 2, i)], rows], values[terms[min(j + 3, i)], rows]
                with_a = with_b = with_c = with_d = 0.0
                for row in range(len(weight)):
                    scaled = weight[row] * own[row]
                    with_a += scaled * a[row]
                    with_b += scaled * b[row]
                    with_c += scaled * c[row]
                    with_d += scaled * d[row]
                gram[i, j] += with_a
                gram[i, min(j + 1, i)] += with_b * (j + 1 <= i)
                gram[i, min(j + 2, i)] += with_c * (j + 2 <= i)
                gram[i, min(j + 3, i)] += with_d * (j + 3 <= i)


@inner_kernel
def record(
    lower: Floats,
    terms: Ints,
    coefficients: Floats,
    centres: Floats,
    n_rows: float,
    inverse: Floats,
    fits: Fits,
    model: int,
) -> float:
    """Enter a model from the factor of its information, and return σ² Q for its slopes.

    The factor's first column holds the weighted means, so its other columns are of centred terms.
    """
    size, last = len(terms), len(centres)
    if fits.roots.size:
        inverse = fits.roots[model]
    invert(lower, size, inverse)
    level, intercept, explained, leverage = coefficients[0], coefficients[0], 0.0, 0.0
    for i in range(1, size):
        level += lower[i, 0] * lower[0, 0] * coefficients[i]
        intercept -= centres[terms[i] - 1] * coefficients[i]
        effect = coefficients[i] / lower[i, i] if lower[i, i] else 0.0
        variance, offset = inverse[i, i] ** 2, inverse[i, 0]
        for j in range(i + 1, size):
            effect += lower[j, i] * coefficients[j]
            variance += inverse[j, i] ** 2
        for j in range(1, i + 1):
            offset -= inverse[i, j] * centres[terms[j] - 1]
        explained, leverage = explained + effect**2, leverage + offset**2
        fits.slopes[model, terms[i] - 1] = coefficients[i]
        fits.leverages[model, terms[i] - 1] = max(variance, 1e-300)
    fits.slopes[model, last], fits.leverages[model, last] = level - intercept, leverage
    fits.levels[model], fits.informations[model] = level, 1 / (lower[0, 0] ** 2 * n_rows)
    return explained
