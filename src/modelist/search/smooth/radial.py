"""Fit a radial list under a learnt metric, as one linear model that holds no training row."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk

from modelist.common.arrays import Floats, row_chunks
from modelist.fitted.group import ModelGroup
from modelist.fitted.spreads import NestedSpread
from modelist.search.bends import bent_scale, in_user_units, smeared
from modelist.search.candidates import Candidate, Problem
from modelist.search.smooth.features import Features, divide, lower_root
from modelist.search.smooth.metric import BEND, Metric, MetricPrior
from modelist.terms.sparse import SparseRows

_SPREAD_RANK = 64
_BEND_SHARES = (0.0, 0.5, 1.0)  # the likelihood's warp can be too strong for squared error
_MISSED_AS_NOISE = 0.3  # neighbours share much of what the centres miss, so it is not all noise


class _Posterior(NamedTuple):
    """A ridge regression of several targets. `errors` and `variances` are leave-one-out."""

    root: Floats  # of the precision
    projected: Floats  # root' times the coefficients, with a column for each target
    errors: Floats
    variances: Floats


def _regress(problem: Problem, features: Features, targets: Floats) -> _Posterior:
    training, checked, width = problem.training, problem.checked, len(features)
    precision, moments = np.eye(width, order="F"), np.zeros((width, len(targets)))
    kept, trust = [], np.empty(len(training.y))
    for rows in row_chunks(len(trust), width):
        problem.advance(0)
        values, missed = features.at(training.table.take(rows))
        trust[rows] = 1 / (features.noise**2 / training.weights[rows] + _MISSED_AS_NOISE * missed)
        moments += values @ (targets[:, rows] * trust[rows]).T
        scaled = values * np.sqrt(trust[rows])
        precision = dsyrk(1.0, scaled.T, 1.0, precision, trans=1, lower=1, overwrite_c=1)
        kept.append(
            values[:, checked[(checked >= rows.start) & (checked < rows.stop)] - rows.start]
        )
    precision.flat[:: width + 1] *= 1 + 1e-12  # keeps it positive when the fit is exact
    root = lower_root(precision)
    white, projected = divide(root, np.concatenate(kept, axis=1)), divide(root, moments)
    variances = np.einsum("ij,ij->j", white, white)
    left = np.maximum(1 - variances * trust[checked], 1e-9)
    errors = (targets[:, checked] - projected.T @ white) / left
    return _Posterior(root, projected, errors, variances / left)


def _spread(features: Features, root: Floats, sd: float, rng: np.random.Generator) -> NestedSpread:
    """The posterior covariance has width² numbers; a random projection keeps a sketch of it."""
    rank = min(_SPREAD_RANK, len(root))
    sketch = np.linalg.qr(rng.standard_normal((len(root), rank)))[0] * np.sqrt(len(root) / rank)
    offsets, columns = features.on_terms(sd * divide(root, sketch, transposed=True))
    whitener = np.ascontiguousarray(columns.T)
    centres = np.linalg.lstsq(whitener, -offsets)[0]
    return NestedSpread(centres, np.zeros(1), np.ones(1), whitener, np.array([rank]))


def radial_candidate(
    problem: Problem, prior: MetricPrior, metric: Metric, n_centres: int, rng: np.random.Generator
) -> Candidate:
    """Fit every row, and predict each checked row from the others in closed form."""
    n_centres = int(n_centres * np.clip(np.sqrt(problem.effort), 0.5, 3))
    features = Features(prior, metric, n_centres, rng)
    scales = [bent_scale(problem, share * metric.scalars[BEND]) for share in _BEND_SHARES]
    bent = np.array([scale.forward(problem.target.forward(problem.training.y)) for scale in scales])
    means, sds = bent.mean(axis=1), bent.std(axis=1)
    posterior = _regress(problem, features, (bent - means[:, None]) / sds[:, None])
    trials = []
    for scale, values, errors in zip(scales, bent, posterior.errors * sds[:, None], strict=True):
        scale = smeared(scale, errors, problem.shares)
        trials.append((scale, problem.bounded(scale.expected(values[problem.checked] - errors))))
    best = int(np.argmin([problem.mean_square(held_out) for _, held_out in trials]))
    (scale, held_out), sd = trials[best], sds[best]
    solved = divide(posterior.root, posterior.projected[:, [best]], transposed=True)
    intercepts, coefficients = features.on_terms(sd * solved)
    group = ModelGroup(
        name=prior.recipe.name,
        terms=features.terms,
        intercepts=intercepts + means[best],
        coefficients=SparseRows.from_dense(coefficients.T),
        noise=np.array([sd * features.noise]),
        dof=np.array([np.inf]),
        spread=_spread(features, posterior.root, sd, rng),
        target=in_user_units(problem, scale),
    )
    variances = posterior.variances * (sd * scale.slope(held_out)) ** 2
    return Candidate((group,), np.ones(1), held_out, variances, optimism=0.0)
