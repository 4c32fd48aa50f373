"""Sufficient statistics of a stream: the weighted means and scatter of the atoms and the target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array

RIDGE = 1e-10  # of an atom's sum of squares: enough to outweigh the rounding in the scatter
# A new atom was picked from hundreds for its fit to the sample. By chance alone, the best of so
# many has a squared t statistic of about this size.
CHANCE_T_SQUARED = 12.0


@plain("moments")
@dataclass(frozen=True, eq=False)
class Moments:
    """Total weight, means and centred sums of products. The target comes last."""

    weight: float
    mean: Floats
    scatter: Floats

    def __post_init__(self) -> None:
        require_array(self.mean, "f", (None,), "moments")
        require_array(self.scatter, "f", self.mean.shape * 2, "moments")
        require(len(self.mean) and self.weight >= 0, "moments")

    @classmethod
    def empty(cls, n_atoms: int) -> "Moments":
        return cls(0.0, np.zeros(n_atoms + 1), np.zeros((n_atoms + 1, n_atoms + 1)))

    @classmethod
    def of(cls, atoms: Floats, y: Floats, weights: Floats) -> "Moments":
        """The moments of some rows; `atoms` is atoms x rows."""
        values = np.vstack([atoms, y])
        origin = values[:, 0].copy()  # so that a constant has a scatter of exactly zero
        values -= origin[:, None]
        weight = float(weights.sum())
        mean = values @ weights / weight
        values -= mean[:, None]
        values *= np.sqrt(weights)
        return cls(weight, origin + mean, values @ values.T)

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

    def cosines(self, coefficients: Floats, centred: bool) -> Floats:
        """The cosine between each atom and the residual of a fit; NaN where one of them is zero."""
        products = self.scatter @ np.append(-coefficients, 1.0)
        residual = products[-1] - coefficients @ products[:-1]
        spreads = self.scatter.diagonal()[:-1]
        squares = spreads + self.weight * self.mean[:-1] ** 2
        usable = (spreads > 1e-20 * squares) & (residual > 1e-13 * self.scatter[-1, -1])
        lengths = np.sqrt(np.where(usable, spreads if centred else squares, np.nan))
        return np.asarray(np.clip(products[:-1] / lengths / np.sqrt(abs(residual)), -1.0, 1.0))

    def followed_by(self, later: "Moments", decay: float) -> "Moments":
        """Pool with later rows, after weighting the earlier ones by `decay` (Chan's update)."""
        earlier = decay * self.weight
        weight = earlier + later.weight
        shift = later.mean - self.mean
        between = np.outer(shift, shift) * (earlier * later.weight / weight)
        scatter = decay * self.scatter + later.scatter + between
        return Moments(weight, self.mean + shift * (later.weight / weight), scatter)

    def take(self, atoms: Ints) -> "Moments":
        """The moments of some of the atoms, and of the target."""
        kept = np.append(atoms, len(self.mean) - 1)
        return Moments(self.weight, self.mean[kept], self.scatter.take(kept, 0).take(kept, 1))

    def combined(self, sums: Floats) -> "Moments":
        """The moments of the sums of atoms that the rows of a matrix give, and of the target."""
        linear = block_diag(sums, 1.0)
        return Moments(self.weight, linear @ self.mean, linear @ self.scatter @ linear.T)

    def extended(self, sample: "Moments", share: float) -> "Moments":
        """Add atoms that are known only on a sample, which holds `share` of the stream's weight.

        `sample` has the present atoms first, then the new ones. Each new atom is regressed on
        the present atoms and the target over the sample, and that relation is taken to hold for
        the rows that are gone. Unlike scaling up the sample's sums, this keeps the scatter
        positive semi-definite, and it is exact for an atom in the span of the present ones.
        """
        if share >= 1.0:
            return sample
        n_old, size = len(self.mean) - 1, len(sample.mean)
        known, new = np.append(np.arange(n_old), size - 1), np.arange(n_old, size - 1)
        slopes = _slopes(sample, n_old, share)
        carried = np.zeros((size, len(known)))
        carried[known, np.arange(len(known))] = 1.0
        carried[new] = slopes.T
        remainder = np.zeros((len(new), size))
        remainder[:, new] = np.eye(len(new))
        remainder[:, known] = -slopes.T
        scatter = carried @ self.scatter @ carried.T
        unexplained = remainder @ sample.scatter @ remainder.T
        scatter[n_old:-1, n_old:-1] += _semidefinite(unexplained) * (self.weight / sample.weight)
        mean = sample.mean + carried @ (self.mean - sample.mean[known])
        mean[known] = self.mean
        return Moments(self.weight, mean, (scatter + scatter.T) / 2)


def _slopes(sample: Moments, n_old: int, share: float) -> Floats:
    """Slopes of the new atoms (columns) on the old atoms and the target (rows)."""
    cross = sample.scatter[:n_old, n_old:]
    gram = sample.scatter[:n_old, :n_old] + np.diag(sample.floor[:n_old])
    on_old = cho_solve(cho_factor(gram), cross) if n_old else cross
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
