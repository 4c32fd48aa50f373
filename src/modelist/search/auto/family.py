"""Choose the family in which a pilot fit gives held-out targets the greatest likelihood."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.families import FAMILIES
from modelist.search.auto.dispersion import fit_dispersion
from modelist.search.auto.inputs import Inputs
from modelist.search.auto.noise import Errors, fit_scale, with_shape
from modelist.search.auto.pilot import Pilot
from modelist.search.auto.problem import Problem

_LOG_ODDS = {"gaussian": 0.0, "lognormal": -4.0, "negative_binomial": 3.0}
_LINK_RISK = 0.25  # in log likelihood, for each row
_LEAST_SPREAD = 0.25  # of the mean: a target with less is too far from zero for a log to matter
_FIRST_DISPERSION = 0.5
_LEAST_ROWS = 10


def in_family(problem: Problem, family: str) -> Problem:
    """The problem of a plain target, posed in another family."""
    if family in ("poisson", "negative_binomial"):  # any excess variance must not pass for signal
        return replace(problem, family="negative_binomial", dispersion=_FIRST_DISPERSION)
    if family == "lognormal":
        problem = problem.with_target(np.log(problem.rows.y))
    return replace(problem, family=family)


def choose_family(plain: Problem, capped: Problem, inputs: Inputs) -> str:
    """`capped` is the plain problem with any outliers capped. Those rows are not counted.

    A short formula that fits on the log scale vouches for that link. Otherwise means on it are
    often the less accurate, so the family pays for each row: the more, the more the columns
    explain; and the normal log likelihood that its means lose against the Gaussian's.
    """
    y = plain.rows.y
    whole = bool((y == np.round(y)).all() and y.max() < 1e9)
    others = ["lognormal"] * bool(y.min() > 0) + ["negative_binomial"] * whole
    too_few = len(y) < _LEAST_ROWS or len(np.unique(y)) <= 2
    if not others or too_few or y.min() < 0 or y.std() < _LEAST_SPREAD * y.mean():
        return "gaussian"
    pilots = [Pilot.of(each, inputs) for each in (capped, *(in_family(plain, o) for o in others))]
    kept = (y == capped.rows.y)[plain.checked]
    y, counts = y[plain.checked], plain.rows.weights[plain.checked] * kept
    squares = np.array([counts @ (_means(pilot) - y) ** 2 for pilot in pilots]) + 1e-300
    explained = max(1 - squares[0] / (counts @ (y - np.average(y, weights=counts)) ** 2), 0)
    costs = np.log(squares / squares[0]) / 2 + _LINK_RISK * explained
    costs *= [0, *(not pilot.best.simplicity for pilot in pilots[1:])]
    scores = np.array([_log_likelihood(pilot, y[kept], kept, whole) for pilot in pilots])
    scores += [_LOG_ODDS[pilot.problem.family] for pilot in pilots] - costs * counts.sum()
    return pilots[int(np.argmax(scores))].problem.family


def _means(pilot: Pilot) -> Floats:
    if pilot.problem.family != "lognormal":
        return pilot.means
    medians = np.exp(pilot.means)
    return np.asarray(
        medians * np.exp(pilot.problem.rows.y[pilot.problem.checked]).sum() / medians.sum()
    )


def _log_likelihood(pilot: Pilot, y: Floats, cases: Bools, rounded: bool) -> float:
    """Of the targets `y` of some checked rows. If `rounded`, of the values that round to them."""
    problem, best = pilot.problem, pilot.best
    if problem.counts:
        return fit_dispersion(problem, best.held_out, best.variances, cases).log_likelihood
    family, counts = FAMILIES[problem.family], problem.rows.weights[problem.cases][cases]
    errors = Errors((problem.observed - best.held_out)[cases], best.variances[cases], counts)
    noise = with_shape(fit_scale(errors, best.held_out[cases]), errors)
    if not rounded:
        slopes = family.log_slope(y) - np.log(problem.target.scale)
        return noise.log_likelihood + float((counts * slopes).sum())
    edges = family.link(np.array([np.where(y > 0, y - 0.5, -1e100), y + 0.5]))
    lower, upper = noise.cdf(problem.target.forward(edges) - best.held_out[cases])
    return float(counts @ np.log(upper - lower + 1e-12))
