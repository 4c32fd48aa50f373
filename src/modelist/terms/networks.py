"""Terms that are small neural networks: sums of ridge functions, of sums of ridge functions."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import require
from modelist.common.jit import bare_kernel
from modelist.common.plain import plain, require_array
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.terms.atoms import Atoms
from modelist.terms.base import Terms
from modelist.terms.radial import warp


@bare_kernel
def activate(units: Floats, slopes: Floats) -> None:
    """Replace x by x S(x), where S is a cubic step from 0 at -2 to 1 at 2, and give the slope.

    That is close to the GELU of Hendrycks and Gimpel (2016). The last unit of each row becomes 1,
    so that the next layer's last row of weights is its intercept.
    """
    real, last = units.dtype.type, units.shape[1] - 1
    for row in range(len(units)):
        for unit in range(units.shape[1]):
            x = units[row, unit]
            t = min(max(x * real(0.25), real(-0.5)), real(0.5))
            step = real(0.5) + t * (real(1.5) - real(2) * t * t)
            units[row, unit] = x * step
            slopes[row, unit] = step + t * (real(1.5) - real(6) * t * t)
        units[row, last], slopes[row, last] = 1, 0


def forward(inputs: Floats, layers: list[Floats]) -> tuple[list[Floats], list[Floats]]:
    """The inputs, of shape (rows, inputs), then each layer's units; and the hidden slopes."""
    units, slopes = [inputs], []
    for layer in layers[:-1]:
        units.append(units[-1] @ layer)
        slopes.append(np.empty_like(units[-1]))
        activate(units[-1], slopes[-1])
    return [*units, units[-1] @ layers[-1]], slopes


@plain("network_terms")
@dataclass(frozen=True, eq=False)
class NetworkTerms(Terms):
    """Each term is one network of the warped inputs and a constant.

    Each of `layers` has the shape (terms, units in, units out), and the last has one unit out.
    """

    inputs: Atoms
    warps: Floats
    layers: tuple[Floats, ...]

    def __post_init__(self) -> None:
        require(isinstance(self.inputs, Atoms) and len(self.layers), "networks")
        require_array(self.warps, "f", (len(self.inputs),), "networks")
        width = len(self.inputs) + 1
        for layer in self.layers:
            require_array(layer, "f", (len(self), width, None), "networks")
            require(width := layer.shape[2], "networks")
        require(width == 1, "networks")

    def __len__(self) -> int:
        return len(self.layers[0])

    def evaluate(self, table: Table) -> Floats:
        warped = warp(self.inputs.evaluate(table), self.warps[:, None])[0]
        inputs = np.vstack((warped, np.ones(table.n_rows))).T
        each = (forward(inputs, list(layers))[0][-1] for layers in zip(*self.layers, strict=True))
        return np.hstack(list(each)).T

    def name(self, term: int, schema: Schema) -> str:
        return f"network {term + 1}"

    def check(self, schema: Schema) -> None:
        self.inputs.check(schema)

    @property
    def working_width(self) -> int:
        return len(self) + 2 * sum(layer.shape[1] for layer in self.layers)
