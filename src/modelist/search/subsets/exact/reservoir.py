"""Keep the best of a stream of models, and a sample that stands for the rest.

The best models alone would make intervals too narrow wherever the posterior is spread thin. The
rest are drawn by priority sampling (Duffield, Lund and Thorup, 2007): a model's priority is its
weight over a uniform number, and a kept model lighter than the first priority left out stands
for that much weight.
"""

import threading
from collections.abc import Callable

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.search.subsets.tally import head_count

_LEAST_UNIFORM = 1e-9


def _largest(values: Floats, count: int) -> tuple[Bools, float]:
    """Flag the `count` largest values, with ties, and give the least of them."""
    floor = float(np.partition(values, -count)[-count]) if len(values) >= count else -np.inf
    return values >= floor, floor


class Reservoir:
    """Threads may share one. What it keeps does not depend on the order of the offers."""

    def __init__(self, n_kept: int, n_candidates: int) -> None:
        self._n_kept = n_kept
        self._members = np.zeros((0, n_candidates), dtype=bool)
        self._scores: Floats = np.zeros((2, 0))  # log weights, then log priorities
        self._floors = np.full(2, -np.inf)
        self._lock = threading.Lock()

    def offer(
        self, number: int, peak: float, weights: Floats, decode: Callable[[Ints], Bools]
    ) -> None:
        """Offer batch `number`, whose models weigh exp(peak) times `weights`, at most 1 each."""
        least, bar = np.exp(np.minimum(self._floors - peak - 1e-9, 100.0))
        if min(least, bar * _LEAST_UNIFORM) > 1:
            return
        # The seed is fixed, so that an exact search gives the same list every time.
        uniforms = np.random.default_rng(number).random(len(weights))
        uniforms += _LEAST_UNIFORM
        models = np.flatnonzero((weights > least) | (weights > bar * uniforms))
        if not len(models):
            return
        scores = np.log([weights[models], weights[models] / uniforms[models]]) + peak
        leading, _ = self._contenders(scores)
        if len(leading):
            members = decode(models[leading])
            with self._lock:
                self._members = np.concatenate((self._members, members))
                self._scores = np.hstack((self._scores, scores[:, leading]))
                if len(self._members) > 1.5 * self._n_kept:
                    leading, self._floors = self._contenders(self._scores)
                    self._members, self._scores = self._members[leading], self._scores[:, leading]

    def _contenders(self, scores: Floats) -> tuple[Ints, Floats]:
        heavy, least = _largest(scores[0], head_count(self._n_kept))
        drawn, bar = _largest(scores[1], self._n_kept + 1)
        return np.flatnonzero(heavy | drawn), np.array([least, bar])

    def contents(self) -> tuple[Bools, Floats, Floats]:
        """The models, best first, with their log weights and their shares of the rest."""
        log_weights, priorities = self._scores
        order = np.lexsort((-priorities, -log_weights))
        head, rest = np.split(order, [head_count(self._n_kept)])
        rest = rest[np.argsort(-priorities[rest])]
        drawn, left = np.split(rest, [self._n_kept - len(head)])
        bar = priorities[left[0]] if len(left) else -np.inf
        kept = order[np.isin(order, np.concatenate((head, drawn)))]
        stands_in = (log_weights[kept] < bar) & (np.arange(len(kept)) >= len(head))
        return self._members[kept], log_weights[kept], stands_in / max(stands_in.sum(), 1)
