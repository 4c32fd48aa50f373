"""The joint distribution of the columns, from which a missing cell is drawn given the others.

It is a Gaussian copula: the normal scores of the numbers and the indicators of small factors'
levels are taken as jointly normal. With precision Q, the missing ones m are normal with the
covariance Q_mm^-1 and the mean -Q_mm^-1 Q_mo z_o.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.columns import Column, Factor, Number

_SCORES = np.linspace(-2.5, 2.5, 21)
_SHARES = ndtr(_SCORES)
_MOST_LEVELS, _MOST_FEATURES = 12, 256


@plain("copula")
@dataclass(frozen=True, eq=False)
class Copula:
    """`marginals[c]` is a number's quantiles at fixed normal scores, or a factor's shares.

    Feature f is the score of column `owners[f]`, or the indicator of one of its levels, in order.
    Columns that own no feature are independent of the rest.
    """

    marginals: tuple[Floats, ...]
    factors: Ints
    owners: Ints
    means: Floats
    precision: Floats

    def __post_init__(self) -> None:
        for places in (self.factors, self.owners):
            require_indices(places, len(self.marginals), "copula")
        require_array(self.means, "f", self.owners.shape, "copula")
        require_array(self.precision, "f", 2 * self.owners.shape, "copula")

    def check(self, columns: Sequence[Column]) -> None:
        """Raise unless the copula is of these columns."""
        levels = {c: len(f.levels) for c, f in enumerate(columns) if isinstance(f, Factor)}
        shapes = [(levels.get(c, len(_SCORES)),) for c in range(len(columns))]
        require([part.shape for part in self.marginals] == shapes, "copula")
        require(self.factors.tolist() == list(levels), "copula")
        require(all(len(own) == levels.get(c, 1) for c, own in self._owned.items()), "copula")

    def verify(self) -> None:
        np.linalg.cholesky(self.precision)

    @classmethod
    def independent(cls, columns: Sequence[Column]) -> "Copula":
        """From what the columns alone say of their quantiles."""
        marginals = [
            np.interp(2 * _SHARES - 1, 2 * column.rank_axis - column.range_axis, column.knots)
            if isinstance(column, Number)
            else column.shares
            for column in columns
        ]
        factors = np.flatnonzero([isinstance(column, Factor) for column in columns])
        return cls(tuple(marginals), factors, factors[:0], np.zeros(0), np.zeros((0, 0)))

    @classmethod
    def learn(cls, columns: Sequence[Column], values: Floats, weights: Floats) -> "Copula":
        """From encoded rows, each of which stands for `weights` rows."""
        marginals = tuple(
            _quantiles(cells, weights) if isinstance(column, Number) else column.shares
            for column, cells in zip(columns, values, strict=True)
        )
        factors = np.flatnonzero([isinstance(column, Factor) for column in columns])
        sizes = np.ones(len(columns), dtype=np.int64)
        sizes[factors] = [len(marginals[c]) * (len(marginals[c]) <= _MOST_LEVELS) for c in factors]
        owners = np.repeat(np.arange(len(columns)), sizes * (sizes.sum() <= _MOST_FEATURES))
        copula = cls(marginals, factors, owners, np.zeros(len(owners)), np.eye(len(owners)))
        features = copula._features(values)
        present = ~np.isnan(features)
        features[~present] = 0
        means = features @ weights / np.maximum(present @ weights, 1e-300)
        centred = (features - means[:, None]) * present
        sds = np.sqrt(centred**2 @ weights / np.maximum(present @ weights, 1e-300) + 1e-6)
        # Each correlation is over the rows that have both cells.
        squares = (centred**2 * weights) @ present.T + 1e-6
        strengths, axes = np.linalg.eigh(
            centred * weights @ centred.T / np.sqrt(squares * squares.T)
        )
        shrinkage = max(len(owners) / (weights.sum() + len(owners)), 1e-4)
        strengths = (1 - shrinkage) * np.maximum(strengths, 0) + shrinkage
        axes /= sds[:, None]
        return replace(copula, means=means, precision=axes / strengths @ axes.T)

    @cached_property
    def _owned(self) -> dict[int, Ints]:
        return {c: np.flatnonzero(self.owners == c) for c in np.unique(self.owners).tolist()}

    @cached_property
    def _factors(self) -> set[int]:
        return set(self.factors.tolist())

    def _features(self, values: Floats) -> Floats:
        """Centred, with NaN where a cell is missing or its level is new."""
        features = np.empty((len(self.owners), values.shape[1]))
        for column, own in self._owned.items():
            cells, quantiles = values[column], self.marginals[column]
            if column in self._factors:
                features[own] = np.where(cells >= 0, cells == np.arange(len(own))[:, None], np.nan)
            else:  # from both ends, which gives tied quantiles their middle score
                falling = np.interp(-cells, -quantiles[::-1], _SCORES[::-1])
                features[own] = (np.interp(cells, quantiles, _SCORES) + falling) / 2
        return np.asarray(features - self.means[:, None])

    def _cells(self, column: int, scores: Floats, shares: Floats | None = None) -> Floats:
        """Values at normal scores. A factor's `shares` may differ by row: (levels, rows)."""
        if column not in self._factors:
            return np.asarray(np.interp(scores, _SCORES, self.marginals[column]))
        if shares is None:
            running = np.cumsum(self.marginals[column])
            return np.asarray(np.searchsorted(running[:-1], ndtr(scores) * running[-1]), np.float64)
        running = np.cumsum(shares.clip(1e-9), axis=0)
        return np.asarray((running[:-1, None] < ndtr(scores) * running[-1]).sum(axis=0), np.float64)

    def at(self, uniforms: Floats) -> Floats:
        """Encoded rows at quantiles of each column's own distribution; both are (columns, rows)."""
        cells = [self._cells(column, scores) for column, scores in enumerate(ndtri(uniforms))]
        return np.reshape(cells, uniforms.shape)

    def complete(self, values: Floats, gaps: np.ndarray, normals: Floats) -> Floats:
        """Fill the gaps once for each of the (columns, draws) normals: (columns, draws, rows).

        Normals of zero give each number its median, given the row's other cells.
        """
        completed = np.repeat(values[:, None], normals.shape[1], axis=1)
        means, scores = self._conditional(values, normals[self.owners])
        for column in np.flatnonzero(gaps.any(axis=1)).tolist():
            rows, own = np.flatnonzero(gaps[column]), self._owned.get(column)
            if own is None:
                cells = self._cells(column, normals[column, :, None])
            elif column in self._factors:
                cells = self._cells(column, normals[column, :, None], means[np.ix_(own, rows)])
            else:
                cells = self._cells(column, scores[own[0]][:, rows])
            completed[column][:, rows] = cells
        return completed

    def _conditional(self, values: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """The missing features' means, (features, rows), and draws, (features, draws, rows)."""
        features = self._features(values)
        absent = np.isnan(features)
        features[absent] = 0
        pulls, counts = self.precision @ features, absent.sum(axis=0)
        spreads = np.zeros((*normals.shape, values.shape[1]))
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            for part in row_chunks(len(alike), count**2):
                rows = alike[part, None]
                places = np.nonzero(absent[:, alike[part]].T)[1].reshape(-1, count)
                covariance = np.linalg.inv(self.precision[places[..., None], places[:, None]])
                features[places, rows] = -np.einsum("rij,rj->ri", covariance, pulls[places, rows])
                spreads[places, :, rows] = np.linalg.cholesky(covariance) @ normals[places]
        means = features + self.means[:, None]
        return means, means[:, None] + spreads


def _quantiles(cells: Floats, weights: Floats) -> Floats:
    """Each is the mean of two rows' worth of values around it, so that it is not a row's own."""
    order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    if not len(order):
        return np.zeros(len(_SHARES))
    ordered, below = cells[order], np.append(0, np.cumsum(weights[order]))
    least, most = ordered[0], ordered[-1]
    sums = np.append(0, np.cumsum(weights[order] * (ordered - least)))
    half = max(1.0, 1e-3 * below[-1])
    ends = np.clip(_SHARES * below[-1] + [[-half], [half]], 0, below[-1])
    means = least + np.diff(np.interp(ends, below, sums), axis=0)[0] / (ends[1] - ends[0])
    # Inside a run of equal values, rounding must not make a value of its own.
    first, last = ordered[np.searchsorted(below[1:-1], ends)]
    return np.maximum.accumulate(np.where(first == last, first, means.clip(least, most)))
