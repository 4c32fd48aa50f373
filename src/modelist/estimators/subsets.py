"""Bayesian or information-criterion averaging over subsets of the columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.estimators.base import ListRegressor
from modelist.evidence.priors import ModelPrior
from modelist.fitted import overview
from modelist.fitted.model_list import FittedList
from modelist.fitted.summary import Summary
from modelist.search.subsets.results import SubsetResults
from modelist.search.subsets.search import search_subsets
from modelist.search.subsets.settings import Settings

_SHOWN_MODELS = 5
_SHOWN_SIZE = 5e-4


class SubsetRegressor(ListRegressor):
    """Average linear models over subsets of candidates, as R's BAS, BMS and MuMIn do.

    A candidate is a number, a whole factor, a group, a basis term or an interaction. Every model
    has an intercept. Choose this estimator to learn which columns matter, and by how much.

    Parameters
    ----------
    evidence : {"hyper_g", "g", "zellner_siow", "bic", "aic", "aicc"}
        How a model is scored. Hyper-g has a = 3.
    g : float, optional
        Zellner's g for `evidence="g"`; the number of rows unless given.
    model_prior : {"beta_binomial", "uniform", "dilution", "tessellation"} or object
        Or `Bernoulli`, `BetaBinomial`, `Dilution` or `Tessellation`, with other settings.
    search : {"auto", "enumerate", "mcmc"}
        "auto" scores every model if that takes a few seconds, and else samples.
    max_size : int, optional
        The most candidates in a model, not counting forced ones.
    always : list, optional
        Columns or candidates that are in every model.
    groups : list of lists, or dict from a name to a list, optional
        Columns that enter and leave together.
    interactions : "all", or list of tuples of columns, optional
        Products that are candidates. "all" gives every pair.
    degree : int, or dict by column
        Above 1, a number's basis terms up to this order are candidates.
    basis : str or object
        The family of those terms. "auto" is Legendre; "polynomial" gives plain powers.
    heredity : bool
        Whether an interaction needs its columns, and a basis term the one before it.
    models : list of lists, optional
        Average over exactly these models.
    mc_error : float
        MCMC runs until every inclusion probability has a standard error this small.
    n_chains : int
        The number of Markov chains.
    max_sweeps : int, optional
        A limit over all chains. Without one, a run stops after some twenty CPU seconds of work.
    max_models : int
        About how many models are kept for intervals and for rules other than "bma".
    rule : str
        The rule that `predict` uses unless told another.
    weighting : {"relative", "precision", "counts"}
        What `sample_weight` means: relative importance, inverse variances, or repeats of a row.
    factors : list, optional
        Numeric columns to treat as factors.
    n_jobs : int, optional
        Threads; -1 is all cores. Results do not depend on it.
    random_state : int, Generator or RandomState, optional
        For MCMC. Enumeration gives the same result every time.
    """

    _saved_as = "subsets"
    _saved_attributes = ("fitted_list_", "results_")
    results_: SubsetResults

    def __init__(
        self,
        evidence: str = "hyper_g",
        g: float | None = None,
        model_prior: str | ModelPrior = "beta_binomial",
        search: str = "auto",
        *,
        max_size: int | None = None,
        always: Any = None,
        groups: Any = None,
        interactions: Any = None,
        degree: Any = 1,
        basis: Any = "auto",
        heredity: bool = True,
        models: Any = None,
        mc_error: float = 0.0025,
        n_chains: int = 4,
        max_sweeps: int | None = None,
        max_models: int = 4096,
        rule: str = "bma",
        weighting: str = "relative",
        factors: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.evidence = evidence
        self.g = g
        self.model_prior = model_prior
        self.search = search
        self.max_size = max_size
        self.always = always
        self.groups = groups
        self.interactions = interactions
        self.degree = degree
        self.basis = basis
        self.heredity = heredity
        self.models = models
        self.mc_error = mc_error
        self.n_chains = n_chains
        self.max_sweeps = max_sweeps
        self.max_models = max_models
        self.rule = rule
        self.weighting = weighting
        self.factors = factors
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _search(self, training: Rows) -> FittedList:
        settings = Settings.of(self.get_params(deep=False))
        fitted, self.results_ = search_subsets(training, settings, self._generator())
        return fitted

    def coefficients(
        self, average: str = "full", level: float = 0.95, *, scaled: bool = False
    ) -> pd.DataFrame:
        """Each coefficient's inclusion, mean, SD, credible interval and chance of being positive.

        The "full" average counts a coefficient as zero in models without it, and reproduces
        `predict` except far outside the data. The "conditional" one is over the models that hold
        it. Units are the original ones, or with `scaled=True`, SDs of the target for one SD of
        the term.
        """
        return self._results.coefficients.table(average, level, scaled)

    def top_models(self, n: int = 10) -> pd.DataFrame:
        """The most probable models, with their log Bayes factors against the intercept alone."""
        return self._results.top_models(n)

    def model_map(self, n: int = 50) -> pd.DataFrame:
        """Those models by candidate: 0 if absent, else its sign, or 2 if it has no one sign."""
        return self._results.model_map(n, self._list.groups[0].coefficients)

    def summary(self) -> Summary:
        """Describe the fit, with both coefficient tables, the top models and the sizes."""
        general, sizes = super().summary(), self.size_posterior_
        candidates = self.candidates_.sort_values("inclusion", ascending=False, kind="stable")
        shown_columns = candidates[candidates.columns[: 1 + bool(self.n_sweeps_)]].round(4)
        tables = {
            overview.INCLUSION: shown_columns.join(overview.effect_series(self._list).round(3)),
            "Coefficients, full average, with 95% intervals": self._shown("full"),
            "Coefficients, conditional average, with 95% intervals": self._shown("conditional"),
            overview.TOP_MODELS: self._shown_models(),
            "Model size": sizes[sizes >= _SHOWN_SIZE].round(4).to_frame("posterior probability"),
        }
        note = (
            "The full average counts a coefficient as zero in models without it, and gives the "
            "predictions. The conditional average is over the models that hold it."
        )
        shown = {title: table for title, table in tables.items() if len(table)}
        return replace(general, tables=shown, notes=[*general.notes, note])

    def _shown(self, average: str) -> pd.DataFrame:
        return self.coefficients(average).round({"inclusion": 4, "p_positive": 4})

    def _shown_models(self) -> pd.DataFrame:
        top = self.top_models(_SHOWN_MODELS)
        columns = {
            "size": top["size"],
            "r2": top["r2"],
            "posterior probability": top["probability"],
        }
        stacking = self._list.weights["stacking"][: len(top)].round(4)
        return pd.DataFrame({**columns, "stacking weight": stacking, "model": top["model"]})

    @property
    def coef_(self) -> Floats:
        """The model-averaged coefficient of each of `term_names_`."""
        return self._results.coefficients.full_means[1:]

    @property
    def intercept_(self) -> float:
        return float(self._results.coefficients.full_means[0])

    @property
    def term_names_(self) -> np.ndarray:
        return np.array(self._results.coefficients.names[1:], dtype=object)

    @property
    def candidates_(self) -> pd.DataFrame:
        """Each candidate's inclusion probability, and its Monte Carlo standard error."""
        return self._results.candidates()

    @property
    def size_posterior_(self) -> pd.Series:
        """The probability of each number of candidates, not counting forced ones."""
        return self._results.size_posterior()

    @property
    def kept_mass_(self) -> float:
        """The posterior probability of the kept models themselves; estimated under MCMC."""
        return min(float(self._results.probabilities.sum()), 1.0)

    @property
    def search_(self) -> str:
        """The search that was made: "enumerate" or "mcmc"."""
        return self._results.search

    @property
    def n_models_(self) -> int:
        """The number of models enumerated, or of distinct ones that the chains recorded."""
        return self._results.n_models

    @property
    def n_sweeps_(self) -> int:
        """The sweeps of all chains after burn-in; 0 for an enumeration."""
        return self._results.n_sweeps

    @property
    def n_dropped_(self) -> float:
        """The number of training rows that were dropped for a missing cell."""
        return self._results.n_dropped

    @property
    def _results(self) -> SubsetResults:
        self._list  # noqa: B018  # refuse a model that is not fitted
        return self.results_
