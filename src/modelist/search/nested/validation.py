"""Cross-validate a way to order a pool of terms. Each fold finds its own order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.data.rows import Rows
from modelist.search.nested.design import design, spaced_rows
from modelist.search.nested.folds import held_out_weights
from modelist.search.nested.greedy import forward_factor
from modelist.search.nested.path import Path
from modelist.search.nested.pool import Pool
from modelist.search.nested.settings import N_FOLDS, Settings

# Noise variance is never taken as less than this share of the target's, and the ridge never less
# than its own share of the rows, so that the Gram matrix can be factorised whatever the terms.
LEAST_NOISE = 1e-12
_LEAST_RIDGE = 1e-13
_SETTLED = 3.0
_MOST_ROUNDS = 4
_MOST_ROWS = 10_000  # whose errors are read one by one


@dataclass(frozen=True)
class Problem:
    """A pool of terms on rows whose target has unit mean square, cut into folds."""

    training: Rows
    pool: Pool
    settings: Settings

    def design(self, rows: Ints) -> Floats:
        """The constant, if any, the pool and the target at some rows."""
        offset = 0.0 if self.settings.intercept else None
        return design(self.training.take(rows), self.pool.terms, offset)

    @cached_property
    def held_out(self) -> Floats:
        """How much of each row each fold holds out."""
        return held_out_weights(self.training, len(self.pool.terms))

    @cached_property
    def fold_grams(self) -> Floats:
        """The inner products over each fold's held-out rows."""
        size = len(self.pool.terms) + self.settings.intercept + 1
        grams = np.zeros((len(self.held_out), size, size))
        n_rows = len(self.training.y)
        for rows in row_chunks(n_rows, size, cells=2**22):
            table = self.design(np.arange(n_rows)[rows])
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
        ridge = noise * self.pool.degrees ** -float(self.settings.prior_exponent)
        tiers = self.pool.tiers if order == "natural" else np.ones_like(self.pool.tiers)
        if self.settings.intercept:
            ridge, tiers = np.append(0.0, ridge), np.append(0, tiers)
        ridge = np.maximum(ridge, _LEAST_RIDGE * self.training.count)
        return forward_factor(gram, ridge, tiers, length)


@dataclass(frozen=True)
class Trial:
    """How the models of each size did on held-out rows, as mean squared errors."""

    problem: Problem
    order: str
    noise: float
    fold_paths: list[tuple[Ints, Path]]
    losses: Floats

    def scores(self, size_prior: float, softness: float = 1.0) -> Floats:
        """Each model's out-of-fold log likelihood over `softness`, less a multiple of log size."""
        likelihoods = -0.5 * self.problem.training.count * np.log(self.losses)
        return likelihoods / softness - size_prior * np.log(np.arange(1, len(self.losses) + 1))

    def out_of_fold(self, blends: Floats) -> tuple[Floats, Floats, Floats]:
        """The out-of-fold errors of blends of the first models, with shape (rows, blends).

        With them come each row's leverage under the blends' mean, and the row's weight.
        """
        problem, length = self.problem, blends.shape[1]
        inclusion = np.cumsum(blends.mean(axis=0)[::-1])[::-1]
        rows = spaced_rows(len(problem.training.y), _MOST_ROWS)
        errors, leverages, weights = [], [], []
        for chunk in row_chunks(len(rows), len(problem.gram)):
            table, held_out = problem.design(rows[chunk]), problem.held_out[:, rows[chunk]]
            for (terms, path), counts in zip(self.fold_paths, held_out, strict=True):
                held = np.flatnonzero(counts)
                values = table[terms[:length]][:, held]
                fits = blends @ path.coefficients[:length, :length] @ values
                errors.append(table[-1, held] - fits)
                leverages.append(inclusion @ (path.whitener[:length, :length] @ values) ** 2)
                weights.append(counts[held])
        return np.hstack(errors).T, np.concatenate(leverages), np.concatenate(weights)


def validate(problem: Problem, order: str, noise: float, length: int) -> Trial:
    """Try an order. The priors depend on the noise, so repeat until its estimate settles."""
    for _ in range(_MOST_ROUNDS):
        trial = _try(problem, order, noise, length)
        found = float(trial.losses.min())
        if problem.settings.noise_sd is not None or 1 / _SETTLED < found / noise < _SETTLED:
            break
        noise = found
    return trial


def _try(problem: Problem, order: str, noise: float, length: int) -> Trial:
    losses, paths = np.zeros(length), []
    for held in problem.fold_grams:
        terms, factor = problem.factorise(problem.gram - held, order, noise, length)
        path = Path.of(factor)
        fits, products = path.coefficients, held[np.ix_(terms, terms)]
        losses += held[-1, -1] + ((fits @ products - 2 * held[-1, terms]) * fits).sum(axis=1)
        paths.append((terms, path))
    losses = np.maximum(losses / problem.held_out.sum(), LEAST_NOISE)
    return Trial(problem, order, noise, paths, losses)
