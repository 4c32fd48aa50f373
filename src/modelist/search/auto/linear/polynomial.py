"""A sum of products of Legendre polynomials, grown against the residual.

The candidates are the chosen terms with one degree raised by one or two. Each fold grows its own
list, so the held-out errors pay for the choice of terms.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.table import Axis
from modelist.search.auto.growth import Step
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.posterior import Features, linear_member
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem, snap
from modelist.terms.atoms import Atom, Atoms, basis_atom
from modelist.terms.bases import BASES
from modelist.terms.products import ProductTerms

_SIMPLICITY, _HOPE = 0.5, 2.0
_CONTENDER = 1.25  # the list is finished if its error may be within this of its rival's
_MAX_DEGREE = 14
_MAX_FACTORS = 4
_MAX_TERMS = 70
_PATIENCE = 10  # steps past the best one, after which a path stops
_EARLY_LUCK = 30  # over the rows so far: the share by which a first few folds can mislead
_LEAST_NOVELTY = 1e-4  # the share of a term's square that the chosen terms must leave

Degrees = tuple[int, ...]


class _Pool:
    """Every product that any path has reached, with its values at the checked rows."""

    def __init__(self, problem: Problem, inputs: Inputs) -> None:
        self.ladders: list[list[Atom]] = []
        for k, continuous in enumerate(inputs.continuous):
            atom = inputs.atoms.atom(k)
            orders = range(1, _MAX_DEGREE + 1)
            self.ladders.append(
                [basis_atom(atom.column, d, Axis.RANGE) for d in orders] if continuous else [atom]
            )
        atoms = Atoms.of((atom for ladder in self.ladders for atom in ladder), [BASES["legendre"]])
        values = snap(atoms.evaluate(problem.checked_table), bits=16)
        self._rungs = np.split(values, np.cumsum([len(ladder) for ladder in self.ladders])[:-1])
        self._values: dict[Degrees, Floats] = {}
        self._children: dict[Degrees, list[Degrees]] = {}

    def children(self, parent: Degrees) -> list[Degrees]:
        if parent not in self._children:
            full = sum(map(bool, parent)) == _MAX_FACTORS
            self._children[parent] = [
                (*parent[:k], degree + step, *parent[k + 1 :])
                for k, degree in enumerate(parent)
                for step in (1, 2)
                if degree + step <= len(self.ladders[k]) and (degree or not full)
            ]
        return self._children[parent]

    def values(self, degrees: Degrees) -> Floats:
        if degrees not in self._values:
            factors = [self._rungs[k][degree - 1] for k, degree in enumerate(degrees) if degree]
            self._values[degrees] = reduce(np.multiply, factors)
        return self._values[degrees]

    def terms(self, chosen: list[Degrees]) -> ProductTerms:
        products = (
            [self.ladders[k][d - 1] for k, d in enumerate(degrees) if d] for degrees in chosen
        )
        return ProductTerms.of(products, [BASES["legendre"]])


def _grow(
    pool: _Pool, z: Floats, weights: Floats, length: int, patience: int
) -> tuple[list[Degrees], Floats, Floats]:
    """The chosen terms; each model's fit at every row, from the mean on; and each one's score."""
    count, n_rows = np.count_nonzero(weights), len(z)
    capacity = 2 * len(pool.ladders) * length
    offered, (wholes, novelties, costs) = np.empty((capacity, n_rows)), np.empty((3, capacity))
    basis = np.empty((length + 1, n_rows))
    basis[0] = 1 / np.sqrt(weights.sum())
    residuals = z - basis[0] * (basis[0] * weights @ z)
    names: dict[Degrees, None] = {}
    chosen, fits, scores = [(0,) * len(pool.ladders)], [z - residuals], [0.0]
    for size in range(1, length + 1):
        fresh = slice(len(names), None)
        for child in pool.children(chosen[-1]):
            if child not in names:
                offered[len(names)] = pool.values(child)
                costs[len(names)] = sum(child) + sum(map(bool, child))
                names[child] = None
        live, fresh = slice(len(names)), slice(fresh.start, len(names))
        weighted = offered[fresh] * weights
        wholes[fresh] = np.einsum("ij,ij->i", weighted, offered[fresh])
        novelties[fresh] = wholes[fresh] - ((weighted @ basis[:size].T) ** 2).sum(axis=1)
        usable = novelties[live] > _LEAST_NOVELTY * wholes[live]
        squares = weights @ residuals**2
        if (
            not usable.any()
            or squares < 1e-10 * weights.sum()
            or size > np.argmax(scores) + patience
        ):
            break
        shares = (
            (offered[live] @ (weights * residuals)) ** 2
            / np.where(usable, novelties[live], np.inf)
            / squares
        )
        gains = -(count - size) * np.log1p(-np.minimum(shares, 1 - 1e-12)) - costs[live]
        best = int(np.argmax(np.where(usable, gains.round(6), -np.inf)))
        direction = offered[best] - (basis[:size] @ (weights * offered[best])) @ basis[:size]
        basis[size] = direction / np.sqrt(weights @ direction**2)
        novelties[live] -= (offered[live] @ (weights * basis[size])) ** 2
        residuals = residuals - basis[size] * (basis[size] * weights @ residuals)
        chosen.append(list(names)[best])
        fits.append(z - residuals)
        scores.append(scores[-1] + gains[best] - 2)
    return chosen[1:], np.array(fits), np.array(scores)


def polynomial_steps(
    problem: Problem, inputs: Inputs, rival: Member, rng: np.random.Generator
) -> Iterator[Step]:
    """The list's one size, for a continuous target and independent rows."""
    if not (problem.counts or problem.units):
        cost = 1.2e-5 * len(inputs.atoms) * (len(problem.checked) + 100)
        yield Step(cost, _HOPE, partial(polynomial_list, problem, inputs, rival, rng))


def polynomial_list(
    problem: Problem, inputs: Inputs, rival: Member, rng: np.random.Generator
) -> Member | None:
    """The list, unless it shows early that its error will be far over the rival's."""
    z, weights, pool = problem.observed, problem.weights[problem.checked], _Pool(problem, inputs)
    length = min(len(z) // 3, _MAX_TERMS)
    chosen, fits, scores = _grow(pool, z, weights, length, _PATIENCE)
    size = int(np.argmax(scores))
    hoped = problem.mean_square(fits[size]) * (1 + 4 * size / len(z))
    if not size or hoped > _CONTENDER * rival.error(problem):
        return None
    held_out = rival.held_out.copy()
    for fold in np.unique(problem.folds):
        problem.advance(0)
        out = problem.folds == fold
        _, path, scores = _grow(pool, z, weights * ~out, len(chosen), _PATIENCE)
        held_out[out] = problem.predictions(path[np.argmax(scores), out])
        done = problem.folds <= fold
        own, theirs = (
            np.average((each - z)[done] ** 2, weights=weights[done])
            for each in (held_out, rival.held_out)
        )
        if own > _CONTENDER * theirs * (1 + _EARLY_LUCK * (1 / done.sum() - 1 / len(z))):
            return None
    features = Features("polynomials", pool.terms(chosen[:size]), np.ones(size))
    return replace(linear_member(problem, features, rng), held_out=held_out, simplicity=_SIMPLICITY)
