"""Families of functions of one variable, in order of complexity."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, quoted
from modelist.common.jit import fast_kernel


class Basis(ABC):
    """A family e_1, e_2, ... without the constant. To add one, write `evaluate`.

    A scaled column is mapped onto `domain`. `name` labels the terms and identifies the basis
    when a saved model is loaded; it is the class's name unless set.
    """

    domain: tuple[float, float] = (-1.0, 1.0)
    continues = False  # whether the functions may be evaluated a little outside the domain
    name: str

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def evaluate(self, x: Floats, order: int) -> Floats:
        """e_order at each value of x, for order = 1, 2, ..."""

    def expand(self, x: Floats, count: int) -> Floats:
        """The first `count` functions at each value of x, with shape (count, len(x))."""
        # Copies, as a user's function may change x, or return the same buffer each time.
        values = [np.array(self.evaluate(x.copy(), k), float) for k in range(1, count + 1)]
        if not all(row.shape == x.shape and np.isfinite(row).all() for row in values):
            raise InputError(f"The basis {self.name!r} must return one finite value for each x.")
        return np.array(values).reshape(count, len(x))

    def label(self, column: str, order: int) -> str:
        """The name of e_order of a column."""
        return f"{self.name}{order}({column})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@fast_kernel
def _recur(zeroth: float, first: Floats, x: Floats, gains: Floats, drags: Floats) -> Floats:
    """e_k = gains[k] x e_(k-1) - drags[k] e_(k-2), counting from e_0, which is not returned."""
    values = np.empty((len(gains) + 1, len(x)))
    for row in range(len(x)):
        values[0, row] = zeroth
    for order in range(1, len(values)):
        current, previous, earlier = values[order], values[order - 1], values[max(order - 2, 0)]
        gain, drag = gains[order - 1], drags[order - 1]
        for row in range(len(x)):
            current[row] = (
                first[row] if order == 1 else gain * x[row] * previous[row] - drag * earlier[row]
            )
    return values[1:]


def _multiples(zeroth: float, first: Floats, cosine: Floats, count: int) -> Floats:
    """sin kθ or cos kθ for k = 1 to count, from their first two values and cos θ."""
    return _recur(zeroth, first, cosine, np.full(count, 2.0), np.ones(count))


def _vector(x: Floats) -> Floats:
    return np.array(x, dtype=np.float64)  # a fresh copy, so the kernel is compiled for one type


class _BuiltIn(Basis):
    """A recurrence gives all the orders for the price of the last."""

    continues = True

    def evaluate(self, x: Floats, order: int) -> Floats:
        last: Floats = self.expand(x, order)[-1]
        return last


class Chebyshev(_BuiltIn):
    """T_k(x) = cos(k arccos x)."""

    name = "chebyshev"

    def expand(self, x: Floats, count: int) -> Floats:
        x = _vector(x)
        return _multiples(1.0, x, x, count)

    def label(self, column: str, order: int) -> str:
        return column if order == 1 else f"T{order}({column})"


class Legendre(_BuiltIn):
    """k P_k(x) = (2k - 1) x P_(k-1)(x) - (k - 1) P_(k-2)(x)."""

    name = "legendre"

    def expand(self, x: Floats, count: int) -> Floats:
        x, orders = _vector(x), np.arange(1.0, count + 1)
        return _recur(1.0, x, x, 2 - 1 / orders, 1 - 1 / orders)

    def label(self, column: str, order: int) -> str:
        return column if order == 1 else f"P{order}({column})"


class Polynomial(_BuiltIn):
    """x^k."""

    name = "polynomial"

    def expand(self, x: Floats, count: int) -> Floats:
        x = _vector(x)
        return _recur(1.0, x, x, np.ones(count), np.zeros(count))

    def label(self, column: str, order: int) -> str:
        return column if order == 1 else f"{column}^{order}"


def _wave(function: str, multiple: int, column: str) -> str:
    return f"{function}({column})" if multiple == 1 else f"{function}({multiple} {column})"


class Sine(_BuiltIn):
    """sin kx. A scaled column covers a quarter period, so that its two ends are not tied."""

    name = "sine"
    domain = (0.0, np.pi / 2)

    def expand(self, x: Floats, count: int) -> Floats:
        x = _vector(x)
        return _multiples(0.0, np.sin(x), np.cos(x), count)

    def label(self, column: str, order: int) -> str:
        return _wave("sin", order, column)


class Fourier(_BuiltIn):
    """sin x, cos x, sin 2x, ... A scaled column covers half a period, so its ends are not tied."""

    name = "fourier"
    domain = (-np.pi / 2, np.pi / 2)

    def expand(self, x: Floats, count: int) -> Floats:
        x = _vector(x)
        cosine = np.cos(x)
        values = np.empty((count, len(x)))
        values[0::2] = _multiples(0.0, np.sin(x), cosine, (count + 1) // 2)
        values[1::2] = _multiples(1.0, cosine, cosine, count // 2)
        return values

    def label(self, column: str, order: int) -> str:
        return _wave("sin" if order % 2 else "cos", (order + 1) // 2, column)


BASES: dict[str, Basis] = {
    basis.name: basis for basis in (Chebyshev(), Legendre(), Fourier(), Sine(), Polynomial())
}


class _Borrowed(Basis):
    """A user's object that has `evaluate` but does not inherit from `Basis`."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.name = str(getattr(source, "name", type(source).__name__))
        self.domain = getattr(source, "domain", Basis.domain)
        self.continues = bool(getattr(source, "continues", False))

    def evaluate(self, x: Floats, order: int) -> Floats:
        return np.asarray(self.source.evaluate(x, order))

    def __repr__(self) -> str:
        return repr(self.source)


def is_basis(value: object) -> bool:
    """Whether a value is an object that can serve as a basis."""
    return not isinstance(value, type) and callable(getattr(value, "evaluate", None))


def resolve_basis(basis: object) -> Basis:
    """The basis that a `basis` option other than "auto" stands for."""
    if isinstance(basis, str) and basis in BASES:
        return BASES[basis]
    if not is_basis(basis):
        raise InputError(
            f"basis must be one of {quoted(['auto', *BASES])}, or an object with a method "
            f"evaluate(x, order); got {basis!r}."
        )
    own = basis if isinstance(basis, Basis) else _Borrowed(basis)
    if np.shape(own.domain) != (2,) or not -np.inf < own.domain[0] < own.domain[1] < np.inf:
        raise InputError(
            f"The domain of the basis {own.name!r} must be (low, high); got {own.domain!r}."
        )
    return own
