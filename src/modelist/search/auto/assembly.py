"""Join the lists into one fitted list, under one model of the noise."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.fitted.gaps import gap_variances
from modelist.fitted.guard import Guard
from modelist.fitted.mixture import skewed_moments
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.target import TargetScale
from modelist.fitted.weights import median_stacking_weights
from modelist.search.auto.blend import Blend
from modelist.search.auto.noise import Errors, fit_dispersion, fit_noise
from modelist.search.auto.problem import Problem
from modelist.terms.units import UnitTerms

_UNEQUAL = (
    "its models come from lists of different kinds, and only their weights make them comparable."
)
UNAVAILABLE = {
    "aicma": "posterior draws and radial models have no count of parameters for AIC to charge.",
    "bb": "its models share almost no terms, so the median model would be empty.",
    "best": "the list is a blend of posterior draws, none of which is meant to predict alone.",
    "mean": _UNEQUAL,
    "fpwm": _UNEQUAL,
    "mid": _UNEQUAL,
}
_USUAL_SLOPE, _SLOPE_SD = 1.03, 0.15


def _guard(blend: Blend, observed: Rows) -> Guard:
    """Intervals are free to reach the targets as observed, before any were capped."""
    problem = blend.problem
    peak = problem.peak if problem.peak < np.inf else None
    if problem.counts:
        z = problem.z_of(blend.predictions)
        return Guard(problem.target.centre, max(float(np.ptp(z)), 2.0), float(z.std()), peak=peak)
    guard = Guard.of(problem.rows).with_ends(problem.rows, problem.family == "gaussian")
    return replace(guard, range=max(guard.range, float(np.ptp(observed.y))), peak=peak)


def unite(blend: Blend, observed: Rows, family: str, count: float, rule: str) -> FittedList:
    """The lists that got a share. `observed` are the problem's rows before any were capped."""
    problem, kept = blend.problem, np.flatnonzero(blend.shares)
    members = [blend.members[k] for k in kept]
    shares = {POSTERIOR: blend.shares[kept], "stacking": blend.stacking[kept]}
    if rule == "median_stacking":
        shares[rule] = median_stacking_weights(blend.errors[kept].T, problem.case_weights)
    sizes = np.array([len(member) for member in members])
    fitted = FittedList(
        method="auto",
        schema=observed.schema,
        target_name=observed.target_name,
        count=count,
        groups=tuple(group for member in members for group in member.groups),
        weights={name: np.repeat(blended / sizes, sizes) for name, blended in shares.items()},
        inclusion=None,
        median_model=None,
        guard=_guard(blend, observed),
        unavailable=UNAVAILABLE,
    )
    fitted = (
        _with_dispersion(fitted, blend, family)
        if problem.counts
        else _with_noise(fitted, blend, observed)
    )
    return replace(fitted, family=family)


def errors_of(blend: Blend, observed: Rows) -> Floats:
    """The cases' errors against the targets as observed, since new ones will not be capped."""
    problem = blend.problem
    optimism = blend.shares @ blend.optimism
    return (
        np.sqrt(1 + optimism) * blend.shares @ blend.errors
        + (observed.y - problem.rows.y)[problem.cases] / problem.target.scale
    )


def _calibration(problem: Problem, z: Floats) -> tuple[float, float]:
    """The point about which to stretch η, and the slope that suits the cases (Cox, 1958).

    An average of lists is too timid, so the slope's normal prior lies a little above 1.
    """
    assert problem.counts
    eta, slope = z + problem.origins[problem.cases], 1.0
    weights = problem.rows.weights[problem.cases] * len(problem.checked) / len(z)
    given = problem.dispersion, problem.case_trials
    pivot = float(
        np.average(z, weights=weights * problem.counts.working(problem.observed, eta, *given)[1])
    )
    for _ in range(3):
        stretched = eta + (slope - 1) * (z - pivot)
        response, information = problem.counts.working(problem.observed, stretched, *given)
        pulls = weights * information * (z - pivot)
        score = pulls @ (response - stretched) + (_USUAL_SLOPE - slope) / _SLOPE_SD**2
        slope = float(np.clip(slope + score / (pulls @ (z - pivot) + _SLOPE_SD**-2), 0.5, 2))
    return pivot, slope


