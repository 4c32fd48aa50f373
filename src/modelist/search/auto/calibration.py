"""Give the blended list the noise, and the spread of new units, that its held-out errors show."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from modelist.common.arrays import Floats
from modelist.fitted.draws import Draws
from modelist.fitted.gaps import gap_variances
from modelist.fitted.mixture import skewed_moments
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive
from modelist.search.auto.blend import Blend
from modelist.search.auto.dispersion import calibrated_scale, fit_dispersion, is_dispersed
from modelist.search.auto.noise import Errors, fit_scale, with_shape
from modelist.search.auto.problem import Problem, Units
from modelist.terms.units import UnitTerms

_SETTLED = 0.65  # what is left of the cases' variances once every row and every chain is in
_SPREADS_PART = 0.7  # of the errors' reach, where it is narrowed; the noise has the rest
_N_DRAWS, _VOUCHED_SHARE = 64, 0.9


def calibrated(fitted: FittedList, blend: Blend, family: str) -> FittedList:
    """`fitted` is still of η alone. `family` is the one that the user gets."""
    if not blend.problem.counts:
        return replace(_with_noise(fitted, blend), family=family)
    problem, noise = blend.problem, None
    scale = calibrated_scale(problem, blend.predictions)
    if problem.units:
        fitted = _with_new_rates(fitted, problem)
    groups = tuple(replace(g, noise=np.zeros(len(g)), target=scale) for g in fitted.groups)
    if is_dispersed(problem, family):
        noise = fit_dispersion(problem, blend.predictions, blend.variances, ~problem.new_unit).model
    return replace(fitted, groups=groups, noise=noise, family=family)


def _with_new_rates(fitted: FittedList, problem: Problem) -> FittedList:
    """In a discrete family, a new unit differs from the average as much as the known ones do.

    A declared group is a column too, so its effect is not all in the models' own `group_sd`.
    """
    assert problem.units
    sds = [group.group_sd for group in fitted.groups if group.group_sd is not None]
    if fitted.schema.group is not None:
        draws = Draws.of(_without_new_units(fitted), _N_DRAWS, np.random.default_rng(0))
        table, codes = problem.checked_table, problem.units.codes[problem.checked]
        effects = (draws(table) - draws(problem.new_group_table)) / table.n_trials
        variance = np.average(np.mean(effects**2, axis=0), weights=1 / np.bincount(codes)[codes])
        sds = [np.full(len(group), np.sqrt(variance)) for group in fitted.groups]
    pairs, widening = zip(fitted.groups, sds, strict=True), _widening(problem.units)
    return replace(fitted, groups=tuple(replace(g, group_sd=widening * sd) for g, sd in pairs))


def _without_new_units(fitted: FittedList) -> FittedList:
    certain = tuple(replace(group, group_sd=np.zeros(len(group))) for group in fitted.groups)
    return replace(fitted, groups=certain)


def _widening(units: Units) -> Floats:
    """Of an SD that few units show, as a Student-t would widen it."""
    return np.asarray(np.sqrt(1 + 2 / units.size))


def _with_noise(fitted: FittedList, blend: Blend) -> FittedList:
    problem, known, target = blend.problem, ~blend.problem.new_unit, blend.problem.target
    gaps = gap_variances(fitted, problem.checked_table) / target.scale**2
    variances = _SETTLED * blend.variances
    narrowing = _narrowing(blend.residuals[known], variances[known])
    variances = narrowing**2 * variances + np.resize(gaps, len(known))
    errors = Errors(blend.residuals[known], variances[known], problem.rows.weights[problem.checked])
    own_noise = fitted.posterior @ np.concatenate([group.noise for group in fitted.groups]) ** 2
    found = fit_scale(errors, blend.predictions[known], blend.lists.regressors, float(own_noise))
    found = with_shape(found, errors)
    model = found.model
    noise = found.scales**2 * skewed_moments(model.dof, model.skew or 0.0)[1]
    model = replace(
        model,
        predictions=target.inverse(model.predictions),
        scales=target.scale * model.scales,
    )
    if problem.family == "lognormal":
        smearing = _smearing(blend, errors, noise)
        # The mean grows as exp(variance), so a variance that few rows vouch for must not enter it.
        most = smearing * float(np.quantile(noise, _VOUCHED_SHARE)) * target.scale**2 / 2
        model = replace(model, smearing=smearing, most_log_mean=min(most, model.most_log_mean))
    fitted = replace(fitted, noise=model, narrowing=narrowing)
    return _with_new_units(fitted, blend, variances[~known], noise) if problem.units else fitted


def _narrowing(errors: Floats, variances: Floats) -> float:
    """Lists that disagree can still have an accurate blend, and its errors then bound their spread.

    Their reach is the multiple of the SDs that has the least 90% interval score. Few errors leave
    more room for chance.
    """
    sds = np.sqrt(variances + 1e-30)
    reach = np.quantile(np.abs(errors) / sds, 0.9, weights=sds, method="inverted_cdf") / ndtri(0.95)
    return float(np.clip(reach * (_SPREADS_PART + 2 / np.sqrt(len(errors))), 0.05, 1))


def _smearing(blend: Blend, errors: Errors, noise: Floats) -> float:
    """Duan's (1983) estimate of log E exp(error), over a normal's. Large targets count for more."""
    scale, logs = blend.problem.target.scale, blend.predictions[: len(noise)]
    weights = errors.counts * np.exp(scale * (logs - logs.max()) / 2)
    growth = np.average(np.exp(np.minimum(scale * errors.errors, 5)), weights=weights)
    normal = np.average(noise + errors.variances, weights=weights) * scale**2 / 2
    return float(np.clip(np.log(growth) / normal, 0, 2))


def _with_new_units(
    fitted: FittedList, blend: Blend, variances: Floats, noise: Floats
) -> FittedList:
    """What a new unit's errors have beyond the noise and the models' variances is its effect's."""
    problem, units = blend.problem, blend.problem.units
    assert units
    if fitted.schema.group is not None:  # the cases' variances have the group's own curves in them
        function = Predictive(_without_new_units(fitted), problem.new_group_table, "mean")
        variances = function.var() / problem.target.scale**2
    codes, errors = units.codes[problem.checked], blend.residuals[problem.new_unit]
    counts = problem.rows.weights[problem.checked] / np.bincount(codes)[codes]  # a unit counts once
    explained = variances + noise
    model = fit_scale(Errors(errors, explained, counts), None, blend.lists.regressors).model
    factors = model.terms.factors(problem.checked_table, model.slopes) ** 2
    # Weights by precision would hide the large errors that the models' variances do not reach.
    excess = max(counts @ (errors**2 - explained) / (counts @ factors), model.scales[0] ** 2 / 10)
    sd, groups = np.sqrt(excess) * _widening(units), []
    for group in fitted.groups:
        assert isinstance(group.terms, UnitTerms)
        terms = replace(group.terms, spread=model.terms, slopes=model.slopes)
        groups.append(replace(group, terms=terms, group_sd=np.full(len(group), sd)))
    return replace(fitted, groups=tuple(groups))
