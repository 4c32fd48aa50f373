"""From training rows and settings to the fitted list and its tables."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools, row_chunks
from modelist.common.errors import InputError, warn
from modelist.data.rows import Rows
from modelist.evidence.priors import check_names
from modelist.fitted.model_list import FittedList
from modelist.search.subsets.averages import average_coefficients
from modelist.search.subsets.candidates import Candidates, as_list
from modelist.search.subsets.costs import seconds_a_model
from modelist.search.subsets.enumeration import enumerate_models
from modelist.search.subsets.findings import describe
from modelist.search.subsets.kept import Kept, affordable_count, keep
from modelist.search.subsets.layout import Layout, lay_out
from modelist.search.subsets.limits import state_problem
from modelist.search.subsets.listing import build_list
from modelist.search.subsets.mcmc import sample_models
from modelist.search.subsets.problem import Problem
from modelist.search.subsets.results import SubsetResults
from modelist.search.subsets.rows import complete_rows
from modelist.search.subsets.settings import Settings
from modelist.search.subsets.tally import Posterior
from modelist.search.subsets.tessellation import tessellated

AUTO_SECONDS = 4.0  # of one core, by formula
MAX_SECONDS = 2_000.0


def search_subsets(
    given_rows: Rows, settings: Settings, rng: np.random.Generator
) -> tuple[FittedList, SubsetResults]:
    """Average over the subsets that the settings allow."""
    training, dropped = complete_rows(given_rows, keep_columns=settings.names_columns)
    training = training.canonical()
    layout, given = _lay_out(training, settings)
    problem = state_problem(layout, training, settings, given)
    posterior, problem = _explore(problem, given, settings, rng)
    kept = keep(problem, posterior, given)
    results = _results(layout, posterior, kept, given_rows.count - training.count)
    findings, cautions = describe(layout, kept, results, settings, dropped)
    for caution in cautions:
        warn(caution, stacklevel=4)
    average, sizes = results.coefficients.full_means, _size_range(layout, kept, given)
    parts = (posterior.inclusion, average, settings.rule, findings, sizes)
    return build_list(training, layout, kept, *parts), results


def _lay_out(training: Rows, settings: Settings) -> tuple[Layout, Bools | None]:
    """The candidates in the search's order, and the user's own models if there are any."""
    candidates = Candidates(training, settings.groups)
    candidates.add_basis_terms(settings.degree, settings.basis)
    candidates.add_interactions(settings.interactions)
    check_names(settings.model_prior, candidates.names + list(training.schema.left_out))
    forced = candidates.find(settings.always, "always")
    layout = lay_out(training, candidates.items, settings.basis, forced, settings.heredity)
    if settings.models is None:
        return layout, None
    listed = as_list(settings.models)
    if not listed or any(isinstance(model, str) for model in listed):
        raise InputError("models must be a list of lists of columns, such as [['a'], ['a', 'b']].")
    given = layout.members([candidates.find(model, "models") for model in listed])
    chunks = row_chunks(len(given), len(layout.term_names))
    rank = max(layout.rank(given[rows]).max() for rows in chunks)
    if rank > max(training.count - 2, 0):
        raise InputError(f"models has one of {rank} terms, too many for {training.count:g} rows.")
    if settings.max_size is not None and given.sum(axis=1).max() - 1 > settings.max_size:
        raise InputError(f"models has one that is larger than max_size={settings.max_size}.")
    return layout, given


def _explore(
    problem: Problem, given: Bools | None, settings: Settings, rng: np.random.Generator
) -> tuple[Posterior, Problem]:
    n_kept = affordable_count(problem, settings.max_models)
    if problem.prior.n_directions:
        if settings.search == "mcmc":
            raise InputError("The tessellation prior needs every model; leave search at 'auto'.")
        problem = tessellated(problem, given)
    elif given is None and _should_sample(problem, settings.search):
        posterior = sample_models(problem, n_kept, settings, rng)
        return _pool_twins(problem, posterior), problem
    return enumerate_models(problem, given, n_kept, settings.n_jobs), problem


def _should_sample(problem: Problem, search: str) -> bool:
    if search == "mcmc":
        return problem.max_size > 0
    count, each = problem.space.count(problem.space.root), seconds_a_model(problem)
    if search == "enumerate" and count > MAX_SECONDS / each:
        raise InputError(
            f"There are {problem.space.count_text()} models, too many to enumerate; the limit "
            f"for models of this width is {MAX_SECONDS / each:.0e}. Use search='mcmc' or 'auto', "
            "set max_size, or use fewer columns."
        )
    return search == "auto" and count > AUTO_SECONDS / each


def _pool_twins(problem: Problem, posterior: Posterior) -> Posterior:
    """Exact copies have the same inclusion, but for Monte Carlo error."""
    inclusion = posterior.inclusion.copy()
    inclusion[problem.owners] = problem.pooled(inclusion[problem.owners])
    return replace(posterior, inclusion=inclusion)


def _results(layout: Layout, posterior: Posterior, kept: Kept, n_dropped: float) -> SubsetResults:
    positions, fits = layout.positions, kept.fits
    widths = [len(candidate.terms) for candidate in layout.candidates]
    return SubsetResults(
        names=[candidate.name for candidate in layout.candidates],
        forced=positions == 0,
        inclusion=posterior.inclusion[positions].clip(0, 1),
        errors=posterior.errors[positions],
        owners=np.repeat(np.arange(len(widths)), widths),
        sizes=posterior.tally.sizes,
        members=np.ascontiguousarray(kept.members[:, positions]),
        r2=(1 - fits.unexplained).clip(0, 1),
        log_evidence=kept.problem.evidence.log_evidence(fits.ranks, fits.unexplained),
        probabilities=np.exp(kept.log_probabilities),
        coefficients=average_coefficients(layout, posterior, kept),
        search="mcmc" if posterior.n_sweeps else "enumerate",
        n_models=posterior.n_scored,
        n_sweeps=posterior.n_sweeps,
        n_dropped=n_dropped,
    )


def _size_range(layout: Layout, kept: Kept, given: Bools | None) -> tuple[int, int]:
    """The ranks of the smallest and the largest model that the search could have found."""
    if given is not None:
        return int(kept.fits.ranks.min()), int(kept.fits.ranks.max())
    return layout.forced_rank, min(kept.problem.max_rank, layout.full_rank)
