"""Noise whose size depends on the prediction and on the columns, and which may be skewed."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.data.table import Table
from modelist.fitted.mixture import skewed_moments
from modelist.terms.products import ProductTerms


@plain("noise_model")
@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A two-piece t with the scale s(η) exp(slopes @ terms), added to η.

    s runs through `scales` at `predictions`, and stays level beyond the first and the last. Where
    `skew` is None, the noise is instead symmetric on each group's own scale of the target.
    """

    predictions: Floats
    scales: Floats
    terms: ProductTerms
    slopes: Floats
    dof: float
    skew: float | None
    smearing: float = 1.0
    most_log_mean: float = 2.0  # any more would rest on a tail that no row has shown

    def __post_init__(self) -> None:
        require_array(self.predictions, "f", (None,), "noise")
        require_array(self.scales, "f", self.predictions.shape, "noise")
        require_array(self.slopes, "f", (len(self.terms),), "noise")
        require(len(self.scales) and self.dof > 0 and abs(self.skew or 0) < 1, "noise")

    def at(self, predictions: Floats, table: Table) -> Floats:
        """The scale at predictions whose last axis is the rows."""
        scales = np.interp(predictions, self.predictions, self.scales)
        return scales * self.terms.factors(table, self.slopes)

    def log_mean(self, predictions: Floats, table: Table) -> Floats:
        """The log of the mean of exp(noise): `smearing` times that of a normal of its variance."""
        variance = skewed_moments(self.dof, self.skew or 0.0)[1]
        return np.minimum(
            self.smearing * variance / 2 * self.at(predictions, table) ** 2, self.most_log_mean
        )
