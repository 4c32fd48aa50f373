"""Mixtures of g-priors (Liang et al., 2008), tabulated so that a model costs one look-up.

With ρ = 1 - R² and k terms, the Bayes factor against the intercept alone is

    BF = ρ^(-(n-1)/2) ∫ (1 + g)^(-k/2) (1 + (R²/ρ) / (1 + g))^(-(n-1)/2) p(g) dg.

The first factor holds all that grows with n and is left to the caller. The integral is taken
by the trapezoid rule in log g, which converges geometrically, and is smooth in
log(1 + n R²/ρ), where it is fitted by short polynomials.

Where the scale is known, as in a generalised linear model, the second factor of the integrand is
its limit exp(-Q / (2 (1 + g))), with Wald's statistic Q in place of n R²/ρ (Li and Clyde, 2018).
"""

from collections.abc import Callable

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.jit import fast_kernel, inline_kernel

LogDensity = Callable[[Floats, float], Floats]  # of log g, given the number of rows

LOG_INTEGRAL, LOG_GAP, SHRINKAGE_SQUARED, LOG_SHRUNK_GAP = range(4)
ORDER = 8  # coefficients of each polynomial
_STRETCH = 8.0  # the integral is nearly linear far out, so cells widen there
_TAIL = 25.0  # both tails fall at least as fast as exp(-|log g|)
_RANGE = 500.0  # ranks share one scaling while their factors differ by at most exp of this
_NODES = (1 - np.cos(np.pi * (np.arange(ORDER) + 0.5) / ORDER)) / 2


def hyper_g(log_g: Floats, n_rows: float) -> Floats:
    """p(g) = (1 + g)^(-3/2) / 2, the hyper-g prior with a = 3."""
    return np.asarray(log_g - 1.5 * np.logaddexp(0, log_g) - np.log(2))


def zellner_siow(log_g: Floats, n_rows: float) -> Floats:
    """g ~ InverseGamma(1/2, n/2), which puts a Cauchy prior on the coefficients."""
    return np.asarray((np.log(n_rows / (2 * np.pi)) - log_g - n_rows * np.exp(-log_g)) / 2)


DENSITIES: tuple[LogDensity, ...] = (hyper_g, zellner_siow)


def empty_table(n_rows: float, max_rank: int, least_unexplained: float) -> tuple[Floats, float]:
    """Room for polynomials by (quantity, rank, cell, power), and the cells to a unit of position.

    The system supplies zeroed memory as it is touched, so a rank costs nothing until it is filled.
    """
    resolution = 40 * np.sqrt(max_rank + 4)
    reach = np.log1p(n_rows / least_unexplained)
    n_cells = int(resolution * reach / (reach + _STRETCH)) + 1
    return np.zeros((4, max_rank + 1, n_cells, ORDER)), float(resolution)


def tabulate(
    density: LogDensity, n_rows: float, known: bool, ranks: Ints, n_cells: int, resolution: float
) -> Floats:
    """The table's entries for a run of ranks, with the scale `known` or not.

    With s = g / (1 + g), the quantities are the log integral, log E(1 - s), E s² and
    log E s(1 - s). Logs keep the digits of what is tiny when the fit is nearly exact.
    """
    position = (np.arange(n_cells)[:, None] + _NODES).ravel() / resolution
    odds = np.expm1(_STRETCH * position / (1 - position)) / n_rows
    chunks = row_chunks(len(odds), 1, 128)
    parts = [_integrate(density, n_rows, known, ranks, odds[rows]) for rows in chunks]
    values = np.concatenate(parts, axis=2).reshape(4, len(ranks), n_cells, ORDER)
    # The intercept alone has no g, and its tail is too slow to sum.
    values[LOG_INTEGRAL, ranks == 0] = 0.0
    powers = np.vander(_NODES - 0.5, increasing=True)
    level = values[..., :1].copy()  # interpolating differences loses fewer digits
    table: Floats = (values - level) @ np.linalg.inv(powers).T
    table[..., :1] += level
    return table


def _integrate(density: LogDensity, n_rows: float, known: bool, run: Ints, odds: Floats) -> Floats:
    """The four quantities by (quantity, rank, odds). Rank and fit separate: a matrix product."""
    step = 1.1 / np.sqrt(run[-1] + 16)
    log_g = np.arange(-_TAIL, np.log(n_rows * (1 + odds.max())) + _TAIL, step)
    log_growth = np.logaddexp(0, log_g)
    shrinkage, gap = np.exp(log_g - log_growth), np.exp(-log_growth)
    factors = np.stack([np.ones_like(gap), gap, shrinkage**2, shrinkage * gap])
    shrunk = odds[:, None] * gap
    fit = (
        density(log_g, n_rows) - (n_rows * shrunk if known else (n_rows - 1) * np.log1p(shrunk)) / 2
    )
    bands, band = [], int(2 * _RANGE / log_growth[-1])
    for ranks in np.split(run, range(band, len(run), band)):
        exponent = fit - ranks[-1] / 2 * log_growth
        peak = exponent.max(axis=1)
        exponent -= peak[:, None]
        # The floor is far below anything that counts, and keeps out slow subnormal numbers.
        shared = np.exp(np.maximum(exponent, -_RANGE - 100, out=exponent), out=exponent)
        by_rank = np.exp((ranks[-1] - ranks)[:, None] / 2 * log_growth)
        total, *sums = (factors[:, None] * by_rank) @ shared.T
        mean_gap, second_moment, shrunk_gap = sums / total
        log_integral = np.log(total * step) + peak
        bands.append([log_integral, np.log(mean_gap), second_moment, np.log(shrunk_gap)])
    return np.concatenate(bands, axis=1)


@inline_kernel
def interpolate(
    table: Floats, resolution: float, quantity: int, rank: int, log_ratio: float
) -> float:
    """One quantity at `log_ratio` = log(1 + n R²/ρ)."""
    position = resolution * log_ratio / (log_ratio + _STRETCH)
    cell = max(0, min(int(position), table.shape[2] - 1))
    offset = min(position - cell, 1.0) - 0.5
    value = 0.0
    for power in range(ORDER):
        value = value * offset + table[quantity, rank, cell, ORDER - 1 - power]
    return value


@fast_kernel
def interpolate_all(
    table: Floats, resolution: float, quantity: int, ranks: Ints, log_ratios: Floats, out: Floats
) -> None:
    """`interpolate` for many models."""
    for model in range(len(ranks)):
        out[model] = interpolate(table, resolution, quantity, ranks[model], log_ratios[model])
