"""The centres of a radial list, and its terms."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.linalg.cholesky import cholesky
from modelist.search.auto.linear.posterior import Features
from modelist.search.auto.problem import snap
from modelist.search.auto.radial.likelihood import JITTER
from modelist.search.auto.radial.metric import AMPLITUDE, SLOPE, Metric, MetricPrior
from modelist.terms.radial import RadialTerms, profiles, squared_distances, warp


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


def radial_features(
    prior: MetricPrior, metric: Metric, n_centres: int, rng: np.random.Generator
) -> Features:
    """The radial terms at some centres (Nyström's approximation), then the linear ones."""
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
    terms = replace(terms, centres=_place_centres(points, n_centres, rng))
    amplitude, slope = np.exp(metric.scalars[[AMPLITUDE, SLOPE]])
    among = profiles(terms.centres, terms.centres, terms.smoothness)
    root = cholesky(among, np.full(len(among), 10 * JITTER)) / amplitude
    scales = slope / np.sqrt(inputs.n_features) / inputs.spreads
    return Features(prior.recipe.name, terms, scales, root, amplitude)
