"""Turn a learnt metric into a linear model over radial terms that holds no training row."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dsyrk

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.data.table import Table
from modelist.fitted.group import ModelGroup
from modelist.fitted.spreads import NestedSpread
from modelist.fitted.target import TargetScale
from modelist.search.candidates import Candidate, Problem, snap
from modelist.search.smooth.metric import BEND, JITTER, SMOOTHNESS, Evidence, Metric, Recipe
from modelist.terms.radial import ROUGH, RadialTerms, profile, squared_distances, warp
from modelist.terms.sparse import SparseRows

_MAX_CENTRES = 500
_SPREAD_RANK = 64
_BEND_SHARES = (0.0, 0.5, 1.0)
_MISSED_AS_NOISE = 0.3  # neighbours share much of what the centres miss, so it is not all noise


def _spread_out(points: Floats, count: int) -> Ints:
    """Pick points one at a time, each the farthest from those before it."""
    picked, gaps = [0], np.full(points.shape[1], np.inf)
    lengths = np.einsum("ij,ij->j", points, points)
    while len(picked) < count:
        np.minimum(
            gaps, lengths + lengths[picked[-1]] - 2 * points[:, picked[-1]] @ points, out=gaps
        )
        picked.append(int(gaps.argmax()))
    return np.array(picked)


def _place_centres(points: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Each centre lies at random between two neighbouring rows, plus noise, so none is a row."""
    points = np.unique(snap(points, bits=6), axis=1)
    n_points = points.shape[1]
    if n_points > most:
        seeds = _spread_out(points, most)
    else:
        seeds = np.resize(rng.permutation(n_points), min(most, 2 * n_points + 8))
    distances = squared_distances(points[:, seeds], points)
    distances[np.arange(len(seeds)), seeds] = np.inf
    gaps = points[:, distances.argmin(axis=1)] - points[:, seeds]
    blur = 0.1 * np.abs(gaps) + 0.015 * points.std(axis=1, keepdims=True) + 1e-3
    centres = points[:, seeds] + rng.uniform(0.15, 0.7, len(seeds)) * gaps
    return np.asarray(centres + blur * rng.standard_normal(centres.shape))


def _bent_scale(problem: Problem, strength: float) -> tuple[TargetScale, float]:
    """The scale, for `Problem.z`, that a warp of its range stands for, and the SD on it."""
    low, high = problem.z.min(), problem.z.max()
    growth = np.expm1(strength) / (high - low)
    scale = TargetScale(bend=float(growth / (1 - growth * low)))
    return scale, float(scale.forward(problem.z).std())


