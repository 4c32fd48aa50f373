"""The centres of a radial list, and its terms in a form whose prior is standard normal."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.search.candidates import snap
from modelist.search.smooth.evidence import JITTER
from modelist.search.smooth.metric import SMOOTHNESS, Metric, MetricPrior
from modelist.terms.radial import RadialTerms, profile, squared_distances, warp


def lower_root(matrix: Floats) -> Floats:
    """The Cholesky factor, from the lower triangle, which it overwrites."""
    return np.asarray(cholesky(matrix, lower=True, overwrite_a=True, check_finite=False))


def divide(root: Floats, values: Floats, transposed: bool = False) -> Floats:
    """Solve with a lower triangular factor, or with its transpose."""
    return np.asarray(
        solve_triangular(root, values, int(transposed), lower=True, check_finite=False)
    )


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


class Features:
    """A constant, the radial terms and the linear ones, each with a standard normal coefficient."""

    def __init__(
        self, prior: MetricPrior, metric: Metric, n_centres: int, rng: np.random.Generator
    ) -> None:
        inputs = prior.inputs
        terms = RadialTerms(
            inputs=inputs.atoms,
            warps=metric.warps,
            scales=np.exp(metric.log_scales)[inputs.features] / inputs.spreads,
            directions=metric.directions / inputs.spreads,
            centres=np.zeros((len(metric.warps) + len(metric.directions), 0)),
            smoothness=prior.recipe.smoothness(metric),
        )
        points = terms.place(warp(inputs.values, metric.warps[:, None])[0])
        self.terms = replace(terms, centres=_place_centres(points, n_centres, rng))
        self._amplitude, self.noise, slope = np.exp(metric.scalars[:SMOOTHNESS])
        self._means = inputs.means
        self._slopes = slope / np.sqrt(inputs.n_features) / inputs.spreads[:, None]
        among = profile(squared_distances(self.terms.centres, self.terms.centres), terms.smoothness)
        among.flat[:: len(among) + 1] += 10 * JITTER
        self._root = lower_root(among.T) / self._amplitude

    def __len__(self) -> int:
        return len(self.terms) + 1

    def at(self, table: Table) -> tuple[Floats, Floats]:
        """The features, and the prior variance at each row that the centres cannot express."""
        values, count = self.terms.evaluate(table), len(self._root)
        radial = divide(self._root, values[:count])
        linear = (values[count:] - self._means[:, None]) * self._slopes
        missed = np.maximum(self._amplitude**2 - np.einsum("ij,ij->j", radial, radial), 0)
        return np.concatenate((np.ones((1, table.n_rows)), radial, linear)), missed

    def on_terms(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Columns of coefficients of the features, as intercepts and coefficients of the terms."""
        count = len(self._root)
        radial = divide(self._root, coefficients[1 : count + 1], transposed=True)
        linear = coefficients[count + 1 :] * self._slopes
        return coefficients[0] - self._means @ linear, np.concatenate((radial, linear))
