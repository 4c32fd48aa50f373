"""One Markov chain over subsets, and the moves that it makes."""

from abc import ABC, abstractmethod

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.layout import lineage
from modelist.search.subsets.mcmc.sweeps import BATCH, THINNING, Moves, run_sweeps
from modelist.search.subsets.mcmc.tableau import WORK, Tableau
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.tally import Tally, tally_fits
from modelist.terms.sparse import starts_of

_CLOSE = 0.9  # candidates this correlated are offered as substitutes for each other
_MAX_SUBSTITUTES = 3
_WIDE = 16  # trying a candidate costs the cube of its width, so wider ones are tried less often
_LONGEST_PERIOD = 16
_SWAPS = 32
_CALL_SECONDS = 0.005


def build_moves(problem: SubsetProblem) -> Moves:
    """Single flips; swaps of substitutes; and a candidate together with what it needs."""
    relatives = [list(parents) for parents in problem.parents]
    lineages = []
    for child, parents in enumerate(problem.parents):
        for parent in parents:
            relatives[parent].append(child)
        # An effect that shows only in an interaction could otherwise enter only after its parents.
        lineages += [[child, parent] for parent in parents]
        if len(needed := lineage(problem.parents, child)) > 2:
            lineages.append(sorted(needed))
    singles, swaps = [[c] for c in range(1, problem.n_candidates)], _substitutes(problem)
    is_swap = np.repeat([False, True, False], [len(singles), len(swaps), len(lineages)])
    return Moves(
        problem.prior.by_size,
        problem.log_odds,
        float(problem.prior.dilution),
        problem.max_size,
        problem.max_rank,
        _crowded_size(problem),
        np.minimum(1 + problem.widths**2 // _WIDE**2, _LONGEST_PERIOD),
        *_runs(relatives),
        *_runs(singles + swaps + lineages),
        is_swap,
    )


def _crowded_size(problem: SubsetProblem) -> int:
    """A size below which no cap binds. Swaps keep the size, so they may depend on it."""
    filled = problem.widths[0] + np.cumsum(np.sort(problem.widths[1:])[::-1])
    by_rank = int((filled <= problem.max_rank).sum())
    return max(min(problem.max_size, by_rank), 1)


def _runs(lists: list[list[int]]) -> tuple[Ints, Ints]:
    entries = np.array([entry for run in lists for entry in run], dtype=np.int64)
    return starts_of(np.array([len(run) for run in lists], dtype=np.int64)), entries


def _substitutes(problem: SubsetProblem) -> list[list[int]]:
    """Pairs of close candidates. Single flips pass between them only through both or neither."""
    owners, firsts = np.unique(problem.owners[problem.starts[1] :], return_index=True)
    if not len(owners):
        return []
    closeness = np.abs(problem.gram[problem.starts[1] : -1, problem.starts[1] : -1])
    closeness = np.maximum.reduceat(np.maximum.reduceat(closeness, firsts), firsts, axis=1)
    # Rounding and looking only at later candidates link any number of copies in one chain.
    closeness = np.triu(closeness.round(6), 1)
    pairs = []
    for one in np.flatnonzero(closeness.max(axis=1) > _CLOSE).tolist():
        nearest = np.argsort(-closeness[one], kind="stable")[:_MAX_SUBSTITUTES].tolist()
        pairs += [
            owners[[one, other]].tolist() for other in nearest if closeness[one, other] > _CLOSE
        ]
    return pairs


class SubsetChain(ABC):
    """A chain from a random model. It keeps batch means, packed draws and tallies of its draws."""

    burn_in: int  # in batches
    least_sweeps: int  # over all chains, before the error is trusted

    def __init__(self, problem: SubsetProblem, moves: Moves, rng: np.random.Generator) -> None:
        self._problem, self._moves, self._rng = problem, moves, rng
        n_free = problem.n_candidates - 1
        n_swaps = min(n_free, _SWAPS) if moves.crowded < n_free else 0
        self._n_moves, self._n_sweeps = len(moves.is_swap) + n_swaps, 0
        self.batches: list[Floats] = []
        self.draws: list[np.ndarray] = []
        self.scores: list[Floats] = []
        self.tallies: list[Tally] = []

    @property
    @abstractmethod
    def seconds(self) -> float:
        """The work so far. It is counted, not timed, so every machine stops at the same sweep."""

    @abstractmethod
    def _sweep(self, uniforms: Floats, sums: Floats, drawn: Bools) -> Fits:
        """Fill the arrays as `run_sweeps` does, and give the fits of the drawn models."""

    def _first_model(self) -> Bools:
        problem, members = self._problem, self._problem.space.empty_model()[0]
        wanted = self._rng.integers(min(problem.max_size, 20) + 1)
        for candidate in self._rng.permutation(np.arange(1, problem.n_candidates))[:wanted]:
            larger = problem.extended(members, candidate)
            if larger.sum() - 1 <= problem.max_size and larger @ problem.widths <= problem.max_rank:
                members = larger
        return np.asarray(members)

    def run(self, n_sweeps: int) -> None:
        """Make this many more sweeps, in whole batches, after a burn-in if these are the first."""
        if not self.batches:
            self._advance(self.burn_in, keep=False)
        n_batches = -(-n_sweeps // BATCH)
        while n_batches:
            count = int(np.clip(_CALL_SECONDS / self.sweep_seconds / BATCH, 1, n_batches))
            self._advance(count, keep=True)
            n_batches -= count

    @property
    def sweep_seconds(self) -> float:
        return self.seconds / self._n_sweeps

    def _advance(self, n_batches: int, keep: bool) -> None:
        problem, n_sweeps = self._problem, n_batches * BATCH
        sums = np.zeros((2, n_batches, problem.n_candidates))
        members = np.zeros((n_sweeps // THINNING, problem.n_candidates), dtype=bool)
        fits = self._sweep(self._rng.random((n_sweeps, self._n_moves)), sums, members)
        self._n_sweeps += n_sweeps
        if keep:
            self.batches.append(sums / BATCH)
            self.draws.append(np.packbits(members, axis=1))
            self.scores.append(problem.log_posterior(members, fits))
            self.tallies.append(tally_fits(problem, members, fits, np.zeros(len(members))))


class TableauChain(SubsetChain):
    """For plain least squares, where a move is scored in constant time."""

    burn_in, least_sweeps = 4, 2**14

    def __init__(
        self, problem: SubsetProblem, moves: Moves, rng: np.random.Generator, gram: Floats
    ) -> None:
        super().__init__(problem, moves, rng)
        self._state = Tableau.empty(gram, problem.starts, problem.max_rank)
        self._state.members[:] = self._first_model()

    @property
    def seconds(self) -> float:
        return 1e-9 * float(self._state.totals[WORK] + 25 * self._n_moves * self._n_sweeps)

    def _sweep(self, uniforms: Floats, sums: Floats, drawn: Bools) -> Fits:
        problem, state, evidence = self._problem, self._state, self._problem.evidence
        start, work = state.members.copy(), state.totals[WORK]
        while True:
            unprepared, fits = evidence.by_rank == -np.inf, Fits.zeros(len(drawn), problem.n_terms)
            run_sweeps(state, self._moves, evidence, problem.centres, uniforms, sums, drawn, fits)
            if not (state.asked & unprepared).any():
                return fits
            # The same sweeps again, so that no result depends on what was prepared when.
            evidence.prepare(np.flatnonzero(state.asked))
            state.members[:], state.totals[WORK], sums[:] = start, work, 0.0
