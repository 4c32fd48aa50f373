"""How far each list is trusted, before its held-out errors have their say."""

import numpy as np
from scipy.special import expit

from modelist.common.arrays import Floats
from modelist.search.candidates import Candidate, Problem
from modelist.search.sampled import sampler
from modelist.search.smooth import lines, polynomial, recipes

# Dirichlet weights. On most real tables the three general lists predict alike, and mix well.
_GENERAL = {sampler.NAME: 32.0, recipes.ROUGH.name: 12.0, recipes.SMOOTH.name: 14.0}
_SPECIALIST, _LINES = 0.1, 15.0  # lines come only if they beat the general lists
_SETTLED = 0.4  # of the chains' doubt when checked, what more rows and sweeps then remove
_SPECIALIST_LUCK = 15  # over the rows: a specialist is here because its errors looked small
_ROWS_A_TERM = 20
_CHANCE_LOSS = 4.0  # in log likelihood: by chance, a true formula can trail this far
_NORMAL_KURTOSIS = 4.5


def prior_weights(problem: Problem, candidates: list[Candidate]) -> Floats:
    """Each list's weight in the Dirichlet prior on the shares."""
    best = min(problem.estimated_error(c) for c in candidates if c.name in _GENERAL)
    return np.array(
        [
            _GENERAL.get(c.name, _LINES if c.name == lines.NAME else _SPECIALIST)
            + (_formula_weight(problem, c, best) if c.name == polynomial.NAME else 0)
            for c in candidates
        ]
    )


def _formula_weight(problem: Problem, candidate: Candidate, best: float) -> float:
    """Extra weight for a short polynomial that leaves only a little plain noise.

    It is then likely to be the truth. Held-out errors cannot show that: they are nearly all
    noise, even where the flexible lists are twice as far from the function.
    """
    squares = (candidate.held_out - problem.z[problem.checked]) ** 2 + 1e-14
    error, n_rows = problem.shares @ squares, len(squares)
    if problem.shares @ squares**2 > _NORMAL_KURTOSIS * error**2:
        return 0.0
    size = candidate.weights @ candidate.groups[0].coefficients.sizes
    as_good = expit(n_rows / 2 * np.log((best + 1e-14) / error) + _CHANCE_LOSS)
    short = expit((n_rows / (size + 1e-3) - _ROWS_A_TERM) / 3)
    return float(min(0.25 / error**2, 600) * as_good * short)


def handicaps(problem: Problem, candidates: list[Candidate]) -> Floats:
    """The share by which each list's error is raised, to compare it fairly with the chains'."""
    chains = next(c for c in candidates if c.name == sampler.NAME)
    doubt = float(problem.shares @ chains.variances) / (problem.estimated_error(chains) + 1e-14)
    unsettled, luck = _SETTLED * min(doubt, 0.6), _SPECIALIST_LUCK / len(problem.checked)
    return np.array(
        [unsettled * (c is not chains) + luck * (c.name not in _GENERAL) for c in candidates]
    )
