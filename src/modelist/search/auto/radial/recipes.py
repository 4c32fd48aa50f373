"""The radial lists that the default search tries, and how each learns its metric."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from modelist.common.arrays import Floats
from modelist.search.auto.growth import Step
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.linear.posterior import linear_member
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem
from modelist.search.auto.radial.centres import radial_features
from modelist.search.auto.radial.likelihood import Likelihood
from modelist.search.auto.radial.metric import BEND, NOISE, POWER, UNIT, Metric, MetricPrior, Recipe

ROUGH = Recipe("rough radial", rough=True, scale_spread=0.4, warp_spread=0.7, steps=12)
SMOOTH = Recipe("smooth radial", rough=False, scale_spread=0.8, warp_spread=0.3, steps=25)
RIDGES = Recipe("ridges", rough=False, scale_spread=0.8, warp_spread=0.2, steps=25)
_CENTRES, _ROWS = 225, 640  # at first
_MOST_CENTRES = 3_600  # whose spread takes 100 MB
_HOPE = 0.25
_MAX_RIDGES = 2
_ROWS_A_PARAMETER = 9  # with fewer, directions fit the noise and hide it from leave-one-out errors
_LEAST_GAIN = 0.03  # in log likelihood a row, which is about that share of the error
_PROBE_EFFORT = 0.1  # a real ridge shows within the first steps
_FAILED = 1e10


class Learnt(NamedTuple):
    """A metric, with its `misfit`: minus its log likelihood."""

    problem: Problem
    prior: MetricPrior
    likelihood: Likelihood
    metric: Metric
    misfit: float

    @property
    def bend(self) -> float:
        """The strength of the warp of the target."""
        return float(self.metric.scalars[BEND])

    @property
    def power(self) -> float:
        """The power of the problem's precisions that the noise follows."""
        return float(self.metric.scalars[POWER])

    @property
    def score(self) -> float:
        """The misfit to expect on new rows."""
        return self.misfit + self.prior.freedom(self.metric)


def _learn(problem: Problem, prior: MetricPrior, likelihood: Likelihood, start: Metric) -> Learnt:
    """The most probable metric that L-BFGS finds, in about the recipe's number of steps."""
    scale = 10 / likelihood.n_rows  # so that the first step, along the gradient, is a fair size

    def objective(flat: Floats) -> tuple[float, Floats]:
        problem.advance(0)
        metric = start.like(flat)
        try:
            misfit = likelihood.misfit(metric)
        except np.linalg.LinAlgError:
            return _FAILED, np.zeros_like(flat)
        penalty, pull = prior.penalty(metric)
        return scale * (misfit.loss + penalty), scale * (misfit.gradient.flat() + pull.flat())

    steps = prior.recipe.steps * np.clip(600 / likelihood.n_rows, 1, 3)  # cheap if few rows
    steps = max(3, round(steps * np.sqrt(problem.effort)))
    options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4, "maxcor": 20}
    found = minimize(
        objective,
        start.flat(),
        jac=True,
        method="L-BFGS-B",
        bounds=prior.bounds(start, problem),
        options=options,
    )
    metric = start.like(found.x)
    return Learnt(problem, prior, likelihood, metric, found.fun / scale - prior.penalty(metric)[0])


def _member(learnt: Learnt, n_centres: int, rng: np.random.Generator) -> Member:
    """The metric has seen the checked rows, so each parameter that they decided is charged as
    optimism, as in AIC. That proved too little for ridges, which are charged double.
    """
    problem = learnt.problem
    noise, unit = np.exp(2 * learnt.metric.scalars[[NOISE, UNIT]])
    if problem.units:
        problem = replace(problem, units=problem.units._replace(ratio=min(unit / noise, 1e6)))
    if learnt.power < 1:
        precisions = problem.precisions**learnt.power
        problem, noise = (
            problem.with_precisions(precisions),
            noise / np.average(precisions, weights=problem.rows.weights),
        )
    charge = 4 if len(learnt.metric.directions) else 2
    optimism = charge * learnt.prior.freedom(learnt.metric) / len(problem.checked)
    features = radial_features(learnt.prior, learnt.metric, n_centres, rng)
    return linear_member(problem, features, rng, noise, learnt.bend, optimism)


