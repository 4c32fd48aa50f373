"""The Bayesian sign test of section 3.2 of the 2013 paper."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from modelist.common.errors import InputError, check_count


@dataclass(frozen=True)
class SignTest:
    """What `wins` out of `trials` say of π, the chance of a win, under a uniform prior."""

    wins: int
    trials: int

    def __post_init__(self) -> None:
        check_count("wins", self.wins, 0, check_count("trials", self.trials, 0))

    @property
    def probability(self) -> float:
        """The posterior probability that π exceeds one half."""
        return _above_half(self.wins, self.trials - self.wins)

    @property
    def bayes_factor(self) -> float:
        """The odds of π > 1/2 against π < 1/2, which the prior holds level."""
        against = _above_half(self.trials - self.wins, self.wins)
        return self.probability / against if against else math.inf


def _above_half(wins: int, losses: int) -> float:
    return float(betainc(losses + 1, wins + 1, 0.5))


def sign_test(losses: ArrayLike, rival_losses: ArrayLike) -> SignTest:
    """Test whether a predictor's loss is usually below its rival's. Ties are left out.

    Parameters
    ----------
    losses, rival_losses : arrays of one shape
        They are paired: one for each row, fold or run.

    Returns
    -------
    SignTest
        It has `wins`, `trials`, `probability` and `bayes_factor`.

    References
    ----------
    Clarke, Clarke and Yu (2013), section 3.2.

    Examples
    --------
    >>> sign_test([1, 1, 2], [2, 3, 4]).probability
    0.9375
    """
    ours, theirs = np.asarray(losses, dtype=float), np.asarray(rival_losses, dtype=float)
    if ours.shape != theirs.shape or np.isnan(ours).any() or np.isnan(theirs).any():
        raise InputError("The sign test needs two sets of losses of one shape, with none missing.")
    return SignTest(int((ours < theirs).sum()), int((ours != theirs).sum()))
