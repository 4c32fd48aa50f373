"""The arithmetic of the 2013 paper's predictors, for one table or a stack of them.

A table has shape (..., terms + 1, rows), with the target last.
"""

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.search.nested.settings import N_FOLDS
from modelist.search.nested.sweep import ALIASED, Sweep, sweep


def log_scores(fit: Sweep, count: float, penalty: float) -> Floats:
    """-(n log(RSS / n) + penalty · rank) / 2: a penalty of log n gives BIC, and 2 gives AIC.

    A model is ruled out if its last term is aliased, since it repeats the one before it, or if it
    has as many terms as rows, since it would fit anything.
    """
    rss, ranks = fit.rss, fit.ranks
    floor = ALIASED**2 * (fit.factor[..., -1] ** 2).sum(axis=-1, keepdims=True) + 1e-300
    scores = -0.5 * (count * np.log(np.maximum(rss, floor) / count) + penalty * ranks)
    ruled_out = fit.aliased | (ranks >= count)
    ruled_out[..., 0] &= ~ruled_out.all(axis=-1)
    return np.where(ruled_out, -np.inf, scores)


def fold_errors(table: Floats, folds: Ints) -> Floats:
    """Each least-squares model's errors on held-out rows, one fold after another."""
    return np.concatenate([sweep(table, folds == fold).errors for fold in range(N_FOLDS)], axis=-1)


def shrunk(factor: Floats, ridge: Floats, new: Floats | None = None) -> Sweep:
    """The posterior means' fit, from the least-squares factor and each term's noise / prior SD.

    The prior enters as one more row for each term. The errors are those at the rows of `new`.
    """
    size = factor.shape[-1]
    n_new = 0 if new is None else new.shape[-1]
    table = np.zeros((*factor.shape[:-1], 2 * size - 1 + n_new))
    table[..., :size] = factor.swapaxes(-1, -2)
    terms = np.arange(size - 1)
    table[..., terms, size + terms] = ridge
    held_out: Bools = np.arange(table.shape[-1]) >= 2 * size - 1
    if new is not None:
        table[..., 2 * size - 1 :] = new
    return sweep(table, held_out)


def prior_ridge(n_terms: int, exponent: float, noise_sd: float) -> Floats:
    """Noise / prior SD for each term, where term u has the prior N(0, u^exponent)."""
    return noise_sd * np.arange(1.0, n_terms + 1) ** (-exponent / 2)