def radial_list(
    problem: Problem, inputs: Inputs, recipe: Recipe, rng: np.random.Generator
) -> tuple[Member, Learnt]:
    """The first size of a list with one scale for each column, and what it learnt."""
    prior, size = MetricPrior(inputs, recipe), np.clip(np.sqrt(problem.effort), 0.4, 1)
    likelihood = Likelihood(problem, inputs, recipe, round(size * _ROWS), rng)
    learnt = _learn(problem, prior, likelihood, prior.mode())
    return _member(learnt, round(size * _CENTRES), rng), learnt


def radial_steps(learnt: Learnt, rng: np.random.Generator, size: int = 2) -> Iterator[Step]:
    """Each has twice the centres of the last, and goes on learning its metric from more rows."""
    problem, prior = learnt.problem, learnt.prior

    def fit() -> Member:
        nonlocal learnt
        if learnt.likelihood.n_rows < len(problem.checked):
            likelihood = Likelihood(problem, prior.inputs, prior.recipe, size * _ROWS, rng)
            learnt = _learn(problem, prior, likelihood, learnt.metric)
        return _member(learnt, size * _CENTRES, rng)

    while size * _CENTRES <= min(_MOST_CENTRES, 3 * len(problem.z)):
        yield Step(_cost(learnt, size), _HOPE, fit)
        size *= 2


def ridge_steps(smooth: Learnt, lead: float, rng: np.random.Generator) -> Iterator[Step]:
    """The smooth list with learnt directions added, if there are rows enough and they pay.

    A ridge lies across the columns, where products of atoms fit badly. So its hope is the `lead`:
    the share of the chains' error that the smooth list is without.
    """
    inputs, learnt = smooth.prior.inputs, None
    count = min(_MAX_RIDGES, smooth.likelihood.n_rows // (_ROWS_A_PARAMETER * len(inputs.atoms)))

    def fit() -> Member | None:
        nonlocal learnt
        learnt = _with_ridges(smooth, count)
        return _member(learnt, 2 * _CENTRES, rng) if learnt else None

    if count and inputs.continuous.sum() > 1 and not smooth.problem.counts:
        yield Step(_cost(smooth, 2), lead, fit)
        assert learnt
        yield from radial_steps(learnt, rng, size=4)


def _cost(learnt: Learnt, size: int) -> float:
    """Of the passes over the rows, of the factorisations, and of the metric."""
    problem, n_inputs = learnt.problem, len(learnt.prior.inputs.atoms)
    width = min(size * _CENTRES, 2 * len(problem.z)) + n_inputs
    rows = (3 if problem.counts else 2) * len(problem.z) + len(problem.cases)
    solving = width**2 * (rows + width * (5 if problem.units else 2))
    return 2.5e-11 * solving + 1e-6 * min(size * _ROWS, len(problem.checked)) * (n_inputs + 100)


def _with_ridges(smooth: Learnt, count: int) -> Learnt | None:
    """The directions start where the smooth fit changes most, and an idle input stays idle."""
    inputs, likelihood, metric = smooth.prior.inputs, smooth.likelihood, smooth.metric
    problem = smooth.problem
    slopes = likelihood.misfit(metric).slopes
    strengths, vectors = np.linalg.eigh(slopes @ slopes.T)
    leading = vectors[:, -count:] * np.sqrt(np.abs(strengths[-count:]) / (strengths[-1] + 1e-300))
    scales = np.exp(metric.log_scales)[inputs.features]
    start = metric._replace(log_scales=metric.log_scales - 1, directions=1.5 * leading.T * scales)
    prior = MetricPrior(inputs, RIDGES, reaches=2 * scales + 0.02 * scales.max())
    learnt = _learn(
        replace(problem, effort=_PROBE_EFFORT * problem.effort), prior, likelihood, start
    )
    if smooth.misfit - learnt.misfit > _LEAST_GAIN * likelihood.n_rows / 2:
        learnt = _learn(problem, prior, likelihood, learnt.metric)
    return learnt if smooth.score - learnt.score >= _LEAST_GAIN * likelihood.n_rows else None