def _with_dispersion(fitted: FittedList, blend: Blend, family: str) -> FittedList:
    problem, known = blend.problem, ~blend.problem.new_unit
    assert problem.counts
    z = problem.z_of(blend.predictions)
    pivot, slope = _calibration(problem, z)
    scale = TargetScale(problem.target.centre + (1 - slope) * pivot, slope)
    groups = tuple(replace(g, noise=np.zeros(len(g)), target=scale) for g in fitted.groups)
    if family == "poisson" or (family == "binomial" and problem.case_trials.max() == 1):
        return replace(fitted, groups=groups)
    eta = (problem.z_of(blend.predictions) + problem.origins[problem.cases])[known]
    counts = Errors(
        problem.observed[known], blend.variances[known], problem.rows.weights[problem.checked]
    )
    return replace(
        fitted,
        groups=groups,
        noise=fit_dispersion(problem.counts, counts, eta, problem.case_trials[known]).model,
    )


def _with_noise(fitted: FittedList, blend: Blend, observed: Rows) -> FittedList:
    problem, known, target = blend.problem, ~blend.problem.new_unit, blend.problem.target
    errors, counts = errors_of(blend, observed), problem.rows.weights[problem.checked]
    variances, regressors = 0.65 * blend.variances, blend.lists.regressors
    least = fitted.posterior @ np.concatenate([group.noise for group in fitted.groups]) ** 2
    gaps = gap_variances(fitted, problem.checked_table) / target.scale**2
    variances += np.resize(gaps, len(variances))
    found = fit_noise(
        Errors(errors[known], variances[known], counts),
        blend.predictions[known],
        regressors,
        least=least,
    )
    noise = replace(
        found.model,
        predictions=target.inverse(found.model.predictions),
        scales=target.scale * found.model.scales,
    )
    spreads = found.scales**2 * skewed_moments(noise.dof, noise.skew or 0.0)[1]
    if problem.family == "lognormal":  # so that the held-out means add up to the targets
        weights = counts * np.exp(
            target.scale * (blend.predictions[known] - blend.predictions.max()) * 0.5
        )
        growth = np.log(
            np.average(np.exp(np.minimum(target.scale * errors[known], 5)), weights=weights)
        )
        normal = np.average(spreads + variances[known], weights=weights) * target.scale**2 / 2
        noise = replace(noise, smearing=float(np.clip(growth / normal, 0, 2)))
    fitted = replace(fitted, noise=noise)
    if not problem.units:
        return fitted
    # What a new unit's errors have beyond those of a known one is the spread of the effects.
    codes = problem.units.codes[problem.checked]
    if observed.schema.group is not None:
        groups = tuple(replace(group, group_sd=np.zeros(len(group))) for group in fitted.groups)
        variances[~known] = (
            Predictive(replace(fitted, groups=groups), problem.new_group_table, "mean").var()
            / target.scale**2
        )
    beyond = Errors(
        errors[~known], variances[~known] + spreads, counts / np.bincount(codes)[codes] ** 1
    )
    model = fit_noise(beyond, None, regressors, shaped=False).model
    factors = model.terms.factors(problem.checked_table, model.slopes) ** 2
    weights = beyond.counts / (beyond.variances + model.scales[0] ** 2 * factors)
    excess = weights @ (beyond.errors**2 - 1 * beyond.variances) / (weights @ factors)
    sd = np.sqrt(max(excess, 0.1 * model.scales[0] ** 2) * (1 + 2 / problem.units.count))
    groups = []
    for group in fitted.groups:
        assert isinstance(group.terms, UnitTerms)
        terms = replace(group.terms, spread=model.terms, slopes=model.slopes)
        groups.append(replace(group, terms=terms, group_sd=np.full(len(group), sd)))
    return replace(fitted, groups=tuple(groups))
