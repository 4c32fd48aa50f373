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
from modelist.families import check_family, implied_family
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.fitted.weights import median_stacking_weights
from modelist.search.auto.blend import Blend
from modelist.search.auto.calibration import calibrated
from modelist.search.auto.dispersion import fit_dispersion, is_dispersed
from modelist.search.auto.family import choose_family, in_family
from modelist.search.auto.findings import describe
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.lists import fit_lists
from modelist.search.auto.outliers import with_outliers_capped
from modelist.search.auto.problem import N_FOLDS, Problem, RunAll
from modelist.search.auto.products.sampler import Sampler
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

_UNEQUAL = (
    "its models come from lists of different kinds, and only their weights make them comparable."
)
UNAVAILABLE = {
    "aicma": "posterior draws and radial models have no count of parameters for AIC to charge.",
    "bb": "its models share almost no terms, so the median model would be empty.",
    "best": "the list is a blend of posterior draws, none of which is meant to predict alone.",
    "mean": _UNEQUAL,
    "fpwm": _UNEQUAL,
    "mid": _UNEQUAL,
}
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
    rows, chosen, schema = _independent_rows(training), family == "auto", training.schema
    if chosen:
        family = implied_family(schema.exposure, schema.trials) or "gaussian"
    check_family(family, training)
    stop = threading.Event()
    with progress("Fitting", 2 * N_FOLDS + 1) as show:

        def advance(amount: float) -> None:
            if stop.is_set():
                raise CancelledError
            show(amount)

        if reason := _nothing_to_learn(rows):
            problem = in_family(Problem.of(training, effort, advance, rng), family)
            return _simplest_family(_mean_only(problem, family, reason), chosen)
        run_all: RunAll = partial(map_threads, call, n_jobs=n_jobs, stop=stop)
        plain = Problem.of(rows, effort, advance, rng)
        sampler, inputs = Sampler(plain, run_all, rng), Inputs.of(plain)
        problem = with_outliers_capped(in_family(plain, family), sampler, inputs)
        if chosen and family == "gaussian":
            family = choose_family(plain, problem, inputs)
            if family != "gaussian":
                problem = with_outliers_capped(in_family(plain, family), sampler, inputs)
        lists = fit_lists(problem, inputs, sampler, run_all, rng)
        blend = Blend(lists, in_family(plain, family).rows)
        fitted = calibrated(_united(blend, training.count, rule), blend, family)
    fitted = _simplest_family(fitted, chosen)
    return replace(fitted, findings=describe(blend, fitted, chosen))


def _simplest_family(fitted: FittedList, chosen: bool) -> FittedList:
    even = fitted.family == "negative_binomial" and fitted.noise and not fitted.noise.scales.any()
    return replace(fitted, family="poisson", noise=None) if chosen and even else fitted


def _nothing_to_learn(rows: Rows) -> str | None:
    rates = rows.y / rows.table.sizes
    if np.ptp(rates) <= 1e-15 * np.abs(rates).max():
        return "the target is constant"
    if not rows.schema.columns:
        return "no column is of use"
    return f"there are fewer than {_LEAST_ROWS} distinct rows" if len(rates) < _LEAST_ROWS else None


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


def _as_list(
    rows: Rows, groups: list[ModelGroup], weights: dict[str, Floats], guard: Guard
) -> FittedList:
    return FittedList(
        schema=rows.schema,
        target_name=rows.target_name,
        count=rows.count,
        groups=tuple(groups),
        weights=weights,
        inclusion=None,
        median_model=None,
        guard=guard,
        unavailable=UNAVAILABLE,
    )


def _united(blend: Blend, count: float, rule: str) -> FittedList:
    """The lists that got a share, as one list of η."""
    problem, kept = blend.problem, np.flatnonzero(blend.shares)
    shares = {POSTERIOR: blend.shares[kept], "stacking": blend.stacking[kept]}
    if rule == "median_stacking":
        shares[rule] = median_stacking_weights(blend.errors[kept].T, problem.case_weights)
    sizes = np.array([blend.members[k].n_models for k in kept])
    weights = {name: np.repeat(each / sizes, sizes) for name, each in shares.items()}
    if problem.counts:
        z = problem.z_of(blend.predictions)
        guard = Guard(problem.target.centre, max(float(np.ptp(z)), 2.0), float(z.std()))
    else:  # intervals are free to reach the targets as they were before any were capped
        guard = Guard.of(problem.rows).with_ends(problem.rows, problem.family == "gaussian")
        guard = replace(guard, range=max(guard.range, float(np.ptp(blend.observed.y))))
    guard = replace(guard, peak=problem.peak if problem.peak < np.inf else None)
    groups = [blend.members[k].build() for k in kept]
    return replace(_as_list(problem.rows, groups, weights, guard), count=count)


def _mean_only(problem: Problem, family: str, reason: str) -> FittedList:
    """The list of one model, for a table from which nothing more can be learnt."""
    rows, nothing = problem.rows, np.zeros(0)
    noise, dof, guard = (
        rows.y_sd * np.sqrt(rows.count / (rows.count - 1)),
        rows.count - 1,
        Guard.of(rows),
    )
    variance, model = noise**2 / rows.count, None
    if problem.counts:
        zeros = np.zeros(len(problem.cases))
        found = fit_dispersion(problem, problem.predictions(zeros), zeros, ~problem.new_unit)
        model = found.model if is_dispersed(problem, family) else None
        problem = replace(problem, dispersion=float(np.median(found.scales)))
        noise, dof, variance = 0.0, np.inf, 1 / problem.working(np.zeros(len(rows.y)))[1].sum()
        guard = Guard(problem.target.centre, 2.0, 1.0)
    group = ModelGroup(
        name="the mean",
        terms=ProductTerms.of([]),
        intercepts=np.array([guard.mean]),
        coefficients=SparseRows.from_dense(np.zeros((1, 0))),
        noise=np.array([noise]),
        dof=np.array([dof]),
        spread=GramSpread(nothing, np.array([variance]), np.zeros(1), np.zeros((0, 0))),
    )
    weights: dict[str, Floats] = dict.fromkeys(
        (POSTERIOR, "stacking", "median_stacking"), np.ones(1)
    )
    return replace(
        _as_list(rows, [group], weights, guard),
        inclusion=np.zeros(len(rows.schema.columns)),
        findings=Findings(notes=[f"The list is only the mean: {reason}."]),
        family=family,
        noise=model,
    )
