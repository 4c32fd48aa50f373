"""The columns as inputs on [0, 1], for the lists of smooth functions."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.columns import Factor
from modelist.data.table import Axis
from modelist.search.auto.problem import Problem, snap
from modelist.terms.atoms import Atom, Atoms, Shape, level_atom
from modelist.terms.radial import warp

_STRENGTHS = np.linspace(-5, 5, 21)
_INDICATOR_SPREAD = 0.7  # so that two levels are as far apart as two SDs of a number
_MAX_LEVELS = 60  # the commonest of a factor; the sampled list has an effect for every level


@dataclass(frozen=True, eq=False)
class Inputs:
    """`values` has shape (inputs, checked rows). A factor's indicators share one of the `features`.

    `means` and `spreads` are of the inputs under their `usual_warps`.
    """

    atoms: Atoms
    values: Floats
    features: Ints
    continuous: Bools
    usual_warps: Floats
    means: Floats
    spreads: Floats

    @property
    def n_features(self) -> int:
        return int(self.features[-1]) + 1

    def standardise(self, warped: Floats) -> Floats:
        return (warped - self.means[:, None]) / self.spreads[:, None]

    def without(self, column: int | None) -> "Inputs | None":
        """Those that do not read a column, if there are any."""
        if not len(kept := np.flatnonzero(self.atoms.columns != column)):
            return None
        features = np.unique(self.features[kept], return_inverse=True)[1]
        scales = (each[kept] for each in (self.usual_warps, self.means, self.spreads))
        return Inputs(
            self.atoms.take(kept), self.values[kept], features, self.continuous[kept], *scales
        )

    @classmethod
    def of(cls, problem: Problem) -> "Inputs":
        schema = problem.rows.schema
        features: list[list[Atom]] = []
        for place in problem.column_order:
            column = schema.columns[place]
            if isinstance(column, Factor):
                count = {1: 0, 2: 1}.get(len(column.levels), _MAX_LEVELS)
                commonest = column.commonest(count)
                features.append([level_atom(schema, place, level) for level in commonest])
            elif len(column.knots) > 1:
                axis = Axis.LOG if column.spans_decades else Axis.RANGE
                features.append([Atom(place, Shape.LINEAR, axis, -1, 2)])
            if column.has_missing:
                features.append([Atom(place, Shape.MISSING)])
        features = [feature for feature in features if feature]
        atoms = Atoms.of(atom for feature in features for atom in feature)
        values = snap(atoms.evaluate(problem.checked_table), bits=15)
        between = ((values > 0) & (values < 1)).any(axis=1)
        owners = np.repeat(np.arange(len(features)), [len(feature) for feature in features])
        continuous = between & (atoms.shapes == Shape.LINEAR)
        warps = _symmetrising_warps(values) * continuous
        warped = warp(values, warps[:, None])[0]
        spreads = np.where(continuous, warped.std(axis=1) + 1e-3, _INDICATOR_SPREAD)
        return cls(atoms, values, owners, continuous, warps, warped.mean(axis=1), spreads)


def _symmetrising_warps(values: Floats) -> Floats:
    """For each input, the mildest warp that leaves it no more skew than chance would."""
    values = values[:, :: max(1, values.shape[1] // 500)]
    by_chance, costs = 2 * np.sqrt(2 / values.shape[1]), []
    for strength in _STRENGTHS:
        warped = warp(values, strength)[0]
        warped -= warped.mean(axis=1, keepdims=True)
        squares = warped * warped
        skews = (squares * warped).mean(axis=1) / (squares.mean(axis=1) + 1e-12) ** 1.5
        costs.append(np.maximum(np.abs(skews), by_chance) + 0.03 * abs(strength))
    return np.asarray(_STRENGTHS[np.argmin(costs, axis=0)])
