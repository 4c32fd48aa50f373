"""Count, split and list the valid subsets, without visiting them one by one."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Ints

# Under heredity, counting stops at this many models, or after this many branches.
COUNTLESS = 2**40
_MAX_COUNTED = 200_000


class Branch(NamedTuple):
    """The ways to finish a model: a bit for each candidate still open, and how many may enter."""

    open: int
    room: int


class Space:
    """All subsets of at most `max_size` candidates in which each candidate has its parents.

    Candidate 0 is in every model and is not counted. Parents come before their children.
    """

    def __init__(self, parents: Sequence[Sequence[int]], max_size: int) -> None:
        self.n_candidates = len(parents)
        self._descendants = [1 << candidate for candidate in range(len(parents))]
        self._has_children = 0
        for child in reversed(range(len(parents))):
            for parent in parents[child]:
                self._descendants[parent] |= self._descendants[child]
                self._has_children |= 1 << parent
        self.root = self._branch((1 << len(parents)) - 2, max_size)
        self._n_counted = 0
        self.count = cache(self._count)
        self.steps = lru_cache(maxsize=512)(self._steps)

    def count_text(self) -> str:
        """The number of valid models, for a message."""
        count = self.count(self.root)
        if self._has_children and count >= COUNTLESS:
            return "countless"
        power = f"2^{count.bit_length() - 1} = " if count.bit_count() == 1 and count > 1e6 else ""
        return power + (f"{count:,}" if count < 1e18 else f"{Decimal(count):.2e}")

    def split(self, branch: Branch, prefixes: Bools, most: int) -> Iterator[tuple[Branch, Bools]]:
        """Decide leading candidates until no branch holds over `most` models.

        Each branch comes with all the partial models, as rows, that it finishes.
        """
        pending = {branch: [prefixes]}
        while pending:
            # Branches that reach the same state by different routes must meet before they split.
            branch = max(pending, key=lambda waiting: waiting.open.bit_count())
            prefixes = np.concatenate(pending.pop(branch))
            if self.count(branch) <= most:
                yield branch, prefixes
                continue
            candidate, taken, skipped = self._decide(branch)
            extended = prefixes.copy()
            extended[:, candidate] = True
            pending.setdefault(skipped, []).append(prefixes)
            pending.setdefault(taken, []).append(extended)

    def empty_model(self) -> Bools:
        """One row that holds only the forced candidate."""
        return np.eye(1, self.n_candidates, dtype=bool)

    def members(self, branch: Branch, nodes: Ints) -> Bools:
        """The candidates that the branch's nodes add. Node 0 adds none; node i is step i - 1."""
        steps = self.steps(branch)
        candidates = np.append(0, steps[:, 0])
        above = np.append(0, (np.arange(1, len(steps) + 1) - steps[:, 2]) * (steps[:, 1] > 1))
        members = np.zeros((len(nodes), self.n_candidates), dtype=bool)
        cells, row_starts = members.ravel(), np.arange(0, members.size, self.n_candidates)
        for _ in range(branch.room):
            cells[row_starts + candidates[nodes]] = True
            nodes = above[nodes]
        members[:, 0] = False  # where a path that had already reached the root left its mark
        return members

    def models(self, branch: Branch, prefixes: Bools) -> Bools:
        """Every model that finishes one of the prefixes."""
        endings = self.members(branch, np.arange(self.count(branch)))
        return np.asarray(prefixes[:, None] | endings).reshape(-1, self.n_candidates)

    def _count(self, branch: Branch) -> int:
        if not branch.open & self._has_children:
            n_open = branch.open.bit_count()
            if branch.room == n_open:
                return 1 << n_open
            return sum(comb(n_open, size) for size in range(branch.room + 1))
        total = 1
        # Small branches first, so that a huge space is known as one before the calls nest deeply.
        for _, taken in reversed(list(self._children(branch))):
            total += self.count(taken)
            self._n_counted += 1
            if total >= COUNTLESS or self._n_counted > _MAX_COUNTED:
                return COUNTLESS
        return total

    def _steps(self, branch: Branch) -> Ints:
        """(candidate, depth, distance back to the parent) for each model but the empty one."""
        blocks = [np.zeros((0, 3), dtype=np.int64)]
        for candidate, taken in self._children(branch):
            below = self.steps(taken) + np.array([0, 1, 0])
            children = np.flatnonzero(below[:, 1] == 2)
            below[children, 2] = children + 1
            blocks += [np.array([[candidate, 1, 0]]), below]
        return np.concatenate(blocks)

    def _children(self, branch: Branch) -> Iterator[tuple[int, Branch]]:
        """Each candidate that may enter next, with what is open after it."""
        while branch.room:
            candidate, taken, branch = self._decide(branch)
            yield candidate, taken

    def _decide(self, branch: Branch) -> tuple[int, Branch, Branch]:
        """The first open candidate, and the branches with it and without it."""
        first = branch.open & -branch.open
        candidate = first.bit_length() - 1
        taken = self._branch(branch.open ^ first, branch.room - 1)
        return (
            candidate,
            taken,
            self._branch(branch.open & ~self._descendants[candidate], branch.room),
        )

    @staticmethod
    def _branch(candidates: int, room: int) -> Branch:
        """One spelling for each set of endings, so that equal branches merge."""
        return Branch(candidates if room else 0, min(room, candidates.bit_count()))
