"""What a search over subsets has to tell: its tables, and the facts and notes of its summary."""

import numpy as np
from scipy.special import chdtri, logsumexp

from modelist.common.errors import quoted
from modelist.data.rows import Rows
from modelist.evidence.scores import CRITERIA, penalty
from modelist.families import DiscreteFamily
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.search.subsets.averages import average_coefficients, term_owners
from modelist.search.subsets.fitters.least_squares import fit_models
from modelist.search.subsets.fitters.newton import SLOPE_SD
from modelist.search.subsets.kept import Kept
from modelist.search.subsets.results import Criteria, RandomIntercepts, SubsetResults
from modelist.search.subsets.settings import SubsetSettings
from modelist.search.subsets.tally import Posterior
from modelist.search.wild import wild_target_notes

_NOTABLE = 0.01  # of the posterior
_OVERDISPERSED = 1.5


def tabulate(
    rows: Rows, posterior: Posterior, kept: Kept, settings: SubsetSettings, n_dropped: float
) -> SubsetResults:
    """The results in the user's order. R² is Magee's (1990): for least squares, the usual one."""
    problem, layout, fits = kept.problem, kept.layout, kept.fits
    positions = layout.positions
    alone = problem.fit(np.zeros((1, problem.n_candidates), dtype=bool))
    gains = problem.log_likelihoods(fits) - problem.log_likelihoods(alone)
    return SubsetResults(
        names=[candidate.name for candidate in layout.candidates],
        forced=positions == 0,
        inclusion=posterior.inclusion[positions].clip(0, 1),
        errors=posterior.errors[positions],
        owners=term_owners(kept),
        sizes=posterior.tally.sizes,
        members=np.ascontiguousarray(kept.members[:, positions]),
        r2=-np.expm1(-2 * np.maximum(gains, 0) / rows.count),
        log_evidence=problem.log_evidence(fits) - problem.log_evidence(alone),
        probabilities=np.exp(kept.log_probabilities),
        coefficients=average_coefficients(posterior, kept),
        search="mcmc" if posterior.n_sweeps else "enumerate",
        n_models=posterior.n_scored,
        n_sweeps=posterior.n_sweeps,
        n_dropped=n_dropped,
        criteria=_criteria(rows, kept, settings.evidence)
        if settings.evidence in CRITERIA
        else None,
        intercepts=None if rows.schema.group is None else _random_intercepts(kept),
    )


def _criteria(rows: Rows, kept: Kept, name: str) -> Criteria:
    fitter, log_likelihoods = kept.fitter, kept.problem.log_likelihoods(kept.fits)
    if rows.weighting == "precision" and not fitter.family.discrete:
        log_likelihoods += np.log(rows.weights).sum() / 2
    n_parameters = kept.fits.ranks + 1 + fitter.n_variances
    values = penalty(name, rows.count, n_parameters * 1.0) - 2 * log_likelihoods
    # A sampled model stands for as many others here as it does in the posterior.
    total = logsumexp(kept.log_weights - kept.log_probabilities - values / 2)
    return Criteria(
        name, n_parameters, log_likelihoods, values, np.exp(-values / 2 - total).clip(0, 1)
    )


def _random_intercepts(kept: Kept) -> RandomIntercepts:
    """An effect's variance is that given the coefficients, as in lme4, plus that between models."""
    fits, fitter, weights = kept.fits, kept.fitter, kept.weights
    known = slice(int(fitter.rows.table.values[kept.groups.column].max()) + 1)
    variances = fitter.unit**2 * fits.ratios * kept.shrinkage.noise
    effects = fitter.unit * kept.effects[:, known]
    unexplained = 1 - kept.groups.reliabilities(fits.ratios)[:, known]
    means = weights @ effects
    sds = np.sqrt(weights @ (variances[:, None] * unexplained + (effects - means) ** 2))
    return RandomIntercepts(float(weights @ np.sqrt(variances)), means, sds)


def cautions(results: SubsetResults, settings: SubsetSettings) -> list[str]:
    """The notes that deserve a warning."""
    if (error := float(results.errors.max(initial=0.0))) <= settings.mc_error:
        return []
    return [
        f"The chains stopped after {results.n_sweeps:,} sweeps with a Monte Carlo error of "
        f"{error:.2g}, above the {settings.mc_error:g} asked for. Set max_sweeps higher."
    ]


def facts(kept: Kept, results: SubsetResults, settings: SubsetSettings) -> dict[str, object]:
    evidence = "g" if kept.problem.evidence.offset else settings.evidence
    if evidence == "g":
        evidence += f" = {settings.g or kept.problem.evidence.n_rows:,.6g}"
    facts: dict[str, object] = {"Evidence": evidence, "Model prior": settings.prior_label}
    if results.intercepts is not None:
        facts["SD between groups"] = results.intercepts.sd
        if not settings.family.discrete:
            noises = kept.fitter.unit * np.sqrt(kept.shrinkage.noise)
            facts["SD within groups"] = float(kept.weights @ noises)
    if dispersion := kept.weights @ kept.fits.dispersions**2:
        facts["Dispersion theta"] = float(1 / dispersion)
    if results.n_sweeps:
        facts["Search"] = f"MCMC, {settings.n_chains} chains, {results.n_sweeps:,} sweeps in all"
        facts["Largest Monte Carlo error"] = float(results.errors.max())
    else:
        facts["Search"] = f"exact, all {results.n_models:,} models"
    about = "about " if results.n_sweeps else ""
    mass = f"{about}{100 * min(results.probabilities.sum(), 1.0):.4g}% of the posterior"
    return facts | {"Models": f"{len(kept.members):,} kept, holding {mass}"}


