"""The next experiments to run.

With joint draws f_s of the function, b_s is the least loss of f_s over the runs so far and those
already chosen. The next run maximises the mean of max(b_s - loss(f_s(x)), 0): the noisy expected
improvement of Letham and others (2019). It is nil at any of those runs, so a batch spreads out.

A few runs say little of how sure a model should be, so successive runs take turns at widening and
narrowing the draws about their mean, as Regis and Shoemaker (2007) cycle their weights. One turn
uses only two draws, which is near to Thompson sampling: in noise, that keeps the runs from piling
up on a lucky spot.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_count, check_level
from modelist.common.random import generator
from modelist.common.threads import serial_blas
from modelist.questions.goals import Goal
from modelist.questions.minimise import minimise
from modelist.questions.region import Region

MAX_SUGGESTIONS = 100
_DRAWS, _MOST_RUNS = 256, 2_000
# To explore, to scatter and to refine: a factor on the draws' spread, how many of them are used,
# and the least distance from an earlier run, in ranges of a column.
_TURNS = ((2.0, _DRAWS, 0.05), (0.7, 2, 0.001), (0.2, _DRAWS, 0.001))
_APART_IN_A_BATCH = 0.1


def suggest(
    model: Any,
    X: Any,
    goal: str | float,
    n: int = 1,
    bounds: Any = None,
    fixed: Any = None,
    random_state: Any = None,
    *,
    whole: Any = None,
    constraints: Any = None,
    cost: Any = None,
    above: float | None = None,
    below: float | None = None,
    probability: float = 0.9,
    level: float = 0.9,
    kind: str | None = None,
    label: Any = None,
) -> pd.DataFrame:
    """The next runs: those with the greatest expected improvement on the runs so far.

    Parameters
    ----------
    model : fitted estimator
    X : array or frame
        The runs so far, and any that are under way. A column with no bounds keeps to its range.
    goal : "min", "max" or a number
    n : int
        How many runs to suggest, at most 100. Each allows for those before it.
    bounds, fixed, whole, constraints, cost, above, below, probability, level, kind, label
        As in `optimize`.
    random_state : int or Generator, optional

    Returns
    -------
    DataFrame
        A row for each run, with the columns that `optimize` gives.

    References
    ----------
    Letham, Karrer, Ottoni and Bakshy (2019), Bayesian Analysis 14, 495-519.

    Examples
    --------
    >>> import pandas as pd
    >>> from modelist import ModelListRegressor
    >>> X = pd.DataFrame({"t": [0, 1, 2, 3, 6, 7, 8, 9]})
    >>> model = ModelListRegressor(random_state=0).fit(X, (X["t"] - 4.6) ** 2)
    >>> suggest(model, X, "min", random_state=0)["t"].between(4, 5).item()
    True
    """
    n, level = check_count("n", n, high=MAX_SUGGESTIONS), check_level(level)
    region = Region(model._table(X), bounds, fixed, whole, constraints)
    aim = Goal(model, region, goal, cost, above, below, probability, kind, label)
    rng = generator(random_state)
    with serial_blas():
        improvement = _Improvement(aim, rng)
        for _ in range(n):
            point, is_feasible = minimise(region, improvement.score, rng, steps=6)
            if not is_feasible:
                raise InputError("No settings were found that meet the constraints exactly.")
            improvement.choose(point)
        return aim.answer(improvement.chosen, X, level)


class _Improvement:
    """The expected improvement on the runs so far, and on those that have been chosen since."""

    def __init__(self, aim: Goal, rng: np.random.Generator) -> None:
        self._aim, region = aim, aim.region
        self._functions = aim.model._functions(_DRAWS, rng, aim.label)
        self.chosen: Floats = region.runs[:, :0]
        runs = rng.permutation(region.runs, axis=1)[:, :_MOST_RUNS]
        allowed = region.repair(runs)
        moved = np.abs(region.unit(allowed) - region.unit(runs)) > 0.01
        moved[np.arange(len(runs)) == region.schema.group] = False
        self._runs = allowed[:, ~moved.any(axis=0)]  # only those that could be made again count
        self._allowance = 0.0  # for the noise, which a limit on an observation must clear too
        if aim.is_limited:
            whole, unsure = (aim.predictive(allowed, kind).var() for kind in (aim.kind, "mean"))
            noise = np.median(whole - unsure)
            self._allowance = ndtri(aim.probability) * np.sqrt(max(noise, 0))
        self._spread, self._used = 1.0, np.arange(_DRAWS)
        losses, shortfalls = self._outcomes(region.sample(128, rng))
        self._units = float(losses.std()) or 1.0, float(shortfalls.std()) or 1.0
        self._worst = losses.max() + self._units[0]
        self.choose(self.chosen)

    def choose(self, points: Floats) -> None:
        """Count some points as runs, and get ready for the next."""
        self.chosen = np.c_[self.chosen, points]
        turn = self._aim.region.runs.shape[1] + self.chosen.shape[1]
        self._spread, count, self._apart = _TURNS[turn % len(_TURNS)]
        self._used = (turn * count + np.arange(count)) % _DRAWS
        self._best = np.full((count, 1), self._worst)
        if (made := np.c_[self._runs, self.chosen]).shape[1]:
            losses, shortfalls = self._outcomes(made)
            self._best = np.where(shortfalls > 0, self._worst, losses).min(axis=1, keepdims=True)

    def _outcomes(self, points: Floats) -> tuple[Floats, Floats]:
        """Each draw's loss at each point, and by how much it falls short of the target's limits."""
        aim = self._aim
        draws = self._functions(aim.region.table(points))
        mean = draws.mean(axis=0)
        draws = mean + self._spread * (draws[self._used] - mean)
        losses = aim.loss(draws if aim.cost is None else aim.costs(points)[None])
        if not aim.is_limited:
            return losses, np.zeros(1)
        return losses, np.maximum(aim.above - draws, draws - aim.below) + self._allowance

    def score(self, points: Floats) -> Floats:
        """Minus its logarithm. Smooth tails lead the way where no draw improves (Ament, 2023)."""
        losses, shortfalls = self._outcomes(points)
        gains = (self._best - losses) / self._units[0]
        gains = gains.clip(0) + 1e-12 / (np.hypot(gains, 2e-6) + np.abs(gains))
        gains *= np.arctan2(1e-3, shortfalls / self._units[1])
        scores: Floats = -np.log(gains.mean(axis=0))
        # A model that is sure would otherwise send every run to one spot.
        for made, apart in ((self._runs, self._apart), (self.chosen, _APART_IN_A_BATCH)):
            nearest = self._aim.region.distances(points, made).min(axis=1, initial=apart)
            scores += 1e3 * (1 - nearest / apart)
        return scores[None]