class _Features:
    """A constant and the terms, transformed so that their coefficients' prior is standard normal."""

    def __init__(self, terms: RadialTerms, evidence: Evidence, metric: Metric) -> None:
        self.terms, self._centres = terms, evidence.centres
        self.amplitude, self.noise, slope = np.exp(metric.scalars[:SMOOTHNESS])
        self._slopes = slope / np.sqrt(evidence.n_features) / evidence.spreads
        among = profile(squared_distances(terms.centres, terms.centres), terms.smoothness)
        among.flat[:: len(among) + 1] += 10 * JITTER
        self._root = (
            cholesky(among.T, lower=True, overwrite_a=True, check_finite=False) / self.amplitude
        )

    def at(self, table: Table) -> tuple[Floats, Floats]:
        """The features, and the variance at each row of what the centres cannot express."""
        values, count = self.terms.evaluate(table), len(self._root)
        radial = solve_triangular(self._root, values[:count], lower=True, check_finite=False)
        linear = (values[count:] - self._centres[:, None]) * self._slopes[:, None]
        missed = np.maximum(self.amplitude**2 - np.einsum("ij,ij->j", radial, radial), 0)
        return np.concatenate((np.ones((1, table.n_rows)), radial, linear)), missed

    def on_terms(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Columns of coefficients of the features, as intercepts and coefficients of the terms."""
        count = len(self._root)
        radial = solve_triangular(
            self._root, coefficients[1 : count + 1], lower=True, trans="T", check_finite=False
        )
        linear = coefficients[count + 1 :] * self._slopes[:, None]
        return coefficients[0] - self._centres @ linear, np.concatenate((radial, linear))


def _terms(
    problem: Problem, evidence: Evidence, metric: Metric, recipe: Recipe, rng: np.random.Generator
) -> RadialTerms:
    inputs = evidence.inputs
    terms = RadialTerms(
        inputs=inputs.atoms,
        warps=metric.warps,
        scales=np.exp(metric.log_scales)[inputs.features] / evidence.spreads,
        directions=metric.directions / evidence.spreads,
        centres=np.zeros((len(metric.warps) + len(metric.directions), 0)),
        smoothness=ROUGH if recipe.rough else float(np.exp(metric.scalars[SMOOTHNESS])),
    )
    points = terms.place(warp(inputs.values, metric.warps[:, None])[0])
    count = int(_MAX_CENTRES * np.clip(np.sqrt(problem.effort), 0.5, 3))
    return replace(terms, centres=_place_centres(points, count, rng))


def radial_candidate(
    problem: Problem,
    evidence: Evidence,
    metric: Metric,
    recipe: Recipe,
    freedom: float,
    rng: np.random.Generator,
) -> Candidate:
    """Fit every row, and predict each checked row from the others in closed form.

    The metric saw the checked rows, so its `freedom`, in parameters, is charged as optimism.
    """
    training, checked = problem.training, problem.checked
    features = _Features(_terms(problem, evidence, metric, recipe, rng), evidence, metric)
    scales = [_bent_scale(problem, share * metric.scalars[BEND]) for share in _BEND_SHARES]
    z = problem.target.forward(training.y)
    bent = np.array([scale.forward(z) for scale, _ in scales])
    means, sds = bent.mean(axis=1, keepdims=True), np.array([[sd] for _, sd in scales])
    targets = (bent - means) / sds

    width = len(features.terms) + 1
    precision, moments = np.eye(width, order="F"), np.zeros((width, len(scales)))
    kept, trust = [], np.empty(len(z))
    for rows in row_chunks(len(z), width):
        problem.advance(0)
        values, missed = features.at(training.table.take(rows))
        trust[rows] = 1 / (features.noise**2 / training.weights[rows] + _MISSED_AS_NOISE * missed)
        moments += values @ (targets[:, rows] * trust[rows]).T
        precision = dsyrk(
            1.0, (values * np.sqrt(trust[rows])).T, 1.0, precision, trans=1, lower=1, overwrite_c=1
        )
        kept.append(
            values[:, checked[(checked >= rows.start) & (checked < rows.stop)] - rows.start]
        )
    precision.flat[:: width + 1] *= 1 + 1e-13  # keeps it positive when the fit is exact
    root = cholesky(precision, lower=True, overwrite_a=True, check_finite=False)
    white = solve_triangular(root, np.concatenate(kept, axis=1), lower=True, check_finite=False)
    projected = solve_triangular(root, moments, lower=True, check_finite=False)

    own_variances = np.einsum("ij,ij->j", white, white)
    left = np.maximum(1 - own_variances * trust[checked], 1e-9)
    errors = (targets[:, checked] - projected.T @ white) / left * sds
    trials = [
        _unbend(problem, scale, bent[k, checked], errors[k]) for k, (scale, _) in enumerate(scales)
    ]
    best = int(np.argmin([problem.mean_square(held_out) for _, held_out in trials]))
    (scale, held_out), sd = trials[best], sds[best, 0]

    # The posterior covariance has width² numbers; a random projection keeps a sketch of it.
    rank = min(_SPREAD_RANK, width)
    sketch = np.linalg.qr(rng.standard_normal((width, rank)))[0] * np.sqrt(width / rank)
    columns = np.column_stack((projected[:, best], sketch))
    offsets, solved = features.on_terms(
        sd * solve_triangular(root, columns, lower=True, trans="T", check_finite=False)
    )
    whitener = np.ascontiguousarray(solved[:, 1:].T)
    centres = np.linalg.lstsq(whitener, -offsets[1:])[0]
    group = ModelGroup(
        name=recipe.name,
        terms=features.terms,
        intercepts=offsets[:1] + means[best],
        coefficients=SparseRows.from_dense(solved[:, :1].T, np.ones((1, width - 1), dtype=bool)),
        noise=np.array([sd * features.noise]),
        dof=np.array([np.inf]),
        spread=NestedSpread(centres, np.zeros(1), np.ones(1), whitener, np.array([rank])),
        target=replace(scale, centre=problem.target.centre, scale=problem.target.scale),
    )
    variances = own_variances / left * (sd * scale.slope(held_out)) ** 2
    optimism = problem.mean_square(held_out) * 2 * freedom / len(checked)
    return Candidate(group, np.ones(1), held_out, variances, optimism)


def _unbend(
    problem: Problem, scale: TargetScale, bent: Floats, errors: Floats
) -> tuple[TargetScale, Floats]:
    """The scale with Duan's smearing estimate from held-out errors, and the predictions of `z`."""
    if abs(scale.bend) > 1e-6:
        exponents = np.clip(scale.bend * errors, -3, 3)
        scale = replace(scale, smear=float(np.log(problem.shares @ np.exp(exponents)) / scale.bend))
    else:
        scale = TargetScale()
    reach = np.ptp(problem.z)
    return scale, np.clip(scale.expected(bent - errors), -2 * reach, 2 * reach)
