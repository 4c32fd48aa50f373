"""Cross-validate a way to order a pool of terms. Each fold finds its own order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.random import spaced_rows
from modelist.data.rows import Rows
from modelist.data.units import codes_of, deal_folds
from modelist.search.nested.greedy import forward_factor
from modelist.search.nested.path import Path
from modelist.search.nested.pool import Pool, design
from modelist.search.nested.settings import N_FOLDS, NestedSettings
from modelist.search.weights import common_units

# Noise variance is never taken as less than this share of the target's, and the ridge never less
# than its own share of the rows, so that the Gram matrix can be factorised whatever the terms.
LEAST_NOISE = 1e-12
_LEAST_RIDGE = 1e-13
_SETTLED, _MOST_ROUNDS = 3.0, 4
_MOST_ROWS = 10_000  # whose errors are read one by one
_MOST_REPEATS, _ENOUGH_ROWS = 4, 600
_GRAM_CELLS = 3_000_000  # each fold keeps a Gram matrix, so a large pool gets fewer repeats


@dataclass(frozen=True)
class FoldedPool:
    """A pool of terms on rows whose target has unit mean square, cut into folds."""

    rows: Rows
    pool: Pool
    settings: NestedSettings

    def design(self, rows: slice | Ints) -> Floats:
        """The constant, if any, the pool and the target at some rows."""
        offset = 0.0 if self.settings.intercept else None
        return design(self.rows.take(rows), self.pool.terms, offset)

    @cached_property
    def held_out(self) -> Floats:
        """How much of each row each fold holds out, with shape (folds, rows).

        A small table is dealt several times. The deals are fixed, so the fit is not random.
        """
        rows, size, rng = self.rows, len(self.pool.terms) + 1, np.random.default_rng(0)
        repeats = max(min(_ENOUGH_ROWS // len(rows.y), _GRAM_CELLS // size**2, _MOST_REPEATS), 1)
        together = common_units(rows)
        units = np.arange(len(rows.y)) if together is None else together
        deals = np.array([deal_folds(units, N_FOLDS, rng) for _ in range(repeats)])
        # In a tally a setting comes with several targets, and to hold one out would bias the fit.
        shared = rows.weights // N_FOLDS * (together is None)
        if shared.any() and len(units) >= 2 * N_FOLDS:
            settings = codes_of(rows.table.values)
            shared *= np.bincount(settings)[settings] > 1
        dealt = deals[:, None] == np.arange(N_FOLDS)[:, None]
        held: Floats = shared + (rows.weights - N_FOLDS * shared) * dealt
        return held.reshape(-1, len(units))

    @cached_property
    def fold_grams(self) -> Floats:
        """The inner products over each fold's held-out rows."""
        size = len(self.pool.terms) + self.settings.intercept + 1
        grams = np.zeros((len(self.held_out), size, size))
        for rows in row_chunks(len(self.rows.y), size, cells=2**22):
            table = self.design(rows)
            for gram, weights in zip(grams, self.held_out[:, rows], strict=True):
                held = np.flatnonzero(weights)
                part = table.take(held, axis=1) * np.sqrt(weights[held])
                gram += part @ part.T
        return grams

    @cached_property
    def gram(self) -> Floats:
        """The inner products over all the rows."""
        return np.asarray(self.fold_grams[:N_FOLDS].sum(axis=0))

    def factorise(self, gram: Floats, order: str, noise: float, length: int) -> tuple[Ints, Floats]:
        """The first steps of a list under the priors N(0, degree^a), and their factor."""
        ridge, tiers = self.priors(noise)
        if order == "greedy":
            tiers = tiers.clip(0, 1)  # only the constant goes first
        return forward_factor(gram, ridge, tiers, length)

    def priors(self, noise: float) -> tuple[Floats, Ints]:
        """Each term's ridge and tier, the constant's included."""
        tiers = self.pool.tiers
        ridge = noise * (tiers // 2) ** -float(self.settings.prior_exponent)
        if self.settings.intercept:
            ridge, tiers = np.append(0.0, ridge), np.append(0, tiers)
        return np.maximum(ridge, _LEAST_RIDGE * self.rows.count), tiers


@dataclass(frozen=True)
class CrossValidation:
    """How the models of each size did on held-out rows, as mean squared errors."""

    folded: FoldedPool
    order: str
    noise: float
    fold_paths: list[tuple[Ints, Path]]
    losses: Floats

    def scores(self, size_prior: float, softness: float = 1.0) -> Floats:
        """Each model's out-of-fold log likelihood over `softness`, less a multiple of log size."""
        likelihoods = -0.5 * self.folded.rows.count * np.log(self.losses)
        return likelihoods / softness - size_prior * np.log(np.arange(1, len(self.losses) + 1))

    def out_of_fold(self, blends: Floats) -> tuple[Floats, Floats, Floats]:
        """The out-of-fold errors of blends of the first models, with shape (rows, blends).

        With them come each row's leverage under the blends' mean, and the row's weight.
        """
        folded, length = self.folded, blends.shape[1]
        inclusion = np.cumsum(blends.mean(axis=0)[::-1])[::-1]
        rows = spaced_rows(len(folded.rows.y), _MOST_ROWS)
        errors, leverages, weights = [], [], []
        for chunk in row_chunks(len(rows), len(folded.gram)):
            table, held_out = folded.design(rows[chunk]), folded.held_out[:, rows[chunk]]
            for (terms, path), counts in zip(self.fold_paths, held_out, strict=True):
                held = np.flatnonzero(counts)
                values = table[terms[:length]][:, held]
                fits = blends @ path.coefficients[:length, :length] @ values
                errors.append(table[-1, held] - fits)
                leverages.append(inclusion @ (path.whitener[:length, :length] @ values) ** 2)
                weights.append(counts[held])
        return np.hstack(errors).T, np.concatenate(leverages), np.concatenate(weights)

    def jackknife_variance(self, blend: Floats) -> float:
        """The variance of a blend's fit, choice of terms included, as a mean over the rows.

        It is the delete-a-group jackknife: K - 1 times the variance between the K folds' fits.
        """
        gram, length = self.folded.gram, len(blend)
        fits = np.zeros((len(self.fold_paths), len(gram)))
        for fit, (terms, path) in zip(fits, self.fold_paths, strict=True):
            fit[terms[:length]] = blend @ path.coefficients[:length, :length]
        fits -= fits.mean(axis=0)
        between = float((fits @ gram * fits).sum()) / len(fits) / self.folded.rows.count
        return (N_FOLDS - 1) * max(between, 0.0)


def cross_validate(folded: FoldedPool, order: str, noise: float, length: int) -> CrossValidation:
    """Try an order. The priors depend on the noise, so repeat until its estimate settles."""
    for _ in range(_MOST_ROUNDS):
        losses, paths = np.zeros(length), []
        for held in folded.fold_grams:
            terms, factor = folded.factorise(folded.gram - held, order, noise, length)
            path = Path.of(factor)
            fits, products = path.coefficients, held[np.ix_(terms, terms)]
            losses += held[-1, -1] + ((fits @ products - 2 * held[-1, terms]) * fits).sum(axis=1)
            paths.append((terms, path))
        losses = np.maximum(losses / folded.held_out.sum(), LEAST_NOISE)
        found = CrossValidation(folded, order, noise, paths, losses)
        if folded.settings.noise_sd is not None or 1 / _SETTLED < losses.min() / noise < _SETTLED:
            break
        noise = float(losses.min())
    return found
