"""Posterior means over many models, and what a search hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from modelist.common.arrays import Bools, Floats
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.problem import SubsetProblem


class Tally(NamedTuple):
    """The log of some models' total weight, and means under their weights.

    `first` and `second` are the moments of the slopes and, last, of minus the intercept.
    """

    log_mass: float
    inclusion: Floats
    sizes: Floats
    first: Floats
    second: Floats


def merge(tallies: Sequence[Tally]) -> Tally:
    """The tally of all the models of several."""
    log_masses, *parts = (np.array(part) for part in zip(*tallies, strict=True))
    log_mass = float(logsumexp(log_masses))
    shares = np.exp(log_masses - log_mass)
    return Tally(log_mass, *(shares @ part for part in parts))


def tally_fits(problem: SubsetProblem, members: Bools, fits: Fits, log_weights: Floats) -> Tally:
    """The tally of models that were fitted one by one."""
    peak = log_weights.max()
    weights = np.exp(log_weights - peak)
    total = weights.sum()
    weights /= total
    shrinkage = problem.shrinkage(fits)
    second = (weights * shrinkage.squared) @ fits.slopes**2
    second += (weights * shrinkage.spread) @ fits.leverages
    first = (weights * shrinkage.factor) @ fits.slopes
    first[-1] -= weights @ fits.levels
    second[-1] += (weights * fits.levels) @ (
        fits.levels - 2 * shrinkage.factor * fits.slopes[:, -1]
    )
    second[-1] += weights @ (shrinkage.noise / fits.informations) / problem.evidence.n_rows
    return Tally(
        log_mass=float(peak + np.log(total)),
        inclusion=weights @ members,
        sizes=np.asarray(
            np.bincount(members.sum(axis=1) - 1, weights, problem.max_size + 1), float
        ),
        first=first,
        second=second,
    )


@dataclass(frozen=True)
class Posterior:
    """The tally of every model, and the models to keep, best first.

    A model whose entry in `shares` is zero stands for itself. The others are a sample that
    stands for all the remaining models, in those shares.
    """

    tally: Tally
    members: Bools
    log_probabilities: Floats
    shares: Floats
    n_scored: int
    inclusion: Floats
    errors: Floats  # the Monte Carlo standard errors of `inclusion`
    n_sweeps: int = 0


def head_count(n_kept: int) -> int:
    """How many of the kept models are simply the best."""
    return max(n_kept // 4, 1)
