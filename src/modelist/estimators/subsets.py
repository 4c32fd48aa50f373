"""Bayesian or information-criterion averaging over subsets of the columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_level
from modelist.data.rows import Rows
from modelist.estimators.base import ListEstimator, ListRegressor
from modelist.estimators.classes import ListClassifier
from modelist.evidence.priors import ModelPrior
from modelist.fitted import overview
from modelist.fitted.model_list import FittedList
from modelist.fitted.summary import Summary
from modelist.search.subsets.coefficients import AVERAGES
from modelist.search.subsets.results import SubsetResults
from modelist.search.subsets.search import search_subsets
from modelist.search.subsets.settings import SubsetSettings
from modelist.terms.atoms import Shape
from modelist.terms.products import ProductTerms

_SHOWN_MODELS = 5
_SHOWN_SIZE = 5e-4
_RATIOS = {
    "binomial": "odds_ratio",
    "poisson": "rate_ratio",
    "negative_binomial": "rate_ratio",
    "lognormal": "mean_ratio",
}
_HEADINGS = {
    "probability": "posterior probability",
    "log_likelihood": "log likelihood",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "akaike_weight": "Akaike weight",
    "bic_weight": "BIC weight",
}


class SubsetEstimator(ListEstimator):
    """The tables that `SubsetRegressor` and `SubsetClassifier` share."""

    results_: SubsetResults

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep each of a constructor's arguments under its own name, as scikit-learn asks."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _search(self, rows: Rows) -> FittedList:
        settings = SubsetSettings.of({"family": "binomial"} | self.get_params(deep=False))
        fitted, self.results_ = search_subsets(rows, settings, self._generator())
        return fitted

    def coefficients(
        self, average: str = "full", level: float = 0.95, *, scaled: bool = False
    ) -> pd.DataFrame:
        """Each coefficient's posterior, on the scale of the link.

        Parameters
        ----------
        average : {"full", "conditional"}
            The full average counts a coefficient as zero in the models without it, and in the
            Gaussian family reproduces `predict`. The conditional one is over those that hold it.
        level : float
            The probability that a central interval holds.
        scaled : bool
            Whether to give the effect of one SD of each term: in SDs of a continuous target.

        Returns
        -------
        DataFrame
            By term: inclusion, mean, sd, lower, upper and p_positive. NaN if not estimable.
        """
        return self._results.coefficients.table(average, level, scaled)

    def ratios(self, average: str = "full", level: float = 0.95) -> pd.DataFrame:
        """Odds ratios, rate ratios or ratios of means: the exponentials of `coefficients`.

        Parameters
        ----------
        average, level
            As for `coefficients`.

        Returns
        -------
        DataFrame
            By term: inclusion, the ratio, lower and upper.
        """
        if self._list.family not in _RATIOS:
            raise InputError(
                "Gaussian coefficients are differences, not ratios; see `coefficients`."
            )
        return self._ratios(self.coefficients(average, level))

    def _ratios(self, coefficients: pd.DataFrame) -> pd.DataFrame:
        table, ends = coefficients.iloc[1:], ["mean", "lower", "upper"]
        ratios = table[["inclusion"]].join(table[ends].clip(upper=700).apply(np.exp))
        return ratios.rename(columns={"mean": _RATIOS[self._list.family]})

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each group's shrunken difference from the population, on the scale of the link.

        Parameters
        ----------
        level : float
            The probability that an interval holds.

        Returns
        -------
        DataFrame
            By group: mean, sd, and the lower and upper ends of a normal interval.
        """
        schema, found = self._schema, self._results.intercepts
        if found is None or schema.group is None:
            raise InputError("The model has no groups; fit it with random_effect.")
        half = ndtri((1 + check_level(level)) / 2) * found.sds
        ends = {"lower": found.means - half, "upper": found.means + half}
        groups = pd.Index(
            getattr(schema.columns[schema.group], "levels", ()), name=schema.random_effect
        )
        return pd.DataFrame({"mean": found.means, "sd": found.sds, **ends}, groups, copy=True)

    def top_models(self, n: int = 10) -> pd.DataFrame:
        """The n most probable models.

        Returns
        -------
        DataFrame
            The model, its size, r2, log_evidence against the intercept alone, and probability.
            Under a criterion also its parameters, log_likelihood, the criterion, delta from the
            best, and its akaike_weight or bic_weight, which takes no account of the model prior.
        """
        return self._results.top_models(n)

    def model_map(self, n: int = 50) -> pd.DataFrame:
        """The n most probable models by candidate: 0 if absent, else its sign, or 2 if mixed."""
        return self._results.model_map(n, self._list.groups[0].coefficients)

    def summary(self) -> Summary:
        """Describe the fit, with both coefficient tables, the top models and the sizes."""
        general, sizes = super().summary(), self.size_posterior_
        candidates = self.candidates_.sort_values("inclusion", ascending=False, kind="stable")
        full, conditional = (
            self.coefficients(average).round({"inclusion": 4, "p_positive": 4})
            for average in AVERAGES
        )
        candidates = candidates[candidates.columns[: 1 + bool(self.n_sweeps_)]].round(4)
        tables = {
            overview.INCLUSION: candidates.join(overview.effect_series(self._list).round(3)),
            overview.INTERACTIONS: general.tables.get(overview.INTERACTIONS, pd.DataFrame()),
            "Coefficients, full average, with 95% intervals": full,
            "Coefficients, conditional average, with 95% intervals": conditional,
        }
        if ratio := _RATIOS.get(self._list.family):
            name = ratio.replace("_", " ").capitalize()
            tables[f"{name}s, conditional average, with 95% intervals"] = self._ratios(conditional)
        tables[overview.TOP_MODELS] = self._shown_models()
        tables["Model size"] = (
            sizes[sizes >= _SHOWN_SIZE].round(4).to_frame("posterior probability")
        )
        if self._results.intercepts is not None:
            tables["Effects of the groups, with 95% intervals"] = self.group_effects()
        note = (
            "The full average counts a coefficient as zero in models without it. The conditional "
            "average is over the models that hold it."
        )
        shown = {title: table for title, table in tables.items() if len(table)}
        return replace(general, tables=shown, notes=[*general.notes, note])

    def _shown_models(self) -> pd.DataFrame:
        top, criteria = self.top_models(_SHOWN_MODELS), self._results.criteria
        columns = ["size", "r2", "probability"]
        if criteria is not None:
            *columns, weight = criteria.columns()
            same = np.allclose(top[weight], top["probability"])
            columns += [weight] if same else [weight, "probability"]
        stacking = self._list.weights["stacking"][: len(top)].round(4)
        table = top[columns].assign(**{"stacking weight": stacking}, model=top["model"])
        return table.rename(columns=_HEADINGS)

    @property
    def coef_(self) -> Floats:
        """The model-averaged coefficient of each of `term_names_`."""
        return self._by_column()[1]

    @property
    def intercept_(self) -> float:
        """The model-averaged intercept, on the scale of the link."""
        return float(self._results.coefficients.full_means[0])

    @property
    def term_names_(self) -> np.ndarray:
        """The columns' own terms, in the order of `X`, and then any powers and products."""
        return self._by_column()[0]

    def _by_column(self) -> tuple[np.ndarray, Floats]:
        """A column with no term keeps its place with a zero, so that selectors can read `coef_`."""
        schema = self._schema
        terms = self._list.groups[0].terms
        posterior = self._results.coefficients
        assert isinstance(terms, ProductTerms)
        count, position = len(posterior.names) - 1, {n: k for k, n in enumerate(schema.input_names)}
        atoms = terms.members[terms.starts[:count]]
        is_main = (np.diff(terms.starts)[:count] == 1) & (terms.atoms.shapes[atoms] != Shape.BASIS)
        used = np.array([position[name] for name in schema.names], np.int64)
        places = used[terms.atoms.columns[atoms]]
        idle = np.setdiff1d(np.arange(len(position)), places[is_main])
        order = np.argsort(np.append(np.where(is_main, places, len(position)), idle), kind="stable")
        names = np.array(posterior.names[1:] + [schema.input_names[k] for k in idle], dtype=object)
        return names[order], np.append(posterior.full_means[1:], np.zeros(len(idle)))[order]

    @property
    def group_sd_(self) -> float:
        """The SD between the groups of the random effect, on the scale of the link."""
        if self._results.intercepts is None:
            raise AttributeError("The model has no groups; fit it with random_effect.")
        return self._results.intercepts.sd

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


