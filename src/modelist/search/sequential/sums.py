"""Sufficient statistics of a stream: the weighted means and scatter of the atoms and the target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cho_solve

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.fitted.weights import normalise
from modelist.linalg.cholesky import cholesky
from modelist.linalg.moments import Moments
from modelist.search.sequential.sample import Sample

RIDGE = 1e-10  # of an atom's sum of squares: enough to outweigh the rounding in the scatter
# A new atom was picked from hundreds for its fit to the sample. By chance alone, the best of so
# many has a squared t statistic of about this size.
CHANCE_T_SQUARED = 12.0


@plain("moments")
@dataclass(frozen=True, eq=False)
class Sums(Moments):
    """The moments of some atoms and, last, of the target."""

    def verify(self) -> None:
        require_array(self.mean, "f", (None,), "moments")
        require_array(self.scatter, "f", self.mean.shape * 2, "moments")
        require(len(self.mean) and self.weight >= 0, "moments")

    @classmethod
    def empty(cls, n_atoms: int) -> "Sums":
        return cls(0.0, np.zeros(n_atoms + 1), np.zeros((n_atoms + 1, n_atoms + 1)))

    @classmethod
    def over(cls, sample: Sample, *atoms: Floats) -> "Sums":
        """As a sample estimates them, given the atoms' values there."""
        return cls.of(np.vstack((*atoms, sample.y)), sample.weights, overwrite=True)

    @property
    def floor(self) -> Floats:
        """For each atom, the least ridge that keeps the scatter positive definite."""
        return np.asarray(RIDGE * (self.scatter.diagonal()[:-1] + 1e-3 * self.weight))

    @property
    def dof(self) -> float:
        """The degrees of freedom that the intercept leaves."""
        return max(self.weight - 1, 1.0)

    def left_after(self, explained: Floats | float) -> Floats:
        """The target's sum of squares less an explained part, held above what rounding leaves."""
        total = self.scatter[-1, -1]
        return np.asarray(np.maximum(total - explained, max(1e-13 * total, 1e-290)))

    def deviances(self, residuals: Floats, log_det: Floats) -> Floats:
        """-2 log evidence, from the residuals and the log of |posterior precision| / |prior's|."""
        return log_det + self.dof * np.log(residuals)

    def posterior(self, residuals: Floats, log_det: Floats) -> Floats:
        """Weigh models by their evidence."""
        return normalise(self.deviances(residuals, log_det) / -2)

    def cosines(self, coefficients: Floats, centred: bool) -> Floats:
        """The cosine between each fit's residual (rows) and each atom; NaN where either is zero."""
        products = self.scatter[-1] - coefficients @ self.scatter[:-1]
        residuals = products[:, -1] - (coefficients * products[:, :-1]).sum(axis=1)
        residuals[residuals <= 1e-13 * self.scatter[-1, -1]] = np.nan
        spreads = self.scatter.diagonal()[:-1]
        squares = spreads + self.weight * self.mean[:-1] ** 2
        lengths = np.sqrt(
            np.where(spreads > 1e-20 * squares, spreads if centred else squares, np.nan)
        )
        cosines: Floats = products[:, :-1] / lengths / np.sqrt(residuals)[:, None]
        return cosines.clip(-1.0, 1.0)

    def lifted(self, step: float, later: Moments) -> "Sums":
        """Add a step to the targets of all but some later rows."""
        earlier = 1 - later.weight / self.weight
        mean, scatter = self.mean.copy(), self.scatter.copy()
        change = step * later.weight * (self.mean - later.mean)
        scatter[-1] += change
        scatter[:, -1] += change
        scatter[-1, -1] = max(scatter[-1, -1] + step**2 * later.weight * earlier, 0.0)
        mean[-1] += step * earlier
        return Sums(self.weight, mean, scatter)

    def take(self, atoms: Ints) -> "Sums":
        """The moments of some of the atoms, and of the target."""
        kept = np.concatenate((atoms, [len(self.mean) - 1]))
        return Sums(self.weight, self.mean[kept], self.scatter.take(kept, 0).take(kept, 1))

    def combined(self, sums: Floats) -> "Sums":
        """The moments of the sums of atoms that the rows of a matrix give, and of the target."""
        linear = block_diag(sums, 1.0)
        scatter = linear @ self.scatter @ linear.T
        return Sums(self.weight, linear @ self.mean, (scatter + scatter.T) / 2)

    def bordered(self, mean: Floats, cross: Floats, own: Floats) -> "Sums":
        """Add atoms, given their sums of products with all that is here and with each other.

        What is here stays the same to the last bit, and so do the lists formed from it.
        """
        n_old, size = len(self.mean) - 1, len(self.mean) + len(mean)
        old, new, scatter = slice(n_old), slice(n_old, -1), np.empty((size, size))
        scatter[old, old], scatter[new, new] = self.scatter[old, old], (own + own.T) / 2
        scatter[new, old], scatter[old, new] = cross[:, old], cross[:, old].T
        scatter[-1] = np.concatenate((self.scatter[-1, old], cross[:, -1], self.scatter[-1, -1:]))
        scatter[:, -1] = scatter[-1]
        return Sums(self.weight, np.concatenate((self.mean[old], mean, self.mean[-1:])), scatter)


def extended(moments: Sums, sample: Sample, known: Floats, new: Floats) -> Sums:
    """The moments with more atoms, given the values on the sample of the known ones and the new."""
    if sample.share < 1:
        on_sample = Sums.over(sample, known, new)
        return _carried(moments, on_sample, sample.share)
    own = Sums.over(sample, new)
    weighted = (new - own.mean[:-1, None]) * sample.weights
    cross = np.column_stack((weighted @ (known - moments.mean[:-1, None]).T, own.scatter[-1, :-1]))
    return moments.bordered(own.mean[:-1], cross, own.scatter[:-1, :-1])


def _carried(moments: Sums, sample: Sums, share: float) -> Sums:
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


def _slopes(sample: Sums, n_old: int, share: float) -> Floats:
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
