"""Give new atoms their sufficient statistics, from the rows that the sample still holds."""

import numpy as np
from scipy.linalg import cho_solve

from modelist.common.arrays import Floats
from modelist.search.sequential.moments import Moments, cholesky
from modelist.search.sequential.sample import Sample

# A new atom was picked from hundreds for its fit to the sample. By chance alone, the best of so
# many has a squared t statistic of about this size.
CHANCE_T_SQUARED = 12.0


def extended(moments: Moments, sample: Sample, known: Floats, new: Floats) -> Moments:
    """The moments with more atoms, given the values on the sample of the known ones and the new."""
    if sample.share < 1:
        on_sample = Moments.of(np.vstack([known, new]), sample.y, sample.weights)
        return _carried(moments, on_sample, sample.share)
    own = Moments.of(new, sample.y, sample.weights)
    weighted = (new - own.mean[:-1, None]) * sample.weights
    cross = np.column_stack((weighted @ (known - moments.mean[:-1, None]).T, own.scatter[-1, :-1]))
    return moments.bordered(own.mean[:-1], cross, own.scatter[:-1, :-1])


def _carried(moments: Moments, sample: Moments, share: float) -> Moments:
    """Add atoms that are known only on a sample, which holds `share` of the stream's weight.

    `sample` has the present atoms first, then the new ones. Each new atom is regressed on
    the present atoms and the target over the sample, and that relation is taken to hold for
    the rows that are gone. Unlike scaling up the sample's sums, this keeps the scatter
    positive semi-definite, and it is exact for an atom in the span of the present ones.
    """
    n_old, size = len(moments.mean) - 1, len(sample.mean)
    known, new = np.append(np.arange(n_old), size - 1), np.arange(n_old, size - 1)
    slopes = _slopes(sample, n_old, share).T
    remainder = np.zeros((len(new), size))
    remainder[:, new], remainder[:, known] = np.eye(len(new)), -slopes
    unexplained = _semidefinite(remainder @ sample.scatter @ remainder.T)
    mean = sample.mean[new] + slopes @ (moments.mean - sample.mean[known])
    cross = slopes @ moments.scatter
    own = cross @ slopes.T + unexplained * (moments.weight / sample.weight)
    return moments.bordered(mean, cross, own)


def _slopes(sample: Moments, n_old: int, share: float) -> Floats:
    """Slopes of the new atoms (columns) on the old atoms and the target (rows)."""
    on_old = cross = sample.scatter[:n_old, n_old:]
    if n_old:
        factor = cholesky(sample.scatter[:n_old, :n_old].copy(), sample.floor[:n_old])
        on_old = cho_solve((factor, True), cross, check_finite=False)
    partial = sample.scatter[n_old:, n_old:] - cross.T @ on_old
    link, noise = partial[-1, :-1], max(partial[-1, -1], np.finfo(float).tiny)
    # Credit the rows that are gone only with as much of the link as chance does not explain.
    chance = CHANCE_T_SQUARED * partial.diagonal()[:-1] * noise / (share * sample.weight)
    beyond_chance = 1 - np.divide(chance, link**2, out=np.ones_like(link), where=link**2 > chance)
    on_target = link / noise * (share + (1 - share) * np.minimum(beyond_chance, 1.0))
    return np.vstack([on_old[:, :-1] - np.outer(on_old[:, -1], on_target), on_target])


def _semidefinite(matrix: Floats) -> Floats:
    """Clear the negative eigenvalues that cancellation leaves."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.maximum(values, 0.0)) @ vectors.T)
