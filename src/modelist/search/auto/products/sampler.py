"""Run the chains, and gather their draws into one list."""

from dataclasses import replace
from functools import partial

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.fitted.group import ModelGroup
from modelist.search.auto.members import HeldOut, Member
from modelist.search.auto.problem import N_FOLDS, Problem, RunAll
from modelist.search.auto.products.chain import Chain, Run, Trace
from modelist.search.auto.products.menu import Menu, build_menu
from modelist.search.auto.products.screening import WIDE, likely_features
from modelist.search.auto.products.state import INTERCEPT, MAX_DEPTH, NOISE, UNIT_RATIO
from modelist.search.auto.units import drawn_group
from modelist.terms.atoms import Atoms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows, starts_of

_NAME = "sampled products"
# The sweeps that each stage discards and then records, at effort 1.
_WARM_UP, _HELD_OUT, _KEPT = (60, 30), (10, 60), (20, 150)
# Past so many rows, the lists that grow gain more from the time than further sweeps would.
_LONG, _LONG_DISCRETE = 1_500, 10_000  # a discrete family's chains mix more slowly
_DRAWS = 16  # from each chain
_RESISTANT_ROUNDS, _RESISTANT_SWEEPS, _RESISTANT_DOF = 8, 16, 4.0


class Sampler:
    """One chain for each fold, in three stages.

    A chain leaves its fold out while it warms up, and again once the noise is known, which
    measures the held-out error at little cost. It takes in every row before any draw is kept.
    """

    def __init__(self, problem: Problem, run_all: RunAll, rng: np.random.Generator) -> None:
        order, n_rows = problem.column_order, len(problem.z)
        n_knots = 96 if len(order) <= 2 else 48 if len(order) <= 100 else 16
        self._menu, self._atoms = build_menu(problem.rows, order, n_knots)
        self._n_terms = int(np.clip(5 * np.sqrt(n_rows), 80, 200))
        self._chains = [Chain(self._menu, self._n_terms, own) for own in rng.spawn(N_FOLDS)]
        self._run_all, self._rng = run_all, rng

    def _run(
        self, problem: Problem, fold: int, stage: tuple[float, float], n_draws: int = 0
    ) -> Run:
        """One stage of one chain, which reports a third of its progress."""
        enough = _LONG_DISCRETE if problem.counts else _LONG
        pace = problem.effort * float(np.clip(np.sqrt(enough / len(problem.z)), 0.4, 1))
        discarded, sweeps = (max(2, round(part * pace)) for part in stage)
        sweeps, weights = max(sweeps, n_draws), problem.rows.weights
        if not n_draws:
            weights = weights * ~problem.left_out(fold)

        def report(done: float) -> None:
            problem.advance(done / (discarded + sweeps) / 3)

        return self._chains[fold].run(problem, weights, report, discarded, sweeps, n_draws)

    def _held_out(self, problem: Problem, runs: list[Run]) -> tuple[Floats, Floats]:
        """Each case's prediction and variance, from the chain that left it out."""
        places = problem.case_folds, problem.new_unit * 1, problem.cases
        means = np.array([run.means for run in runs])[places]
        variances = np.array([run.variances for run in runs])[places]
        return problem.predictions(
            means, variances + problem.new_unit * self._unit_ratio
        ), variances

    @property
    def _unit_ratio(self) -> float:
        """The variance of the units' effects over that of the noise, as the chains now have it."""
        return float(np.median([chain.priors.scalars[UNIT_RATIO] for chain in self._chains]))

    def warm_up(self, problem: Problem) -> tuple[Problem, HeldOut]:
        """The problem with the chains' η, held out at checked rows, and ρ; and their cases."""

        def run(fold: int) -> Run:
            # Among many columns a chain takes longer to come upon those that matter.
            discarded = _WARM_UP[0] * np.clip(len(self._menu.curved) / WIDE, 1, 6)
            hints = self._chains[fold].priors.hints
            hints[:] = likely_features(self._menu, problem, fold)
            found = self._run(problem, fold, (discarded, _WARM_UP[1]))
            hints[:] = 0
            return found

        runs = self._run_all([partial(run, fold) for fold in range(N_FOLDS)])
        held_out, variances = self._held_out(problem, runs)
        eta = np.mean([run.means[0] for run in runs], axis=0)
        eta[problem.checked] = problem.z_of(held_out)[~problem.new_unit]
        units = problem.units and problem.units._replace(ratio=self._unit_ratio)
        return replace(problem, eta=eta, units=units), HeldOut(held_out, variances)

    def sample(self, problem: Problem) -> tuple[Member, float]:
        """The list, and the variance between the chains' predictions."""
        effects = len(self._menu.level_atoms) + (problem.units.size if problem.units else 0)
        most = 2_000_000 // (N_FOLDS * (self._n_terms + effects))
        n_draws = int(np.clip(_DRAWS * np.sqrt(problem.effort), 4, max(most, 4)))

        def run(fold: int) -> tuple[Run, Run]:
            return self._run(problem, fold, _HELD_OUT), self._run(problem, fold, _KEPT, n_draws)

        checks, runs = zip(
            *self._run_all([partial(run, fold) for fold in range(N_FOLDS)]), strict=True
        )
        held_out, variances = self._held_out(problem, list(checks))
        fits = np.array([run.means for run in runs])[:, problem.new_unit * 1, problem.cases]
        between = problem.predictions(fits).var(axis=0, ddof=1)
        trace = Trace(*map(np.concatenate, zip(*(run.trace for run in runs), strict=True)))
        spread = float(problem.case_weights @ between)
        # Each case was predicted by one chain, whose own wandering the average of all loses.
        wander = min(spread / problem.mean_square(held_out), 0.3)
        build = partial(self._group, problem, trace)
        return Member(held_out, variances, _NAME, len(trace.atoms), build, wander=wander), spread

    def resistant_fit(self, problem: Problem) -> Floats:
        """A short chain's fit to z, with Student-t noise that resists outliers."""
        chain = Chain(self._menu, self._n_terms, self._rng.spawn(1)[0])
        fitted = np.full(len(problem.z), np.median(problem.z))
        for _ in range(_RESISTANT_ROUNDS):
            squares = (problem.z - fitted) ** 2
            typical = max(np.quantile(squares, 0.68), 1e-6)
            trust = (_RESISTANT_DOF + 1) / (_RESISTANT_DOF + squares / typical)
            tempered, report = replace(problem, precisions=trust), lambda _: problem.advance(0)
            fitted = chain.run(tempered, problem.rows.weights, report, 0, _RESISTANT_SWEEPS).means[
                0
            ]
        return fitted

    def _group(self, problem: Problem, trace: Trace) -> ModelGroup:
        terms, coefficients = _pack(trace, self._menu, self._atoms)
        intercepts, noises, ratios = trace.scalars[:, [INTERCEPT, NOISE, UNIT_RATIO]].T.copy()
        parts = intercepts, coefficients, np.sqrt(noises), trace.unit_effects, ratios
        return drawn_group(problem, _NAME, terms, *parts)


