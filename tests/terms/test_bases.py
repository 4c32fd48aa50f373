import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from modelist import Basis, InputError
from modelist.terms.bases import BASES, resolve_basis

FORMULAS = {
    "chebyshev": special.eval_chebyt,
    "legendre": special.eval_legendre,
    "polynomial": lambda k, x: x**k,
    "sine": lambda k, x: np.sin(k * x),
    "fourier": lambda k, x: (np.sin if k % 2 else np.cos)((k + 1) // 2 * x),
}


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize(("count", "reach"), [(1, 1), (2, 1), (29, 3), (1_000, 1)])
def test_recurrences_agree_with_the_formulas(name, count, reach):
    x = reach * np.array([-1, -0.73, 0, 1e-4, 0.31, 0.9999, 1])
    expected = np.array([FORMULAS[name](k, x) for k in range(1, count + 1)])
    assert_allclose(BASES[name].expand(x, count), expected, rtol=1e-8, atol=1e-8)
    assert_allclose(BASES[name].evaluate(x, count), expected[-1], rtol=1e-8, atol=1e-8)


def test_labels():
    third = [basis.label("age", 3) for basis in BASES.values()]
    assert third == ["T3(age)", "P3(age)", "sin(2 age)", "sin(3 age)", "age^3"]


def test_an_own_basis_may_work_in_place_and_need_not_inherit():
    class Powers:
        def evaluate(self, x, order):
            x **= order
            return x

    x, basis = np.array([2.0, 3.0]), resolve_basis(Powers())
    assert_array_equal(basis.expand(x, 3), [[2, 3], [4, 9], [8, 27]])
    assert_array_equal(x, [2, 3])
    assert basis.label("age", 2) == "Powers2(age)"


@pytest.mark.parametrize("result", [1.0, [1.0], [1.0, np.nan]])
def test_an_own_basis_must_give_one_finite_value_for_each_x(result):
    class Faulty(Basis):
        def evaluate(self, x, order):
            return result

    with pytest.raises(InputError, match="'Faulty' must return one finite value"):
        Faulty().expand(np.zeros(2), 1)


@pytest.mark.parametrize("ends", [(1, 1), (0, np.inf), (0,), 3])
def test_a_domain_must_be_an_interval(ends):
    class Odd(Basis):
        domain = ends

        def evaluate(self, x, order):
            return x

    with pytest.raises(InputError, match="domain of the basis 'Odd'"):
        resolve_basis(Odd())


@pytest.mark.parametrize("option", ["Legendre", None, Basis, np.sin])
def test_what_is_no_basis_is_refused_with_the_choices(option):
    with pytest.raises(InputError, match="'auto', 'chebyshev'"):
        resolve_basis(option)
