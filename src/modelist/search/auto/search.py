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
from modelist.data.units import repeat_by_chance
from modelist.data.weights import as_counts
from modelist.families import FAMILIES
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.search.auto.assembly import UNAVAILABLE, unite
from modelist.search.auto.blend import Blend
from modelist.search.auto.findings import describe
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.lists import fit_lists
from modelist.search.auto.outliers import with_outliers_capped
from modelist.search.auto.pilot import Pilot, choose_family, in_family, plausible_families
from modelist.search.auto.problem import N_FOLDS, Problem
from modelist.search.auto.products.sampler import RunAll, Sampler
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

_LEAST_ROWS = 4
_MOST_COPIES = 2_000


def search(
    training: Rows,
    family: str,
    effort: float,
    rule: str,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> FittedList:
    """Choose the family if it is "auto", fit each kind of list, and blend them."""
    rows, chosen = _independent_rows(training), family == "auto"
    if chosen:
        schema = rows.schema
        family = (
            "binomial" if schema.trials else "negative_binomial" if schema.exposure else "gaussian"
        )
    FAMILIES[family].check(training.y, training.table.n_trials, f"The target {rows.target_name!r}")
    rates = rows.y / rows.table.n_trials / np.exp(rows.table.offset)
    for reason, holds in (
        ("the target is constant", np.ptp(rates) <= 1e-15 * np.abs(rates).max()),
        ("no column is of use", not rows.schema.columns),
        (f"there are fewer than {_LEAST_ROWS} distinct rows", len(rows.y) < _LEAST_ROWS),
    ):
        if holds:
            return _mean_only(training, family, reason)
    stop = threading.Event()
    with progress("Fitting", N_FOLDS + 1) as show:

        def advance(amount: float) -> None:
            if stop.is_set():
                raise CancelledError
            show(amount)

        run_all: RunAll = partial(map_threads, call, n_jobs=n_jobs, stop=stop)
        plain = Problem.of(rows, "gaussian", effort, advance, rng)
        inputs, sampler = Inputs.of(plain), Sampler(plain, run_all, rng)
        pilot = with_outliers_capped(Pilot.of(in_family(plain, family), sampler, inputs))
        if chosen and family == "gaussian" and (others := plausible_families(rows.y)):
            rivals = [Pilot.of(in_family(plain, name), sampler, inputs) for name in others]
            pilot = choose_family(plain, [pilot, *rivals])
            if (family := pilot.problem.family) != "gaussian":
                pilot = with_outliers_capped(pilot)
        observed = in_family(plain, family)
        blend = Blend(fit_lists(pilot, run_all, rng))
        fitted = unite(blend, observed.rows, family, training.count, rule)
    if chosen and family == "negative_binomial" and fitted.noise and not fitted.noise.scales.any():
        fitted = replace(fitted, family="poisson", noise=None)
    return replace(fitted, findings=describe(blend, fitted, observed.rows, chosen))


def _independent_rows(training: Rows) -> Rows:
    """The rows in a fixed order, in which no copy of a row can vouch for another.

    Most rows could not repeat by chance. Where they do, the table was resampled, and the numbers
    of copies are relative weights. Real repeats are split again, so that each can be held out.
    """
    rows = training.canonical()
    if rows.weights.max() <= 1:
        return rows
    if not repeat_by_chance(rows.table, rows.y):
        relative = as_counts(rows.weights, "relative")
        return replace(rows, weights=relative) if relative.sum() < rows.count else rows
    most = max(_MOST_COPIES, len(training.y)) / rows.count
    copies = np.maximum(np.floor(rows.weights * min(1, most) + 1e-9), 1).astype(int)
    return replace(rows, weights=rows.weights / copies).take(
        np.repeat(np.arange(len(copies)), copies)
    )


def _mean_only(training: Rows, family: str, reason: str) -> FittedList:
    """The list of one model, for a table from which nothing more can be learnt."""
    everything, count = np.arange(len(training.y)), training.count
    problem = in_family(Problem(training, "gaussian", everything, everything, None, 1, abs), family)
    rows = problem.rows
    centre, noise = rows.y_mean, rows.y_sd * np.sqrt(count / (count - 1))
    variance, dof, guard = noise**2 / count, count - 1, Guard.of(rows)
    if problem.counts:
        centre, variance = (
            problem.target.centre,
            1 / problem.working(np.zeros(len(rows.y)))[1].sum(),
        )
        noise, dof, guard = (
            problem.dispersion * (family != "poisson"),
            np.inf,
            Guard(centre, 10.0, 1.0),
        )
    nothing = np.zeros(0)
    group = ModelGroup(
        name="the mean",
        terms=ProductTerms.of([]),
        intercepts=np.array([centre]),
        coefficients=SparseRows.from_dense(np.zeros((1, 0))),
        noise=np.array([noise]),
        dof=np.array([dof]),
        spread=GramSpread(nothing, np.array([variance]), np.zeros(1), np.zeros((0, 0))),
    )
    weights: dict[str, Floats] = dict.fromkeys(
        (POSTERIOR, "stacking", "median_stacking"), np.ones(1)
    )
    return FittedList(
        method="auto",
        schema=rows.schema,
        target_name=rows.target_name,
        count=count,
        groups=(group,),
        weights=weights,
        inclusion=np.zeros(len(rows.schema.columns)),
        median_model=None,
        guard=guard,
        findings=Findings(notes=[f"The list is only the mean: {reason}."]),
        unavailable=UNAVAILABLE,
        family=family,
    )
