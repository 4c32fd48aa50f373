"""The nested list of Clarke, Clarke and Yu (2013)."""

from typing import Any

from modelist.common.errors import InputError, check_choice, check_count, check_flag, check_number
from modelist.data.rows import Rows
from modelist.estimators.base import ListRegressor
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.search.nested.paper import search_as_in_paper
from modelist.search.nested.scaled import search_scaled
from modelist.search.nested.settings import MAX_TERMS, ORDERS, NestedSettings
from modelist.search.wild import wild_target_notes
from modelist.terms.bases import resolve_basis

_SCALED_BASES = ("legendre", "fourier")
_RAW_BASES = ("chebyshev", "fourier", "sine")


class NestedRegressor(ListRegressor):
    """Combine the models y = β₁e₁(x) + ... + βₖeₖ(x) + noise, for k = 1 to K.

    Choose it for a smooth response in a few columns, or to study the paper's predictors.
    `NestedRegressor(basis, n_terms=29, prior_exponent=a, noise_sd=1.0, fit_intercept=False,
    scale=False)` is the predictor of Clarke, Clarke and Yu (2013).

    Parameters
    ----------
    basis : "auto", "chebyshev", "legendre", "fourier", "sine", "polynomial" or a `Basis`
        The functions e of each column. Terms of several columns are their products.
    n_terms : "auto" or int
        K, at most 1,000. Columns with few distinct values may offer fewer terms.
    prior_exponent : float
        The a in the prior N(0, u^a) of a coefficient. With `scale`, u is the term's degree and
        the unit is the target's SD; without, u is its place in the list.
    noise_sd : float, optional
        The SD of the noise, in the target's units. It is estimated unless given.
    fit_intercept : bool
        With an intercept, the list starts with the model that has nothing else.
    scale : bool
        Whether to map each column onto the basis' domain and weigh the models by their
        out-of-fold errors. Otherwise columns are raw, and the weights are BIC's.
    order : "auto", "natural" or "greedy"
        Lowest degree first, or whichever term helps most. "auto" tries both if it also chooses
        `n_terms`, and is otherwise natural. "greedy" needs `scale`.
    rule : str
        How `predict` combines the models.
    weighting : {"relative", "precision", "counts"}
        What `sample_weight` means: relative importance, inverse variances, or repeats of a row.
    factors : list of column names or positions, optional
        Numeric columns to treat as factors.
    random_state : ignored
        The fit draws nothing at random.

    Attributes
    ----------
    weights_ : array of shape (n_models,)
        The posterior weights, smallest model first.
    inclusion_ : pandas Series
        The weight of the models that use each column.

    References
    ----------
    Clarke, J. L., Clarke, B. and Yu, C.-W. (2013). Prediction in M-complete problems with limited
    sample size. Bayesian Analysis, 8(3), 647-690.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 50)[:, None]
    >>> model = NestedRegressor().fit(x, 1 + x[:, 0] ** 2)
    >>> model.predict([[0.5]]).round(2).tolist()
    [1.25]
    """

    _saved_as = "nested"

    def __init__(
        self,
        basis: Any = "auto",
        n_terms: int | str = "auto",
        prior_exponent: float = -1,
        noise_sd: float | None = None,
        fit_intercept: bool = True,
        scale: bool = True,
        *,
        order: str = "auto",
        rule: str = "bma",
        weighting: str = "relative",
        factors: Any = None,
        random_state: Any = None,
    ) -> None:
        self.basis = basis
        self.n_terms = n_terms
        self.prior_exponent = prior_exponent
        self.noise_sd = noise_sd
        self.fit_intercept = fit_intercept
        self.scale = scale
        self.order = order
        self.rule = rule
        self.weighting = weighting
        self.factors = factors
        self.random_state = random_state

    def _search(self, rows: Rows) -> FittedList:
        settings = self._settings()
        if not (settings.intercept or rows.schema.columns):
            raise InputError("No column varies, so without an intercept there is nothing to fit.")
        fitted = (search_scaled if self.scale else search_as_in_paper)(rows, settings)
        residuals = rows.y
        if self.scale:  # the paper's fit takes less time than predicting its rows would
            residuals = residuals - fitted.predict_average(rows.table, POSTERIOR, fitted.posterior)
        fitted.findings.notes.extend(wild_target_notes(rows, residuals))
        return fitted

    def _settings(self) -> NestedSettings:
        n_terms, noise_sd = None, None
        if isinstance(self.n_terms, str):
            if self.n_terms != "auto":
                raise InputError(f"n_terms must be 'auto' or a number; got {self.n_terms!r}.")
        else:
            n_terms = check_count("n_terms", self.n_terms, high=MAX_TERMS)
        if self.noise_sd is not None:
            noise_sd = check_number("noise_sd", self.noise_sd, 1e-100, 1e100)
        automatic = _SCALED_BASES if check_flag("scale", self.scale) else _RAW_BASES
        return NestedSettings(
            bases=tuple(map(resolve_basis, automatic if self.basis == "auto" else [self.basis])),
            orders=self._orders(n_terms),
            n_terms=n_terms,
            prior_exponent=check_number("prior_exponent", self.prior_exponent, -20, 20),
            noise_sd=noise_sd,
            intercept=check_flag("fit_intercept", self.fit_intercept),
            rule=self.rule,
        )

    def _orders(self, n_terms: int | None) -> tuple[str, ...]:
        if check_choice("order", self.order, ("auto", *ORDERS)) == "auto":
            return ORDERS if n_terms is None else ("natural",)
        if self.order == "greedy" and not self.scale:
            raise InputError("order='greedy' needs scale=True.")
        return (self.order,)
