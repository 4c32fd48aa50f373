"""The default estimators, of numbers and counts and of classes."""

from typing import Any

from modelist.common.errors import check_choice, check_number
from modelist.common.threads import thread_count
from modelist.data.rows import Rows
from modelist.estimators.base import ListEstimator, ListRegressor
from modelist.estimators.classes import ListClassifier
from modelist.families import FAMILIES
from modelist.fitted.model_list import FittedList
from modelist.search.auto.search import UNAVAILABLE, search


class _DefaultSearch(ListEstimator):
    effort: float
    n_jobs: int | None
    _unavailable_rules = UNAVAILABLE

    def _search(self, training: Rows) -> FittedList:
        family = check_choice("family", getattr(self, "family", "binomial"), ("auto", *FAMILIES))
        effort, threads = check_number("effort", self.effort, 0.01, 100), thread_count(self.n_jobs)
        return search(training, family, effort, self.rule, threads, self._generator())


class ModelListRegressor(ListRegressor, _DefaultSearch):
    """Predict a number or a count, with a list of models chosen from the data.

    Pick this one when unsure. It fits lists of several kinds (posterior draws of sums of products,
    radial terms in a learnt metric, boosted trees, small networks and short formulas), grows them
    while their errors on held-out rows fall, blends them, and learns the noise from those errors.

    Parameters
    ----------
    effort : float, default=1.0
        From 0.01 to 100. The time is at most in proportion. Above 1 it helps most where the rows
        are many and the noise is low, or `summary` says that the chains disagree.
    family : {"auto", "gaussian", "lognormal", "poisson", "negative_binomial", "binomial"}
        "auto" is the one that `exposure` or `trials` implies, or that predicts held-out rows best.
    exposure : str or int, optional
        A column of `X` that multiplies the mean of a count.
    trials : str or int, optional
        A column of `X` with the number of trials, of which the target counts the successes.
    random_effect : str or int, optional
        A column of `X` whose levels are groups, such as subjects. A known group gets its own
        effect, and a new or missing one the population's prediction and a wider interval.
    rule : {"bma", "pwm", "l1_bma", "stacking", "median_stacking"}, default="bma"
        How `predict` combines the models unless it is told otherwise.
    weighting : {"relative", "precision", "counts"}
        What `sample_weight` means: relative importance, inverse variances, or repeats of a row.
    factors : list of column names or positions, optional
        Columns to treat as factors although they hold numbers.
    n_jobs : int or None, default=-1
        The number of threads, where -1 is one for each core. It never changes the result.
    random_state : int, Generator or None, default=None
        Set it to get the same fit each time.

    Attributes
    ----------
    family_ : str
        The family that was given or chosen.
    weights_ : ndarray of shape (n_models,)
        Each list's share, spread over its models.
    inclusion_ : Series
        The weight of the models in which each column moves the prediction more than noise could.

    References
    ----------
    Fokoué and Clarke. Sequential model list selection for function approximation (slides).

    Examples
    --------
    >>> X = [[dose] for dose in (0, 1, 2, 5, 10, 20) for _ in range(2)]
    >>> y = [0.02, 0.03, 0.07, 0.08, 0.12, 0.11, 0.27, 0.28, 0.52, 0.51, 1.02, 1.03]
    >>> ModelListRegressor(random_state=0).fit(X, y).predict([[15]]).round(2)
    array([0.77])
    """

    _saved_as = "auto"

    def __init__(
        self,
        effort: float = 1.0,
        *,
        family: str = "auto",
        exposure: Any = None,
        trials: Any = None,
        random_effect: Any = None,
        rule: str = "bma",
        weighting: str = "relative",
        factors: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.effort = effort
        self.family = family
        self.exposure = exposure
        self.trials = trials
        self.random_effect = random_effect
        self.rule = rule
        self.weighting = weighting
        self.factors = factors
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def family_(self) -> str:
        """The family that was fitted: the one given, or the one that "auto" chose."""
        return self._list.family


class ModelListClassifier(ListClassifier, _DefaultSearch):
    """Predict a class and its probability, with a list of models chosen from the data.

    It fits the lists of `ModelListRegressor` on the logit scale, a plain logistic regression among
    them. With three to 100 classes, each gets a list against the rest.

    Parameters
    ----------
    effort, random_effect, rule, weighting, factors, n_jobs, random_state
        As in `ModelListRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    inclusion_ : Series
        The weight of the models in which each column moves a probability more than noise could.

    References
    ----------
    Polson, Scott and Windle (2013). Bayesian inference for logistic models using Pólya-Gamma
    latent variables. Journal of the American Statistical Association 108, 1339-1349.

    Examples
    --------
    >>> X, y = [[dose] for dose in range(20)], ["alive"] * 10 + ["dead"] * 10
    >>> ModelListClassifier(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['alive', 'dead']
    """

    _saved_as = "auto_classes"

    def __init__(
        self,
        effort: float = 1.0,
        *,
        random_effect: Any = None,
        rule: str = "bma",
        weighting: str = "relative",
        factors: Any = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.effort = effort
        self.random_effect = random_effect
        self.rule = rule
        self.weighting = weighting
        self.factors = factors
        self.n_jobs = n_jobs
        self.random_state = random_state
