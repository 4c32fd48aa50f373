"""A Markov chain over sums of product terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import bare_kernel, inner_kernel
from modelist.search.auto.problem import Problem
from modelist.search.auto.products import gibbs, latent, moves
from modelist.search.auto.products.menu import Menu
from modelist.search.auto.products.state import (
    ATOM,
    INTERCEPT,
    MAX_DEPTH,
    Model,
    Priors,
    Work,
    start,
    workspace,
)

_CELLS_A_CALL = 2e8  # about a tenth of a second, after which Python can see Ctrl-C


class Trace(NamedTuple):
    """What a run records: sums over its sweeps, and some of them whole, as draws."""

    sums: Floats  # of each row's fit and its square; then the same with the unit's effect
    atoms: Ints  # (draws, terms, MAX_DEPTH), and -1 where unused
    coefficients: Floats
    level_effects: Floats
    unit_effects: Floats
    scalars: Floats


@inner_kernel
def _keep(model: Model, priors: Priors, work: Work, trace: Trace, draw: int) -> None:
    for term in range(len(model.depths)):
        trace.coefficients[draw, term] = model.coefficients[term]
        for place in range(model.depths[term]):
            trace.atoms[draw, term, place] = model.factors[term, place, ATOM]
    for level in range(len(model.level_effects)):
        trace.level_effects[draw, level] = model.level_effects[level]
    for unit in range(len(work.unit_effects)):
        trace.unit_effects[draw, unit] = work.unit_effects[unit]
    for scalar in range(len(priors.scalars)):
        trace.scalars[draw, scalar] = priors.scalars[scalar]


@bare_kernel
def _advance(
    rng: np.random.Generator,
    menu: Menu,
    model: Model,
    priors: Priors,
    work: Work,
    trace: Trace,
    count: float,
    first: int,
    stop: int,
    thinning: int,
) -> None:
    """Run the sweeps from `first` to `stop`. Those before 0 are not recorded."""
    moves.restore(menu, model, work, priors.scalars[INTERCEPT])
    gibbs.remove_levels(menu, model, work)
    for done in range(first, stop):
        reweighed = len(work.totals) > 0 and (done % 2 == 0 or done == first)
        if reweighed:
            latent.draw_polya_gamma(rng, work)
        if len(work.units):
            latent.integrate_units(rng, model, priors, work, reweighed or done == first)
        moves.sweep(rng, menu, model, priors, work)
        gibbs.draw_variances(rng, model, priors, work, count)
        if done % 2 == 0:
            gibbs.draw_probabilities(rng, menu, model, priors, work)
        latent.draw_unit_effects(rng, priors, work)
        gibbs.draw_level_effects(rng, menu, model, priors, work)
        if done < 0:
            continue
        for i in range(trace.sums.shape[1]):
            fit = np.float64(work.z[i] - work.residuals[i])
            trace.sums[0, i] += fit
            trace.sums[1, i] += fit * fit
        for i in range(len(work.units)):
            fit = work.z[i] - work.residuals[i] + work.unit_effects[work.units[i]]
            trace.sums[2, i] += fit
            trace.sums[3, i] += fit * fit
        if (done + 1) % thinning == 0 and done // thinning < len(trace.atoms):
            _keep(model, priors, work, trace, done // thinning)


class Run(NamedTuple):
    """The mean and variance of z's fit at each row: with its unit's effect, then without."""

    means: Floats
    variances: Floats
    trace: Trace


class Chain:
    """It holds nothing of the rows between runs, so the problem may change from one to the next."""

    def __init__(self, menu: Menu, n_terms: int, rng: np.random.Generator) -> None:
        self._menu, self._rng = menu, rng
        self._model, self.priors = start(menu, n_terms, rng)
        self._unit_effects: Floats = np.zeros(0)

    def run(
        self,
        problem: Problem,
        weights: Floats,
        report: Callable[[float], None],
        discarded: int,
        sweeps: int,
        n_draws: int = 0,
    ) -> Run:
        """`weights` are counts of rows; a row of weight 0 is only predicted."""
        model, n_terms = self._model, len(self._model.depths)
        work = workspace(self._menu, n_terms, problem, weights)
        if len(work.unit_effects) == len(self._unit_effects):
            work.unit_effects[:] = self._unit_effects
        self._unit_effects = work.unit_effects
        held = (model.coefficients, model.level_effects, work.unit_effects, self.priors.scalars)
        trace = Trace(
            np.zeros((4, len(weights))),
            np.full((n_draws, n_terms, MAX_DEPTH), -1),
            *(np.zeros((n_draws, len(part))) for part in held),
        )
        most, thinning = max(8, int(_CELLS_A_CALL / work.values.size)), sweeps // max(n_draws, 1)
        for first in range(-discarded, sweeps, most):
            stop, state = min(first + most, sweeps), (self._menu, model, self.priors, work, trace)
            _advance(self._rng, *state, float(weights.sum()), first, stop, thinning)
            report(stop - first)
        sums = trace.sums[[2, 3, 0, 1] if problem.units else [0, 1]] / sweeps
        return Run(sums[::2], np.maximum(sums[1::2] - sums[::2] ** 2, 0), trace)
