"""Sufficient statistics of a stream: the weighted means and scatter of the atoms and the target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, lapack

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.fitted.weights import normalise

RIDGE = 1e-10  # of an atom's sum of squares: enough to outweigh the rounding in the scatter


def cholesky(gram: Floats, ridge: Floats) -> Floats:
    """The lower factor of a Gram matrix, which is overwritten, with a ridge on its diagonal."""
    gram.flat[:: len(gram) + 1] += ridge
    factor: Floats
    factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The stream's sums of squares are not positive definite.")
    return factor


@plain("moments")
@dataclass(frozen=True, eq=False)
class Moments:
    """Total weight, means and centred sums of products. The target comes last."""

    weight: float
    mean: Floats
    scatter: Floats

    def verify(self) -> None:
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

    def followed_by(self, later: "Moments", decay: float) -> "Moments":
        """Pool with later rows, after weighting the earlier ones by `decay` (Chan's update)."""
        earlier = decay * self.weight
        weight = earlier + later.weight
        shift = later.mean - self.mean
        between = shift * np.sqrt(earlier * later.weight / weight)
        scatter = between[:, None] * between
        scatter += later.scatter
        scatter += decay * self.scatter
        return Moments(weight, self.mean + shift * (later.weight / weight), scatter)

    def take(self, atoms: Ints) -> "Moments":
        """The moments of some of the atoms, and of the target."""
        kept = np.concatenate((atoms, [len(self.mean) - 1]))
        return Moments(self.weight, self.mean[kept], self.scatter.take(kept, 0).take(kept, 1))

    def combined(self, sums: Floats) -> "Moments":
        """The moments of the sums of atoms that the rows of a matrix give, and of the target."""
        linear = block_diag(sums, 1.0)
        return Moments(self.weight, linear @ self.mean, linear @ self.scatter @ linear.T)

    def bordered(self, mean: Floats, cross: Floats, own: Floats) -> "Moments":
        """Add atoms, given their sums of products with all that is here and with each other.

        What is here stays the same to the last bit, and so do the lists formed from it.
        """
        n_old, size = len(self.mean) - 1, len(self.mean) + len(mean)
        old, new, scatter = slice(n_old), slice(n_old, -1), np.empty((size, size))
        scatter[old, old], scatter[new, new] = self.scatter[old, old], (own + own.T) / 2
        scatter[new, old], scatter[old, new] = cross[:, old], cross[:, old].T
        scatter[-1] = np.concatenate((self.scatter[-1, old], cross[:, -1], self.scatter[-1, -1:]))
        scatter[:, -1] = scatter[-1]
        return Moments(self.weight, np.concatenate((self.mean[old], mean, self.mean[-1:])), scatter)
