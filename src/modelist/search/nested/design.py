"""Lay rows out as the arrays that the nested searches factorise."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.rows import Rows
from modelist.terms.products import ProductTerms


def design(training: Rows, terms: ProductTerms, offset: float | None) -> Floats:
    """The constant, the terms and the target less `offset`, with one column for each row.

    If `offset` is None there is no constant, and the target is as it is.
    """
    if offset is None:
        return np.vstack((terms.evaluate(training.table), training.y))
    constant = np.ones(len(training.y))
    return np.vstack((constant, terms.evaluate(training.table), training.y - offset))


def spaced_rows(n_rows: int, most: int) -> Ints:
    """Up to `most` rows, spread over the table so that they follow no short period in it."""
    if n_rows <= most:
        return np.arange(n_rows)
    places = (np.arange(most) + np.random.default_rng(0).random(most)) * (n_rows / most)
    return np.unique(places.astype(np.int64))
