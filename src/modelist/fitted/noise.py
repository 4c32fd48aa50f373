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

    def __post_init__(self) -> None:
        require_array(self.predictions, "f", (None,), "noise")
        require_array(self.scales, "f", self.predictions.shape, "noise")
        require_array(self.slopes, "f", (len(self.terms),), "noise")
        require(len(self.scales) and self.dof > 0 and abs(self.skew or 0) < 1, "noise")

    def at(self, predictions: Floats, table: Table) -> Floats:
        """The scale at each row."""
        return np.interp(predictions, self.predictions, self.scales) * self._by_columns(table)

    def variances(self, table: Table) -> Floats:
        """The variance at each row, at the middle prediction."""
        scales = self.scales[len(self.scales) // 2] * self._by_columns(table)
        return scales**2 * skewed_moments(self.dof, self.skew or 0.0)[1]

    def _by_columns(self, table: Table) -> Floats:
        if not len(self.terms):
            return np.ones(table.n_rows)
        return np.exp(np.clip(self.slopes @ self.terms.evaluate(table.clamped()), -20, 20))
