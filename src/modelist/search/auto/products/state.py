"""What a chain holds. Kernels take these tuples of arrays and change the arrays in place."""

import math
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.auto.problem import Problem
from modelist.search.auto.products.menu import N_KINDS, Menu, aligned_zeros, padded

MAX_DEPTH = 4
ATOM, FEATURE, KIND = 0, 1, 2
DEPTH_PRIOR = np.array([0.5, 1.0, 0.5, 0.25, 0.125])
"""Dirichlet weights for a term of no atoms, which is switched off, then of 1 to 4 atoms."""
NOISE, COEFFICIENT, INTERCEPT, FEATURE_WEIGHT, UNIT_RATIO = range(5)
_POISSON_THETA = 20


class Model(NamedTuple):
    """The current draw."""

    factors: Ints  # (terms, MAX_DEPTH, 3): each atom, with its feature and kind
    depths: Ints
    coefficients: Floats
    inflations: Floats  # of each coefficient's variance, which makes its prior Student-t
    level_effects: Floats


class Priors(NamedTuple):
    """What is learnt about the terms as a whole. Probabilities are running totals, unnormalised."""

    scalars: Floats  # at the places named above; the first two are variances
    hints: Floats  # added to the Dirichlet weights of the features while the chain warms up
    level_variances: Floats
    features: Floats  # (1, features)
    kinds: Floats  # (features, kinds)
    log_depths: Floats


class Work(NamedTuple):
    """Single-precision arrays over the rows, which exist only while a chain runs.

    `values` holds each term, in the row that `slots` gives; then two spare rows, for a proposal;
    then a row of ones. It, `residuals` and `weights` end in a cell for each unit. The arrays of
    the units and of the counts are empty where there are none.
    """

    values: Floats
    slots: Ints
    residuals: Floats
    weights: Floats
    sizes: Floats  # each term's scale, by which its coefficient's prior is divided
    proposal: Ints
    tallies: Floats  # two rows of scratch space for counting
    z: Floats
    units: Ints  # of each row
    shares: Floats  # of each row in its unit's weight
    masses: Floats  # each unit's weight
    unit_effects: Floats
    totals: Floats  # the likelihood of a count is exp(excess ψ) / cosh(ψ / 2)^total,
    excesses: Floats
    origins: Floats  # where ψ is the fit plus this


def _feature_weight(n_features: int) -> float:
    """Each feature's Dirichlet weight. The wider the table, the fewer are expected to matter."""
    return min(1.5, 60 / n_features) * math.sqrt(min(1, 64 / n_features))


def start(menu: Menu, n_terms: int, rng: np.random.Generator) -> tuple[Model, Priors]:
    """Terms of one random atom each, with no effect yet."""
    n_features = len(menu.curved)
    features = rng.integers(n_features, size=n_terms)
    kinds = rng.integers(N_KINDS, size=n_terms) * menu.curved[features]
    factors = np.zeros((n_terms, MAX_DEPTH, 3), dtype=np.int64)
    atoms = menu.firsts[features, kinds] + rng.integers(menu.sizes[features, kinds])
    factors[:, 0] = np.column_stack((atoms, features, kinds))
    depths = np.ones(n_terms, dtype=np.int64)
    model = Model(
        factors, depths, np.zeros(n_terms), np.ones(n_terms), np.zeros(len(menu.level_atoms))
    )
    priors = Priors(
        scalars=np.array([1.0, 0.3 / n_terms, 0.0, _feature_weight(n_features), 1.0]),
        hints=np.zeros(n_features),
        level_variances=np.full(len(menu.level_starts) - 1, 0.1),
        features=np.arange(1.0, n_features + 1)[None],
        kinds=np.tile(np.arange(1.0, N_KINDS + 1), (n_features, 1)),
        log_depths=np.log(DEPTH_PRIOR),
    )
    return model, priors


def _logistic_form(problem: Problem, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """A negative binomial count is a binomial one of y + θ trials, with the log odds η - log θ."""
    y, origins, totals = problem.rows.y, problem.origins, problem.rows.table.n_trials
    if problem.family != "binomial":
        # A larger θ is no different from the Poisson, and would slow the chain.
        means = np.exp(origins + (0 if problem.eta is None else problem.eta))
        theta = np.minimum(1 / max(problem.dispersion, 1e-3) ** 2, _POISSON_THETA * (means + 1))
        origins, totals = origins - np.log(theta), y + theta
    return weights * totals, weights * (y - totals / 2), origins


def workspace(menu: Menu, n_terms: int, problem: Problem, weights: Floats) -> Work:
    """Room to run a chain. `moves.restore` fills it."""
    weights, nothing = weights * problem.precisions, np.zeros(0)
    n_units = problem.units.size if problem.units else 0
    head, tail = padded(weights), padded(np.zeros(n_units))
    values = aligned_zeros(n_terms + 3, len(head) + len(tail))
    values[-1] = 1
    widest = max(N_KINDS, int(np.diff(menu.level_starts).max(initial=0)))
    totals, excesses, origins = (
        _logistic_form(problem, weights) if problem.counts else 3 * [nothing]
    )
    return Work(
        values=values,
        slots=np.arange(n_terms + 2),
        residuals=aligned_zeros(values.shape[1]),
        weights=padded(np.append(head, tail)),
        sizes=np.ones(n_terms),
        proposal=np.zeros((MAX_DEPTH, 3), dtype=np.int64),
        tallies=np.zeros((2, max(widest, menu.sizes.size))),
        z=padded(0 * weights if problem.counts else problem.z),
        units=problem.units.codes if problem.units else np.zeros(0, dtype=np.int64),
        shares=np.zeros_like(head),
        masses=np.zeros(n_units),
        unit_effects=np.zeros(n_units),
        totals=totals,
        excesses=excesses,
        origins=origins,
    )
