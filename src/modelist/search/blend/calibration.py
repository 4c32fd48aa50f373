"""Fit the size and the tails of the noise to the blend's held-out errors."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma

from modelist.common.arrays import Floats
from modelist.fitted.mixture import log_student_density
from modelist.fitted.noise import NoiseModel
from modelist.terms.products import ProductTerms

_KNOT_SHARES = (0.01, 0.2, 0.5, 0.8, 0.99)
_STEP_SD, _TURN_SD = 0.5, 0.25  # prior SDs of the first and second differences of the log scale
_USUAL_LOG_DOF, _LOG_DOF_SD = np.log(12), 1.0
_TAIL_DISCOUNT = 3.0  # dof / (dof + 3) is near the squared ratio of normal to t 95% points
_DOF_BOUNDS = (np.log(2.2), np.log(200))


def fit_noise(
    predictions: Floats, errors: Floats, variances: Floats, counts: Floats
) -> tuple[NoiseModel, float]:
    """The noise's profile and degrees of freedom.

    Each error is taken as Student-t, with the squared scale of the noise at its prediction plus
    the models' own `variances` there, discounted since their tails are not heavy.
    The log of the noise is piecewise linear in the prediction.
    """
    knots = np.quantile(predictions, _KNOT_SHARES) + 1e-9 * np.arange(len(_KNOT_SHARES))
    identity = np.eye(len(knots))
    hats = np.array([np.interp(predictions, knots, unit) for unit in identity])
    steps, turns = np.diff(identity, axis=0) / _STEP_SD, np.diff(identity, 2, axis=0) / _TURN_SD
    roughness = steps.T @ steps + turns.T @ turns
    squares = errors**2 + 1e-14

    def objective(parameters: Floats) -> tuple[float, Floats]:
        logs, dof = parameters[:-1], np.exp(parameters[-1])
        noise = np.exp(2 * logs @ hats)
        total = noise + variances * dof / (dof + _TAIL_DISCOUNT)
        ratios = squares / total
        loss = counts @ (np.log(total) / 2 - log_student_density(np.sqrt(ratios), dof))
        excess = (dof + 1) * ratios / (dof + ratios) - 1
        by_logs = -hats @ (counts * excess * noise / total)
        by_dof = digamma(dof / 2) - digamma((dof + 1) / 2) + np.log1p(ratios / dof) - excess / dof
        by_dof -= excess * (1 - noise / total) * _TAIL_DISCOUNT / (dof * (dof + _TAIL_DISCOUNT))
        oddness = (parameters[-1] - _USUAL_LOG_DOF) / _LOG_DOF_SD
        loss += (logs @ roughness @ logs + oddness**2) / 2
        gradient = np.append(
            by_logs + roughness @ logs, dof / 2 * counts @ by_dof + oddness / _LOG_DOF_SD
        )
        return loss / counts.sum(), gradient / counts.sum()

    # The models' variances never get to explain all of the error: they may be too large.
    typical = np.log(np.quantile(squares, 0.68)) / 2
    bounds = [(typical - 3, typical + 6)] * len(knots) + [_DOF_BOUNDS]
    variances = variances * min(1, 0.6 * np.exp(2 * typical) / (np.median(variances) + 1e-30))
    start = np.append(np.full(len(knots), typical), _USUAL_LOG_DOF)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    # The scale is itself an estimate, which thickens the tails when there are few rows.
    dof = 1 / (np.exp(-found[-1]) + 1 / max(counts.sum() - 2, 1))
    grid = np.interp(
        np.linspace(0, len(knots) - 1, 4 * len(knots) - 3), np.arange(len(knots)), knots
    )
    return NoiseModel(
        grid,
        np.exp(np.interp(grid, knots, found[:-1])),
        ProductTerms.of([]),
        np.zeros(0),
        float(dof),
        None,
    ), float(dof)
