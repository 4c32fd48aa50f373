"""One sweep over the terms: for each, a Metropolis move of its atoms, then its coefficient.

The coefficient and the intercept are integrated out of the move, so a proposal costs one product
and three sums over the rows. New atoms come from their prior and the moves come in mirrored
pairs, which leaves only the evidence and the prior on depth in the acceptance ratio.
"""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.jit import inline_kernel, inner_kernel, leaf_kernel
from modelist.search.auto.products.latent import average_by_unit
from modelist.search.auto.products.menu import N_KINDS, Menu
from modelist.search.auto.products.state import (
    ATOM,
    COEFFICIENT,
    FEATURE,
    INTERCEPT,
    KIND,
    MAX_DEPTH,
    NOISE,
    Model,
    Priors,
    Work,
)
from modelist.terms.atoms import multiply_by_shape

_ADD, _DROP, _REPLACE, _RESHAPE, _TURN = 0.25, 0.5, 0.75, 0.82, 0.84  # the rest slide a knot
_REFUSED = -1
_ROUNDING = 1e-5  # of a sum in single precision


@inline_kernel
def _pick(totals: Floats, row: int, uniform: float) -> int:
    """An index drawn from a row of running totals."""
    low, high = 0, totals.shape[1] - 1
    goal = uniform * totals[row, high]
    while low < high:
        middle = (low + high) // 2
        if totals[row, middle] > goal:
            high = middle
        else:
            low = middle + 1
    return low


@leaf_kernel
def _propose(
    rng: np.random.Generator, menu: Menu, priors: Priors, work: Work, depth: int
) -> tuple[int, float]:
    """Change the atoms in `work.proposal`. Return their number and the log ratio of the priors."""
    atoms, move, place = work.proposal, rng.random(), int(rng.random() * depth)
    if depth == (MAX_DEPTH if move < _ADD else 0):
        return _REFUSED, 0.0
    if _ADD <= move < _DROP:
        for field in range(3):
            atoms[place, field] = atoms[depth - 1, field]
        return depth - 1, priors.log_depths[depth - 1] - priors.log_depths[depth]
    new_depth, log_ratio, uniform = depth, 0.0, rng.random()
    feature, kind = atoms[place, FEATURE], atoms[place, KIND]
    offset = atoms[place, ATOM] - menu.firsts[feature, kind]
    if move < _REPLACE:
        if move < _ADD:
            place, new_depth = depth, depth + 1
            log_ratio = priors.log_depths[new_depth] - priors.log_depths[depth]
        feature = _pick(priors.features, 0, rng.random())
        kind = _pick(priors.kinds, feature, rng.random()) if menu.curved[feature] else 0
        offset = int(uniform * menu.sizes[feature, kind])
    elif kind == 0:
        offset = int(uniform * menu.sizes[feature, kind])
    elif move < _RESHAPE:
        totals, other = priors.kinds, 1 + int(uniform * (N_KINDS - 1))
        log_ratio = np.log(
            (totals[feature, other] - totals[feature, other - 1])
            / (totals[feature, kind] - totals[feature, kind - 1])
        )
        kind = other
    elif move < _TURN:
        offset ^= 1
    else:
        signed = 2 * uniform - 1
        knots = 1 + int(signed * signed * menu.sizes[feature, kind] / 12)
        offset += 2 * knots if signed > 0 else -2 * knots
        if not 0 <= offset < menu.sizes[feature, kind]:
            return _REFUSED, 0.0
    atoms[place, ATOM] = menu.firsts[feature, kind] + offset
    atoms[place, FEATURE], atoms[place, KIND] = feature, kind
    return new_depth, log_ratio


@leaf_kernel
def _multiply_out(menu: Menu, work: Work, first: int | np.int64, depth: int, base: int) -> int:
    """Multiply row `base` by the proposal's atoms from `first` on. Return the result's slot."""
    slot = len(work.slots) - 2
    for place in range(first, depth):
        slot = 2 * len(work.slots) - 3 - slot  # the other spare row: in place would not vectorise
        atom, out = work.proposal[place, ATOM], work.slots[slot]
        shape, source = menu.shapes[atom], menu.source_rows[atom]
        multiply_by_shape(
            shape, menu.a[atom], menu.b[atom], menu.sources, source, work.values, base, out
        )
        base = out
    return slot


@leaf_kernel
def _sums(
    work: Work,
    row: int,
    old_row: int,
    coefficient: float,
    shift: float,
    first: int | np.int64,
    stop: int,
) -> tuple[float, float, float]:
    """Weighted sums of a term, of its square and of its product with the partial residual."""
    values, weights, residuals = work.values, work.weights, work.residuals
    slope, offset = np.float32(coefficient), np.float32(shift)
    total = squares = overlap = np.float32(0)
    for i in range(np.uint64(first), np.uint64(stop)):
        weighted = weights[i] * values[row, i]
        total += weighted
        squares += weighted * values[row, i]
        overlap += weighted * (residuals[i] + slope * values[old_row, i] - offset)
    return np.float64(total), np.float64(squares), np.float64(overlap)