class SubsetRegressor(SubsetEstimator, ListRegressor):
    """Average linear or generalised linear models over subsets, as R's BAS, BMS and MuMIn do.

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
    family : {"gaussian", "lognormal", "poisson", "negative_binomial", "binomial"}
        The link is the identity, the logit for the binomial, and otherwise the logarithm.
    exposure : str, optional
        A column of `X` that multiplies the mean of a Poisson or negative binomial count.
    trials : str, optional
        A column of `X` with the number of trials, of which a binomial target counts the successes.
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
        "auto" gives powers that level off outside the data, and "polynomial" ones that do not.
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
    random_effect : str, optional
        A column of `X` whose levels are groups, such as subjects. Each gets a random intercept.
    weighting : {"relative", "precision", "counts"}
        What `sample_weight` means: relative importance, inverse variances, or repeats of a row.
    factors : list, optional
        Numeric columns to treat as factors.
    n_jobs : int, optional
        Threads; -1 is all cores. Results do not depend on it.
    random_state : int, Generator or RandomState, optional
        For MCMC. Enumeration gives the same result every time.

    Attributes
    ----------
    inclusion_ : Series
        For each column, the probability that any term uses it.
    candidates_ : DataFrame
        Each candidate's inclusion probability, and its Monte Carlo standard error.
    coef_, intercept_, term_names_ : ndarray, float, ndarray
        The full average, on the scale of the link.
    size_posterior_ : Series
        The probability of each number of candidates.
    group_sd_ : float
        With a random effect, the SD between groups.

    References
    ----------
    Liang, Paulo, Molina, Clyde and Berger (2008). Mixtures of g priors for Bayesian variable
    selection. Journal of the American Statistical Association 103, 410-423.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(100, 3)), columns=["dose", "age", "height"])
    >>> model = SubsetRegressor("bic").fit(X, 2 * X["dose"] + rng.normal(size=100))
    >>> model.top_models()["model"][0]
    'dose'
    """

    _saved_as = "subsets"
    _saved_attributes = ("fitted_list_", "results_")

    def __init__(
        self,
        evidence: str = "hyper_g",
        g: float | None = None,
        model_prior: str | ModelPrior = "beta_binomial",
        search: str = "auto",
        *,
        family: str = "gaussian",
        exposure: Any = None,
        trials: Any = None,
        random_effect: Any = None,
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
        self._store(locals())


class SubsetClassifier(SubsetEstimator, ListClassifier):
    """Average logistic models for two classes over subsets, as R's `bas.glm` and `dredge` do.

    Coefficients are log odds ratios of the second of `classes_`. Separated data give finite ones.

    Parameters
    ----------
    evidence, g, model_prior, search, max_size, always, groups, interactions, degree, basis
        As for `SubsetRegressor`, with Li and Clyde's form of the g-priors.
    heredity, models, mc_error, n_chains, max_sweeps, max_models, rule, weighting, factors
        As for `SubsetRegressor`, as are `n_jobs` and `random_state`.
    random_effect : str, optional
        A column of `X` whose levels are groups, such as subjects. Each gets a random intercept.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, in sorted order.
    inclusion_, candidates_, coef_, intercept_, term_names_, size_posterior_, group_sd_
        As for `SubsetRegressor`.

    References
    ----------
    Li and Clyde (2018). Mixtures of g-priors in generalized linear models. Journal of the
    American Statistical Association 113, 1828-1845.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["dose", "age", "height"])
    >>> cured = np.where(2 * X["dose"] + rng.logistic(size=200) > 0, "yes", "no")
    >>> model = SubsetClassifier().fit(X, cured)
    >>> bool(model.ratios().loc["dose", "lower"] > 1)
    True
    """

    _saved_as = "subset_classifier"
    _saved_attributes = ("lists_", "labels_", "results_")
    _most_classes = 2

    def __init__(
        self,
        evidence: str = "hyper_g",
        g: float | None = None,
        model_prior: str | ModelPrior = "beta_binomial",
        search: str = "auto",
        *,
        random_effect: Any = None,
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
        self._store(locals())
