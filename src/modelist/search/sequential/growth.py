"""Grow a dictionary that is too large to list, from the atoms that are already of use."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.sequential.codes import Form, absent, alone, pack, unpack
from modelist.search.sequential.dictionary import Vocabulary

NEWCOMERS = 16
"""How many candidates join the dictionary at each search."""
WAITING = 24
"""How many atoms outside every working set stay in the dictionary, to gather evidence."""
_FIRST_ORDER, _LOW_ORDER, _PAIRS, _VARIANTS = 1_000, 200, 40, 240
_OTHER_AXIS = int(pack(0, Form.RANKED, 0))
_CHANGES = np.array([1, 1, 1, 2, 2, -1, _OTHER_AXIS, -_OTHER_AXIS])


def propose(
    vocabulary: Vocabulary, atoms: Ints, usefulness: Floats, rng: np.random.Generator
) -> Ints:
    """New candidates: simple atoms of every column, and variants of the useful atoms."""
    first, low = vocabulary.simple
    if not len(first):
        return atoms[:0]
    # Orders 2 and 3 and plain pairs need no parent: an even function or a pure product has none.
    simple = [rng.permutation(first)[:_FIRST_ORDER], rng.permutation(low)[:_LOW_ORDER]]
    pairs = alone(_drawn(first, _PAIRS, rng))
    pairs[:, 1] = _drawn(first, _PAIRS, rng)
    candidates = [alone(np.concatenate(simple)), pairs]
    if usefulness.any():
        parents = atoms.repeat(rng.multinomial(_VARIANTS, usefulness / usefulness.sum()), axis=0)
        candidates.append(_vary(parents, first, rng))
    return absent(_well_formed(np.vstack(candidates), vocabulary), atoms)


def _drawn(codes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Draw with replacement, in a fifth of the time that `rng.choice` takes."""
    return codes[(len(codes) * rng.random(count)).astype(np.int64)]


def _vary(parents: Ints, first_order: Ints, rng: np.random.Generator) -> Ints:
    """Change the order or the axis of one part of each parent, or multiply it by another part."""
    rows, sizes = np.arange(len(parents)), (parents >= 0).sum(axis=1)
    part = rng.integers(sizes)
    chosen = parents[rows, part]
    partners = np.where(rows % 2, _drawn(first_order, len(rows), rng), rng.permutation(chosen))
    multiplied = rng.random(len(rows)) < 0.5
    variants = parents.copy()
    part[multiplied] = np.minimum(sizes[multiplied], parents.shape[1] - 1)
    variants[rows, part] = np.where(multiplied, partners, chosen + _drawn(_CHANGES, len(rows), rng))
    return variants


def _well_formed(candidates: Ints, vocabulary: Vocabulary) -> Ints:
    """The candidates whose parts exist, are few enough, and read a different column each."""
    candidates = np.sort(candidates, axis=1)[:, ::-1]
    padding, columns, codes = candidates == -1, unpack(candidates)[0], vocabulary.codes
    exists = codes[np.searchsorted(codes, candidates).clip(max=len(codes) - 1)] == candidates
    distinct = (columns[:, 1:] != columns[:, :-1]) | padding[:, 1:]
    sizes = exists.sum(axis=1)
    sound = (exists | padding).all(axis=1) & distinct.all(axis=1)
    return np.asarray(candidates[sound & (sizes >= 1) & (sizes <= vocabulary.settings.max_product)])


def promise(cosines: Floats, count: float, plausibility: Floats) -> Floats:
    """How much an atom is worth following: its evidence against the residual, less its price."""
    return np.asarray(
        np.where(np.isnan(cosines), -np.inf, count * cosines**2 + np.log(plausibility))
    )


def sample_cosines(values: Floats, residuals: Floats, weights: Floats) -> Floats:
    """The centred cosine of each row of `values` with the residuals; NaN for a constant."""
    shares = weights / weights.sum()
    residuals = residuals - shares @ residuals
    squares = np.einsum("ij,ij,j->i", values, values, shares)
    spreads = squares - (values @ shares) ** 2
    lengths = np.sqrt(np.where(spreads > 1e-12 * squares, spreads, np.nan))
    size = np.sqrt(shares @ residuals**2) or np.nan
    return np.asarray(values @ (shares * residuals) / lengths / size)
