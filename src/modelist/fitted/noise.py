"""Noise whose size depends on the prediction."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain, require_array


@plain("noise_profile")
@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """The scale of the noise at some predictions, both in the target's units."""

    predictions: Floats
    scales: Floats

    def __post_init__(self) -> None:
        require_array(self.predictions, "f", (None,), "noise")
        require_array(self.scales, "f", self.predictions.shape, "noise")
        require(len(self.scales), "noise")

    def at(self, predictions: Floats) -> Floats:
        """The scale at other predictions. It stays level beyond the first and the last."""
        return np.interp(predictions, self.predictions, self.scales)
