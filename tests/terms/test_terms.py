"""Atoms, products, sums and radial terms against their formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from scipy.spatial.distance import cdist

from modelist import InputError
from modelist.data.rows import read_rows
from modelist.data.table import Axis, Table
from modelist.terms.atoms import Atom, Atoms, Shape, basis_atom, level_atom
from modelist.terms.bases import BASES
from modelist.terms.products import ProductTerms
from modelist.terms.radial import ROUGH, RadialTerms, profile_decay, profiles, warp
from modelist.terms.sparse import SparseRows
from modelist.terms.sums import SumTerms

# x runs from 0 to 10 with the median 5, and a quarter of the rows are elms.
FRAME = pd.DataFrame({"x": [0, 5, 10, np.nan], "tree": ["oak", "oak", "elm", "oak"]})
SCHEMA = replace(read_rows(FRAME, np.arange(4)).schema, joint=None)
ROWS = Table(SCHEMA, np.array([[0, 2, 5.5, 10, np.nan], [0, 1, -1, np.nan, 1]]))
X = np.array([0, 2, 5.5, 10, 5])
Z = (X - 3) / 2
ATOMS = {
    "x": (Atom(0, Shape.LINEAR, Axis.RAW, 3, 2), Z),
    "hinge(x > 3)": (Atom(0, Shape.HINGE, Axis.RAW, 3, 2), np.maximum(Z, 0)),
    "hinge(x < 3)": (Atom(0, Shape.HINGE, Axis.RAW, 3, -2), np.maximum(-Z, 0)),
    "step(x > 6)": (Atom(0, Shape.STEP, Axis.RANGE, 0.2), X > 6),
    "missing(x)": (Atom(0, Shape.MISSING), [0, 0, 0, 0, 1]),
    "missing(tree)": (Atom(1, Shape.MISSING), [0, 0, 0, 1, 0]),
    "tree=elm": (level_atom(SCHEMA, 1, 0), [1, 0, 0.25, 0.25, 0]),
    "tree≠elm": (Atom(1, Shape.OTHER_LEVELS, Axis.RAW, 0, 0.25), [0, 1, 0.75, 0.75, 1]),
    "P3(x)": (basis_atom(0, 3, Axis.RANGE), special.eval_legendre(3, X / 5 - 1)),
    "sin(2 x)": (basis_atom(0, 2, Axis.RAW, 1), np.sin(2 * X)),
    "sin(x)": (basis_atom(0, 1, Axis.RANGE, 1), np.sin(X / 10 * np.pi / 2)),
}
EACH = [atom for atom, _ in ATOMS.values()]
VALUES = np.array([values for _, values in ATOMS.values()], dtype=float)
TWO_BASES = BASES["legendre"], BASES["sine"]


def on_x(x):
    return Table(SCHEMA, np.array([x, np.zeros(len(x))]))


def test_atoms_and_their_names():
    atoms = Atoms.of(EACH, TWO_BASES)
    assert_allclose(atoms.evaluate(ROWS), VALUES, atol=1e-12)
    assert [atoms.name(k, SCHEMA) for k in range(len(atoms))] == list(ATOMS)


def test_soft_steps_and_bumps_are_near_the_curves_that_they_stand_for():
    z = np.linspace(-40, 40, 801)
    step, bump = Atoms.of([Atom(0, Shape.SOFT_STEP), Atom(0, Shape.BUMP)]).evaluate(on_x(z))
    assert_allclose(step, special.expit(z), atol=0.01)
    assert_allclose(bump, np.exp(-z * z / 2), atol=0.07)
    assert (np.diff(step) > 0).all()


@pytest.mark.parametrize("name", BASES)
def test_no_scaled_basis_blows_up_or_wraps_past_the_range(name):
    atoms = Atoms.of([basis_atom(0, k, Axis.RANGE) for k in range(1, 200)], [BASES[name]])
    values = atoms.evaluate(on_x(np.array([-1e9, -3, 13, 1e9])))
    assert np.abs(values).max() < 2.2
    assert_array_equal(values[:, [0, 3]], values[:, [1, 2]])


@pytest.mark.parametrize("n_terms", [40, 1_500])
def test_products_and_their_combinations(n_terms):
    rng = np.random.default_rng(0)
    members = [rng.integers(len(EACH), size=rng.integers(1, 6)) for _ in range(n_terms)]
    terms = ProductTerms.of([[EACH[k] for k in held] for held in members], TWO_BASES)
    expected = np.array([VALUES[held].prod(axis=0) for held in members])
    matrix = rng.normal(size=(4, n_terms)) * (rng.random((4, n_terms)) < 8 / n_terms)
    matrix[2] = 0
    rows, some = SparseRows.from_dense(matrix), np.array([7, 2, 7])
    assert_allclose(terms.evaluate(ROWS), expected, atol=1e-11)
    assert_allclose(terms.take(some).evaluate(ROWS), expected[some], atol=1e-11)
    assert_allclose(terms.combine(ROWS, rows), matrix @ expected, atol=1e-10)
    assert_allclose(SumTerms(terms, rows).evaluate(ROWS), matrix @ expected, atol=1e-10)
    assert terms.name(0, SCHEMA) == " × ".join(list(ATOMS)[k] for k in members[0])
    reads = [[any(EACH[k].column == j for k in held) for j in range(2)] for held in members]
    assert_array_equal(terms.columns_used(2), reads)


def test_sparse_rows_act_as_their_matrix():
    matrix = np.array([[0, 2.0, 0], [0, 0, 0], [1, 0, -3]])
    rows, weights = SparseRows.from_dense(matrix), np.array([0.5, 9, 2])
    assert_array_equal(rows.take(np.array([2, 1, 2])).dense(), matrix[[2, 1, 2]])
    assert_array_equal(rows.weighted_sum(weights), weights @ matrix)
    assert SparseRows.from_dense(np.zeros((2, 0))).dense().shape == (2, 0)


@pytest.mark.parametrize(
    ("starts", "indices"),
    [([0, 2], [0, 3]), ([0, 2], [-1, 0]), ([0, 3], [0, 1]), ([0, 5, 2], [0, 1])],
)
def test_sparse_rows_refuse_what_a_kernel_could_not_trust(starts, indices):
    with pytest.raises(InputError):
        SparseRows(np.array(starts), np.array(indices), np.ones(2), 3)


@pytest.mark.parametrize("smoothness", [ROUGH, 2.0])
def test_radial_terms(smoothness):
    rng = np.random.default_rng(0)
    inputs = Atoms.of([Atom(0, Shape.LINEAR, Axis.RAW, 0, 10), level_atom(SCHEMA, 1, 0)])
    warps, scales, directions = np.array([2.0, -1.0]), np.array([3.0, 0.5]), np.array([[1.0, -2]])
    centres = rng.normal(size=(3, 4))
    warped = np.log1p(np.expm1(warps) * inputs.evaluate(ROWS).T) / warps
    squares = cdist(centres.T, np.hstack((warped * scales, warped @ directions.T)), "sqeuclidean")
    rough = np.exp(0.03 - np.sqrt(squares + 0.03**2))
    expected = np.vstack((rough if smoothness == ROUGH else (1 + squares / 4) ** -2, warped.T))
    terms = RadialTerms(inputs, warps, scales, directions, centres, smoothness)
    coefficients = rng.normal(size=(2, 6))
    assert_allclose(terms.evaluate(ROWS), expected, atol=1e-9)
    combined = terms.combine(ROWS, SparseRows.from_dense(coefficients))
    assert_allclose(combined, coefficients @ expected, atol=1e-9)


def test_radial_derivatives_by_finite_differences():
    unit, step = np.linspace(0.05, 0.95, 7), 1e-6
    for strength in (-3.0, 0.2, 5.0):
        slope = (warp(unit, strength + step)[0] - warp(unit, strength - step)[0]) / (2 * step)
        assert_allclose(warp(unit, strength)[1], slope, atol=1e-7)

    def profile(squares, smoothness):
        return profiles(np.zeros((1, 1)), np.sqrt(squares)[None], smoothness)[0]

    for smoothness in (ROUGH, 2.0):
        fall = (profile(unit - step, smoothness) - profile(unit + step, smoothness)) / (2 * step)
        assert_allclose(profile_decay(unit, profile(unit, smoothness), smoothness), fall, atol=1e-7)
