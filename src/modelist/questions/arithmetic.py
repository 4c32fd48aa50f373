"""A fitted list as plain arithmetic, which can be written out in any language.

A formula is made of numbers, `+ - * / ^ ==`, `min`, `max`, `exp`, `sin` and `cos`, and of `{k}`
for quantity number k. None of the user's text ever enters one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from modelist.assess.selection import is_blend
from modelist.common.arrays import Floats
from modelist.common.errors import InputError
from modelist.data.axes import REACH
from modelist.data.columns import Column, Factor, Number
from modelist.data.table import Axis
from modelist.fitted import rules
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import PREDICTION_RANGES
from modelist.fitted.model_list import FittedList
from modelist.questions.values import typical_row
from modelist.terms.atoms import Atom, Shape
from modelist.terms.bases import BASES, Basis
from modelist.terms.powers import CentredPowers
from modelist.terms.products import ProductTerms
from modelist.terms.sums import SumTerms

_LONGEST_SUM = 100  # a spreadsheet's formula holds 8,192 characters
_MOST_COEFFICIENTS = 300_000
_NEGLIGIBLE = 1e-13
_NO_EQUATION = (
    "This model has no short equation: it blends hundreds of curves and surfaces. "
    "SubsetRegressor, SubsetClassifier, NestedRegressor and SequentialRegressor have one "
    "(--method subsets, nested or sequential)."
)
Product = tuple[str, ...]


class Quantity(NamedTuple):
    """An input if it has no formula. A factor's value is the position of its level, from 1."""

    label: str
    formula: str | None = None
    column: Column | None = None  # of an input, or of a level's indicator


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _signed(value: float, product: Product) -> str:
    size = [] if abs(value) == 1 and product else [_number(abs(value))]
    return ("- " if value < 0 else "+ ") + " * ".join([*size, *product]).replace("* 1 /", "/")


def _less(formula: str, value: float) -> str:
    return f"({formula} {'-' if value > 0 else '+'} {_number(abs(value))})" if value else formula


def _held(formula: str, low: float, high: float) -> str:
    formula = f"max({formula}, {_number(low)})" if low > -np.inf else formula
    return f"min({formula}, {_number(high)})" if high < np.inf else formula


