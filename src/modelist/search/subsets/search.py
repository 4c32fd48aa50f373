"""From training rows and settings to the fitted list and its tables."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools
from modelist.common.errors import InputError, warn
from modelist.data.rows import Rows
from modelist.evidence.priors import Tessellation, check_names
from modelist.families import check_family
from modelist.fitted.model_list import Findings, FittedList
from modelist.search.subsets.candidates import Candidates, as_list
from modelist.search.subsets.complete import complete_rows, n_given
from modelist.search.subsets.exact.costs import seconds_a_model
from modelist.search.subsets.exact.enumeration import enumerate_models
from modelist.search.subsets.findings import cautions, facts, notes, tabulate
from modelist.search.subsets.fitters.absorbed import AbsorbingFitter
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.generalised import GeneralisedFitter
from modelist.search.subsets.fitters.mixed import MixedFitter
from modelist.search.subsets.kept import affordable_count, keep
from modelist.search.subsets.layout import lay_out
from modelist.search.subsets.listing import build_list
from modelist.search.subsets.mcmc.sampling import sample_models
from modelist.search.subsets.problem import SubsetProblem, state_problem
from modelist.search.subsets.results import SubsetResults
from modelist.search.subsets.settings import SubsetSettings
from modelist.search.subsets.tally import Posterior
from modelist.search.subsets.tessellation import tessellated

AUTO_SECONDS = 4.0  # of one core, by formula
MAX_SECONDS = 2_000.0


def search_subsets(
    given_rows: Rows, settings: SubsetSettings, rng: np.random.Generator
) -> tuple[FittedList, SubsetResults]:
    """Average over the subsets that the settings allow."""
    check_family(settings.family.name, given_rows)
    rows, dropped = complete_rows(given_rows, keep_columns=settings.names_columns)
    if rows.schema.group is None and (name := rows.schema.random_effect):
        why = rows.schema.left_out[name]
        raise InputError(f"A random effect needs two groups or more, but {name!r} is {why}.")
    fitter, given = _set_up(rows.canonical(), settings)
    posterior, problem = _explore(state_problem(fitter, settings, given), given, settings, rng)
    kept = keep(problem, posterior, given)
    results = tabulate(rows, posterior, kept, settings, n_given(given_rows) - n_given(rows))
    listed = given is not None
    fitted = build_list(kept, posterior.inclusion, results.coefficients, settings.rule, listed)
    warned = dropped + cautions(results, settings)
    for caution in warned:
        warn(caution, stacklevel=5)
    told = warned + notes(rows, kept, fitted, results, settings)
    return replace(fitted, findings=Findings(facts(kept, results, settings), {}, told)), results


def _set_up(rows: Rows, settings: SubsetSettings) -> tuple[Fitter, Bools | None]:
    """The fitter for the family, and the user's own models if there are any."""
    family = settings.family
    candidates, forced, models = _candidates(rows, settings, centred=settings.heredity)
    if family.discrete:  # the triangle's target only puts the candidates in order
        linear = rows.with_target(rows.y / rows.table.sizes)
    else:
        linear = rows = rows.with_target(family.link(rows.y))
    layout = lay_out(linear, candidates, forced, settings.heredity)
    if family.discrete:
        kind: type[Fitter] = GeneralisedFitter
    elif layout.level_column is None:
        kind = Fitter
    else:
        kind = MixedFitter if layout.absorbed is None else AbsorbingFitter
    return kind(layout, rows, family), None if models is None else layout.members(models)


def _candidates(
    rows: Rows, settings: SubsetSettings, centred: bool
) -> tuple[Candidates, list[int], list[list[int]] | None]:
    """The candidates, those that are forced, and those of each listed model."""
    absorb = rows.schema.group is None and not settings.family.discrete
    absorb &= not isinstance(settings.model_prior, Tessellation)
    candidates = Candidates(rows, settings.groups, centred, absorb)
    candidates.add_basis_terms(settings.degree, settings.basis)
    candidates.add_interactions(settings.interactions)
    check_names(settings.model_prior, candidates.names + list(rows.schema.left_out))
    forced = candidates.find(settings.always, "always")
    if settings.models is None:
        return candidates, forced, None
    listed = as_list(settings.models)
    if not listed or any(isinstance(model, str) for model in listed):
        raise InputError("models must be a list of lists of columns, such as [['a'], ['a', 'b']].")
    models = [candidates.find(model, "models") for model in listed]
    for model in models:
        needed = {parent for own in model for parent in candidates.items[own].parents}
        if centred and not needed <= {*model, *forced}:  # then centring would change the model
            return _candidates(rows, settings, centred=False)
    return candidates, forced, models


def _explore(
    problem: SubsetProblem, given: Bools | None, settings: SubsetSettings, rng: np.random.Generator
) -> tuple[Posterior, SubsetProblem]:
    n_kept = affordable_count(problem, settings.max_models)
    if problem.prior.n_directions:
        if settings.search == "mcmc":
            raise InputError("The tessellation prior needs every model; leave search at 'auto'.")
        problem = tessellated(problem, given)
    elif given is None and _should_sample(problem, settings.search):
        posterior = sample_models(problem, n_kept, settings, rng)
        return _pool_twins(problem, posterior), problem
    return enumerate_models(problem, given, n_kept, settings.n_jobs), problem


def _should_sample(problem: SubsetProblem, search: str) -> bool:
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


def _pool_twins(problem: SubsetProblem, posterior: Posterior) -> Posterior:
    """Exact copies have the same inclusion, but for Monte Carlo error."""
    inclusion = posterior.inclusion.copy()
    inclusion[problem.owners] = problem.pooled(inclusion[problem.owners])
    return replace(posterior, inclusion=inclusion)
