"""The settings that a search may choose. Points are encoded, with shape (columns, n)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, sparse, spatial
from scipy.stats import qmc

from modelist.common.arrays import Bools, Floats
from modelist.common.errors import InputError
from modelist.common.random import some_rows
from modelist.data.columns import UNSEEN, Factor
from modelist.data.schema import locate_column
from modelist.data.table import Axis, Table
from modelist.questions.expressions import read_constraints
from modelist.questions.values import Bound, is_two_valued, read_bounds, read_fixed

TOLERANCE = 1e-10
_ROUNDING = 0.02  # a sum of columns with a lower SD, in their ranges, is taken as constant
_MOST_RUNS = 1_000


class Region:
    """A box, some of whose sides are discrete, cut by `least <= sums @ unit(points) <= most`.

    A column with no bounds keeps to what it was in the runs, and to any exact linear relation that
    it had there with others, such as a mixture's sum. A random effect is a new group unless named.
    """

    def __init__(self, runs: Table, bounds: Any, fixed: Any, whole: Any, constraints: Any) -> None:
        self.schema = schema = runs.schema
        self.runs = runs.coordinates(Axis.RAW)
        self.bounded = read_bounds(schema, bounds)
        values, self._size = read_fixed(schema, fixed, "fixed")
        for place in values.keys() & self.bounded.keys():
            raise InputError(f"{schema.names[place]!r} is both fixed and given bounds.")
        self.given = self.bounded | {place: Bound(value, value) for place, value in values.items()}
        self.bounds = [self.given.get(c) or self._seen(c) for c in range(len(schema.columns))]
        self.low, self.high = np.reshape([bound[:2] for bound in self.bounds], (-1, 2)).T.copy()
        self.whole = np.zeros(len(self.low), dtype=bool)
        for name in [] if whole is None else [whole] if np.ndim(whole) == 0 else whole:
            self._make_whole(locate_column(schema, name, "whole"))
        self.span = np.where(self.high > self.low, self.high - self.low, 1.0)
        self.free: Bools = self.high > self.low
        self.listed: Bools = np.array([b.choices is not None for b in self.bounds], dtype=bool)
        self.continuous: Bools = self.free & ~self.listed & ~self.whole
        self.is_factor: Bools = schema.scales.is_factor[:, 0]
        self._set_sums([*read_constraints(schema, constraints), *self._relations()])
        self.witness = self._witness()

    def _seen(self, place: int) -> Bound:
        column, cells = self.schema.columns[place], self.runs[place]
        if place == self.schema.group:
            return Bound(UNSEEN, UNSEEN)
        if isinstance(column, Factor):
            known = cells[cells != UNSEEN]
            return Bound.among(known if len(known) else np.arange(float(len(column.levels))))
        if is_two_valued(column) and np.isin(cells, (0, 1)).all():
            return Bound.among(cells)
        return Bound(cells.min(), cells.max())

    def _make_whole(self, place: int) -> None:
        if self.bounds[place].choices is None:
            self.low[place], self.high[place] = np.ceil(self.low[place]), np.floor(self.high[place])
            self.whole[place] = True
        if self.low[place] > self.high[place]:
            raise InputError(f"No whole number lies in the range of {self.schema.names[place]!r}.")

    def _relations(self) -> list[tuple[Floats, float, float]]:
        """The sums of columns that never varied, where the runs are enough to show that."""
        places = np.flatnonzero(~self.is_factor & (np.ptp(self.runs, axis=1) > 0))
        runs = np.unique(self.runs[places], axis=1)
        if len(places) < 2 or runs.shape[1] <= len(places) + 1:
            return []
        ranges = np.ptp(runs, axis=1)
        variances, axes = np.linalg.eigh(np.cov(runs / ranges[:, None]))
        relations: list[tuple[Floats, float, float]] = []
        # With few runs to spare, some sum is nearly constant by chance.
        least = _ROUNDING * (1 - (len(places) + 1) / runs.shape[1]) ** 2
        for axis in axes.T[variances < least**2]:
            coefficients = np.zeros(len(self.low))
            coefficients[places] = np.where(np.abs(axis) > TOLERANCE, axis / ranges, 0)
            if not set(places[np.abs(axis) > 0.01]) <= self.given.keys():
                sums = coefficients @ self.runs
                relations.append((coefficients, sums.min(), sums.max()))
        return relations

    def _set_sums(self, constraints: list[tuple[Floats, float, float]]) -> None:
        """Each sum is put on the unit box, and scaled so that its excess is a distance there."""
        shape = len(constraints), len(self.low)
        sums = np.reshape([constraint[0] for constraint in constraints], shape)
        limits = np.reshape([constraint[1:] for constraint in constraints], (-1, 2)).T
        lengths = np.linalg.norm(sums * self.span, axis=1).clip(1e-300)
        self.least, self.most = (limits - sums @ self.low) / lengths
        self.sums: Floats = sums * self.span * self.free / lengths[:, None]
        self.equal: Bools = self.most - self.least < TOLERANCE

    def _witness(self) -> Floats:
        """One point that meets the constraints."""
        corner: Floats = self.low[:, None]
        if not len(self.sums):
            return corner
        if (point := self.lowest(corner, np.zeros(1), np.zeros((1, len(corner))), 1.0)) is None:
            raise InputError(
                "No settings meet the constraints with the bounds, fixed columns and whole "
                "numbers. A column with no bounds keeps to the values and sums that it has in X."
            )
        return point

    def lowest(self, point: Floats, values: Floats, slopes: Floats, reach: float) -> Floats | None:
        """Minimise one linear function near a point, while others stay positive, if that can be.

        They have `values` at the point, and `slopes` on the unit box. The variables of the
        mixed-integer programme are the columns, then an indicator for each choice of a number.
        """
        listed = np.flatnonzero(self.listed & ~self.is_factor)
        choices = [np.asarray(self.bounds[place].choices) for place in listed]
        owners = np.repeat(listed, [len(each) for each in choices])
        rises = np.concatenate([[], *choices]) - self.low[owners]
        steps, here = np.where(self.whole, 1.0, self.span) * ~self.listed, self.unit(point)[:, 0]
        moves = np.c_[np.diag(steps), np.eye(len(steps))[:, owners] * rises]
        onto_unit = moves / self.span[:, None]
        picks = np.c_[np.zeros((len(listed), len(steps))), listed[:, None] == owners]
        ends = np.clip([here - reach, here + reach], 0, self.free)
        ends[:, self.whole] *= self.span[self.whole]
        ends = np.where(self.whole, [np.floor(ends[0]), np.ceil(ends[1])], ends)
        found = optimize.milp(
            slopes[0] @ onto_unit / (np.abs(slopes[0]).max() or 1),
            integrality=np.r_[self.whole, np.ones(len(owners))],
            bounds=optimize.Bounds(*np.c_[ends, np.tile([[0], [1]], len(owners))]),
            constraints=[
                (self.sums @ onto_unit, self.least, self.most),
                (slopes[1:] @ onto_unit, slopes[1:] @ here - values[1:], np.inf),
                (picks, 1, 1),
            ],
            options={"node_limit": 10_000},
        )
        if found.x is None:
            return None
        return self.repair(np.where(self.is_factor, point.T, self.low + moves @ found.x).T)

    def neighbours(self, point: Floats, most: int, rng: np.random.Generator) -> Floats:
        """Points that differ from one in a single discrete column."""
        steps = [(c, point[c, 0] + step) for c in np.flatnonzero(self.whole) for step in (-1, 1)]
        for place in np.flatnonzero(self.listed):
            steps += [(place, choice) for choice in np.asarray(self.bounds[place].choices)]
        places, values = rng.permutation(np.reshape(steps, (-1, 2)))[:most].T
        return np.where(np.arange(len(point))[:, None] == places, values, point)

    def table(self, points: Floats) -> Table:
        """Points as rows to predict. An exposure, or the trials, are 1 unless fixed."""
        return Table(self.schema, np.ascontiguousarray(points)).with_size(self._size)

    def unit(self, points: Floats) -> Floats:
        return np.asarray((points - self.low[:, None]) / self.span[:, None])

    def distances(self, points: Floats, others: Floats) -> Floats:
        """From each point to each other, on the unit box. Two levels are at least 1 apart."""
        steps = np.where(self.is_factor, 1.0, self.span)
        return np.asarray(spatial.distance.cdist(points.T / steps, others.T / steps))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Points spread evenly over the box. They may break the constraints."""
        uniforms = qmc.LatinHypercube(len(self.low), rng=rng).random(count).T
        cells = [bound.at(row) for bound, row in zip(self.bounds, uniforms, strict=True)]
        return np.reshape(cells, uniforms.shape)

    def excess(self, points: Floats) -> Floats:
        """By how much each sum is out of its limits, with shape (sums, points)."""
        sums = self.sums @ self.unit(points)
        return np.asarray(sums - sums.clip(self.least[:, None], self.most[:, None]))

    def repair(self, points: Floats) -> Floats:
        """Nearby points of the box. Nearly all meet the constraints, as `excess` tells."""
        points = self._project(points.clip(self.low[:, None], self.high[:, None]), self.free)
        if (self.free == self.continuous).all():
            return points
        points[self.whole] = points[self.whole].round()
        for place in np.flatnonzero(self.listed):
            choices = np.asarray(self.bounds[place].choices)
            points[place] = choices[
                np.searchsorted((choices[1:] + choices[:-1]) / 2, points[place])
            ]
        return self._project(points, self.continuous)

    def _project(self, points: Floats, movable: Bools) -> Floats:
        """Take the shortest step onto the broken limits, and pin what it pushes out of the box."""
        loose = np.tile(movable, (points.shape[1], 1))
        active = np.tile(self.equal, (points.shape[1], 1))
        for _ in range(12):
            excess = self.excess(points).T
            if np.abs(excess).max(initial=0) < 1e-14:
                break
            active |= excess != 0
            rows = self.sums * active[:, :, None] * loose[:, None]
            gram = rows @ rows.mT + 1e-9 * np.eye(len(self.sums))
            steps = (rows.mT @ np.linalg.solve(gram, excess[..., None]))[..., 0]
            moved = points - (steps * self.span).T
            points = moved.clip(self.low[:, None], self.high[:, None])
            loose &= (points == moved).T
        return points

    @cached_property
    def nearness(self) -> Callable[[Floats], Floats]:
        """Two margins, which are positive at points that lie among the runs: shape (2, points).

        Such a point has no more leverage than some run, which is Montgomery, Peck and Vining's test
        for hidden extrapolation. It is also as near to a run as runs are to each other, by most
        links of their minimal spanning tree; or up to three times as far, if runs surround it.
        Columns with bounds, or fixed outside the runs, do not count.
        """
        least, most = self.runs.min(axis=1), self.runs.max(axis=1)
        counted = ~self.is_factor & (most > least) & (self.low >= least) & (self.high <= most)
        counted[list(self.bounded)] = False
        if counted.sum() < 2 or not (counted & self.free).any():
            return lambda points: np.ones((2, points.shape[1]))
        centre, ranges = self.runs[counted].mean(axis=1), (most - least)[counted]
        runs = np.unique((self.runs[counted].T - centre) / ranges, axis=0)
        covariance = runs.T @ runs / len(runs) + 1e-6 * np.eye(len(centre))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
        leverage = ((runs @ whitener) ** 2).sum(axis=1).max() * (1 + 1e-6)
        some = runs[some_rows(len(runs), _MOST_RUNS)]
        links = sparse.csgraph.minimum_spanning_tree(spatial.distance.cdist(some, some))
        tree, reach = spatial.KDTree(runs), np.quantile(links.data, 0.9)

        def margins(points: Floats) -> Floats:
            placed = (points[counted].T - centre) / ranges
            gaps, around = tree.query(placed, min(2 * len(centre), len(runs)))
            off_centre = ((placed - runs[around].mean(axis=1)) ** 2).sum(axis=1)
            nearest = off_centre.clip((gaps[:, 0] / 3) ** 2, gaps[:, 0] ** 2)
            distances = ((placed @ whitener) ** 2).sum(axis=1), nearest
            return np.asarray(1 - np.array(distances) / [[leverage], [reach**2]])

        return margins
