"""scikit-learn's meanings of `random_state`, and samples of rows that need no seed."""

import numpy as np

from modelist.common.arrays import Ints
from modelist.common.errors import check_count


def generator(random_state: object) -> np.random.Generator:
    """A generator for a seed, for a generator of either kind, or for None: NumPy's global one."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None:
        random_state = np.random.randint(2**31)  # noqa: NPY002  # so that `np.random.seed` governs it
    elif isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(check_count("random_state", random_state, low=0))


def spaced_rows(n_rows: int, most: int) -> Ints:
    """Up to `most` rows, spread over the table so that they follow no short period in it."""
    if n_rows <= most:
        return np.arange(n_rows)
    places = (np.arange(most) + np.random.default_rng(0).random(most)) * (n_rows / most)
    return np.unique(places.astype(np.int64))


def some_rows(n_rows: int, most: int) -> Ints:
    """All rows, or a fixed random sample of `most`, in their order."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])
