"""The default search, from the training rows to one fitted list."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.data.training import Training
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.search.blend.effects import measure_effects
from modelist.search.blend.findings import describe
from modelist.search.blend.outliers import tame_outliers
from modelist.search.blend.rows import working_rows
from modelist.search.blend.union import Blend, as_list, unite
from modelist.search.candidates import N_FOLDS, Candidate, Problem
from modelist.search.sampled.sampler import Sampler
from modelist.search.smooth.inputs import Inputs
from modelist.search.smooth.polynomial import polynomial_list
from modelist.search.smooth.recipes import ROUGH, SMOOTH, radial_list, ridge_list
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

_LEAST_ROWS = 4
_LOOKS_SMOOTH = 1.1  # ridges are tried if the smooth list's error is within this of the best

RunAll = Callable[[list[Callable[[], Any]]], list[Any]]


def search(
    training: Training, effort: float, rule: str, n_jobs: int | None, rng: np.random.Generator
) -> FittedList:
    """Fit each kind of list, weigh them by held-out error, and join them."""
    rows = working_rows(training)
    if len(rows.y) < _LEAST_ROWS or not rows.y_sd or not rows.schema.columns:
        return _mean_only(training)
    stop = threading.Event()
    with progress("Fitting", N_FOLDS + 1) as show:

        def advance(amount: float) -> None:
            if stop.is_set():
                raise CancelledError
            show(amount)

        problem = tame_outliers(Problem.of(rows, effort, advance, rng), rng)
        run_all: RunAll = partial(map_threads, call, n_jobs=n_jobs, stop=stop)
        blend = Blend.of(problem, _candidates(problem, run_all, rng))
        fitted = unite(blend, rows.y, training.count, rule)
        effects = measure_effects(fitted, problem.training, blend.error, rng)
    findings = describe(blend, fitted, effects, int((problem.training.y != rows.y).sum()))
    return replace(fitted, inclusion=effects.inclusion, findings=findings)


def _candidates(problem: Problem, run_all: RunAll, rng: np.random.Generator) -> list[Candidate]:
    """The three general lists, then the two specialists where they stand a chance.

    Each task has its own generator, so the number of threads cannot change the result.
    """
    sampler, inputs = Sampler(problem), Inputs.of(problem)
    for_smooth, for_rough, for_ridges, *for_chains = rng.spawn(3 + N_FOLDS)
    (smooth, learnt), (rough, _), *chains = run_all(
        [
            partial(radial_list, problem, inputs, SMOOTH, for_smooth),
            partial(radial_list, problem, inputs, ROUGH, for_rough),
            *(partial(sampler.run_chain, fold, own) for fold, own in enumerate(for_chains)),
        ]
    )
    general = [sampler.gather(chains), rough, smooth]
    to_beat = min(map(problem.estimated_error, general))
    specialists: list[Callable[[], Any]] = [partial(polynomial_list, problem, inputs, to_beat)]
    if problem.estimated_error(smooth) <= min(
        _LOOKS_SMOOTH * to_beat, problem.estimated_error(rough)
    ):
        specialists.append(partial(ridge_list, problem, learnt, for_ridges))
    return general + [candidate for found in run_all(specialists) for candidate in found]


def _mean_only(training: Training) -> FittedList:
    """The list of one model, for a table from which nothing more can be learnt."""
    count = training.count
    group = ModelGroup(
        name="the mean",
        terms=ProductTerms.of([]),
        intercepts=np.array([training.y_mean]),
        coefficients=SparseRows.from_dense(np.zeros((1, 0))),
        noise=np.array([training.y_sd * np.sqrt(count / (count - 1))]),
        dof=np.array([count - 1]),
        spread=None,
    )
    nothing = np.zeros(0)
    spread = GramSpread(nothing, group.noise**2 / count, np.zeros(1), np.zeros((0, 0)))
    weights = dict.fromkeys((POSTERIOR, "stacking", "median_stacking"), np.ones(1))
    note = (
        "The list is only the mean: the target is constant, no column varies, or rows are too few."
    )
    fitted = as_list(training, [replace(group, spread=spread)], weights, count)
    return replace(fitted, findings=Findings(notes=[note]))
