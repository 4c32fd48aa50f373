"""Generalised linear models, with or without a random intercept."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import betaln, gammaln

from modelist.common.arrays import Bools, Floats
from modelist.common.errors import InputError
from modelist.families import DiscreteFamily
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.fitters.groups import Groups
from modelist.search.subsets.fitters.laplace import Latent, fit_latent
from modelist.search.subsets.fitters.newton import (
    INTERCEPT_SD,
    SLOPE_SD,
    Scratch,
    WeightedCounts,
    aligned_zeros,
    fit_counts,
)

MAX_CELLS = 2**27
_POISSON_THETA = 1e40


class GeneralisedFitter(Fitter):
    """The binomial, Poisson and negative binomial families."""

    family: DiscreteFamily

    @property
    def n_variances(self) -> int:
        return self._dispersed + self._grouped

    @cached_property
    def origin(self) -> float:
        """The link of the overall rate, with half an event added so that it is finite."""
        rows = self.rows
        chances = np.sum(rows.weights * rows.table.sizes) + self._binomial
        return float(self.family.link((rows.weights @ rows.y + 0.5) / chances))

    @property
    def unit(self) -> float:
        return float(np.sqrt(self.rows.count))  # which makes a slope that of one SD of its term

    @property
    def log_likelihood_constant(self) -> float:
        y, trials = self.rows.y, self.rows.table.n_trials
        if self._binomial:
            return float(self.rows.weights @ (-betaln(y + 1, trials - y + 1) - np.log1p(trials)))
        return float(-self.rows.weights @ gammaln(y + 1))

    def fit(self, members: Bools, centres: Floats, detailed: bool = False) -> Fits:
        fits, counts = self.least_squares(members, centres), self._counts
        most, codes = fits.most, self.groups.codes if self._grouped else np.zeros(0, np.int64)
        fits = fits.with_details(most, codes.max(initial=-1) + 1) if detailed else fits
        work = Scratch.of(most, len(self.rows.y))
        if not self.n_variances:
            fit_counts(counts, centres, work, fits)
            return fits
        weights = np.pad(self.rows.weights, (0, len(counts.trials) - len(self.rows.y)))
        latent = Latent.of(codes, weights, self._tallied, most)
        fit_latent(counts, latent, centres, work, fits)
        return fits._replace(ratios=fits.ratios / self.unit**2, effects=fits.effects / self.unit)

    def seconds(self, rank: float) -> float:
        a_pass = len(self.rows.y) * (1.5 + 0.2 * rank)
        newton = 4 * (a_pass + 0.04 * len(self.rows.y) * rank**2 + rank**3 / 6)
        passes = (
            (12 + (rank + 2) * self._grouped) * (1 + 2 * self._dispersed) * (self.n_variances > 0)
        )
        return super().seconds(rank) + 1e-9 * (newton + passes * a_pass * (1 + 6 * self._grouped))

    def weighted_groups(self, fits: Fits, centres: Floats) -> Groups:
        counts, slopes, groups = self._counts, fits.slopes[0, :-1], self.groups
        intercept = fits.levels[0] - fits.slopes[0, -1] + slopes @ centres
        eta = counts.offsets + np.append(intercept, slopes) @ counts.design
        eta = eta[: len(self.rows.y)] + self.unit * fits.effects[0, groups.codes]
        noise, trials = fits.dispersions[0], self.rows.table.n_trials
        weights = self.family.working(self.rows.y, eta, noise, trials)[1]
        return replace(groups, weights=self.unit**2 * weights * self.rows.weights)

    @property
    def _binomial(self) -> bool:
        return self.family.size == "trials"

    @property
    def _dispersed(self) -> bool:
        return self.family.name == "negative_binomial"

    @property
    def _grouped(self) -> bool:
        return self.rows.schema.group is not None

    @cached_property
    def _tallied(self) -> tuple[Floats, Floats]:
        if not self._dispersed:
            return np.zeros(0), np.zeros(0)
        values, places = np.unique(self.rows.y, return_inverse=True)
        return values, np.asarray(np.bincount(places, self.rows.weights), float)

    @cached_property
    def _counts(self) -> WeightedCounts:
        rows, shape = self.rows, (len(self.layout.term_names) + 1, len(self.rows.y))
        if shape[0] * shape[1] > MAX_CELLS:
            raise InputError(
                f"The family {self.family.name!r} holds every term at every row, and allows "
                f"{MAX_CELLS:,} such cells; there are {shape[0] - 1:,} terms and {shape[1]:,} rows."
            )
        padded = aligned_zeros(shape[0] + 3, shape[1])
        design, sizes = padded[:-3, : shape[1]], padded[-3:, : shape[1]]
        design[:] = self.unit
        for some, block in self.blocks():
            design[1:, some] *= block[:-1]
        # A rare indicator has a tiny SD, so a term of two values is measured by half their gap.
        low, high = design.min(axis=1, keepdims=True), design.max(axis=1, keepdims=True)
        two_valued = ((design == low) | (design == high)).all(axis=1)
        ridges = (np.where(two_valued, (high - low)[:, 0] / 2, 1.0) / SLOPE_SD) ** 2
        ridges[0] = (self.unit / INTERCEPT_SD) ** 2
        trials = rows.table.n_trials if self._binomial else _POISSON_THETA
        sizes[0] = self.origin + rows.table.offset
        sizes[1:] = rows.weights * rows.y, rows.weights * trials
        shift = 0.0 if self._binomial else -float(np.log(_POISSON_THETA))
        return WeightedCounts(
            padded[:-3], padded[-3], padded[-2], padded[-1], shift, ridges, rows.count
        )
