"""What `optimize` and `suggest` share: the goal, the target's limits and the answer's form."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import is_classifier

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_level, check_number
from modelist.fitted.predictive import Predictive
from modelist.questions.expressions import read_expression
from modelist.questions.region import Region
from modelist.questions.values import decode

_SIGNS = {"min": 1.0, "max": -1.0}


class Goal:
    """The least loss, of the target or else of a cost, such that the target passes its limits."""

    def __init__(
        self,
        model: Any,
        region: Region,
        goal: Any,
        cost: Any,
        above: float | None,
        below: float | None,
        probability: float,
        kind: str | None,
        label: Any,
    ) -> None:
        self.model, self.region, self.label = model, region, label
        if isinstance(goal, str) and goal not in _SIGNS:
            raise InputError(f"goal must be 'min', 'max' or a number; got {goal!r}.")
        self.wanted = None if isinstance(goal, str) else check_number("goal", goal)
        self._sign = _SIGNS.get(goal, 0.0)
        self.cost = None if cost is None else read_expression(region.schema, cost, "cost")
        self.above = -np.inf if above is None else check_number("above", above)
        self.below = np.inf if below is None else check_number("below", below)
        if self.above >= self.below:
            raise InputError(f"The target cannot be both above {above:g} and below {below:g}.")
        self.is_limited = above is not None or below is not None
        self.probability = check_level(probability, "probability")
        self.kind = kind or ("mean" if is_classifier(model) else "observation")

    def predictive(self, points: Floats, kind: str | None = None) -> Predictive:
        found: Predictive = self.model._predictive(
            self.region.table(points), kind or self.kind, self.label
        )
        return found

    def mean(self, points: Floats) -> Floats:
        return np.asarray(self.model._mean(self.region.table(points), self.label))

    def costs(self, points: Floats) -> Floats:
        assert self.cost is not None
        return np.asarray(self.cost[:-1] @ points + self.cost[-1])

    def loss(self, values: Floats) -> Floats:
        return self._sign * values if self.wanted is None else np.abs(values - self.wanted)

    def chance(self, points: Floats) -> Floats:
        """The probability that the target is within its limits."""
        law = self.predictive(points)
        under = law.cdf(self.below) if self.below < np.inf else 1.0
        return np.asarray(under - (law.cdf(self.above) if self.above > -np.inf else 0.0))

    def margins(self, points: Floats) -> Floats:
        """Positive where that probability is enough, with shape (0 or 1, points).

        It is a difference of normal scores, which is nearly linear in the prediction. Where the
        probability is too small to tell, the mean's distance from the limits shows the way.
        """
        if not self.is_limited:
            return np.empty((0, points.shape[1]))
        chance = self.chance(points)
        scores = ndtri(chance.clip(1e-12, 1 - 1e-12))
        if (hopeless := chance < 1e-12).any():
            mean = self.mean(points[:, hopeless])
            scores[hopeless] -= np.abs(mean - mean.clip(self.above, self.below))
        return np.asarray(scores[None] - ndtri(self.probability))

    def answer(self, points: Floats, X: Any, level: float, **more: Floats) -> pd.DataFrame:
        """X's columns, then the prediction, its interval and whatever else was asked about."""
        table = self.region.table(points)
        frame = decode(table, X, self.model._table(X, warn=False))
        lower, upper = self.predictive(points).interval(level)
        results = {"prediction": self.mean(points), "lower": lower, "upper": upper, **more}
        results |= {} if self.cost is None else {"cost": self.costs(points)}
        results |= {"probability": self.chance(points)} if self.is_limited else {}
        for name, values in (results | {"extrapolated": table.extrapolated()}).items():
            while name in frame.columns:
                name += "_"
            frame[name] = values
        return frame
