"""Tell replicates, which may share an error, from rows that meet at a setting by design."""

from collections.abc import Iterable

import numpy as np

from modelist.common.arrays import Floats, Ints

_LEAST_SETTINGS = 10
_MOST_DISTINCT = 0.8  # settings for each row


def find_replicates(keys: np.ndarray, numbers: Iterable[Floats]) -> Ints | None:
    """Number the settings of the columns, if they recur although a new row's would be new.

    That is so where two or more of the numeric columns take a value of their own at most settings.
    Rows at one setting share a key.
    """
    _, firsts, settings = np.unique(keys, return_index=True, return_inverse=True)
    if not _LEAST_SETTINGS <= len(firsts) <= _MOST_DISTINCT * len(settings):
        return None
    varied = sum(2 * len(np.unique(values[firsts])) > len(firsts) for values in numbers)
    return settings if varied >= 2 else None
