"""The atoms that the sampler can choose from."""

import math
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.columns import Factor, Number
from modelist.data.rows import Rows
from modelist.data.table import Axis, Table
from modelist.search.auto.problem import snap
from modelist.terms.atoms import Atom, Atoms, Shape, level_atom
from modelist.terms.sparse import starts_of

# Each kind of curve, with its width on the rank axis. Kind 0 is the straight line.
CURVES = (
    (Shape.STEP, 1.0),
    (Shape.HINGE, 1.0),
    (Shape.SOFT_STEP, 0.03),
    (Shape.SOFT_STEP, 0.1),
    (Shape.SOFT_STEP, 0.3),
    (Shape.BUMP, 0.02),
    (Shape.BUMP, 0.08),
    (Shape.BUMP, 0.25),
)
N_KINDS = len(CURVES) + 1
MANY_LEVELS = 8
"""A factor with at least this many levels gets an effect for each level, in every model."""
_LANES = 32  # rows are padded to a multiple of this, so that no loop ends in slow single steps


class Menu(NamedTuple):
    """Atoms in families. A feature is a column, or the flag of its missing cells.

    Feature f's atoms of kind k are the `sizes[f, k]` from `firsts[f, k]`. A feature that is not
    `curved` has only kind 0. A curve's atoms run through its knots, each facing right then left.
    """

    sources: Floats  # float32, of shape (coordinates, padded rows)
    source_rows: Ints
    shapes: Ints
    a: Floats
    b: Floats
    firsts: Ints
    sizes: Ints
    curved: Bools
    level_atoms: Ints  # the indicators of every factor with many levels, one factor after another
    level_starts: Ints


def aligned_zeros(*shape: int) -> Floats:
    """Single-precision zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 16, dtype=np.float32)
    skip = -room.ctypes.data % 64 // 4
    return room[skip : skip + size].reshape(shape)


def padded(values: Floats) -> Floats:
    """Values in single precision, with zeros after them along the last axis."""
    n_rows = values.shape[-1]
    result = aligned_zeros(*values.shape[:-1], -(-n_rows // _LANES) * _LANES)
    result[..., :n_rows] = values
    return result


def _lines(column: int, axes: tuple[Axis, ...]) -> Floats:
    """The coordinate, measured from its middle or from either end."""
    origins = ((0, 1), (-1, 2), (1, -2))
    return np.array(
        [Atom(column, Shape.LINEAR, axis, *ab) for axis in axes for ab in origins], float
    )


def _curves(column: int, n_knots: int) -> list[Floats]:
    # The offset keeps knots off the simple fractions at which whole numbers sit.
    knots = np.repeat((np.arange(n_knots) + 0.5137) / n_knots * 2 - 1, 2)
    families = []
    for shape, width in CURVES:
        family = np.tile(np.array(Atom(column, shape, Axis.RANK), float), (len(knots), 1))
        family[:, 3], family[:, 4] = knots, np.tile([width, -width], n_knots)
        families.append(family)
    return families


def _features(table: Table, place: int, n_knots: int) -> list[list[Floats]]:
    """A column's features, each as its families, each as rows of the fields of `Atom`."""
    column = table.schema.columns[place]
    features = [[np.array([Atom(place, Shape.MISSING)], float)]] if column.has_missing else []
    if isinstance(column, Factor) and len(column.levels) > 1:
        levels = [level_atom(table.schema, place, level) for level in range(len(column.levels))]
        others = [atom._replace(shape=Shape.OTHER_LEVELS) for atom in levels]
        features.append([np.array(levels + others, float)])
    elif isinstance(column, Number) and len(column.knots) > 1:
        if np.isin(table.coordinates(Axis.RAW)[place], (column.low, column.high)).all():
            features.append([_lines(place, (Axis.RANGE,))])
        else:
            second = Axis.LOG if column.spans_decades else Axis.RANK
            features.append([_lines(place, (Axis.RANGE, second)), *_curves(place, n_knots)])
    return features


def build_menu(rows: Rows, order: list[int], n_knots: int) -> tuple[Menu, Atoms]:
    """Every atom of the columns, taken in the given order."""
    table, firsts, sizes, curved = rows.table, [], [], []
    families: list[Floats] = []
    levels: list[Ints] = []
    total = 0
    for place in order:
        for feature in _features(table, place, n_knots):
            lengths = np.array([len(family) for family in feature])
            firsts.append(np.resize(total + np.cumsum(lengths) - lengths, N_KINDS))
            sizes.append(np.resize(lengths, N_KINDS))
            curved.append(len(feature) > 1)
            many = feature[0][0, 1] == Shape.LEVEL and lengths[0] >= 2 * MANY_LEVELS
            if many and place != table.schema.group:
                levels.append(total + np.arange(lengths[0] // 2))
            families += feature
            total += int(lengths.sum())
    atoms = Atoms.of(np.concatenate(families))
    sources, source_rows = atoms.sources(table)
    menu = Menu(
        padded(snap(sources)),
        source_rows,
        atoms.shapes,
        atoms.a,
        atoms.b,
        np.array(firsts),
        np.array(sizes),
        np.array(curved),
        np.concatenate([np.zeros(0, dtype=np.int64), *levels]),
        starts_of(np.array([len(indicators) for indicators in levels], dtype=np.int64)),
    )
    return menu, atoms
