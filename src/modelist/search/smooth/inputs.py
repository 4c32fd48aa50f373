"""The columns as inputs on [0, 1], for the lists of smooth functions."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.columns import Factor
from modelist.data.table import Axis
from modelist.search.candidates import Problem, snap
from modelist.terms.atoms import Atom, Atoms, Shape, level_atom

_MAX_LEVELS = 60  # the commonest of a factor; the sampled list has an effect for every level


@dataclass(frozen=True, eq=False)
class Inputs:
    """`values` has shape (inputs, checked rows). A factor's indicators share one `feature`."""

    atoms: Atoms
    values: Floats
    features: Ints
    continuous: Bools

    @classmethod
    def of(cls, problem: Problem) -> "Inputs":
        schema = problem.training.schema
        features: list[list[Atom]] = []
        for place in problem.column_order:
            column = schema.columns[place]
            if isinstance(column, Factor):
                count = {1: 0, 2: 1}.get(len(column.levels), _MAX_LEVELS)
                commonest = np.argsort(-column.shares, kind="stable")[:count]
                features.append([level_atom(schema, place, level) for level in commonest])
            elif len(column.knots) > 1:
                features.append([Atom(place, Shape.LINEAR, Axis.RANGE, -1, 2)])
            if column.has_missing:
                features.append([Atom(place, Shape.MISSING)])
        features = [feature for feature in features if feature]
        atoms = Atoms.of(atom for feature in features for atom in feature)
        values = snap(atoms.evaluate(problem.checked_table), bits=15)
        between = ((values > 0) & (values < 1)).any(axis=1)
        owners = np.repeat(np.arange(len(features)), [len(feature) for feature in features])
        return cls(atoms, values, owners, between & (atoms.shapes == Shape.LINEAR))
