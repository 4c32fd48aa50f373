"""The settings that a search may choose. Points are encoded, with shape (columns, n)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, sparse, spatial
from scipy.stats import qmc

from modelist.common.arrays import Bools, Floats
from modelist.common.errors import InputError
from modelist.data.columns import UNSEEN, Factor
from modelist.data.schema import locate_column
from modelist.data.table import Axis, Table
from modelist.questions.linear import read_constraints
from modelist.questions.settings import Bound, is_two_valued, read_bounds, read_fixed, with_size

TOLERANCE = 1e-10
_EXACT = 1e-3  # a sum of columns that varies by less, in their ranges, is constant but for rounding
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
        relations = []
        for axis in axes.T[variances < _EXACT**2]:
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
        """One point that meets the constraints, from a mixed-integer programme.

        Its variables are the columns, then an indicator for each choice of a listed number.
        """
        if not len(self.sums):
            return self.low[:, None]
        listed = np.flatnonzero(self.listed & self.sums.any(axis=0))
        choices = [np.asarray(self.bounds[place].choices) for place in listed]
        steps = np.where(self.whole, 1.0, self.span)
        owners = np.repeat(listed, [len(each) for each in choices])
        rises = np.concatenate([[], *choices]) - self.low[owners]
        sums = np.c_[self.sums * steps * ~self.listed, self.sums[:, owners] * rises]
        picks = np.c_[np.zeros((len(listed), len(steps))), listed[:, None] == owners]
        found = optimize.milp(
            np.zeros(sums.shape[1]),
            integrality=np.r_[self.whole, np.ones(len(owners))],
            bounds=(0, np.r_[(self.high - self.low) * ~self.listed / steps, np.ones(len(owners))]),
            constraints=[
                (sums / np.r_[self.span, self.span[owners]], self.least, self.most),
                (picks, 1, 1),
            ],
        )
        if found.x is None:
            raise InputError(
                "No settings meet the constraints with the bounds, fixed columns and whole "
                "numbers. A column with no bounds keeps to the values and sums that it has in X."
            )
        point = self.low + found.x[: len(steps)] * steps
        np.add.at(point, owners, rises * found.x[len(steps) :].round())
        return self.repair(point[:, None])

    def table(self, points: Floats) -> Table:
        """Points as rows to predict. An exposure, or the trials, are 1 unless fixed."""
        return with_size(Table(self.schema, np.ascontiguousarray(points)), self._size)

    def unit(self, points: Floats) -> Floats:
        return np.asarray((points - self.low[:, None]) / self.span[:, None])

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
        for hidden extrapolation. It is also as near to a run, or to the centre of those around it,
        as runs are to each other: by all but the longest links of their minimal spanning tree.
        Columns with bounds, or fixed outside the runs, do not count.
        """
        least, ranges = self.runs.min(axis=1), np.ptp(self.runs, axis=1)
        counted = (
            ~self.is_factor & (ranges > 0) & (self.low >= least) & (self.high <= least + ranges)
        )
        counted[list(self.bounded)] = False
        if counted.sum() < 2 or not (counted & self.free).any():
            return lambda points: np.ones((2, points.shape[1]))
        centre, ranges = self.runs[counted].mean(axis=1), ranges[counted]
        runs = np.unique((self.runs[counted].T - centre) / ranges, axis=0)
        covariance = runs.T @ runs / len(runs) + _EXACT**2 * np.eye(len(centre))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
        leverage = ((runs @ whitener) ** 2).sum(axis=1).max() * (1 + 1e-6)
        some = runs[np.random.default_rng(0).permutation(len(runs))[:_MOST_RUNS]]
        links = sparse.csgraph.minimum_spanning_tree(spatial.distance.cdist(some, some))
        tree, reach = spatial.KDTree(runs), np.quantile(links.data, 0.95)

        def margins(points: Floats) -> Floats:
            placed = (points[counted].T - centre) / ranges
            gaps, around = tree.query(placed, min(2 * len(centre), len(runs)))
            nearest = np.minimum(gaps[:, 0] ** 2, ((placed - runs[around].mean(1)) ** 2).sum(1))
            distances = ((placed @ whitener) ** 2).sum(axis=1), nearest
            return np.asarray(1 - np.array(distances) / [[leverage], [reach**2]])

        return margins