@leaf_kernel
def _moments(
    work: Work, row: int, old_row: int, old: float, old_mean: float, masses: tuple[float, float]
) -> tuple[float, float, float, float]:
    """A term's mean, centred sum of squares, product with the partial residual, and size.

    The size scales its coefficient's prior halfway toward giving every term the same variance.
    `masses` are the sums of the weights of the rows alone, and with those of the units.
    """
    head, whole, shift = len(work.z), len(work.weights), old * old_mean
    total, squares, overlap = _sums(work, row, old_row, old, shift, np.int64(0), head)
    size = np.sqrt(max(squares - total * total / masses[0], 0.0) / masses[0] + 0.01)
    # A term that is constant up to rounding would otherwise take any coefficient at all.
    rounding = _ROUNDING * squares
    if whole > head:
        units = _sums(work, row, old_row, old, shift, head, whole)
        total, squares, overlap = total + units[0], squares + units[1], overlap + units[2]
    mean = total / masses[1]
    return mean, max(squares - total * mean, 0.0) + rounding, overlap, size


@inline_kernel
def _log_evidence(squares: float, overlap: float, ridge: float, noise: float) -> float:
    return 0.5 * (
        overlap * overlap / ((squares + ridge) * noise) - float(np.log(1 + squares / ridge))
    )


@leaf_kernel
def _exchange(work: Work, old_row: int, old: float, row: int, new: float, shift: float) -> None:
    """Put one term's contribution back in the residuals and take another's out."""
    values, residuals = work.values, work.residuals
    before, after, offset = np.float32(old), np.float32(new), np.float32(shift)
    for i in range(len(residuals)):
        residuals[i] += before * values[old_row, i] - after * values[row, i] + offset


@inline_kernel
def _load(model: Model, work: Work, term: int) -> None:
    for place in range(model.depths[term]):
        for field in range(3):
            work.proposal[place, field] = model.factors[term, place, field]


@inner_kernel
def restore(menu: Menu, model: Model, work: Work, intercept: float) -> None:
    """Evaluate the model's terms, and leave in `work.residuals` what they do not fit."""
    slots, ones = work.slots, len(work.slots)
    for i in range(len(work.z)):
        work.residuals[i] = work.z[i] - intercept
    for term in range(len(model.depths)):
        if model.depths[term]:
            _load(model, work, term)
            slot = _multiply_out(menu, work, np.int64(0), model.depths[term], ones)
            slots[term], slots[slot] = slots[slot], slots[term]
            _exchange(work, ones, 0.0, slots[term], model.coefficients[term], 0.0)


@inner_kernel
def sweep(rng: np.random.Generator, menu: Menu, model: Model, priors: Priors, work: Work) -> None:
    """Update every term and then the intercept, with the priors and the noise held fixed."""
    slots, ones, noise = work.slots, len(work.slots), priors.scalars[NOISE]
    of_rows = mass = drift = 0.0
    for i in range(len(work.weights)):
        of_rows += max(work.weights[i], 0)
        mass += work.weights[i]
        drift += work.weights[i] * work.residuals[i]
    masses = of_rows, mass
    _exchange(work, ones, 0.0, ones, drift / mass, 0.0)
    priors.scalars[INTERCEPT] += drift / mass
    for term in range(len(model.depths)):
        depth, old_row, old = model.depths[term], slots[term], model.coefficients[term]
        old_mean, squares, overlap, size = 0.0, 0.0, 0.0, 1.0
        if depth:
            old_mean, squares, overlap, size = _moments(work, old_row, old_row, 0.0, 0.0, masses)
            overlap += old * squares
        mean, ridge = old_mean, noise / (priors.scalars[COEFFICIENT] * model.inflations[term])
        _load(model, work, term)
        new_depth, log_ratio = _propose(rng, menu, priors, work, depth)
        if new_depth != _REFUSED:
            extends = new_depth > depth > 0
            first, base = (depth, old_row) if extends else (np.int64(0), ones)
            slot = _multiply_out(menu, work, first, new_depth, base)
            new = (0.0, 0.0, 0.0, 1.0)
            if new_depth:
                average_by_unit(work, work.values, slots[slot])
                new = _moments(work, slots[slot], old_row, old, old_mean, masses)
            log_ratio += _log_evidence(new[1], new[2], ridge * new[3], noise)
            log_ratio -= _log_evidence(squares, overlap, ridge * size, noise)
            if -rng.standard_exponential() < log_ratio:
                mean, squares, overlap, size = new
                model.depths[term] = new_depth
                slots[term], slots[slot] = slots[slot], old_row
                for place in range(new_depth):
                    for field in range(3):
                        model.factors[term, place, field] = work.proposal[place, field]
        work.sizes[term] = size
        precision, drawn = squares + ridge * size, 0.0
        if model.depths[term]:
            drawn = overlap / precision + rng.standard_normal() * np.sqrt(noise / precision)
        model.coefficients[term] = drawn
        if drawn != old:
            shift = drawn * mean - old * old_mean
            _exchange(work, old_row, old, slots[term], drawn, shift)
            priors.scalars[INTERCEPT] -= shift
    shift = rng.standard_normal() * np.sqrt(noise / mass)
    _exchange(work, ones, 0.0, ones, shift, 0.0)
    priors.scalars[INTERCEPT] += shift
