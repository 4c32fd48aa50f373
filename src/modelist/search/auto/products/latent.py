"""The latent variables that keep a sweep Gaussian: Pólya-Gamma weights, and the units' effects.

The effects are integrated out of the moves, or a term that is constant within units could never
take over from them. For that, every array over the rows ends in its mean over each unit u, with
the negative weight -c_u W_u², where W_u is the unit's weight and c_u = ρ / (1 + ρ W_u).
"""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.jit import inner_kernel, leaf_kernel
from modelist.search.auto.products.state import NOISE, UNIT_RATIO, Model, Priors, Work

_MOST_SHRINKAGE = 1e4  # of ρ W, beyond which single precision cannot hold the difference


@inner_kernel
def draw_polya_gamma(rng: np.random.Generator, work: Work) -> None:
    """Draw ω ~ PG(total, ψ) at each row, given which κ / ω is normal about ψ with precision ω.

    That is Polson, Scott and Windle's (2013) augmentation. An inverse Gaussian with ω's mean and
    variance stands in for its distribution, drawn as by Michael, Schucany and Haas (1976).
    """
    for i in range(len(work.totals)):
        if work.totals[i] == 0:
            continue
        fit = work.z[i] - work.residuals[i]
        effect = work.unit_effects[work.units[i]] if len(work.units) else 0.0
        size = max(abs(fit + effect + work.origins[i]), 0.01)
        tanh = 2 / (1 + np.exp(-size)) - 1
        mean = work.totals[i] * tanh / (2 * size)
        variance = work.totals[i] * (2 * tanh - size * (1 - tanh * tanh)) / (4 * size**3)
        half = rng.standard_normal() ** 2 * variance / (2 * mean * mean)
        ratio = 1 + half + np.sqrt(half * (2 + half))
        omega = mean / ratio if rng.random() * (1 + ratio) < ratio else mean * ratio
        work.weights[i], work.z[i] = omega, work.excesses[i] / omega - work.origins[i]
        work.residuals[i] = work.z[i] - fit


@leaf_kernel
def average_by_unit(work: Work, values: Floats, row: int) -> None:
    """Write the means of one row of `values` after its last cell."""
    head = len(work.z)
    for place in range(head, values.shape[1]):
        values[row, place] = 0
    for i in range(len(work.units)):
        values[row, np.uint64(head + work.units[i])] += work.shares[i] * values[row, i]


@leaf_kernel
def _log_ratio_density(work: Work, ratio: float, noise: float) -> float:
    """Of log ρ, with the effects integrated out, under a half-Cauchy prior on the root of ρ."""
    total = np.log(np.sqrt(ratio) / (1 + ratio))
    for unit in range(len(work.masses)):
        mass, mean = work.masses[unit], work.residuals[len(work.z) + unit]
        growth = 1 + ratio * mass
        total += (ratio / growth * (mass * mean) ** 2 / noise - np.log(growth)) / 2
    return float(total)


@inner_kernel
def integrate_units(
    rng: np.random.Generator, model: Model, priors: Priors, work: Work, reweighed: bool
) -> None:
    """Bring the units' means up to date, and make a Metropolis move of ρ."""
    head, noise, ratio = len(work.z), priors.scalars[NOISE], priors.scalars[UNIT_RATIO]
    for unit in range(len(work.masses)):
        work.masses[unit] = work.residuals[head + unit] = 0
    for i in range(len(work.units)):
        work.masses[work.units[i]] += work.weights[i]
    for i in range(len(work.units)):
        work.shares[i] = work.weights[i] / (work.masses[work.units[i]] + 1e-30)
        work.residuals[head + work.units[i]] += work.shares[i] * work.residuals[i]
    for term in range(len(model.depths) if reweighed else 0):
        average_by_unit(work, work.values, work.slots[term])
    proposed = ratio * np.exp(rng.standard_normal() * (1.0 if rng.random() < 0.5 else 0.25))
    gain = _log_ratio_density(work, proposed, noise) - _log_ratio_density(work, ratio, noise)
    if -rng.standard_exponential() < gain:
        priors.scalars[UNIT_RATIO] = ratio = proposed
    for unit in range(len(work.masses)):
        pull = min(ratio * work.masses[unit], _MOST_SHRINKAGE)
        work.weights[head + unit] = -work.masses[unit] * pull / (1 + pull)


@inner_kernel
def draw_unit_effects(rng: np.random.Generator, priors: Priors, work: Work) -> None:
    for unit in range(len(work.masses)):
        precision = 1 / priors.scalars[UNIT_RATIO] + work.masses[unit]
        mean = work.masses[unit] * work.residuals[len(work.z) + unit] / precision
        spread = np.sqrt(priors.scalars[NOISE] / precision)
        work.unit_effects[unit] = mean + spread * rng.standard_normal()
