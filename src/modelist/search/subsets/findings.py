"""What the summary of a search over subsets says in facts and notes."""

from modelist.common.errors import quoted
from modelist.fitted.model_list import Findings
from modelist.search.subsets.kept import Kept
from modelist.search.subsets.layout import Layout
from modelist.search.subsets.results import SubsetResults
from modelist.search.subsets.settings import Settings


def describe(
    layout: Layout, kept: Kept, results: SubsetResults, settings: Settings, dropped: list[str]
) -> tuple[Findings, list[str]]:
    """The findings, and those of their notes that deserve a warning."""
    cautions = list(dropped)
    error = float(results.errors.max(initial=0.0))
    if error > settings.mc_error:
        cautions.append(
            f"The chains stopped after {results.n_sweeps:,} sweeps with a Monte Carlo error of "
            f"{error:.2g}, above the {settings.mc_error:g} asked for. Set max_sweeps higher."
        )
    notes = cautions + _notes(layout, kept, settings)
    return Findings(_facts(kept, results, settings), {}, notes), cautions


def _facts(kept: Kept, results: SubsetResults, settings: Settings) -> dict[str, object]:
    evidence = settings.evidence
    if evidence == "g":
        evidence += f" = {settings.g or kept.problem.evidence.n_rows:,.6g}"
    facts: dict[str, object] = {"Evidence": evidence, "Model prior": settings.prior_label}
    if results.n_sweeps:
        facts["Search"] = f"MCMC, {settings.n_chains} chains, {results.n_sweeps:,} sweeps in all"
        facts["Largest Monte Carlo error"] = float(results.errors.max())
    else:
        facts["Search"] = f"exact, all {results.n_models:,} models"
    about = "about " if results.n_sweeps else ""
    mass = f"{about}{100 * min(results.probabilities.sum(), 1.0):.4g}% of the posterior"
    return facts | {"Models": f"{len(kept.members):,} kept, holding {mass}"}


def _notes(layout: Layout, kept: Kept, settings: Settings) -> list[str]:
    notes, problem = [], kept.problem
    if kept.n_sampled:
        notes.append(
            f"{kept.n_sampled:,} of the kept models are a sample that stands for all that were "
            "not kept, in intervals and in rules other than bma."
        )
    if (
        problem.max_rank < layout.full_rank
        and settings.max_size is None
        and settings.models is None
    ):
        notes.append(
            f"With only {problem.evidence.n_rows:g} rows, a model holds at most "
            f"{problem.max_rank} terms. Set max_size to change that."
        )
    if aliased := layout.aliased_names():
        notes.append(
            f"Aliased: {quoted(aliased)}. Each is constant or a linear combination of other "
            "terms, so models are scored by their rank."
        )
    return notes
