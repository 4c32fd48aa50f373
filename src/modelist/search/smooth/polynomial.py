"""A nested list of products of Legendre polynomials, grown against the residual.

The candidates are the chosen terms with one degree raised by one or two. Each fold grows its own
list, so the held-out errors pay for the choice of terms.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from modelist.common.arrays import Floats, row_chunks
from modelist.data.table import Axis
from modelist.fitted.weights import normalise
from modelist.search.candidates import Candidate, Problem, snap
from modelist.search.nested.path import Noise, nested_group
from modelist.search.smooth.inputs import Inputs
from modelist.terms.atoms import Atom, Atoms, basis_atom
from modelist.terms.bases import BASES
from modelist.terms.products import ProductTerms

NAME = "polynomials"
_MAX_INPUTS = 40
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


def polynomial_list(
    problem: Problem, inputs: Inputs, rival: Candidate, margin: float
) -> list[Candidate]:
    """The list, unless it shows early that its error will be over `margin` times the rival's."""
    to_beat = margin * problem.estimated_error(rival)
    z, weights = problem.z[problem.checked], problem.training.weights[problem.checked]
    if len(inputs.features) > _MAX_INPUTS:
        return []
    pool = _Pool(problem, inputs)
    chosen, fits, scores = _grow(pool, z, weights, min(len(z) // 3, _MAX_TERMS), _PATIENCE)
    size = int(np.argmax(scores))
    if not size or problem.mean_square(fits[size]) * (1 + 4 * size / len(z)) > to_beat:
        return []
    held_out = np.empty_like(fits)
    for fold in np.unique(problem.folds):
        problem.advance(0)
        out = problem.folds == fold
        path = _grow(pool, z, weights * ~out, len(chosen), len(chosen))[1]
        held_out[:, out] = path[np.minimum(np.arange(len(fits)), len(path) - 1)][:, out]
        done = problem.folds <= fold
        own = ((held_out[:, done] - z[done]) ** 2).mean(axis=1).min()
        theirs = np.mean((rival.held_out - z)[done] ** 2) + rival.optimism
        if own > margin * theirs * (1 + _EARLY_LUCK * (1 / done.sum() - 1 / len(z))):
            return []
    held_out = problem.bounded(held_out)
    losses = (held_out - z) ** 2 @ problem.shares + 1e-12
    posterior = normalise(-len(z) / 4 * np.log(losses))
    kept = max(int(np.flatnonzero(posterior > 1e-6)[-1]), 1)
    posterior, held_out, losses = posterior[: kept + 1], held_out[: kept + 1], losses[: kept + 1]
    posterior /= posterior.sum()

    terms = pool.terms(chosen[:kept])
    factor = _factor(problem, terms)
    group = nested_group(terms, np.arange(1, kept + 1), factor, Noise(losses, losses, np.inf), 0.0)
    variances = np.full(
        len(z), posterior @ (losses * np.arange(1, kept + 2)) / problem.training.count
    )
    group = replace(group, name=NAME, target=problem.target)
    return [Candidate((group,), posterior, posterior @ held_out, variances, 0.0)]


def _factor(problem: Problem, terms: ProductTerms) -> Floats:
    """The triangular factor of the constant, the terms and the target, over every row."""
    training = problem.training
    z, factor = problem.target.forward(training.y), np.zeros((0, len(terms) + 2))
    for rows in row_chunks(len(z), len(terms)):
        block = np.vstack(
            (np.ones(len(z[rows])), terms.evaluate(training.table.take(rows)), z[rows])
        )
        stacked = np.vstack((factor, (block * np.sqrt(training.weights[rows])).T))
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    return factor[: len(terms) + 1]
