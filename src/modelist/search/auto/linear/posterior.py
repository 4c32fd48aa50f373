"""The posterior of a linear model with a normal prior and, for units, random intercepts.

With features Φ (a constant first), weights W and penalty λ, the precision is P = Φ'VΦ + λI in units
of the noise variance. V = W - Σ c_u w_u w_u' integrates out the effect of each unit u, where w_u
holds its rows' weights, c_u = ρ / (1 + ρ Σw_u), and ρ is the effects' variance over the noise's.
A discrete family takes a few Newton steps, which gives Laplace's approximation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsm
from scipy.sparse import csr_array

from modelist.common.arrays import Floats, row_chunks
from modelist.data.table import Table
from modelist.fitted.group import ModelGroup
from modelist.fitted.spreads import NestedSpread
from modelist.fitted.target import TargetScale
from modelist.linalg.cholesky import cholesky
from modelist.linalg.leave_one_out import left_out
from modelist.search.auto.members import Member
from modelist.search.auto.problem import N_FOLDS, Problem, snap
from modelist.search.auto.units import with_units
from modelist.terms.base import Terms
from modelist.terms.sparse import SparseRows

_PENALTIES = np.logspace(-10, 5, 46)[:, None]
_MISSED_AS_NOISE = 0.3  # neighbours share much of what the centres miss, so it is not all noise
_BEND_SHARES = (0.0, 0.5, 1.0)  # the likelihood's warp can be too strong for squared error
_MAX_STEP = 3.0  # of η, in one Newton step
_KEPT_CELLS = 2**23
_UNIT_DRAWS = 32


def _divide(root: Floats, values: Floats, transposed: bool = False) -> Floats:
    """Solve with a lower triangular factor, or with its transpose."""
    if not len(root):
        return values
    return np.asarray(dtrsm(1.0, root, values.T, side=1, lower=1, trans_a=not transposed).T)


@dataclass(frozen=True, eq=False)
class Features:
    """Terms in a form whose coefficients have a standard normal prior.

    The first terms are divided by `root`, a factor of their prior precision, and stand for a
    process with the variance `amplitude`². The others are multiplied by `scales`.
    """

    name: str
    terms: Terms
    scales: Floats
    root: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    amplitude: float = 0.0

    def at(self, table: Table) -> tuple[Floats, Floats]:
        """A constant and the features; and the variance of the process that they miss."""
        values, count = self.terms.evaluate(table), len(self.root)
        radial = _divide(self.root, values[:count])
        missed = np.maximum(self.amplitude**2 - np.einsum("ij,ij->j", radial, radial), 0)
        parts = (np.ones((1, table.n_rows)), radial, values[count:] * self.scales[:, None])
        return np.concatenate(parts), missed

    def on_terms(self, coefficients: Floats) -> Floats:
        """Columns of coefficients of the features, without the constant, as those of the terms."""
        count = len(self.root)
        radial = _divide(self.root, coefficients[:count], transposed=True)
        return np.concatenate((radial, coefficients[count:] * self.scales[:, None]))

    def term_values(self, features: Floats) -> Floats:
        count = len(self.root)
        return np.concatenate((self.root @ features[:count], features[count:] / self.scales))


class _Sums(NamedTuple):
    """Of the features followed by the targets. `grams` has a lower triangle for each fold."""

    grams: Floats
    by_unit: Floats  # (features and targets, units)
    shrinkage: Floats  # c
    weights: Floats


class Regression:
    """The posterior for some targets, given or with the `penalty` of greatest evidence."""

    def __init__(
        self, problem: Problem, features: Features, targets: Floats, penalty: float | None
    ) -> None:
        self._problem, self._features, self._given = problem, features, penalty
        self._width = len(features.terms) + 1
        self._solve(targets, problem.weights)
        if problem.counts:
            eta = problem.eta
            for _ in range(1 if len(features.root) else 4):  # a radial fit starts near its mode
                fit = self._fitted()
                eta = fit if eta is None else eta + np.clip(fit - eta, -_MAX_STEP, _MAX_STEP)
                z, weights = problem.working(eta)
                self._solve(z[None], weights)

    @cached_property
    def _kept(self) -> list[tuple[slice, Floats, Floats]]:
        return list(self._blocks()) if len(self._problem.z) * self._width <= _KEPT_CELLS else []

    def _blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        table = self._problem.rows.table
        for rows in row_chunks(table.n_rows, self._width):
            self._problem.advance(0)
            yield (
                rows,
                *self._features.at(table if rows == slice(0, table.n_rows) else table.take(rows)),
            )

    def _sum(self, targets: Floats, weights: Floats) -> _Sums:
        units, size, weights = self._problem.units, self._width + len(targets), weights.copy()
        grams = np.zeros((N_FOLDS if units else 1, size, size))
        by_unit = np.zeros((size, units.size if units else 0))
        for rows, values, missed in self._kept or self._blocks():
            weights[rows] /= 1 + _MISSED_AS_NOISE * missed * weights[rows] / (self._given or 1)
            values = np.concatenate((values, targets[:, rows]))
            scaled = values * np.sqrt(weights[rows])
            for fold, gram in enumerate(grams):
                part = scaled[:, units.folds[rows] == fold] if units else scaled
                if part.size:
                    dsyrk(1.0, part.T, 1.0, gram.T, trans=1, overwrite_c=1)
            if units:
                places = (units.codes[rows], np.arange(len(missed)))
                by_unit += (
                    csr_array((weights[rows], places), (units.size, len(missed))) @ values.T
                ).T
        shrinkage = np.zeros(0)
        if units:
            shrinkage, folds = 1 / (1 / units.ratio + by_unit[0]), np.zeros(units.size, int)
            folds[units.codes] = units.folds
            for fold, gram in enumerate(grams):
                own = by_unit[:, folds == fold]
                gram -= np.tril(own * shrinkage[folds == fold] @ own.T)
        return _Sums(grams, by_unit, shrinkage, weights)

    def _solve(self, targets: Floats, weights: Floats) -> None:
        self._targets, self._sums = targets, self._sum(targets, weights)
        self._gram = self._sums.grams.sum(axis=0)
        self._penalty = self._given or self._most_probable_penalty()
        self._root, self._projected = self._factorise(self._gram)
        self._coefficients = _divide(self._root, self._projected, transposed=True)
        left = self._gram.diagonal()[self._width :] - (self._projected**2).sum(axis=0)
        dof = self._problem.rows.count - 1
        self.noises = np.sqrt(np.maximum(left / dof, 1e-14) if not self._problem.counts else [1.0])

    def _factorise(self, gram: Floats) -> tuple[Floats, Floats]:
        """L with P = LL', and L⁻¹Φ'Vz."""
        width = self._width
        # The constant has a flat prior. The jitter keeps P positive when the fit is exact.
        ridge = self._penalty * (np.arange(width) > 0) + 1e-12 * gram.diagonal()[:width] + 1e-12
        root = cholesky(np.array(gram[:width, :width].T, order="C"), ridge)
        return root, _divide(root, gram[width:, :width].T)

    def _most_probable_penalty(self) -> float:
        """The evidence is |I + Φ'VΦ / λ|^(-1/2) times that of the penalised sum of squares."""
        gram, count = self._gram, self._problem.rows.count
        centred = gram[1:, 1:] - np.outer(gram[1:, 0], gram[1:, 0]) / gram[0, 0]
        strengths, axes = np.linalg.eigh(centred[:-1, :-1])
        strengths = np.maximum(strengths, 0)
        inverses = 1 / (strengths + _PENALTIES + 1e-12 * strengths[-1])
        left = np.maximum(
            centred[-1, -1] - inverses @ (centred[-1, :-1] @ axes) ** 2, 1e-12 * count
        )
        misfits = left if self._problem.counts else (count - 1) * np.log(left)
        losses = misfits + np.log1p(strengths / _PENALTIES).sum(axis=1)
        spare = inverses @ strengths <= max(min(count, len(self._problem.z)) - 2.5, 0.1)
        return (
            float(_PENALTIES[np.where(spare, losses, np.inf).argmin(), 0]) if spare.any() else 1e5
        )

    def _effects(self, coefficients: Floats, target: int) -> Floats:
        """The units' mean effects, (units, columns), under each column of coefficients."""
        by_unit, shrinkage = self._sums.by_unit, self._sums.shrinkage[:, None]
        explained = by_unit[: self._width].T @ coefficients
        return shrinkage * (by_unit[self._width + target, :, None] - explained)

    def _fitted(self) -> Floats:
        blocks = self._kept or self._blocks()
        fit = np.concatenate([self._coefficients[:, 0] @ values for _, values, _ in blocks])
        if units := self._problem.units:
            fit += self._effects(self._coefficients, 0)[units.codes, 0]
        return fit

    def held_out(self) -> tuple[Floats, Floats]:
        """Each target's predictions of the cases, and their variances over the noise's."""
        problem, sums, width = self._problem, self._sums, self._width
        checked, units = problem.checked, problem.units
        whole = len(self._kept) == 1 and len(checked) == len(problem.z)
        values = self._kept[0][1] if whole else self._features.at(problem.checked_table)[0]
        own, fit = values, np.zeros((len(self._targets), 1))
        variances: Floats = np.zeros(1)
        if units:  # a known unit's effect is its shrunken mean residual
            variances = sums.shrinkage[units.codes[checked]]
            shrunk = sums.by_unit[:, units.codes[checked]] * variances
            own, fit = values - shrunk[:width], shrunk[width:]
        white = _divide(self._root, own)
        fit, variances = (
            fit + self._projected.T @ white,
            variances + np.einsum("ij,ij->j", white, white),
        )
        leverages, targets = variances * sums.weights[checked], self._targets[:, checked]
        fit, variances = (
            targets - left_out(targets - fit, leverages),
            left_out(variances, leverages),
        )
        if not units:
            return fit, variances
        if problem.rows.schema.group is not None:
            values = self._features.at(problem.new_group_table)[0]
        new_fit, new_variances = np.empty_like(fit), np.empty_like(variances)
        for fold in np.unique(units.folds[checked]):
            root, projected = self._factorise(self._gram - sums.grams[fold])
            out = units.folds[checked] == fold
            white = _divide(root, values[:, out])
            new_fit[:, out], new_variances[out] = projected.T @ white, (white**2).sum(axis=0)
        return np.hstack((fit, new_fit)), np.hstack((variances, new_variances))

    def group(
        self, target: int, scale: TargetScale, noise: float, rng: np.random.Generator
    ) -> ModelGroup:
        """The model with its exact spread or, with units, joint draws of it and their effects."""
        problem, features = self._problem, self._features
        coefficients, spread = self._coefficients[:, [target]], None
        if problem.units:  # in mirrored pairs, so that their average is exact
            normals = rng.standard_normal((self._width + problem.units.size, _UNIT_DRAWS // 2))
            normals = noise * np.hstack((normals, -normals))
            coefficients = coefficients + _divide(self._root, normals[: self._width], True)
            effects = self._effects(coefficients, target)
            effects += np.sqrt(self._sums.shrinkage[:, None]) * normals[self._width :]
        else:
            root = np.asfortranarray(self._root[1:, 1:])
            whitener = features.on_terms(_divide(root, np.eye(len(root)), transposed=True)).T
            centres = features.term_values(self._gram[1 : self._width, 0] / self._gram[0, 0])
            variance, size = np.array([noise**2]), np.array([len(root)])
            spread = NestedSpread(
                centres, variance / self._gram[0, 0], variance, whitener.copy(), size
            )
        count = coefficients.shape[1]
        group = ModelGroup(
            name=features.name,
            terms=features.terms,
            intercepts=coefficients[0],
            coefficients=SparseRows.from_dense(features.on_terms(coefficients[1:]).T),
            noise=np.full(count, problem.dispersion if problem.counts else noise),
            dof=np.full(count, np.inf if problem.counts else _dof(problem)),
            spread=spread,
            target=replace(scale, centre=problem.target.centre, scale=problem.target.scale),
        )
        if not problem.units:
            return group
        return with_units(
            problem, group, effects.T, np.full(count, noise * problem.units.ratio**0.5)
        )


def _dof(problem: Problem) -> float:
    """The noise and the prior were estimated, which the tails of few rows should show."""
    return max(problem.rows.count / 4, 4.0)


def _bent_scale(problem: Problem, strength: float) -> TargetScale:
    """The scale of z that a warp of its range stands for."""
    growth = np.expm1(strength) / np.ptp(problem.z)
    return TargetScale(bend=float(growth / (1 - growth * problem.z.min())))


def _smeared(scale: TargetScale, errors: Floats, weights: Floats) -> TargetScale:
    """The scale with Duan's (1983) smearing estimate, from held-out errors on it."""
    if not scale.bend:
        return scale
    growths = np.exp(np.clip(scale.bend * errors, -3, 3))
    return replace(scale, smear=float(np.log(np.average(growths, weights=weights)) / scale.bend))


def linear_member(
    problem: Problem,
    features: Features,
    rng: np.random.Generator,
    penalty: float | None = None,
    bend: float = 0.0,
    optimism: float = 0.0,
) -> Member:
    """The model, on the share of the target's warp `bend` that predicts the cases best."""
    shares = _BEND_SHARES if abs(bend) > 1e-3 else (0.0,)
    scales = [_bent_scale(problem, share * bend) for share in shares]
    z = problem.working(problem.eta)[0]
    targets = np.array([scale.forward(z) for scale in scales])
    regression = Regression(problem, features, targets, penalty)
    fits, variances = regression.held_out()
    unknown = problem.new_unit_variances
    trials = []
    for scale, target, fit in zip(scales, targets, fits, strict=True):
        scale = _smeared(scale, target[problem.cases] - fit, problem.case_weights)
        trials.append((scale, problem.predictions(snap(scale.expected(fit), 18), unknown)))
    best = int(np.argmin([problem.mean_square(held_out) for _, held_out in trials]))
    scale, held_out = trials[best]
    noise = regression.noises[best]
    if not problem.counts:  # larger errors than the model expects are of its function too
        checked, known = problem.checked, ~problem.new_unit
        expected = variances[known] + 1 / problem.precisions[checked]
        squares = (targets[best, checked] - fits[best, known]) ** 2 / expected
        noise = max(noise, np.sqrt(np.average(squares, weights=problem.rows.weights[checked])))
        noise *= np.sqrt(1 + optimism)
    variances = np.minimum(variances, 1e4) * (noise * scale.slope(held_out)) ** 2
    group = regression.group(best, scale, noise, rng)
    return Member(held_out, variances, group.name, len(group), lambda: group, optimism=optimism)
