"""The chain for models that must each be fitted in full. It makes the same moves as `sweeps`.

A model is an integer with a bit for each candidate, and is scored only once. A call to the fitter
costs more than a small fit, so the flips that come next are scored in the same call.
"""

import math
from itertools import islice

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.mcmc.chains import SubsetChain
from modelist.search.subsets.mcmc.sweeps import BATCH, MOST_ACCEPTANCE, THINNING, Moves
from modelist.search.subsets.problem import SubsetProblem

_CALL_SECONDS, _MOVE_SECONDS = 2e-4, 1e-6
_MOST_SCORED = 2**21


class RefittingChain(SubsetChain):
    burn_in, least_sweeps = 1, 2**11

    def __init__(
        self,
        problem: SubsetProblem,
        moves: Moves,
        rng: np.random.Generator,
        scored: dict[int, float],
    ) -> None:
        super().__init__(problem, moves, rng)
        self._scored, self._fitting, self._fit_seconds, self._n_accepted = scored, 0.0, 1e-5, 1
        runs = np.split(moves.moved, moves.move_starts[1:-1])
        self._masks = [sum(1 << candidate for candidate in run.tolist()) for run in runs]
        self._needs = [
            (1 << c, sum(1 << p for p in set(own))) for c, own in enumerate(problem.parents) if own
        ]
        self._model = sum(1 << c for c in np.flatnonzero(self._first_model()).tolist())
        self._score([self._model])
        self._current = scored[self._model]

    @property
    def seconds(self) -> float:
        return self._fitting + _MOVE_SECONDS * self._n_moves * self._n_sweeps

    def _sweep(self, uniforms: Floats, sums: Floats, drawn: Bools) -> Fits:
        n_free, models = self._problem.n_candidates - 1, []
        flips, others = self._masks[:n_free], self._masks[n_free:]
        for turn, line in enumerate(uniforms.tolist()):
            chances, states = [], []
            for place, flip in enumerate(flips):
                states.append(was_in := self._model & flip > 0)
                odds = self._try(flip, line[place], place + 1)
                chances.append((1.0 if was_in else odds) / (1 + odds))
            sums[:, turn // BATCH, 1:] += np.array([chances, states])
            for place, move in enumerate(others, n_free):
                is_swap = self._moves.is_swap[place]
                if (self._model & move).bit_count() == 1 if is_swap else turn % THINNING == 0:
                    self._try(move, line[place], n_free)
            if self._moves.crowded <= self._model.bit_count() - 1 < n_free:
                for uniform in line[len(self._masks) :]:
                    self._swap(flips, uniform)
            if turn % THINNING == 0:
                models.append(self._model)
        drawn[:] = self._flags(models)
        _, firsts, copies = np.unique(np.array(models, object), True, True)
        return self._fit(drawn[firsts]).take(copies)

    def _swap(self, flips: list[int], uniform: float) -> None:
        present = [flip for flip in flips if self._model & flip]
        absent = [flip for flip in flips if not self._model & flip]
        choice, uniform = divmod(uniform * len(present) * len(absent), 1)
        leaving, entering = divmod(int(choice), len(absent))
        self._try(present[leaving] | absent[entering], uniform, len(flips))

    def _try(self, move: int, uniform: float, next_flip: int) -> float:
        """Switch some candidates by the Metropolis rule, and return the posterior odds of it."""
        proposed = self._model ^ move
        if proposed not in self._scored:
            # A longer look ahead saves calls, and wastes fits once a flip is accepted.
            rate = self._n_accepted / (self._n_moves * (self._n_sweeps + BATCH))
            count = int(min(math.sqrt(2 * _CALL_SECONDS / self._fit_seconds / rate), 64))
            flips = islice(self._masks, next_flip, self._problem.n_candidates - 1)
            self._score([proposed, *(self._model ^ flip for flip in islice(flips, count))])
        score = self._scored[proposed]
        odds = math.exp(min(score - self._current, 700.0))
        if uniform < MOST_ACCEPTANCE * min(odds, 1.0):
            self._model, self._current, self._n_accepted = proposed, score, self._n_accepted + 1
        return odds

    def _score(self, models: list[int]) -> None:
        if len(self._scored) > _MOST_SCORED:
            self._scored.clear()
        new = [model for model in models if model not in self._scored]
        self._scored.update(dict.fromkeys(new, -math.inf))
        if valid := list(filter(self._is_valid, new)):
            members = self._flags(valid)
            scores = self._problem.log_posterior(members, self._fit(members))
            self._scored.update(zip(valid, scores.tolist(), strict=True))

    def _is_valid(self, model: int) -> bool:
        orphans = (model & child and ~model & parents for child, parents in self._needs)
        return model.bit_count() - 1 <= self._problem.max_size and not any(orphans)

    def _fit(self, members: Bools) -> Fits:
        fits = self._problem.fit(members)
        self._fit_seconds = self._problem.fitter.seconds(
            np.count_nonzero(fits.leverages) / len(members)
        )
        self._fitting += _CALL_SECONDS + len(members) * self._fit_seconds
        return fits

    def _flags(self, models: list[int]) -> Bools:
        count = self._problem.n_candidates
        packed = b"".join(model.to_bytes(-(-count // 8), "little") for model in models)
        rows = np.frombuffer(packed, np.uint8).reshape(len(models), -1)
        return np.unpackbits(rows, axis=1, count=count, bitorder="little").view(bool)
