"""Terms that fall off with the distance from a centre, in a learnt metric."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.jit import bare_kernel
from modelist.common.plain import plain, require_array
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.linalg.elementary import exp, log
from modelist.terms.atoms import Atoms
from modelist.terms.base import Terms

ROUGH = 0.0
"""The `smoothness` of the exponential profile."""
_NO_PROFILE = -1.0
_TIP = 0.03  # rounds the exponential's point, so that it has a slope everywhere
_STEEPEST = 3.0  # the most that a warp's slope may be where it is continued past the range


def warp(unit: Floats, strengths: Floats | float) -> tuple[Floats, Floats]:
    """Bend [0, 1] onto itself by log(1 + (e^s - 1) u) / s, and give the derivative in s.

    A large s takes the logarithm of a column, a negative one does so from the top end, and the
    limit at 0 changes nothing. Outside [0, 1] the curve goes on straight.
    """
    strengths = np.where(np.abs(strengths) < 1e-5, 1e-5, strengths)
    growth, inside = np.expm1(strengths), np.clip(unit, 0, 1)
    stretch = 1 + growth * inside
    warped = np.log(stretch) / strengths
    slope = np.minimum(growth / (stretch * strengths), _STEEPEST)
    return warped + (unit - inside) * slope, ((growth + 1) * inside / stretch - warped) / strengths


def profile_decay(squared_distances: Floats, values: Floats, smoothness: float) -> Floats:
    """Minus the derivative of the profile, whose values are given, in the squared distance."""
    if smoothness == ROUGH:
        return np.asarray(values / np.sqrt(4 * squared_distances + 4 * _TIP**2))
    return values / (2 + squared_distances / smoothness)


def squared_distances(first: Floats, second: Floats) -> Floats:
    """Between points of shape (dimensions, points)."""
    return _between(first, second, _NO_PROFILE)


def profiles(first: Floats, second: Floats, smoothness: float) -> Floats:
    """At those distances r: exp(-r) if the smoothness α is ROUGH, else (1 + r² / 2α)^-α."""
    return _between(first, second, float(smoothness))


def _between(first: Floats, second: Floats, smoothness: float) -> Floats:
    require(len(first) == len(second), "points")
    values = np.empty((first.shape[1], second.shape[1]))
    _fill(np.array(first, float, order="C"), np.array(second, float, order="C"), smoothness, values)
    return values


@bare_kernel
def _fill(first: Floats, second: Floats, smoothness: float, values: Floats) -> None:
    """Distance and profile in one pass, while a row of `values` is in the fastest cache."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            values[i, j] = 0.0
        for dimension in range(len(first)):
            here = first[dimension, i]
            for j in range(values.shape[1]):
                values[i, j] += (here - second[dimension, j]) ** 2
        if smoothness == ROUGH:
            for j in range(values.shape[1]):
                values[i, j] = exp(_TIP - np.sqrt(values[i, j] + _TIP**2))
        elif smoothness != _NO_PROFILE:
            for j in range(values.shape[1]):
                values[i, j] = -smoothness * log(1 + values[i, j] * (0.5 / smoothness))
            for j in range(values.shape[1]):
                values[i, j] = exp(values[i, j])


@plain("radial_terms")
@dataclass(frozen=True, eq=False)
class RadialTerms(Terms):
    """One term for each centre, then each warped input as a term of its own.

    The inputs lie in [0, 1]. Once warped, `scales` stretches each of them, and `directions`, of
    shape (ridges, inputs), adds some linear combinations; `centres` has a row for each of those.
    """

    inputs: Atoms
    warps: Floats
    scales: Floats
    directions: Floats
    centres: Floats
    smoothness: float

    def __post_init__(self) -> None:
        require(isinstance(self.inputs, Atoms) and self.smoothness >= 0, "radial terms")
        n_inputs = len(self.inputs)
        require_array(self.warps, "f", (n_inputs,), "radial terms")
        require_array(self.scales, "f", (n_inputs,), "radial terms")
        require_array(self.directions, "f", (None, n_inputs), "radial terms")
        require_array(self.centres, "f", (n_inputs + len(self.directions), None), "radial terms")

    def __len__(self) -> int:
        return int(self.centres.shape[1]) + len(self.inputs)

    def place(self, warped: Floats) -> Floats:
        """Warped inputs as points in the centres' space."""
        return np.concatenate((warped * self.scales[:, None], self.directions @ warped))

    def evaluate(self, table: Table) -> Floats:
        warped = warp(self.inputs.evaluate(table), self.warps[:, None])[0]
        return np.concatenate((profiles(self.centres, self.place(warped), self.smoothness), warped))

    def name(self, term: int, schema: Schema) -> str:
        position = term - self.centres.shape[1]
        return f"radial {term + 1}" if position < 0 else self.inputs.name(position, schema)

    def check(self, schema: Schema) -> None:
        self.inputs.check(schema)
