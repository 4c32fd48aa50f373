"""Powers of a column about its mean, beside which its own coefficient is its mean slope."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.plain import plain
from modelist.terms.bases import Basis


def centred_name(name: str, centre: float) -> str:
    return f"({name} {'-' if centre > 0 else '+'} {abs(centre):.15g})" if centre else name


@plain("centred_powers")
@dataclass(frozen=True)
class CentredPowers(Basis):
    """e_k(x) = (x - c)^k - slopes[k - 1] (x - c), with x in its own units and within `limits`."""

    centre: float
    slopes: tuple[float, ...]
    limits: tuple[float, ...]  # the least and the greatest, or none

    def __post_init__(self) -> None:
        require(len(self.limits) in (0, 2), "powers")

    def slope(self, order: int) -> float:
        return self.slopes[order - 1] if order <= len(self.slopes) else 0.0

    def evaluate(self, x: Floats, order: int) -> Floats:
        centred = (x.clip(self.limits[0], self.limits[1]) if self.limits else x) - self.centre
        return np.asarray(centred**order - self.slope(order) * centred)

    def label(self, column: str, order: int) -> str:
        centred, slope = centred_name(column, self.centre), self.slope(order)
        less = f" {'-' if slope > 0 else '+'} {abs(slope):.15g}*{centred}" if slope else ""
        return f"{centred}^{order}{less}"
