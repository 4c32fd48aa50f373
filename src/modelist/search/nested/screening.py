"""Cut a wide table down to the columns and terms that a list can afford to try."""

import numpy as np
from scipy.special import chdtrc

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.random import spaced_rows
from modelist.data.columns import Factor
from modelist.data.rows import Rows
from modelist.linalg.moments import correlations
from modelist.search.nested.pool import Pool

_LARGEST_POOL, _SCREENED_ROWS = 1_500, 50_000
_MOST_LEADERS = 12
_FALSE_LEADERS = 0.05
_BINS = (2, 6)  # few for a trend, and more for a curve


def leading_columns(rows: Rows, columns: list[int]) -> list[int]:
    """The columns along which the target's level or spread clearly changes.

    Chance alone names one in about a twentieth of tables. A choice so sure would be the same in
    every fold, so it can be made once, on all the rows, without flattering the out-of-fold errors.
    """
    ranks = _ranks(rows.y)
    targets = [_standard(each) for each in (ranks, abs(ranks - 0.5))]  # an interaction spreads y
    chances = np.ones(len(columns))
    for place, column in enumerate(columns):
        values = rows.table.values[column]
        if isinstance(rows.schema.columns[column], Factor):
            groupings = [np.unique(values, return_inverse=True)[1]]
        else:
            groupings = [(bins * _ranks(values)).astype(np.int64) for bins in _BINS]
        tests = [_chance(groups, target) for groups in groupings for target in targets]
        chances[place] = min(tests) * len(tests) * len(columns)
    strongest = np.argsort(chances, kind="stable")[:_MOST_LEADERS]
    return sorted(columns[place] for place in strongest if chances[place] < _FALSE_LEADERS)


def _ranks(values: Floats) -> Floats:
    """Mid-ranks on (0, 1), with missing values last."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places] / len(values))


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _chance(groups: Ints, target: Floats) -> float:
    """The p-value of Kruskal and Wallis's test that the groups share one mean."""
    counts = np.bincount(groups)
    statistic = (np.bincount(groups, target) ** 2 / np.maximum(counts, 1)).sum()
    return float(chdtrc(max(np.count_nonzero(counts) - 1, 1), statistic))


def screened(pool: Pool, rows: Rows) -> Pool:
    """Of too large a pool, the terms that correlate best with the target."""
    if len(pool.terms) <= _LARGEST_POOL:
        return pool
    some = rows.take(spaced_rows(len(rows.y), _SCREENED_ROWS))
    parts = row_chunks(len(pool.terms), len(some.y))
    blocks = (pool.terms.take(np.arange(part.start, part.stop)) for part in parts)
    gains = [correlations(block.evaluate(some.table), some.y, some.weights) for block in blocks]
    best = np.sort(np.argsort(-np.abs(np.concatenate(gains)), kind="stable")[:_LARGEST_POOL])
    return Pool(pool.terms.take(best), pool.tiers[best])
