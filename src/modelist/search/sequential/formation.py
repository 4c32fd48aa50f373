"""Which terms are formed from a working set, and which models from the terms.

A loaded stream draws its list again. So every draw is made from plain uniform numbers, since NumPy
may change how its other methods use them.
"""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from modelist.common.arrays import Floats, Ints

SIZES = ("nested", "small", "medium", "large")
MAX_TERMS = 256  # 64 atoms have 41,664 sums of three


def form_terms(n_atoms: int, term_size: int, share: float, rng: np.random.Generator) -> Floats:
    """A share of the sums of `term_size` atoms, as a matrix of 0 and 1, terms x atoms."""
    if n_atoms == 0:
        return np.zeros((0, 0))
    sums = draw_subsets(n_atoms, (min(term_size, n_atoms),), share, max(MAX_TERMS, n_atoms), rng)
    loadings = np.zeros((len(sums), n_atoms))
    loadings[np.arange(len(sums))[:, None], sums] = 1.0
    return loadings


def form_models(
    n_terms: int, sizes: str, share: float, most: int, rng: np.random.Generator
) -> Ints:
    """A share of the models of the given sizes: a row of terms each, padded with -1."""
    if sizes == "nested" or n_terms == 0:
        # The largest model always stays: only it can hold every term that the data ask for.
        smaller = rng.random(n_terms).argsort()[: _how_many(n_terms + 1, share, most) - 1]
        lengths, terms = np.append(np.sort(smaller), n_terms), np.arange(n_terms)
        return np.where(terms < lengths[:, None], terms, -1)
    wanted = {
        "small": (1, 2, 3),
        "medium": (max(n_terms // 2, 1),),
        "large": (n_terms - 2, n_terms - 1, n_terms),
    }[sizes]
    return draw_subsets(n_terms, tuple(k for k in wanted if 1 <= k <= n_terms), share, most, rng)


def draw_subsets(
    n_items: int, sizes: tuple[int, ...], share: float, most: int, rng: np.random.Generator
) -> Ints:
    """Draw a share of the subsets with the given sizes, evenly and without replacement."""
    counts = [math.comb(n_items, size) for size in sizes]
    total = sum(counts)
    wanted = _how_many(total, share, most)
    if total <= 4 * wanted:
        listed = _all_subsets(n_items, sizes)
        return listed[np.sort(rng.random(total).argsort()[:wanted])]
    cuts = np.cumsum([count / total for count in counts[:-1]])
    drawn: dict[bytes, None] = {}
    while len(drawn) < wanted:  # at most a quarter of the draws are repeats
        lengths = np.take(sizes, np.digitize(rng.random(wanted - len(drawn)), cuts))
        chosen = rng.random((len(lengths), n_items)).argsort(axis=1) < lengths[:, None]
        drawn.update(dict.fromkeys(map(bytes, chosen)))
    # Sorted, so that neighbours begin with the same items.
    masks = np.frombuffer(b"".join(sorted(drawn)), dtype=bool).reshape(wanted, n_items)
    subsets = np.full((wanted, max(sizes)), -1)
    subsets[np.arange(max(sizes)) < masks.sum(axis=1)[:, None]] = np.nonzero(masks)[1]
    return subsets


def _how_many(total: int, share: float, most: int) -> int:
    return max(1, min(most, math.ceil(share * min(total, 2**1000) - 1e-9)))


@lru_cache(maxsize=8)
def _all_subsets(n_items: int, sizes: tuple[int, ...]) -> Ints:
    blocks = [np.array(list(combinations(range(n_items), size))) for size in sizes]
    padding = [((0, 0), (0, max(sizes) - size)) for size in sizes]
    return np.vstack(
        [np.pad(b, pad, constant_values=-1) for b, pad in zip(blocks, padding, strict=True)]
    )
