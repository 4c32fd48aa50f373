"""The scale on which a group of models sees the target."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain

_MAX_EXPONENT = 50.0  # far past any bound on predictions, and far short of overflow


@plain("target_scale")
@dataclass(frozen=True)
class TargetScale:
    """z = log(1 + bend u) / bend, with u = (y - centre) / scale; z = u where bend is 0.

    This is a logarithm whose origin is learnt rather than at zero, so it does not depend on units.
    The mean of y lies above the transform of the mean of z; `smear`, added to z, makes that up.
    """

    centre: float = 0.0
    scale: float = 1.0
    bend: float = 0.0
    smear: float = 0.0

    def __post_init__(self) -> None:
        require(np.isfinite(self.centre + self.bend + self.smear) and self.scale > 0, "target")

    def forward(self, y: Floats) -> Floats:
        """From the user's units to the models' scale."""
        u = (y - self.centre) / self.scale
        return np.log(np.maximum(1 + self.bend * u, 1e-300)) / self.bend if self.bend else u

    def inverse(self, z: Floats) -> Floats:
        """From the models' scale to the user's units."""
        if self.bend:
            z = np.expm1(np.minimum(self.bend * z, _MAX_EXPONENT)) / self.bend
        return self.centre + self.scale * z

    def expected(self, z: Floats) -> Floats:
        """The mean of y, given the mean on the models' scale."""
        return self.inverse(z + self.smear if self.smear else z)

    def slope(self, y: Floats) -> Floats:
        """dy/dz at y."""
        return self.scale + self.bend * (y - self.centre)
