"""Trees and networks against their formulas."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist import InputError
from modelist.data.rows import read_rows
from modelist.terms.atoms import Atom, Atoms, Shape
from modelist.terms.networks import NetworkTerms
from modelist.terms.trees import TreeTerms

X = np.random.default_rng(0).uniform(size=(300, 2))
TABLE = read_rows(X, X[:, 0]).table
INPUTS = Atoms.of([Atom(0, Shape.LINEAR), Atom(1, Shape.LINEAR)])
TREES = TreeTerms(
    INPUTS,
    starts=np.array([0, 2, 3]),
    roots=np.array([0, 5, 6]),
    splits=np.array([0, 0, 1, 0, 0, 0, 1, 0, 0]),
    children=np.array([1, 1, 3, 3, 4, 5, 7, 7, 8]),
    values=np.array([0.5, -1, 0.3, 2, 3, 10, 0.8, 0, 7]),
)


def test_trees_are_sums_of_products_of_steps():
    a, b = X.T
    first = np.where(a > 0.5, np.where(b > 0.3, 3, 2), -1) + 10
    assert_allclose(TREES.evaluate(TABLE), [first, 7 * (b > 0.8)])


@pytest.mark.parametrize(
    ("field", "place", "value"), [("children", 2, 8), ("splits", 0, 2), ("roots", 2, 9)]
)
def test_a_tree_may_not_point_outside_its_arrays(field, place, value):
    edited = getattr(TREES, field).copy()
    edited[place] = value
    with pytest.raises(InputError):
        replace(TREES, **{field: edited})


def test_a_tree_that_runs_in_a_circle_still_ends():
    circle = replace(TREES, children=np.array([1, 0, 0, 3, 4, 5, 7, 7, 8]))
    assert np.isfinite(circle.evaluate(TABLE)).all()


def test_networks(rng):
    layers = tuple(rng.normal(size=(2, *shape)) for shape in [(3, 5), (5, 4), (4, 1)])
    warps, expected = np.array([2.0, -1.0]), []
    for first, second, last in zip(*layers, strict=True):
        units = np.log1p(np.expm1(warps) * X) / warps
        for layer in (first, second):
            x = (units @ layer[:-1] + layer[-1])[:, :-1]
            step = np.clip((x + 2) / 4, 0, 1)
            units = x * (3 * step**2 - 2 * step**3)
        expected.append((units @ last[:-1] + last[-1])[:, 0])
    assert_allclose(NetworkTerms(INPUTS, warps, layers).evaluate(TABLE), expected, atol=1e-12)
    with pytest.raises(InputError):
        NetworkTerms(INPUTS, warps, layers[:-1])
