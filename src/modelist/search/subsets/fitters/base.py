"""Least squares, from which every other way to fit a model starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.data.rows import Rows
from modelist.families import Family
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.fitters.groups import Groups
from modelist.search.subsets.fitters.least_squares import fit_models
from modelist.search.subsets.layout import Layout


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits any list of models. For a continuous family, `rows.y` is on the scale of the link."""

    layout: Layout
    rows: Rows
    family: Family

    @property
    def is_plain(self) -> bool:
        """Whether the triangle is the whole problem, so that the tree and the tableau can serve."""
        return type(self) is Fitter

    @property
    def n_variances(self) -> int:
        """The parameters that a model has beside its coefficients."""
        return 1

    @property
    def origin(self) -> float:
        """A linear predictor is this plus `unit` times its value in a fit."""
        return self.layout.triangle.y_mean

    @property
    def unit(self) -> float:
        return self.layout.triangle.y_scale

    @property
    def log_likelihood_constant(self) -> float:
        rows, count = self.rows, self.rows.count
        jacobian = rows.weights @ np.broadcast_to(
            self.family.log_slope(self.family.inverse_link(rows.y)), rows.y.shape
        )
        variance = max(self.unit**2 / count, 1e-300)
        return float(jacobian - count / 2 * (np.log(2 * np.pi * variance) + 1))

    @property
    def least_unexplained(self) -> float:
        """A bound on ρ: no model fits better than all the terms and levels do."""
        if self.family.discrete:
            return 0.0
        plain = self.layout.level_column is None
        columns = self.layout.triangle.columns if plain else self.groups.within
        return float(columns[-1, -1] ** 2) if columns.shape[1] == len(columns) else 0.0

    def least_squares(self, members: Bools, centres: Floats) -> Fits:
        """This settles each model's rank, and which of its terms are aliased."""
        return fit_models(self.layout.triangle.columns, self.layout.starts, centres, members)

    def fit(self, members: Bools, centres: Floats, detailed: bool = False) -> Fits:
        """Fit each model by itself; if `detailed`, with what only the kept models need."""
        return self.least_squares(members, centres)

    def seconds(self, rank: float) -> float:
        """The cost of a fit: a formula, not a timing, so that every machine chooses alike."""
        n_terms, depth = self.layout.triangle.columns.shape
        return 1e-9 * float(400 + 15 * (n_terms - 1) + 0.5 * rank * (rank + 4 * depth))

    def ranks(self, members: Bools) -> Ints:
        return self.least_squares(members, self.layout.triangle.means).ranks

    @cached_property
    def forced_rank(self) -> int:
        return int(self.ranks(self.layout.members([[]]))[0])

    @cached_property
    def full_rank(self) -> int:
        if self.layout.absorbed is None and self.layout.triangle.is_regular:
            return len(self.layout.term_names)
        return int(self.ranks(np.ones((1, len(self.layout.parents)), dtype=bool))[0])

    @cached_property
    def groups(self) -> Groups:
        """By the random effect, or else by the absorbed factor."""
        column = self.layout.level_column
        assert column is not None
        codes = self.rows.table.values[column].astype(np.int64)
        unknown = codes < 0
        codes[unknown] = codes.max() + 1 + np.arange(unknown.sum())
        return Groups(column, codes, self.rows.weights, self.blocks)

    def weighted_groups(self, fits: Fits, centres: Floats) -> Groups:
        """The groups, with the weights of the first model, as `Fits.ratios` measures them."""
        return self.groups

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """The terms and then the target, some rows at a time, as the triangle scales them."""
        layout, triangle = self.layout, self.layout.triangle
        means = np.append(triangle.means, triangle.y_mean)[:, None]
        scales = np.append(triangle.scales, triangle.y_scale or 1.0)
        multipliers = (triangle.columns.any(axis=1) / scales)[:, None]
        for rows in row_chunks(len(self.rows.y), len(means), max(2**18, 8 * len(means) ** 2)):
            values = layout.terms.evaluate(self.rows.table.take(rows))[layout.term_order]
            yield rows, (np.vstack((values, self.rows.y[rows])) - means) * multipliers
