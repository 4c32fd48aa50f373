"""The radial lists that the default search tries."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.candidates import Candidate, Problem
from modelist.search.smooth.metric import Evidence, Metric, Recipe
from modelist.search.smooth.radial import radial_candidate

ROUGH = Recipe("rough radial", rough=True, bends=False, scale_spread=0.4, warp_spread=0.7, steps=15)
SMOOTH = Recipe(
    "smooth radial", rough=False, bends=True, scale_spread=0.8, warp_spread=0.3, steps=25
)
RIDGES = Recipe("ridges", rough=False, bends=True, scale_spread=0.8, warp_spread=0.2, steps=25)
_MAX_RIDGES = 2
_ROWS_A_PARAMETER = 9


def _steps(problem: Problem, evidence: Evidence, recipe: Recipe) -> int:
    """Few rows make a step cheap, so they get more."""
    cheapness = np.clip(600 / evidence.n_rows, 1, 3)
    return max(3, round(recipe.steps * cheapness * np.sqrt(problem.effort)))


def _freedom(evidence: Evidence, metric: Metric, recipe: Recipe) -> float:
    """Roughly how many parameters the data decided: those that moved, against their priors."""
    moves = np.concatenate(
        (
            (metric.log_scales - metric.log_scales.mean()) / recipe.scale_spread,
            (metric.warps - evidence.prior_warps) / recipe.warp_spread,
            metric.directions.ravel() / (0.05 * np.abs(metric.directions).max(initial=1e-9)),
        )
    )
    return 2 + float((moves**2 / (1 + moves**2)).sum())


class Learnt(NamedTuple):
    """A metric, minus its log likelihood, and how many of its parameters the data decided."""

    metric: Metric
    misfit: float
    freedom: float


def _learn(
    problem: Problem, evidence: Evidence, recipe: Recipe, start: Metric, reaches: Floats
) -> Learnt:
    metric, misfit = evidence.optimise(start, recipe, _steps(problem, evidence, recipe), reaches)
    return Learnt(metric, misfit, _freedom(evidence, metric, recipe))


def radial_list(
    problem: Problem, evidence: Evidence, recipe: Recipe, rng: np.random.Generator
) -> tuple[Candidate, Learnt]:
    """A list with one scale for each column, and its metric."""
    learnt = _learn(problem, evidence, recipe, evidence.start(), np.ones(len(evidence.centres)))
    return radial_candidate(problem, evidence, learnt.metric, recipe, learnt.freedom, rng), learnt


def ridge_list(
    problem: Problem, evidence: Evidence, smooth: Learnt, rng: np.random.Generator
) -> list[Candidate]:
    """The smooth list with learnt directions added, if there are rows enough and they pay."""
    n_ridges = min(_MAX_RIDGES, evidence.n_rows // (_ROWS_A_PARAMETER * len(evidence.centres)))
    if not n_ridges or evidence.inputs.continuous.sum() < 2:
        return []
    learnt = _learn(problem, evidence, RIDGES, *_toward_ridges(evidence, smooth.metric, n_ridges))
    if learnt.misfit + learnt.freedom >= smooth.misfit + smooth.freedom:
        return []
    return [radial_candidate(problem, evidence, learnt.metric, RIDGES, 2 * learnt.freedom, rng)]


def _toward_ridges(evidence: Evidence, metric: Metric, count: int) -> tuple[Metric, Floats]:
    """Start along the directions in which the fit changes most, and let idle inputs stay idle."""
    slopes = evidence.misfit(metric, rough=False)[2]
    strengths, vectors = np.linalg.eigh(slopes @ slopes.T)
    leading = vectors[:, -count:] * np.sqrt(np.abs(strengths[-count:]) / (strengths[-1] + 1e-300))
    scales = np.exp(metric.log_scales)[evidence.inputs.features]
    start = metric._replace(log_scales=metric.log_scales - 1, directions=1.5 * leading.T * scales)
    return start, 2 * scales + 0.02 * scales.max()
