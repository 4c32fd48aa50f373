"""Which rows are not independent of each other, and folds that keep those together.

A unit is a set of rows that may share an error: a declared group; rows that share their values in
several continuous columns, as the visits of one subject do; or exact copies.
"""

import math

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats, Ints
from modelist.data.columns import MAX_LEVELS, Number
from modelist.data.table import Table

_LEAST_UNITS = 8  # fewer values than this are the settings of a design
_MOST_UNITS = 0.8  # for each row
_LEAST_REPEATED = 0.25  # of the units; else the rows share one value, such as zero, and no more
_MOST_COLUMNS = 100


def row_keys(values: Floats) -> Ints:
    """A 64-bit hash of each row of values with shape (columns, rows). Saved files hold these."""
    keys = np.zeros(values.shape[1], dtype=np.uint64)
    for column in values:
        keys ^= np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's
            keys ^= keys >> np.uint64(31)
            keys *= np.uint64(multiplier)
    return keys.view(np.int64)


def codes_of(values: Floats) -> Ints:
    """Number the distinct rows, in order of appearance."""
    return pd.factorize(row_keys(values))[0]


def _n_distinct(values: Floats) -> int:
    return len(pd.unique(row_keys(values)))


def shared_columns(table: Table) -> list[int]:
    """The columns whose values mark the units that nobody declared; none if there are none.

    Two numbers must each take a value of their own in most units, which the settings of a
    factorial design do not. Any other column joins them if it splits few of those units.
    """
    values, names = table.values, table.schema.names
    most = min(_MOST_UNITS * table.n_rows, MAX_LEVELS)
    ordered = np.sort(values, axis=1)
    sizes = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    ranked = sorted(range(len(names)), key=lambda place: (-sizes[place], names[place]))
    repeating = [place for place in ranked if sizes[place] <= most]
    numbers = [
        place
        for place in repeating
        if isinstance(table.schema.columns[place], Number) and sizes[place] >= _LEAST_UNITS
    ][:_MOST_COLUMNS]
    for turn, first in enumerate(numbers):
        for second in numbers[turn + 1 :]:
            limit = min(2 * sizes[second] - 1, most)
            if sizes[first] <= limit and _mark_units(values[[first, second]], limit):
                shared = [first, second]
                limit = min(1.5 * _n_distinct(values[shared]), most)
                for other in repeating:
                    if other not in shared and _n_distinct(values[[*shared, other]]) <= limit:
                        shared.append(other)
                return sorted(shared)
    return []


def _mark_units(pair: Floats, most: float) -> bool:
    rows = np.bincount(codes_of(pair))
    if len(rows) > most or (rows > 1).mean() < _LEAST_REPEATED:
        return False
    # A column and its logarithm or square are one column: the second turns at most once.
    signs = np.sign(np.diff(pair[1, np.argsort(pair[0])]))
    return bool(np.count_nonzero(np.diff(signs[np.abs(signs) == 1])) > 1)


def repeat_by_chance(table: Table, y: Floats) -> bool:
    """Whether copies of rows are to be expected: the target is discrete, and the settings few."""
    distinct, settings = _n_distinct(np.vstack((table.values, y))), _n_distinct(table.values)
    if distinct < _LEAST_UNITS or 2 * len(pd.unique(y)) > distinct:
        return distinct < _LEAST_UNITS
    sizes = [len(pd.unique(column)) for column in table.values]
    return distinct >= 1.1 * settings or (len(sizes) > 1 and math.prod(sizes) <= 2 * settings)


def copies(table: Table, y: Floats) -> Ints | None:
    """Number the distinct rows, if some have copies that could not be there by chance."""
    if len(pd.unique(y)) == len(y):
        return None
    codes = codes_of(np.vstack((table.values, y)))
    return None if codes.max() + 1 == len(y) or repeat_by_chance(table, y) else codes


def deal_folds(units: Ints, n_folds: int, rng: np.random.Generator | None = None) -> Ints:
    """Each row's fold, with the rows of a unit together. Give `arange(n)` for no units.

    Units are dealt in order of appearance, one to each fold before any gets another, so rows in
    order of their targets give stratified folds. A generator shuffles each round of the deal.
    """
    codes, distinct = pd.factorize(units)
    n_folds = min(n_folds, len(distinct))
    rounds = np.tile(np.arange(n_folds), (-(-len(distinct) // n_folds), 1))
    return (rounds if rng is None else rng.permuted(rounds, axis=1)).ravel()[codes]
