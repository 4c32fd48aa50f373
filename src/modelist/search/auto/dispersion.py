"""Fit a discrete family to held-out counts: its dispersion, and the slope of its η."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import roots_hermitenorm

from modelist.common.arrays import Bools, Floats
from modelist.fitted.noise import NoiseModel
from modelist.fitted.target import TargetScale
from modelist.search.auto.noise import NoiseFit
from modelist.search.auto.problem import Problem
from modelist.terms.products import ProductTerms

_NODES, _NODE_WEIGHTS = roots_hermitenorm(7)
_TREND_SD = 0.3  # of the log dispersion, for one SD of η
_SIMPLEX = {"xatol": 0.03, "fatol": 0.05, "initial_simplex": [[-0.7, 0], [-0.2, 0], [-0.7, -0.2]]}
_USUAL_SLOPE, _SLOPE_SD = 1.03, 0.15


def is_dispersed(problem: Problem, family: str) -> bool:
    """Whether the family that the user gets can vary by more than its mean implies."""
    return family == "negative_binomial" or bool(problem.case_trials.max() > 1)


def fit_dispersion(problem: Problem, held_out: Floats, variances: Floats, cases: Bools) -> NoiseFit:
    """The family's `noise`, log-linear in η. Unless it beats none by AIC, there is none."""
    family, counts = problem.counts, problem.rows.weights[problem.cases][cases]
    assert family
    y, trials, sds = problem.observed[cases], problem.case_trials[cases], np.sqrt(variances[cases])
    eta = problem.eta_of(held_out)[cases]

    def log_likelihood(noise: Floats) -> float:
        centre, sd = family.latent(eta, sds, noise)
        each = np.exp(family.log_likelihood(y, centre + sd * _NODES[:, None], noise, trials))
        return float(np.log(_NODE_WEIGHTS @ each / _NODE_WEIGHTS.sum() + 1e-12) @ counts)

    def noise_at(line: Floats, at: Floats) -> Floats:
        logs = line[0] + line[1] * (at - eta.mean()) / (eta.std() + 0.1)
        return np.asarray(np.exp(np.clip(logs, -5, 2)))

    def loss(line: Floats) -> float:
        return float((line[1] / _TREND_SD) ** 2 / 2 - log_likelihood(noise_at(line, eta)))

    found = minimize(loss, [-0.7, 0], method="Nelder-Mead", options=_SIMPLEX)
    without = log_likelihood(np.zeros(1))
    used, grid = -found.fun > without + 1, np.linspace(eta.min(), eta.max() + 1e-9, 9)
    scales = used * noise_at(found.x, grid)
    model = NoiseModel(grid, scales, ProductTerms.of([]), np.zeros(0), dof=100.0, skew=0.0)
    return NoiseFit(model, used * noise_at(found.x, eta), sds**2, max(-found.fun, without))


def calibrated_scale(problem: Problem, held_out: Floats) -> TargetScale:
    """From z to η, stretched about its middle by the slope that suits the cases (Cox, 1958).

    An average of lists is too timid, so the slope's normal prior lies a little above 1.
    """
    assert problem.counts
    z, eta, slope = problem.z_of(held_out), problem.eta_of(held_out), 1.0
    weights = problem.rows.weights[problem.cases] * len(problem.checked) / len(z)
    y, given = problem.observed, (problem.dispersion, problem.case_trials)
    middle = float(np.average(z, weights=weights * problem.counts.working(y, eta, *given)[1]))
    for _ in range(3):
        stretched = eta + (slope - 1) * (z - middle)
        response, information = problem.counts.working(y, stretched, *given)
        pulls = weights * information * (z - middle)
        score = pulls @ (response - stretched) + (_USUAL_SLOPE - slope) / _SLOPE_SD**2
        slope = float(np.clip(slope + score / (pulls @ (z - middle) + _SLOPE_SD**-2), 0.5, 2))
    return TargetScale(problem.target.centre + (1 - slope) * middle, slope)
