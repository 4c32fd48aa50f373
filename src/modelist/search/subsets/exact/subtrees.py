"""Score a batch of subtrees with the tree kernels."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.search.subsets.exact.costs import plan_tree
from modelist.search.subsets.exact.reservoir import Reservoir
from modelist.search.subsets.exact.tree import ascend, descend
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.space import Branch
from modelist.search.subsets.tally import Tally

_PLANNED_MODELS = 2**26  # batches are planned for this many at a time, which bounds the memory


def tree_batches(problem: SubsetProblem) -> Iterator["Subtrees"]:
    """Batches that hold every model once."""
    # glibc hands each batch's memory back to the system, and faulting it in again doubles the
    # time. It keeps up to twice the largest block that it has freed, so free one, untouched.
    np.empty(30 * 2**20, dtype=np.uint8)
    space, (n_lanes, batch_size, _) = problem.space, plan_tree(problem)
    for trunk, stems in space.split(space.root, space.empty_model(), _PLANNED_MODELS):
        for stem in stems:
            for branch, prefixes in space.split(trunk, stem[None], batch_size // n_lanes):
                # Lanes then agree on the wide candidates, and the best models tend to come first.
                ordered = prefixes[np.lexsort(~prefixes.T[::-1])]
                for first in range(0, len(ordered), n_lanes):
                    yield Subtrees(problem, branch, ordered[first : first + n_lanes])


class Subtrees:
    """The models that finish each of some prefixes, one prefix to a lane."""

    def __init__(self, problem: SubsetProblem, branch: Branch, prefixes: Bools) -> None:
        self._problem, self._branch, self._prefixes = problem, branch, prefixes
        self._chain = np.flatnonzero(prefixes.any(axis=0))
        self._n_chained = len(self._chain)  # also the node at which the prefixes are complete

    def __len__(self) -> int:
        return len(self._prefixes) * self._problem.space.count(self._branch)

    @cached_property
    def _steps(self) -> Ints:
        chain = np.column_stack((np.append(0, self._chain), np.arange(self._n_chained + 1)))
        subtree = self._problem.space.steps(self._branch)[:, :2] + np.array([0, self._n_chained])
        return np.concatenate((chain, subtree))

    def score(self, number: int, reservoir: Reservoir) -> Tally | None:
        """Tally the models and offer them to the reservoir; None if all are past the rank."""
        problem, n_lanes = self._problem, len(self._prefixes)
        ranks, unexplained, log_determinants, rows = self._fit()
        scores = self._log_posterior(ranks, unexplained, log_determinants)
        peak = float(scores.max())
        if peak == -np.inf:
            return None
        scores -= peak
        scores[scores < -600] = -np.inf  # subnormal numbers are slow, and count for nothing
        weights = np.exp(scores, out=scores)
        reservoir.offer(number, peak, weights[self._n_chained :].ravel(), self._decode)

        shrinkage = problem.evidence.shrinkage(ranks.ravel(), unexplained.ravel())
        factor, squared, spread = (part.reshape(-1, n_lanes) for part in shrinkage[:3])
        size = problem.n_terms + 2
        sums = np.zeros((self._branch.room + 1, size, size, n_lanes))
        below = np.zeros_like(weights)
        tree = (problem.starts, self._steps, self._n_chained)
        ascend(*tree, rows, weights, factor, squared, spread, sums, below)
        noise = float(weights.ravel() @ shrinkage.noise) / problem.evidence.n_rows
        return self._tally(peak, weights, below, sums[0].sum(axis=-1), noise)

    def _fit(self) -> tuple[Ints, Floats, Floats, Floats]:
        problem, steps, n_lanes = self._problem, self._steps, len(self._prefixes)
        size, shape = problem.n_terms + 1, (len(steps), n_lanes)
        taken = np.ones((self._n_chained + 2, n_lanes))
        taken[1:-1] = self._prefixes[:, self._chain].T
        factors = np.empty((self._branch.room + 1, size, size, n_lanes))
        triangle = problem.triangle.factor
        factors[0, : len(triangle)], factors[0, len(triangle) :] = triangle[..., None], 0.0
        cells = np.bincount(problem.owners, size - np.arange(size - 1), problem.n_candidates)
        rows = np.empty((int(cells[steps[1:, 0]].sum()), n_lanes))
        ranks, unexplained = np.zeros(shape, dtype=np.int64), np.zeros(shape)
        log_determinants = np.zeros(shape if problem.prior.dilution else (0, 0))
        descend(problem.starts, steps, taken, factors, ranks, unexplained, log_determinants, rows)
        return ranks, unexplained, log_determinants, rows

    def _log_posterior(self, ranks: Ints, unexplained: Floats, log_determinants: Floats) -> Floats:
        """Of each node in each lane. Ranks past the cap are lowered to it, and get no weight."""
        problem, first = self._problem, self._n_chained
        too_large = ranks > problem.max_rank
        ranks[too_large] = problem.max_rank
        scores = problem.evidence.log_evidence(ranks.ravel(), unexplained.ravel())
        scores = scores.reshape(ranks.shape)
        by_depth = problem.prior.by_size[self._sizes] + self._prefixes @ problem.log_odds
        scores[first:] += by_depth[self._steps[first:, 1] - first]
        if problem.log_odds.any():
            endings = problem.space.members(self._branch, np.arange(len(scores) - first))
            scores[first:] += (endings @ problem.log_odds)[:, None]
        if problem.prior.dilution:
            scores += problem.prior.dilution * log_determinants
        scores[too_large] = scores[:first] = -np.inf
        return scores

    @cached_property
    def _sizes(self) -> Ints:
        """A model's size, by its depth in the subtree and its lane."""
        return np.asarray(np.arange(self._branch.room + 1)[:, None] + self._prefixes.sum(1) - 1)

    def _decode(self, models: Ints) -> Bools:
        nodes, lanes = np.divmod(models, len(self._prefixes))
        return np.asarray(self._prefixes[lanes] | self._problem.space.members(self._branch, nodes))

    def _tally(
        self, peak: float, weights: Floats, below: Floats, sums: Floats, noise: float
    ) -> Tally:
        problem, first = self._problem, self._n_chained
        candidates, depths = self._steps[first:].T
        inclusion = below[first] @ self._prefixes
        by_node = below[first + 1 :] @ np.ones(len(self._prefixes))
        inclusion += np.bincount(candidates[1:], by_node, len(inclusion))
        by_depth = np.eye(self._branch.room + 1)[:, depths - first] @ weights[first:]
        sizes = np.bincount(self._sizes.ravel(), by_depth.ravel(), problem.max_size + 1)
        total, centres = sums[-1, 0], problem.centres
        means, products = sums[:-2, -1], sums[:-2, :-2]
        squares = np.diag(products)
        offset_square = 2 * centres @ products @ centres - centres**2 @ squares + noise
        moments = (np.append(means, centres @ means), np.append(squares, offset_square))
        return Tally(peak + np.log(total), *(part / total for part in (inclusion, sizes, *moments)))
