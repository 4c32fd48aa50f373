"""How much each row and each case can tell, by what the chains' warm-up shows of the noise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.dispersion import fit_dispersion, is_dispersed
from modelist.search.auto.noise import Errors, Regressors, fit_scale
from modelist.search.auto.problem import HeldOut, Member, Problem

_LEAST_UNIT_RATIO = 0.05


def informed(
    problem: Problem, chains: HeldOut, formulas: Callable[[], list[Member]]
) -> tuple[Problem, Regressors | None]:
    """The problem with its precisions, and without undeclared units that turn out not to differ."""
    known, regressors, eta = ~problem.new_unit, None, problem.eta
    assert eta is not None
    if problem.counts:
        problem = _with_dispersion(problem, chains, formulas)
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


def with_precisions(problem: Problem, precisions: Floats, chains: HeldOut) -> Problem:
    """For a continuous family. A case of a new unit also has the variance of the unit's effect."""
    problem = problem.with_precisions(precisions)
    variances = 1 / problem.precisions[problem.cases]
    if problem.units:
        known, new = ((chains.held_out - problem.observed) ** 2).reshape(2, -1).mean(axis=1)
        variances += problem.new_unit * max(new / (known + 1e-14) - 1, 0)
    return replace(problem, case_variances=variances * np.mean(1 / variances))


def _with_dispersion(
    problem: Problem, chains: HeldOut, formulas: Callable[[], list[Member]]
) -> Problem:
    """The problem of a discrete family, with the least dispersion that any first fit leaves.

    Large counts are so precise that the chains' own misfit would pass for dispersion.
    """
    family = problem.counts
    assert family
    assert problem.eta is not None
    dispersion, precisions, trials = 0.0, problem.precisions, problem.case_trials
    if is_dispersed(problem, family.name):
        fits = [(chains.held_out, chains.variances)]
        fits += [(formula.held_out, 0 * formula.variances) for formula in formulas()]
        found = [fit_dispersion(problem, *fit, ~problem.new_unit).scales for fit in fits]
        dispersion = float(np.median(found, axis=1).min())
    if family.name == "binomial":  # Williams' (1982) weights
        others = family.variance(problem.eta + problem.origins, 0, problem.rows.table.n_trials - 1)
        precisions = 1 / (1 + dispersion**2 * others)
    eta = problem.eta_of(chains.held_out)
    variances = family.variance(eta, dispersion, trials) / precisions[problem.cases]
    variances += chains.variances * family.mean_slope(eta, trials) ** 2
    variances += np.median(variances) / 10  # the chains may be sure, and wrong
    return replace(
        problem,
        dispersion=dispersion,
        precisions=precisions,
        case_variances=variances,
    )
