"""Gibbs updates of everything but the terms: the noise, the priors and the effects of levels."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.jit import inner_kernel
from modelist.search.auto.products.menu import N_KINDS, Menu
from modelist.search.auto.products.state import (
    COEFFICIENT,
    DEPTH_PRIOR,
    FEATURE,
    FEATURE_WEIGHT,
    KIND,
    MAX_DEPTH,
    NOISE,
    Model,
    Priors,
    Work,
)

_COEFFICIENT_DOF = 3.0
_LEAST_NOISE = 1e-6  # single precision resolves no less
_KIND_POOLING = 4.0  # how many atoms' worth a feature borrows from the others' shapes


@inner_kernel
def _gamma(rng: np.random.Generator, shape: float) -> float:
    return max(rng.standard_gamma(shape), 1e-9)


@inner_kernel
def _variance(rng: np.random.Generator, squares: float, dof: float) -> float:
    """A draw from the scaled inverse chi-squared distribution."""
    return squares / (2 * _gamma(rng, dof / 2))


@inner_kernel
def draw_variances(
    rng: np.random.Generator, model: Model, priors: Priors, work: Work, count: float
) -> None:
    """Draw the noise, each coefficient's inflation, and the scale of the coefficients."""
    squares = 0.0
    for i in range(len(work.weights)):
        squares += work.weights[i] * work.residuals[i] ** 2
    if not len(work.totals):
        noise = _variance(rng, max(squares, 0.0) + 1e-3, max(count, 1.0))
        priors.scalars[NOISE] = max(noise, _LEAST_NOISE)
    squares, dof = 0.3 / len(model.depths), 1.0
    for term in range(len(model.depths)):
        active, square = (
            min(model.depths[term], 1),
            model.coefficients[term] ** 2 * work.sizes[term],
        )
        excess = square / priors.scalars[COEFFICIENT]
        model.inflations[term] = _variance(
            rng, _COEFFICIENT_DOF + excess, _COEFFICIENT_DOF + active
        )
        squares += square / model.inflations[term]
        dof += active
    priors.scalars[COEFFICIENT] = _variance(rng, squares, dof)


@inner_kernel
def draw_probabilities(
    rng: np.random.Generator, menu: Menu, model: Model, priors: Priors, work: Work
) -> None:
    """Draw the probabilities of depths, features and kinds from their Dirichlet posteriors."""
    tallies, n_features = work.tallies, len(menu.curved)
    for cell in range(n_features * N_KINDS):
        tallies[0, cell] = 0
    for kind in range(N_KINDS):
        tallies[1, kind] = 1
    for depth in range(MAX_DEPTH + 1):
        priors.log_depths[depth] = DEPTH_PRIOR[depth]
    n_curves = float(N_KINDS)
    for term in range(len(model.depths)):
        priors.log_depths[model.depths[term]] += 1
        for place in range(model.depths[term]):
            feature, kind = model.factors[term, place, FEATURE], model.factors[term, place, KIND]
            tallies[0, feature * N_KINDS + kind] += 1
            tallies[1, kind] += menu.curved[feature]
            n_curves += menu.curved[feature]
    for depth in range(MAX_DEPTH + 1):
        priors.log_depths[depth] = np.log(_gamma(rng, priors.log_depths[depth]))
    total = 0.0
    for feature in range(n_features):
        running, uses = 0.0, priors.scalars[FEATURE_WEIGHT] + priors.hints[feature]
        for kind in range(N_KINDS if menu.curved[feature] else 1):
            own = tallies[0, feature * N_KINDS + kind]
            running += _gamma(rng, own + _KIND_POOLING * tallies[1, kind] / n_curves + 0.05)
            priors.kinds[feature, kind] = running
            uses += own
        total += _gamma(rng, uses)
        priors.features[0, feature] = total


@inner_kernel
def _shift_levels(menu: Menu, work: Work, factor: int, effects: Floats, sign: float) -> None:
    """Add a factor's effects to the residuals, or take them out. Unknown levels get the mean."""
    first, stop = menu.level_starts[factor], menu.level_starts[factor + 1]
    source, neutral = menu.source_rows[menu.level_atoms[first]], 0.0
    for level in range(first, stop):
        neutral += menu.b[menu.level_atoms[level]] * effects[level]
    for i in range(len(work.z)):
        code = int(menu.sources[source, i])
        work.residuals[i] += sign * (effects[first + code] if code >= 0 else neutral)


@inner_kernel
def remove_levels(menu: Menu, model: Model, work: Work) -> None:
    for factor in range(len(menu.level_starts) - 1):
        _shift_levels(menu, work, factor, model.level_effects, -1.0)


@inner_kernel
def draw_level_effects(
    rng: np.random.Generator, menu: Menu, model: Model, priors: Priors, work: Work
) -> None:
    """Draw the effects of each factor with many levels, and their variance."""
    tallies, effects, noise = work.tallies, model.level_effects, priors.scalars[NOISE]
    for factor in range(len(priors.level_variances)):
        first = menu.level_starts[factor]
        n_levels = menu.level_starts[factor + 1] - first
        source = menu.source_rows[menu.level_atoms[first]]
        _shift_levels(menu, work, factor, effects, 1.0)
        for level in range(n_levels):
            tallies[0, level], tallies[1, level] = noise / priors.level_variances[factor], 0.0
        for i in range(len(work.z)):
            code = int(menu.sources[source, i])
            if code >= 0:
                unit = work.unit_effects[work.units[i]] if i < len(work.units) else 0.0
                tallies[0, code] += work.weights[i]
                tallies[1, code] += work.weights[i] * (work.residuals[i] - unit)
        squares = 0.02 * noise
        for level in range(n_levels):
            spread = np.sqrt(noise / tallies[0, level])
            effects[first + level] = (
                tallies[1, level] / tallies[0, level] + spread * rng.standard_normal()
            )
            squares += effects[first + level] ** 2
        priors.level_variances[factor] = _variance(rng, squares, n_levels + 1.0)
        _shift_levels(menu, work, factor, effects, -1.0)
