"""The default estimator."""

from typing import Any

from modelist.common.errors import check_choice, check_number
from modelist.common.threads import thread_count
from modelist.data.rows import Rows
from modelist.estimators.base import ListRegressor
from modelist.estimators.classes import ListClassifier
from modelist.families import FAMILIES
from modelist.fitted.model_list import FittedList
from modelist.search.auto.assembly import UNAVAILABLE
from modelist.search.auto.search import search


class ModelListRegressor(ListRegressor):
    """Choose the list of models from the data. Pick this one when unsure.

    It fits lists of several kinds (posterior draws of sums of products, radial terms in a learnt
    metric, ridges and sparse polynomials) and blends them by their errors on held-out rows.

    Parameters
    ----------
    effort : float, default=1.0
        From 0.01 to 100. The time is roughly in proportion. Above 1 it helps most where the noise
        is low or `summary` says that the chains disagree.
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
    weights_ : ndarray of shape (n_models,)
        Each list's share, spread over its models.
    inclusion_ : Series
        The weight of the models in which each column moves the prediction more than noise could.
    """

    _saved_as = "auto"
    _unavailable_rules = UNAVAILABLE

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

    def _search(self, training: Rows) -> FittedList:
        effort = check_number("effort", self.effort, 0.01, 100)
        family = check_choice("family", self.family, ("auto", *FAMILIES))
        return search(
            training, family, effort, self.rule, thread_count(self.n_jobs), self._generator()
        )


class ModelListClassifier(ListClassifier):
    """Choose the list of models from the data, for two or more classes."""

    _saved_as = "auto_classes"
    _unavailable_rules = UNAVAILABLE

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

    def _search(self, training: Rows) -> FittedList:
        effort = check_number("effort", self.effort, 0.01, 100)
        return search(
            training, "binomial", effort, self.rule, thread_count(self.n_jobs), self._generator()
        )
