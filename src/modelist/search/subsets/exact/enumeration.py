"""Score every model: by the tree kernels, or one by one where that is cheaper or necessary."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from modelist.common.arrays import Bools
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.search.subsets.exact.costs import seconds_a_model, seconds_alone
from modelist.search.subsets.exact.reservoir import Reservoir
from modelist.search.subsets.exact.subtrees import Subtrees, tree_batches
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.tally import Posterior, Tally, merge, tally_fits

_ROUND = 128  # batches in hand at a time
_MOST_THREADS = 12  # each holds a batch in memory, and more would wait on Python's share
_BATCH_SECONDS = 0.1  # between chances to interrupt
_QUICK_SECONDS = 0.01  # under this the tree saves nothing worth compiling it for


@dataclass(frozen=True)
class Listed:
    """A batch of models that are fitted one by one."""

    problem: SubsetProblem
    members: Bools

    def __len__(self) -> int:
        return len(self.members)

    def score(self, number: int, reservoir: Reservoir) -> Tally | None:
        """Tally the models and offer them to the reservoir; None if all are past the rank."""
        fits = self.problem.fit(self.members)
        scores = self.problem.log_posterior(self.members, fits)
        valid = np.isfinite(scores)
        if not valid.any():
            return None
        peak = scores.max()
        # The floor keeps a hopeless model in a list that has room for it.
        weights = np.exp(np.maximum(scores - peak, -700.0)) * valid
        reservoir.offer(number, peak, weights, lambda models: self.members[models])
        return tally_fits(self.problem, self.members[valid], fits.take(valid), scores[valid])


def enumerate_models(
    problem: SubsetProblem, given: Bools | None, n_kept: int, n_jobs: int
) -> Posterior:
    """The exact posterior over the valid models, or over those given."""
    count = problem.space.count(problem.space.root) if given is None else len(given)
    batches = enumerate(_batches(problem, given, count))
    reservoir = Reservoir(n_kept, problem.n_candidates)
    tallies: list[Tally] = []
    with progress("Scoring models", count) as advance:

        def score(numbered: tuple[int, Listed | Subtrees]) -> Tally | None:
            number, batch = numbered
            tally = batch.score(number, reservoir)
            advance(len(batch))
            return tally

        while in_hand := list(islice(batches, _ROUND)):
            threads = min(n_jobs, len(in_hand), _MOST_THREADS)
            tallies += filter(None, map_threads(score, in_hand, threads))
            tallies = [merge(tallies)] if tallies else []
    [tally] = tallies
    members, log_weights, shares = reservoir.contents()
    errors = np.zeros(problem.n_candidates)
    log_probabilities = log_weights - tally.log_mass
    return Posterior(tally, members, log_probabilities, shares, count, tally.inclusion, errors)


def _batches(
    problem: SubsetProblem, given: Bools | None, count: int
) -> Iterator[Listed | Subtrees]:
    space, alone = problem.space, seconds_alone(problem)
    most = max(2**20 // (problem.n_terms + problem.n_candidates), 64)
    most = min(most, 1 + int(_BATCH_SECONDS / alone))
    if given is not None:
        yield from (Listed(problem, given[first : first + most]) for first in range(0, count, most))
        return
    if (
        seconds_a_model(problem) < alone
        and count * alone > _QUICK_SECONDS
        and problem.tabled_prior is None
    ):
        yield from tree_batches(problem)
        return
    for branch, prefixes in space.split(space.root, space.empty_model(), most):
        step = most // space.count(branch)
        for first in range(0, len(prefixes), step):
            yield Listed(problem, space.models(branch, prefixes[first : first + step]))