def _pack(trace: Trace, menu: Menu, atoms: Atoms) -> tuple[ProductTerms, SparseRows]:
    """The distinct terms of all the draws, and each draw's coefficients over them."""
    levels = np.full((*trace.level_effects.shape, MAX_DEPTH), -1)
    levels[..., 0] = menu.level_atoms
    products = np.concatenate((trace.atoms, levels), axis=1)
    active = products[..., 0] >= 0
    values = np.hstack((trace.coefficients, trace.level_effects))[active]
    distinct, indices = _distinct_rows(np.sort(products[active], axis=1), len(atoms) + 1)
    used, members = np.unique(distinct[distinct >= 0], return_inverse=True)
    terms = ProductTerms(atoms.take(used), starts_of((distinct >= 0).sum(axis=1)), members)
    return terms, SparseRows(starts_of(active.sum(axis=1)), indices, values, len(terms))


def _distinct_rows(rows: Ints, base: int) -> tuple[Ints, Ints]:
    """As `np.unique(rows, axis=0)` with the inverse, which is ten times slower."""
    keys = np.zeros(len(rows), dtype=np.int64)
    for first, second in zip(rows.T[::2] + 1, rows.T[1::2] + 1, strict=True):
        pairs = np.unique(first * base + second, return_inverse=True)[1]
        keys = keys * len(rows) + pairs
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], inverse