def notes(
    rows: Rows, kept: Kept, fitted: FittedList, results: SubsetResults, settings: SubsetSettings
) -> list[str]:
    """On the rows, on the search, and on what the models could not estimate."""
    notes, problem = _on_rows(rows, kept, fitted), kept.problem
    if problem.evidence.offset and settings.evidence != "g":
        notes.append(
            f"The largest models fit so closely that {settings.evidence!r} would favour "
            "them by mistake, so g is fixed at the number of rows."
        )
    if kept.n_sampled:
        notes.append(
            f"{kept.n_sampled:,} of the kept models are a sample that stands for all that were "
            "not kept, in intervals and in rules other than bma."
        )
    if (
        problem.max_rank < problem.fitter.full_rank
        and settings.max_size is None
        and settings.models is None
    ):
        notes.append(
            f"With only {problem.evidence.n_rows:g} rows, a model holds at most "
            f"{problem.max_rank} terms. Set max_size to change that."
        )
    return notes + _on_estimates(kept, results)


def _on_rows(rows: Rows, kept: Kept, fitted: FittedList) -> list[str]:
    notes, family = [], kept.fitter.family
    if not family.discrete:
        [(group, _, intercept, average)] = fitted.group_averages(POSTERIOR, fitted.posterior)
        chunks = fitted.chunks(rows.table, group.terms.working_width)
        eta = intercept + np.concatenate([group.terms.combine(each, average)[0] for each in chunks])
        stretch = rows.y_sd / (kept.fitter.rows.y_sd or 1.0)  # to the target's own units
        notes += wild_target_notes(rows, stretch * (family.link(rows.y) - eta))
    elif not kept.fitter.n_variances and rows.y.max() > 1:
        notes += _on_dispersion(rows, fitted)
    if rows.schema.group is None and rows.shared_columns and rows.units is not None:
        shared = quoted(rows.schema.names[place] for place in rows.shared_columns)
        notes.append(
            f"The rows fall into {rows.units.max() + 1:,} units that share their values of "
            f"{shared}, but the models take every row as independent. If the units are subjects, "
            "sites or batches, name a column that labels them in random_effect (--group)."
        )
    return notes


def _on_dispersion(rows: Rows, fitted: FittedList) -> list[str]:
    """Pearson's statistic for the best model, where the family has no variance to fit."""
    family, table, dof = fitted.likelihood, rows.table, rows.count - 1 - fitted.sizes[0]
    assert isinstance(family, DiscreteFamily)
    chunks = (
        fitted.predict_each(chunk, np.array([0]))[0]
        for chunk in fitted.chunks(table, fitted.groups[0].terms.working_width)
    )
    means = np.concatenate(list(chunks))
    variances = family.variance(family.link(means / table.n_trials), 0.0, table.n_trials)
    statistic = rows.weights @ ((rows.y - means) ** 2 / np.maximum(variances, 1e-6))
    if dof < 1 or statistic < max(_OVERDISPERSED * dof, chdtri(dof, 0.001)):
        return []
    cure = (
        "family='negative_binomial'" if family.name == "poisson" else "a random_effect for the rows"
    )
    return [
        f"The counts vary {statistic / dof:.3g} times as much as {family.name!r} allows, "
        f"so its intervals are too narrow and its inclusions too high. Use {cure}."
    ]


def _on_estimates(kept: Kept, results: SubsetResults) -> list[str]:
    notes, layout, coefficients = [], kept.layout, results.coefficients
    triangle, everything = layout.triangle, np.ones((1, len(layout.parents)), dtype=bool)
    rank = kept.fitter.full_rank
    if layout.absorbed is not None:
        rank = int(fit_models(triangle.columns, layout.starts, triangle.means, everything).ranks[0])
    if len(aliased := np.sort(layout.term_order[triangle.aliased(rank)])):
        notes.append(
            f"Aliased: {quoted(layout.term_names[term] for term in aliased)}. Each is constant or "
            "a linear combination of other terms, so models are scored by their rank."
        )
    if len(unknown := np.flatnonzero(coefficients.unknown)):
        notes.append(
            f"No estimate of {quoted(coefficients.names[term] for term in unknown)}: each is "
            "constant within the levels of a finer factor that most of its models hold. To "
            "estimate it, name that factor in random_effect (--group)."
        )
    if (share := kept.weights @ kept.fits.separated) > _NOTABLE:
        members = results.members[kept.fits.separated]
        smallest = np.flatnonzero(members[members.sum(axis=1).argmin()])
        by = quoted(results.names[own] for own in smallest) if len(smallest) else "the intercept"
        notes.append(
            f"The data are separated in models that hold {share:.0%} of the weight: some outcomes "
            f"are predicted perfectly, as by {by}. Maximum likelihood would be infinite there, so "
            f"those models have a weak normal prior, with an SD of {SLOPE_SD} for one SD of a term."
        )
    return notes
