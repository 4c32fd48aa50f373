"""Whole regression functions, drawn from the posterior that the intervals are read from."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.fitted.components import edge_sds, narrowed, unit_of, within_bounds
from modelist.fitted.gaps import N_COMPLETIONS, gap_shifts, has_gaps
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import INTERVAL_RANGES
from modelist.fitted.model_list import POSTERIOR, FittedList


@dataclass(frozen=True, eq=False)
class _GroupDraws:
    """The draws that fell on one group's models, with all that is random in each."""

    group: ModelGroup
    places: Ints
    models: Ints
    errors: tuple[Floats, Floats] | None  # of the intercepts and of the coefficients
    slopes: Floats  # past the edge of each column, in prior SDs
    new_units: Floats  # the effect of a new group
    completions: Ints

    @classmethod
    def of(
        cls, group: ModelGroup, places: Ints, models: Ints, width: int, rng: np.random.Generator
    ) -> "_GroupDraws":
        dof = np.minimum(group.dof[models], 1e10)
        stretch, errors = np.sqrt(dof / rng.chisquare(dof)), None  # which makes a normal Student-t
        if group.spread is not None:
            intercepts, coefficients = group.spread.draw(group.coefficients, models, rng)
            errors = stretch * intercepts, stretch[:, None] * coefficients
        normals = stretch[:, None] * rng.standard_normal((len(models), width + 1))
        units = normals[:, 0] * (0 if group.group_sd is None else group.group_sd[models])
        completions = rng.integers(N_COMPLETIONS, size=len(models))
        return cls(group, places, models, errors, normals[:, 1:], units, completions)

    def at(
        self, fitted: FittedList, table: Table, shifts: Floats | None, average: Floats | None
    ) -> Floats:
        """η, less its offset, with shape (draws, rows). A narrowed list needs its `average`."""
        group, (distinct, which) = self.group, np.unique(self.models, return_inverse=True)
        locations = group.locations(table, distinct)[which]
        factors = fitted.narrowing_at(table)
        if average is not None:
            locations = within_bounds(fitted, group, locations, table)
            locations = narrowed(group.target, locations, average, factors)
        if shifts is not None:
            locations += shifts[self.completions]
        locations = within_bounds(fitted, group, locations, table)
        if (edges := edge_sds(fitted, group, table)) is not None:
            locations += self.slopes @ edges / unit_of(group.target, locations.mean(axis=0))
        if self.errors is not None:
            errors = self.errors[0][:, None] + group.terms.combine_dense(table, self.errors[1])
            locations += factors * errors
        if group.group_sd is not None:
            locations += np.outer(self.new_units, group.terms.new_units(table))
        return group.target.expected(locations)


@dataclass(frozen=True, eq=False)
class Draws:
    """`count` functions. Each gives the same value at a row whatever other rows it is asked for.

    Within a draw, all rows of new groups or unseen levels belong to one and the same new one.
    """

    fitted: FittedList
    count: int
    parts: list[_GroupDraws]

    @classmethod
    def of(cls, fitted: FittedList, count: int, rng: np.random.Generator) -> "Draws":
        """Pick models by systematic sampling, in random order, and draw from each's posterior."""
        running = np.cumsum(fitted.posterior)
        points = (rng.permutation(count) + rng.random()) / count * running[-1]
        models, parts = np.searchsorted(running[:-1], points, side="right"), []
        for group, span in fitted.spans():
            if len(places := np.flatnonzero((models >= span.start) & (models < span.stop))):
                own, width = models[places] - span.start, len(fitted.schema.columns)
                parts.append(_GroupDraws.of(group, places, own, width, rng))
        return cls(fitted, count, parts)

    def __call__(self, table: Table) -> Floats:
        """The mean of the target under each draw, with shape (draws, rows)."""
        width = self.count + max(part.group.working_width for part in self.parts)
        return np.concatenate([self._at(chunk) for chunk in self.fitted.chunks(table, width)], 1)

    def _at(self, table: Table) -> Floats:
        fitted = self.fitted
        eta: Floats = np.empty((self.count, table.n_rows))
        incomplete = has_gaps(fitted, table)
        found = gap_shifts(fitted, table.take(incomplete)) if incomplete.any() else None
        average = _average(fitted, table) if fitted.narrowing < 1 else None
        for part in self.parts:
            shifts = None
            if found is not None:
                shifts = np.zeros((N_COMPLETIONS, table.n_rows))
                shifts[:, incomplete] = found[id(part.group)]
            eta[part.places] = part.at(fitted, table, shifts, average)
        eta = fitted.bounded(eta, table, INTERVAL_RANGES)
        eta += table.offset + fitted.mean_shift(eta, table)
        return table.n_trials * fitted.likelihood.inverse_link(eta)


def _average(fitted: FittedList, table: Table) -> Floats:
    """Of η, less its offset."""
    total = np.zeros(table.n_rows)
    for group, share, intercept, slopes in fitted.group_averages(POSTERIOR, fitted.posterior):
        eta = group.target.expected(intercept + group.terms.combine(table, slopes)[0])
        total += share * fitted.bounded(eta, table)
    return total
