"""How much each row and each case can tell, by what the first fits show of the noise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.dispersion import fit_dispersion, is_dispersed
from modelist.search.auto.members import HeldOut, Member
from modelist.search.auto.noise import Errors, Regressors, fit_scale
from modelist.search.auto.problem import Problem

_LEAST_UNIT_RATIO = 0.05
_ANY_DISPERSION = 2.0
_CLEAR_FALL = 0.8  # of the dispersion
_HALF_TEMPERED = 1_500  # checked rows


def informed(problem: Problem, chains: HeldOut) -> tuple[Problem, Regressors | None]:
    """The problem with its precisions, and without undeclared units that turn out not to differ."""
    known, regressors, eta = ~problem.new_unit, None, problem.eta
    assert eta is not None
    if problem.counts:
        problem = _with_dispersion(problem, chains)
    else:
        errors, variances = (problem.observed - chains.held_out)[known], chains.variances[known]
        regressors = Regressors.of(problem.checked_table, problem.column_order, np.abs(errors))
        found = Errors(errors, variances, problem.rows.weights[problem.checked])
        model = fit_scale(found, chains.held_out[known], regressors).model
        expected = model.at(eta, problem.rows.table) ** 2 + np.median(variances)
        problem = with_precisions(problem, 1 / expected, chains)
    units, declared = problem.units, problem.rows.schema.group is not None
    if units and not declared and units.ratio * problem.weights.mean() < _LEAST_UNIT_RATIO:
        problem = replace(problem, units=None, case_variances=problem.case_variances[known])
    return problem, regressors


def with_precisions(problem: Problem, precisions: Floats, fit: HeldOut) -> Problem:
    """For a continuous family. A case of a new unit also has the variance of the unit's effect.

    All of the unit's cases share that error, so it counts once for each (Kish's design effect).
    """
    problem = problem.with_precisions(precisions)
    variances = _tempered(problem, 1 / problem.precisions[problem.cases])
    if problem.units:
        known, new = ((fit.held_out - problem.observed) ** 2).reshape(2, -1).mean(axis=1)
        shared = max(new / (known + 1e-14) - 1, 0) * len(problem.z) / problem.units.size
        variances += problem.new_unit * shared
    return replace(problem, case_variances=variances * np.mean(1 / variances))


def _tempered(problem: Problem, variances: Floats) -> Floats:
    """Precise cases tell most, but many rows can afford to be judged by plain squared error."""
    tempered = variances ** (1 / (1 + len(problem.checked) / _HALF_TEMPERED))
    return np.asarray(tempered * np.mean(1 / tempered))


def with_first_dispersion(problem: Problem, formulas: Callable[[], list[Member]]) -> Problem:
    """Chains that start from too much dispersion fit large counts loosely, and so confirm it."""
    if not (problem.counts and is_dispersed(problem, problem.family)):
        return problem
    found = [
        _dispersion(problem, HeldOut(each.held_out, 0 * each.variances)) for each in formulas()
    ]
    return replace(problem, dispersion=min(found, default=_ANY_DISPERSION))


def less_dispersed(problem: Problem, fit: HeldOut) -> Problem | None:
    """The problem about a closer fit, if that shows much of the dispersion to have been misfit."""
    if not problem.dispersion or _dispersion(problem, fit) > _CLEAR_FALL * problem.dispersion:
        return None
    assert problem.eta is not None
    eta = problem.eta.copy()
    eta[problem.checked] = problem.z_of(fit.held_out)[~problem.new_unit]
    return _with_dispersion(replace(problem, eta=eta), fit)


def _dispersion(problem: Problem, fit: HeldOut) -> float:
    found = fit_dispersion(problem, fit.held_out, fit.variances, ~problem.new_unit)
    return float(np.median(found.scales))


def _with_dispersion(problem: Problem, fit: HeldOut) -> Problem:
    """The problem of a discrete family, with the least dispersion that any fit so far leaves."""
    family = problem.counts
    assert family
    assert problem.eta is not None
    dispersion, precisions, trials = problem.dispersion, problem.precisions, problem.case_trials
    dispersion = dispersion and min(dispersion, _dispersion(problem, fit))
    if family.name == "binomial":  # Williams' (1982) weights
        others = family.variance(problem.eta + problem.origins, 0, problem.rows.table.n_trials - 1)
        precisions = 1 / (1 + dispersion**2 * others)
    eta = problem.eta_of(fit.held_out)
    variances = family.variance(eta, dispersion, trials) / precisions[problem.cases]
    variances += fit.variances * family.mean_slope(eta, trials) ** 2
    variances += np.median(variances) / 10  # the fit may be sure, and wrong
    return replace(
        problem,
        dispersion=dispersion,
        precisions=precisions,
        case_variances=_tempered(problem, variances),
    )
