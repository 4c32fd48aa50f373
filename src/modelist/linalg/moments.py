"""Weighted means and centred sums of products, which can be pooled over chunks of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from modelist.common.arrays import Floats


@dataclass(frozen=True, eq=False)
class Moments:
    """The total weight w, the means m, and the scatter Σ wᵢ (vᵢ - m)(vᵢ - m)' of some variables."""

    weight: float
    mean: Floats
    scatter: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, overwrite: bool = False) -> Self:
        """The moments of `values`, which has shape (variables, rows)."""
        origin = values[:, 0].copy()  # so that a constant has a scatter of exactly zero
        centred = np.subtract(values, origin[:, None], out=values if overwrite else None)
        weight = float(weights.sum())
        mean = centred @ weights / weight
        centred -= mean[:, None]
        centred *= np.sqrt(weights)
        return cls(weight, origin + mean, centred @ centred.T)

    def followed_by(self, later: "Moments", decay: float = 1.0) -> Self:
        """Pool with later rows, after weighting these by `decay` (Chan et al., 1983)."""
        earlier = decay * self.weight
        weight = earlier + later.weight
        shift = later.mean - self.mean
        between = shift * np.sqrt(earlier * later.weight / weight)
        scatter = between[:, None] * between
        scatter += later.scatter
        scatter += decay * self.scatter
        return type(self)(weight, self.mean + shift * (later.weight / weight), scatter)


def correlations(values: Floats, target: Floats, weights: Floats) -> Floats:
    """The weighted correlation of each row of `values` with the target; NaN for a constant."""
    shares = weights / weights.sum()
    target = target - shares @ target
    squares = np.einsum("ij,ij,j->i", values, values, shares)
    variances = squares - (values @ shares) ** 2
    sds = np.sqrt(np.where(variances > 1e-12 * squares, variances, np.nan))
    return np.asarray(values @ (shares * target) / sds / (np.sqrt(shares @ target**2) or np.nan))
