"""What a chain holds. Kernels take these tuples of arrays and change the arrays in place."""

import math
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.sampled.menu import N_KINDS, Menu, aligned_zeros, padded

MAX_DEPTH = 4
ATOM, FEATURE, KIND = 0, 1, 2
DEPTH_PRIOR = np.array([0.5, 1.0, 0.5, 0.25, 0.125])
"""Dirichlet weights for a term of no atoms, which is switched off, then of 1 to 4 atoms."""
NOISE, COEFFICIENT, INTERCEPT, FEATURE_WEIGHT = range(4)


class Model(NamedTuple):
    """The current draw."""

    factors: Ints  # (terms, MAX_DEPTH, 3): each atom, with its feature and kind
    depths: Ints
    coefficients: Floats
    inflations: Floats  # of each coefficient's variance, which makes its prior Student-t
    level_effects: Floats


class Priors(NamedTuple):
    """What is learnt about the terms as a whole. Probabilities are running totals, unnormalised."""

    scalars: Floats  # the variances of NOISE and a COEFFICIENT; the INTERCEPT; the FEATURE_WEIGHT
    hints: Floats  # added to the Dirichlet weights of the features while the chain warms up
    level_variances: Floats
    features: Floats  # (1, features)
    kinds: Floats  # (features, kinds)
    log_depths: Floats


class Work(NamedTuple):
    """Single-precision arrays over the rows, which exist only while a chain runs.

    `values` holds each term, in the row that `slots` gives; then two spare rows, for a proposal;
    then a row of ones.
    """

    values: Floats
    slots: Ints
    residuals: Floats
    weights: Floats
    sizes: Floats  # each term's scale, by which its coefficient's prior is divided
    proposal: Ints
    tallies: Floats  # two rows of scratch space for counting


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
        scalars=np.array([1.0, 0.3 / n_terms, 0.0, _feature_weight(n_features)]),
        hints=np.zeros(n_features),
        level_variances=np.full(len(menu.level_starts) - 1, 0.1),
        features=np.arange(1.0, n_features + 1)[None],
        kinds=np.tile(np.arange(1.0, N_KINDS + 1), (n_features, 1)),
        log_depths=np.log(DEPTH_PRIOR),
    )
    return model, priors


def workspace(menu: Menu, n_terms: int, weights: Floats) -> Work:
    """Room to run a chain. `moves.restore` fills it."""
    values = aligned_zeros(n_terms + 3, len(weights))
    values[-1] = 1
    widest = max(N_KINDS, int(np.diff(menu.level_starts).max(initial=0)))
    return Work(
        values=values,
        slots=np.arange(n_terms + 2),
        residuals=aligned_zeros(len(weights)),
        weights=padded(weights),
        sizes=np.ones(n_terms),
        proposal=np.zeros((MAX_DEPTH, 3), dtype=np.int64),
        tallies=np.zeros((2, max(widest, menu.sizes.size))),
    )
