"""The default search, from the training rows to one fitted list."""

import threading
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.data.rows import Rows
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.search.blend.findings import describe
from modelist.search.blend.lists import RunAll, candidate_lists
from modelist.search.blend.outliers import tame_outliers
from modelist.search.blend.rows import working_rows
from modelist.search.blend.union import Blend, as_list, unite
from modelist.search.candidates import N_FOLDS, Problem
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

_LEAST_ROWS = 4


def search(
    training: Rows, effort: float, rule: str, n_jobs: int | None, rng: np.random.Generator
) -> FittedList:
    """Fit each kind of list, weigh them by held-out error, and join them."""
    rows, observed = working_rows(training, rng)
    for reason, holds in (
        ("the target is constant", not rows.y_sd),
        ("no column is of use", not rows.schema.columns),
        (f"there are fewer than {_LEAST_ROWS} distinct rows", len(rows.y) < _LEAST_ROWS),
    ):
        if holds:
            return _mean_only(training, reason)
    stop = threading.Event()
    with progress("Fitting", N_FOLDS + 1) as show:

        def advance(amount: float) -> None:
            if stop.is_set():
                raise CancelledError
            show(amount)

        problem = tame_outliers(Problem.of(rows, effort, advance, rng), rng)
        run_all: RunAll = partial(map_threads, call, n_jobs=n_jobs, stop=stop)
        blend = Blend.of(problem, candidate_lists(problem, run_all, rng))
        fitted = unite(blend, observed, training.count, rule)
    n_capped = int((problem.training.y != rows.y).sum())
    findings = describe(blend, observed, n_capped)
    return replace(fitted, inclusion=None, findings=findings)


def _mean_only(training: Rows, reason: str) -> FittedList:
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
    weights: dict[str, Floats] = dict.fromkeys(
        (POSTERIOR, "stacking", "median_stacking"), np.ones(1)
    )
    fitted = as_list(training, [replace(group, spread=spread)], weights, count, training.y)
    return replace(fitted, findings=Findings(notes=[f"The list is only the mean: {reason}."]))
