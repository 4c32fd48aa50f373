"""The settings that give the most, the least or a wanted value."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_level, warn
from modelist.common.random import generator
from modelist.common.threads import serial_blas
from modelist.questions.goals import Goal
from modelist.questions.minimise import minimise
from modelist.questions.region import Region

_GRID = 256
_BEYOND = 2.0 ** np.arange(-8, 7)  # ranges past the data at which a calibration is tried


def optimize(
    model: Any,
    X: Any,
    goal: str | float,
    bounds: Any = None,
    fixed: Any = None,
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
    random_state: Any = 0,
) -> pd.DataFrame:
    """The settings at which the prediction, or a cost, is least, greatest or a wanted value.

    Parameters
    ----------
    model : fitted estimator
    X : array or frame
        The runs so far. Columns that have no bounds stay among them.
    goal : "min", "max" or a number
        Of the settings that give a number, the answer is one where the model is surest of it.
    bounds : dict, optional
        A column's `(low, high)`, or a list or set of its allowed levels or values.
    fixed : dict, optional
        Columns to hold. An exposure or trials is 1, and a random effect a new group, unless here.
    whole : list of columns, optional
        Those that take only whole numbers.
    constraints : str or list of str, optional
        Linear relations, such as `"a + b + c = 1"` or `"water <= 0.5 * cement"`.
    cost : column, str or dict, optional
        A column, a linear expression or prices by column. The goal is then of this.
    above, below : float, optional
        Limits that the target must pass.
    probability : float
        How sure it must be to pass them.
    level : float
        The probability that an interval holds.
    kind : {"observation", "mean"}, optional
        What the interval and the limits are of: a new observation, or for a classifier the mean.
    label : optional
        For a classifier, the class whose probability is meant; the last unless given.
    random_state : int or Generator

    Returns
    -------
    DataFrame
        One row: X's columns, `prediction`, `lower`, `upper`, any `cost` and `probability`, and
        `extrapolated`. For a wanted value with one free column `x`, `x_lower` and `x_upper` bound
        the values of `x` whose interval holds it: the calibration interval.

    References
    ----------
    Fieller (1954), Journal of the Royal Statistical Society B 16, 175-185.

    Examples
    --------
    >>> import pandas as pd
    >>> from modelist import SubsetRegressor
    >>> X = pd.DataFrame({"dose": [0, 2, 4, 6, 8, 10]})
    >>> model = SubsetRegressor(evidence="bic").fit(X, [0.1, 3.9, 8.1, 12.0, 15.9, 20.1])
    >>> optimize(model, X, 10.0)[["dose", "dose_lower", "dose_upper"]].round(1)
       dose  dose_lower  dose_upper
    0   5.0         4.9         5.1
    """
    level, rng = check_level(level), generator(random_state)
    region = Region(model._table(X), bounds, fixed, whole, constraints)
    aim = Goal(model, region, goal, cost, above, below, probability, kind, label)
    value = aim.mean if cost is None else aim.costs

    def search(loss: Any, start: Floats | None = None) -> Floats:
        def score(points: Floats) -> Floats:
            return np.vstack((loss(points), aim.margins(points), region.nearness(points)))

        point, is_feasible = minimise(region, score, rng, start)
        if not is_feasible:
            raise InputError(_why_not(aim, point))
        return point

    with serial_blas():
        if aim.wanted is None:
            return aim.answer(search(lambda points: aim.loss(value(points))), X, level)

        def miss(points: Floats) -> Floats:
            return aim.loss(value(points)) ** 2

        ends = np.hstack([search(value), search(lambda points: -value(points))])
        point, (least, most) = search(miss), value(ends)
        close = (1e-5 * (most - least) + 1e-13 * abs(aim.wanted)) ** 2
        if cost is None:
            surest = search(lambda points: miss(points) + aim.predictive(points, "mean").var())
            surest = search(miss, start=surest)
            point = surest if miss(surest) <= max(miss(point), close) else point
        if miss(point) > close:
            lower, upper = aim.predictive(point).interval(level) if cost is None else (least, most)
            message = f"No settings give {aim.wanted:g}: they reach from {least:.6g} to {most:.6g}."
            if not min(least, lower) <= aim.wanted <= max(most, upper):
                raise InputError(f"{message} Give wider bounds to look further.")
            warn(f"{message} These come nearest.", stacklevel=2)
        return aim.answer(point, X, level, **_calibration(aim, point, level))


def _why_not(aim: Goal, point: Floats) -> str:
    if aim.margins(point).min(initial=0) < 0:
        return (
            f"No settings pass the limit with a probability of {aim.probability:g}. The best found "
            f"has {aim.chance(point)[0]:.3g}, with a prediction of {aim.mean(point)[0]:.6g}."
        )
    return (
        "No settings near the rows of X meet the constraints, bounds and fixed columns. "
        "Give the free columns bounds to look away from the data."
    )


def _calibration(aim: Goal, point: Floats, level: float) -> dict[str, Floats]:
    """The least and greatest value of a lone free column whose interval holds the wanted value.

    From the ends of its range the set is followed outward, and may never close.
    """
    region, wanted = aim.region, float(aim.wanted or 0)
    if aim.cost is not None or region.free.sum() != 1 or region.is_factor[region.free].any():
        return {}
    place = int(region.free.argmax())
    low, high, span = region.low[place], region.high[place], region.span[place]
    counts = aim.model._list.likelihood.discrete and aim.kind == "observation"

    def room(values: Floats) -> Floats:
        """Positive where the wanted value is in neither tail."""
        points = np.repeat(point, np.size(values), axis=1)
        points[place] = values
        law = aim.predictive(points)
        tails = law.cdf(wanted), law.sf(np.ceil(wanted) - 1 if counts else wanted)
        return np.asarray(np.minimum(*tails) - (1 - level) / 2)

    grid = np.union1d(np.linspace(low, high, _GRID), point[place])
    held, ends = grid[room(grid) >= 0], {}
    grid = np.r_[low - span * _BEYOND[::-1], grid, high + span * _BEYOND]
    outside = grid[room(grid) < 0]
    for name, side in (("lower", -1), ("upper", 1)):
        end = np.nan
        if len(held):
            inner = held[0 if side < 0 else -1]
            further = outside[side * outside > side * inner][::side]
            end = side * np.inf
            if len(further):
                end = brentq(lambda x: room(x)[0], inner, further[0], xtol=1e-10 * span)
        ends[f"{region.schema.names[place]}_{name}"] = np.array([end])
    return ends
