"""The radial lists that the default search tries, and how each learns its metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from modelist.common.arrays import Floats
from modelist.search.candidates import Candidate, Problem
from modelist.search.smooth.evidence import Evidence
from modelist.search.smooth.inputs import Inputs
from modelist.search.smooth.metric import Metric, MetricPrior, Recipe
from modelist.search.smooth.radial import radial_candidate

ROUGH = Recipe("rough radial", rough=True, scale_spread=0.4, warp_spread=0.7, steps=15)
SMOOTH = Recipe("smooth radial", rough=False, scale_spread=0.8, warp_spread=0.3, steps=25)
RIDGES = Recipe("ridges", rough=False, scale_spread=0.8, warp_spread=0.2, steps=25)
_MAX_RIDGES = 2
_ROWS_A_PARAMETER = 9  # with fewer, directions fit the noise and hide it from leave-one-out errors
_LEAST_GAIN = 0.03  # in log likelihood a row, which is about that share of the error
_PROBE_EFFORT = 0.1  # a real ridge shows within the first steps
_FAILED = 1e10


class Learnt(NamedTuple):
    """A metric, with minus its log likelihood under `evidence`."""

    prior: MetricPrior
    evidence: Evidence
    metric: Metric
    misfit: float

    @property
    def score(self) -> float:
        """The misfit to expect on new rows."""
        return self.misfit + self.prior.freedom(self.metric)


def _learn(problem: Problem, prior: MetricPrior, evidence: Evidence, start: Metric) -> Learnt:
    """The most probable metric that L-BFGS finds. Few rows make a step cheap, so they get more."""
    scale = 10 / evidence.n_rows  # so that the first step, along the gradient, is a fair size

    def objective(flat: Floats) -> tuple[float, Floats]:
        problem.advance(0)
        metric = start.like(flat)
        try:
            misfit = evidence.misfit(metric)
        except np.linalg.LinAlgError:
            return _FAILED, np.zeros_like(flat)
        penalty, pull = prior.penalty(metric)
        return scale * (misfit.loss + penalty), scale * (misfit.gradient.flat() + pull.flat())

    cheapness = np.clip(600 / evidence.n_rows, 1, 3)
    steps = max(3, round(prior.recipe.steps * cheapness * np.sqrt(problem.effort)))
    options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4, "maxcor": 20}
    found = minimize(
        objective,
        start.flat(),
        jac=True,
        method="L-BFGS-B",
        bounds=prior.bounds(start),
        options=options,
    )
    metric = start.like(found.x)
    return Learnt(prior, evidence, metric, found.fun / scale - prior.penalty(metric)[0])


def radial_list(
    problem: Problem, inputs: Inputs, recipe: Recipe, rng: np.random.Generator
) -> tuple[Candidate, Learnt]:
    """A list with one scale for each column, and what it learnt."""
    prior = MetricPrior(inputs, recipe)
    learnt = _learn(problem, prior, Evidence(problem, inputs, recipe, rng), prior.mode())
    return radial_candidate(problem, prior, learnt.metric, rng), learnt


def ridge_list(problem: Problem, smooth: Learnt, rng: np.random.Generator) -> list[Candidate]:
    """The smooth list with learnt directions added, if there are rows enough and they pay.

    The directions start where the smooth fit changes most, and an idle input stays idle.
    """
    inputs, evidence, metric = smooth.prior.inputs, smooth.evidence, smooth.metric
    count = min(_MAX_RIDGES, evidence.n_rows // (_ROWS_A_PARAMETER * len(inputs.atoms)))
    if not count or inputs.continuous.sum() < 2:
        return []
    slopes = evidence.misfit(metric).slopes
    strengths, vectors = np.linalg.eigh(slopes @ slopes.T)
    leading = vectors[:, -count:] * np.sqrt(np.abs(strengths[-count:]) / (strengths[-1] + 1e-300))
    scales = np.exp(metric.log_scales)[inputs.features]
    start = metric._replace(log_scales=metric.log_scales - 1, directions=1.5 * leading.T * scales)
    prior = MetricPrior(inputs, RIDGES, reaches=2 * scales + 0.02 * scales.max())
    learnt = _learn(replace(problem, effort=_PROBE_EFFORT * problem.effort), prior, evidence, start)
    if learnt.misfit < smooth.misfit:
        learnt = _learn(problem, prior, evidence, learnt.metric)
    if smooth.score - learnt.score < _LEAST_GAIN * evidence.n_rows:
        return []
    return [radial_candidate(problem, prior, learnt.metric, rng)]
