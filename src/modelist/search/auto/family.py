"""Choose the family in which a pilot fit gives held-out targets the greatest likelihood."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.families import FAMILIES
from modelist.search.auto.dispersion import fit_dispersion
from modelist.search.auto.noise import Errors, fit_scale, with_shape
from modelist.search.auto.pilot import Pilot
from modelist.search.auto.problem import Problem

# In log likelihood, and in that for each row. The Gaussian lists can bend the target, which the
# pilot hardly does, so the lognormal must win clearly. Counts, with far simpler noise, win a tie.
_HANDICAPS = {"gaussian": (0, 0), "lognormal": (4, 0.06), "negative_binomial": (0, -0.04)}
_MOST_COST = 0.35
_LEAST_SPREAD = 0.25  # of the mean: a target with less is too far from zero for a log to matter
_FIRST_DISPERSION = 0.5


def in_family(problem: Problem, family: str) -> Problem:
    """The problem of a plain target, posed in another family."""
    if family in ("poisson", "negative_binomial"):  # any excess variance must not pass for signal
        return replace(problem, family="negative_binomial", dispersion=_FIRST_DISPERSION)
    if family == "lognormal":
        problem = problem.with_target(np.log(problem.rows.y))
    return replace(problem, family=family)


def choose_family(plain: Problem, gaussian: Pilot) -> Pilot:
    """The winning pilot. Rows that the Gaussian one capped as outliers are not counted.

    Means on a log scale are often the less accurate, so a family also pays, for each row, the log
    of the ratio of its squared error to the Gaussian's, up to a limit.
    """
    y = plain.rows.y
    if y.min() < 0 or y.std() < _LEAST_SPREAD * y.mean() or len(np.unique(y)) <= 2:
        return gaussian
    whole = bool((y == np.round(y)).all() and y.max() < 1e9)
    others = ["lognormal"] * bool(y.min() > 0) + ["negative_binomial"] * whole
    if not others:
        return gaussian
    pilots = [gaussian, *(gaussian.again(in_family(plain, name)) for name in others)]
    kept = (y == gaussian.problem.rows.y)[plain.checked]
    y, counts = y[plain.checked], plain.rows.weights[plain.checked] * kept
    squares = np.array([counts @ (_means(pilot) - y) ** 2 for pilot in pilots]) + 1e-300
    costs = np.log(squares / squares[0]).clip(0, _MOST_COST)
    fixed, by_row = np.transpose([_HANDICAPS[pilot.problem.family] for pilot in pilots])
    scores = np.array([_log_likelihood(pilot, y[kept], kept, whole) for pilot in pilots])
    return pilots[int(np.argmax(scores - fixed - (by_row + costs) * counts.sum()))]


def _means(pilot: Pilot) -> Floats:
    if pilot.problem.family != "lognormal":
        return pilot.means
    medians = np.exp(pilot.means)
    return np.asarray(
        medians * np.exp(pilot.problem.rows.y[pilot.problem.checked]).sum() / medians.sum()
    )


def _log_likelihood(pilot: Pilot, y: Floats, rows: Bools, rounded: bool) -> float:
    """Of the targets `y` of some checked rows. If `rounded`, of the values that round to them."""
    problem, best = pilot.problem, pilot.best
    cases = np.resize(rows, len(problem.cases)) & ~problem.new_unit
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
