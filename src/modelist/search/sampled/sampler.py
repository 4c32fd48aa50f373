"""Run the chains, and gather their draws into one list."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.fitted.group import ModelGroup
from modelist.fitted.target import TargetScale
from modelist.search.bends import bent_scale, in_user_units, smeared
from modelist.search.candidates import N_FOLDS, Candidate, Problem
from modelist.search.sampled.chain import Chain, Draw
from modelist.search.sampled.hints import WIDE, likely_features
from modelist.search.sampled.menu import Menu, build_menu, padded
from modelist.search.sampled.state import MAX_DEPTH
from modelist.terms.atoms import Atoms
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows, starts_of

NAME = "sampled products"
_WARM_UP, _HELD_OUT, _SETTLING, _KEPT = 100, 60, 20, 150  # sweeps of each chain, at effort 1
_BEND_SHARES, _LEAST_BEND = (0.15, 0.9), 0.7
_DRAWS = 30  # from each chain
_PILOT_ROUNDS, _PILOT_SWEEPS, _PILOT_DOF = 8, 16, 4.0


class ChainResult(NamedTuple):
    """One chain's predictions for its fold while it left that out, then its fit to every row."""

    held_out: Floats
    variances: Floats
    fitted: Floats
    draws: list[Draw]


class Sampler:
    """One chain for each fold. It leaves its fold out while it warms up, which measures the
    held-out error at little cost, and then takes in every row before any draw is kept.
    """

    def __init__(self, problem: Problem, bend: float = 0.0) -> None:
        """If `bend`, a warp of the target, is strong, the chains take turns at two shares of it."""
        self._problem = problem
        shares = _BEND_SHARES if abs(bend) > _LEAST_BEND else (0.0,)
        self._scales = [bent_scale(problem, share * bend) for share in shares]
        self._targets = [scale.forward(problem.z) for scale in self._scales]
        order = problem.column_order
        n_knots = 96 if len(order) <= 2 else 48 if len(order) <= 100 else 16
        self._menu, self._atoms = build_menu(problem.training.table, order, n_knots)
        self._weights = padded(problem.training.weights)
        self._n_terms = int(np.clip(5 * np.sqrt(len(problem.z)), 80, 200))

    def _sweeps(self, standard: float) -> int:
        """Few rows make a sweep cheap, so they get more. Very many outgrow the CPU's cache."""
        n_rows = len(self._problem.z)
        cheapness = np.clip(np.sqrt(700 / n_rows), 1, 2) * np.clip((2e4 / n_rows) ** 0.2, 0.7, 1)
        return max(2, round(standard * cheapness * self._problem.effort))

    @property
    def _n_draws(self) -> int:
        most = 2_000_000 // (N_FOLDS * (self._n_terms + len(self._menu.level_atoms)))
        return int(np.clip(_DRAWS * np.sqrt(self._problem.effort), 4, max(most, 4)))

    @property
    def _thinning(self) -> int:
        return max(1, self._sweeps(_KEPT) // self._n_draws)

    def run_chain(self, fold: int, rng: np.random.Generator) -> ChainResult:
        """Run one chain, reporting its progress in parts that add up to 1."""
        # Among many columns a chain takes longer to come upon those that matter.
        warm_up = _WARM_UP * np.clip(len(self._menu.curved) / WIDE, 1, 4)
        stages = [self._sweeps(sweeps) for sweeps in (warm_up, _HELD_OUT, _SETTLING)]
        total = sum(stages) + self._n_draws * self._thinning

        def report(sweeps: float) -> None:
            self._problem.advance(sweeps / total)

        left_out = self._problem.checked[self._problem.folds == fold]
        weights = self._weights.copy()
        weights[left_out] = 0
        z = padded(self._targets[fold % len(self._targets)])
        chain = Chain(self._menu, z, weights, self._n_terms, rng)
        chain.hint(likely_features(self._menu, z, weights))
        chain.run(stages[0], report)
        chain.hint(0)
        held_out, variances = chain.run(stages[1], report)
        chain.reweigh(self._weights)
        chain.run(stages[2], report)
        fitted, draws = np.zeros(len(self._problem.checked)), []
        for _ in range(self._n_draws):
            fitted += chain.run(self._thinning, report)[0][self._problem.checked] / self._n_draws
            draws.append(chain.draw())
        return ChainResult(held_out[left_out], variances[left_out], fitted, draws)

    def resistant_fit(self, rng: np.random.Generator) -> Floats:
        """A short chain's fit to `Problem.z`, with Student-t noise that resists outliers."""
        z, n_rows = padded(self._problem.z), len(self._problem.z)
        chain = Chain(self._menu, z, self._weights, self._n_terms, rng)
        fitted = np.full(len(z), np.median(z[:n_rows]))
        for _ in range(_PILOT_ROUNDS):
            squares = (z - fitted) ** 2
            typical = max(np.quantile(squares[:n_rows], 0.68), 1e-6)
            trust = (_PILOT_DOF + 1) / (_PILOT_DOF + squares / typical)
            chain.reweigh(self._weights * trust, self._problem.training.count)
            fitted = chain.run(_PILOT_SWEEPS, lambda sweeps: self._problem.advance(0))[0]
        return fitted[:n_rows]

    def gather(self, results: list[ChainResult]) -> Candidate:
        """Join the chains, one for each fold in order."""
        problem = self._problem
        held_out, variances = np.empty((2, len(problem.checked)))
        for fold, result in enumerate(results):
            held_out[problem.folds == fold] = result.held_out
            variances[problem.folds == fold] = result.variances
        groups, fits, turns = [], [], len(self._scales)
        for turn, (scale, z) in enumerate(zip(self._scales, self._targets, strict=True)):
            own = problem.folds % turns == turn
            scale = smeared(scale, (z[problem.checked] - held_out)[own], problem.shares[own])
            held_out[own] = problem.bounded(scale.expected(held_out[own]))
            variances[own] *= scale.slope(held_out[own]) ** 2
            fits += [problem.bounded(scale.expected(r.fitted)) for r in results[turn::turns]]
            groups.append(self._group([d for r in results[turn::turns] for d in r.draws], scale))
        between = float(problem.shares @ np.var(fits, axis=0, ddof=1))
        n_draws = sum(map(len, groups))
        return Candidate(
            groups=tuple(groups),
            weights=np.full(n_draws, 1 / n_draws),
            held_out=held_out,
            variances=variances,
            optimism=problem.averaging_gain(between, held_out),
            chain_spread=float(np.sqrt(between)),
        )

    def _group(self, draws: list[Draw], scale: TargetScale) -> ModelGroup:
        terms, coefficients = _pack(draws, self._menu, self._atoms)
        return ModelGroup(
            name=NAME,
            terms=terms,
            intercepts=np.array([draw.intercept for draw in draws]),
            coefficients=coefficients,
            noise=np.array([draw.noise for draw in draws]),
            dof=np.full(len(draws), np.inf),
            spread=None,
            target=in_user_units(self._problem, scale),
        )


def _pack(draws: list[Draw], menu: Menu, atoms: Atoms) -> tuple[ProductTerms, SparseRows]:
    """The distinct terms of all the draws, and each draw's coefficients over them."""
    levels = np.full((len(menu.level_atoms), MAX_DEPTH), -1)
    levels[:, 0] = menu.level_atoms
    products = np.sort(np.concatenate([part for d in draws for part in (d.atoms, levels)]), axis=1)
    values = np.concatenate([part for d in draws for part in (d.coefficients, d.level_effects)])
    distinct, indices = _distinct_rows(products, len(atoms) + 1)
    used, members = np.unique(distinct[distinct >= 0], return_inverse=True)
    terms = ProductTerms(atoms.take(used), starts_of((distinct >= 0).sum(axis=1)), members)
    sizes = np.array([len(draw.coefficients) + len(levels) for draw in draws])
    return terms, SparseRows(starts_of(sizes), indices, values, len(terms))


def _distinct_rows(rows: Ints, base: int) -> tuple[Ints, Ints]:
    """As `np.unique(rows, axis=0)` with the inverse, which is ten times slower."""
    keys = np.zeros(len(rows), dtype=np.int64)
    for first, second in zip(rows.T[::2] + 1, rows.T[1::2] + 1, strict=True):
        pairs = np.unique(first * base + second, return_inverse=True)[1]
        keys = keys * len(rows) + pairs
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], inverse