def _basis_function(basis: Basis, order: int, x: str) -> str:
    """A polynomial is written by its roots, which loses no digits at any order."""
    if type(basis) is not type(BASES.get(basis.name)):
        raise InputError(f"The basis {basis.name!r} is your own code, so it has no equation here.")
    if basis.name == "sine":
        return f"sin({order} * {x})"
    if basis.name == "fourier":
        return f"{'sin' if order % 2 else 'cos'}({(order + 1) // 2} * {x})"
    if basis.name == "polynomial":
        return f"{x}^{order}"
    if basis.name == "chebyshev":
        leading, roots = 2.0 ** (order - 1), special.roots_chebyt(order)[0]
    else:
        leading, roots = special.comb(2 * order, order) / 2**order, special.roots_legendre(order)[0]
    pairs = [f"({x}^2 - {_number(root**2)})" for root in roots[: order // 2]]
    return " * ".join([_number(leading), *[x] * (order % 2), *pairs])


class Arithmetic:
    """`quantities` ends with the prediction, and each needs only those before it.

    With `levelled`, terms level off outside the training ranges as the model's do. Without it the
    formulas are shorter, and the same inside them.
    """

    def __init__(self, fitted: FittedList, rule: str, label: str, levelled: bool) -> None:
        if is_blend(fitted):
            raise InputError(_NO_EQUATION)
        self.fitted, self._levelled = fitted, levelled
        self.quantities: list[Quantity] = []
        self._numbers: dict[Quantity, int] = {}
        name, weights = rules.fixed_weights(fitted, rule)
        if fitted.family == "gaussian":
            formula = self._sum(self._average(name, weights), label)
        else:
            formula = self._sum(dict(self._means(weights)), label)
            for size in filter(None, (fitted.schema.exposure, fitted.schema.trials)):
                formula = f"{self._define(Quantity(size))} * ({formula})"
        self.quantities.append(Quantity(label, self._guarded(formula)))

    @property
    def inputs(self) -> list[int]:
        """The numbers of the inputs, in the order of the user's columns."""
        found = {q.label: k for k, q in enumerate(self.quantities) if q.formula is None}
        return [found[name] for name in self.fitted.schema.input_names if name in found]

    def takes_new_levels(self, column: Column) -> bool:
        """Whether any other level has the position 0. On a straight link a new group adds 0."""
        return column.name == self.fitted.schema.random_effect and self.fitted.family == "gaussian"

    def _define(self, quantity: Quantity) -> str:
        if quantity not in self._numbers:
            self._numbers[quantity] = len(self.quantities)
            self.quantities.append(quantity)
        return f"{{{self._numbers[quantity]}}}"

    def _average(self, name: str, weights: Floats) -> dict[Product, float]:
        """On a straight link, the average of the models is one model."""
        total: dict[Product, float] = defaultdict(float, {(): 0.0})
        for group, share, intercept, row in self.fitted.group_averages(name, weights):
            for product, coefficient in self._linear(group, intercept, row.dense()[0]):
                total[product] += share * coefficient
        return total

    def _means(self, weights: Floats) -> Iterator[tuple[Product, float]]:
        """On any other, each model has a linear predictor of its own."""
        fitted, ranked = self.fitted, np.argsort(-weights, kind="stable")
        models = ranked[weights[ranked] > _NEGLIGIBLE / len(weights)]
        if (count := fitted.sizes[models].sum()) > _MOST_COEFFICIENTS:
            raise InputError(
                f"The equation would hold {count:,} coefficients of {len(models):,} models; the "
                f"limit is {_MOST_COEFFICIENTS:,}. The rule 'best' gives that of one model."
            )
        shift = float(np.mean(fitted.mean_shift(np.zeros(1), typical_row(fitted.schema))))
        for rank, model in enumerate(models, 1):
            [(group, own)] = fitted.members(np.array([model]))
            row = group.coefficients.take(own).dense()[0]
            linear: dict[Product, float] = defaultdict(float, {(): shift})
            for product, coefficient in self._linear(group, group.intercepts[own[0]], row):
                linear[product] += coefficient
            eta = self._define(Quantity(f"eta{rank}", self._sum(linear, f"eta{rank}")))
            binomial = fitted.family == "binomial"
            mean = f"1 / (1 + exp(min(-{eta}, 700)))" if binomial else f"exp({eta})"
            yield (mean,), weights[model]

    def _guarded(self, formula: str) -> str:
        guard = self.fitted.guard
        if guard is None or self.fitted.unbounded or not self._levelled:
            return formula
        low, high = guard.bounds(
            typical_row(self.fitted.schema), PREDICTION_RANGES, unbounded=False
        )
        return _held(formula, low[0], high[0])

    def _sum(self, terms: dict[Product, float], label: str) -> str:
        """One term a line. A long sum is made of several shorter ones."""
        lines = [_signed(value, product) for product, value in terms.items() if value] or ["0"]
        while len(lines) > _LONGEST_SUM:
            cuts = range(0, len(lines), _LONGEST_SUM)
            parts = ("\n".join(lines[cut : cut + _LONGEST_SUM]) for cut in cuts)
            lines = [
                f"+ {self._define(Quantity(f'part {len(self.quantities)} of {label}', part))}"
                for part in parts
            ]
        return "\n".join(lines).removeprefix("+ ")

    def _linear(
        self, group: ModelGroup, intercept: float, coefficients: Floats
    ) -> Iterable[tuple[Product, float]]:
        """A linear predictor in the target's units, as products and their coefficients."""
        terms, scale = group.terms, group.target.scale
        if isinstance(terms, SumTerms):
            coefficients = terms.loadings.weighted_sum(coefficients)
        terms = getattr(terms, "parts", terms)
        if not isinstance(terms, ProductTerms) or group.target.bend:
            raise InputError(_NO_EQUATION)
        yield (), group.target.centre + scale * intercept
        for term in np.flatnonzero(coefficients):
            members = terms.members[terms.starts[term] : terms.starts[term + 1]]
            atoms, value = [terms.atoms.atom(k) for k in members], scale * coefficients[term]
            if any(atom.shape == Shape.MISSING for atom in atoms):  # inputs are never missing
                continue
            if len(atoms) == 1 and (line := self._line(atoms[0], terms.atoms.bases)):
                yield (), value * line[0]
                yield (self._input(atoms[0].column),), value * line[1]
            else:
                yield tuple(self._atom(atom, terms.atoms.bases) for atom in atoms), value

    def _input(self, place: int) -> str:
        column = self.fitted.schema.columns[place]
        return self._define(Quantity(column.name, None, column))

    def _segments(self, atom: Atom) -> tuple[Floats, Floats, Floats]:
        """The knots at which the atom's axis bends, its values there, and the slopes between."""
        column = self.fitted.schema.columns[atom.column]
        assert isinstance(column, Number)
        knots = column.knots
        axis = column.rank_axis if atom.axis == Axis.RANK else column.range_axis
        if len(knots) == 1:
            return knots[[0, 0]], axis[[0, 0]], np.zeros(1)
        if np.abs(np.interp(knots, knots[[0, -1]], axis[[0, -1]]) - axis).max() < 1e-13:
            knots, axis = knots[[0, -1]], axis[[0, -1]]
        return knots, axis, np.diff(axis) / np.diff(knots)

    def _line(self, atom: Atom, bases: tuple[Basis, ...]) -> tuple[float, float] | None:
        """The intercept and slope of a scaled column, if it is a straight line in its own units."""
        if self._levelled or atom.axis == Axis.RAW or not _is_identity(atom, bases):
            return None
        knots, axis, slopes = self._segments(atom)
        return (axis[0] - slopes[0] * knots[0], slopes[0]) if len(slopes) == 1 else None

    def _scaled(self, atom: Atom) -> str:
        """The atom's column on its axis, from -1 to 1."""
        x, name = self._input(atom.column), self.fitted.schema.names[atom.column]
        if atom.axis == Axis.RAW:
            return x
        knots, axis, slopes = self._segments(atom)
        ends = [-np.inf, *knots[1:-1], np.inf]
        pieces = [
            f"+ {_number(slope)} * {_less(_held(x, ends[k], ends[k + 1]), knots[k])}"
            for k, slope in enumerate(slopes)
        ]
        formula = ("\n" if len(pieces) > 1 else " ").join([_number(axis[0]), *pieces])
        formula = _held(formula, -1 - REACH, 1 + REACH) if self._levelled else formula
        return self._define(
            Quantity(f"{'rank' if atom.axis == Axis.RANK else 'u'}({name})", formula)
        )

    def _atom(self, atom: Atom, bases: tuple[Basis, ...]) -> str:
        column = self.fitted.schema.columns[atom.column]
        if isinstance(column, Factor):
            formula = f"({self._input(atom.column)} == {int(atom.a) + 1})"
            label = f"[{column.name} = {column.levels[int(atom.a)]}]"
            indicator = self._define(Quantity(label, formula, column))
            if atom.shape == Shape.CENTRED_LEVEL:
                return _less(indicator, atom.b)
            return indicator if atom.shape == Shape.LEVEL else f"(1 - {indicator})"
        x = self._scaled(atom)
        if _is_identity(atom, bases):
            return x
        if atom.shape == Shape.LINEAR:
            return _less(x, atom.a) + ("" if atom.b == 1 else f" / {_number(atom.b)}")
        if atom.shape != Shape.BASIS:
            raise InputError(_NO_EQUATION)
        basis, order = bases[int(atom.b)], int(atom.a)
        label = basis.label(self.quantities[int(x[1:-1])].label, order)
        if isinstance(basis, CentredPowers):
            x = _less(_held(x, *basis.limits) if basis.limits else x, basis.centre)
            slope = f" - {_number(basis.slope(order))} * {x}" if basis.slope(order) else ""
            return self._define(Quantity(f"power{order}({column.name})", f"{x}^{order}{slope}"))
        if atom.axis != Axis.RAW:
            (low, high), edge = basis.domain, 1 + 1 / order**2
            x = _held(x, -edge, edge) if self._levelled else x
            if (low, high) != (-1, 1):
                x = f"{_number((high - low) / 2)} * {_less(x, (low + high) / (low - high))}"
                label = f"{basis.name}{order}({column.name})"
        return self._define(Quantity(label, _basis_function(basis, order, x)))


def _is_identity(atom: Atom, bases: tuple[Basis, ...]) -> bool:
    """Whether an atom is just its column, on the atom's axis."""
    if atom.shape == Shape.BASIS:
        lines = (type(BASES[name]) for name in ("chebyshev", "legendre", "polynomial"))
        return atom.a == 1 and type(bases[int(atom.b)]) in lines
    return atom.shape == Shape.LINEAR and (atom.a, atom.b) == (0, 1)
