"""scikit-learn's meanings of `random_state`."""

import numpy as np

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
