"""The checked options of a search over subsets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modelist.common.errors import InputError, check_choice, check_count, check_flag, check_number
from modelist.common.threads import thread_count
from modelist.evidence.priors import NAMED, ModelPrior, as_prior
from modelist.evidence.scores import EVIDENCES
from modelist.families import FAMILIES, Family
from modelist.terms.bases import Basis, resolve_basis

SEARCHES = ("auto", "enumerate", "mcmc")


@dataclass(frozen=True)
class SubsetSettings:
    """As `SubsetRegressor` describes them. Those that name columns are checked against the data."""

    family: Family
    evidence: str
    g: float | None
    model_prior: ModelPrior
    search: str
    max_size: int | None
    always: Any
    groups: Any
    interactions: Any
    degree: Any
    basis: Basis | None
    heredity: bool
    models: Any
    mc_error: float
    n_chains: int
    max_sweeps: int | None
    max_models: int
    n_jobs: int
    rule: str

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "SubsetSettings":
        def optional(name: str, low: int) -> int | None:
            return None if options[name] is None else check_count(name, options[name], low)

        g, basis = options["g"], options["basis"]
        as_given = ("always", "groups", "interactions", "degree", "models", "rule")
        family = check_choice("family", options["family"], FAMILIES)
        return cls(
            family=FAMILIES[family],
            evidence=check_choice("evidence", options["evidence"], EVIDENCES),
            g=None if g is None else check_number("g", g, 1e-6, 1e18),
            model_prior=as_prior(options["model_prior"]),
            search=check_choice("search", options["search"], SEARCHES),
            max_size=optional("max_size", 0),
            basis=None if isinstance(basis, str) and basis == "auto" else resolve_basis(basis),
            heredity=check_flag("heredity", options["heredity"]),
            mc_error=check_number("mc_error", options["mc_error"], 1e-5, 0.1),
            n_chains=check_count("n_chains", options["n_chains"], 2, 64),
            max_sweeps=optional("max_sweeps", 1_000),
            max_models=check_count("max_models", options["max_models"], 8, 2**16),
            n_jobs=thread_count(options["n_jobs"]),
            **{name: options[name] for name in as_given},
        )

    @property
    def prior_label(self) -> str:
        named = (name for name, prior in NAMED.items() if prior == self.model_prior)
        return next(named, repr(self.model_prior))

    @property
    def names_columns(self) -> bool:
        """Whether the user has said which columns models must hold."""
        return self.always is not None or self.models is not None

    def __post_init__(self) -> None:
        if self.g is not None and self.evidence != "g":
            raise InputError(f"g is used only with evidence='g', not {self.evidence!r}.")
        if self.models is not None and self.search == "mcmc":
            raise InputError("A list of models is scored whole; leave search at 'auto'.")
