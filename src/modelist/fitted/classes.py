"""The posterior of the classes' probabilities, from lists of each class against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from modelist.common.arrays import Floats
from modelist.data.table import Table
from modelist.fitted.draws import Draws
from modelist.fitted.laws import ContinuousLaw, CountLaw
from modelist.fitted.mixture import Mixture
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.target import TargetScale

LEAST_PROBABILITY = 1e-15
N_DRAWS = 512
_BANDWIDTH = 0.2  # in SDs of the draws' logits


def as_probabilities(against_the_rest: Floats) -> Floats:
    """Shares that sum to 1 over the first axis. One list alone is of the second of two classes."""
    each = against_the_rest.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if len(each) == 1:
        return np.concatenate((1 - each, each))
    return np.asarray(each / each.sum(axis=0))


def class_draws(
    lists: Sequence[FittedList], n: int, rng: np.random.Generator
) -> Callable[[Table], Floats]:
    """n draws of all the probabilities, as a function that gives (classes, n, rows)."""
    each = [Draws.of(fitted, n, rng) for fitted in lists]
    return lambda table: as_probabilities(np.array([draws(table) for draws in each]))


class ClassPredictive(Predictive):
    """The distribution of one class's probability, or of the outcome that it is that class.

    `probabilities` gives (draws, rows). An outcome needs one draw only, their mean.
    """

    def __init__(
        self,
        fitted: FittedList,
        table: Table,
        kind: str,
        mean: Callable[[], Floats],
        probabilities: Callable[[Table], Floats],
    ) -> None:
        super().__init__(replace(fitted, guard=None), table, kind, mean)
        self._probabilities = probabilities

    @property
    def _n_components(self) -> int:
        return super()._n_components if self._observed else N_DRAWS

    @property
    def _width(self) -> int:
        return max(super()._width, 8 * N_DRAWS)

    def _law(self, table: Table, with_gaps: bool) -> ContinuousLaw:
        mixture = smoothed(self._probabilities(table))
        if self._observed:
            return CountLaw(self._fitted, table, mixture, normal=True)
        return ContinuousLaw(self._fitted, table, mixture, 0.0, normal=False)


def smoothed(probabilities: Floats) -> Mixture:
    """A kernel density estimate of the logits of some draws, with their mean and variance."""
    logits = logit(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    mean, count = logits.mean(axis=0), len(logits)
    centres = mean + np.sqrt(1 - _BANDWIDTH**2) * (logits - mean)
    scales = np.tile(_BANDWIDTH * logits.std(axis=0), (count, 1))
    return Mixture([TargetScale()], [centres], [scales], np.ones(count), np.full(count, np.inf))
