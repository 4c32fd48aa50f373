"""Boosted trees, as a learner."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.auto.bagged.bagging import N_KEPT, Learner, Method
from modelist.search.auto.bagged.loss import Loss
from modelist.search.auto.bagged.tree_kernel import DEPTH, N_CODES, Codes, Nodes, Room, boost
from modelist.search.auto.problem import N_FOLDS, snap
from modelist.terms.sparse import starts_of
from modelist.terms.trees import TreeTerms

_TREES_A_ROUND = 4  # after which the loss is expanded afresh
_FEATURES_A_LEVEL = 4
_TEMPERING = 0.3  # of the sum of a feature's squared gains, which sets its odds


class Booster(Learner):
    """It looks most often at the features whose splits have gained most."""

    def __init__(self, trees: "Trees", loss: Loss, rng: np.random.Generator) -> None:
        self.loss, self._trees, self._rng = loss, trees, rng
        self.rounds: list[Nodes] = []
        self._uses = np.zeros(len(trees.coding[0].sizes))

    def train(self, rounds: int) -> None:
        loss, uses, room = self.loss, self._uses, Room.of(len(self.loss.fit))
        for _ in range(rounds):
            self._trees.problem.advance(0)
            odds = (uses + uses.mean() / 20 + 1e-300) ** _TEMPERING
            waits = self._rng.exponential(size=(_TREES_A_ROUND, DEPTH, len(uses))) / odds
            tried = waits.argsort()[..., :_FEATURES_A_LEVEL].copy()
            shape = _TREES_A_ROUND, 2 ** (DEPTH + 1)
            nodes = Nodes(*np.zeros((3, *shape), dtype=np.int16), *np.zeros((2, *shape)))
            pulls, curvatures = loss.derivatives()
            shifts = self._rng.random(tried.shape)
            boost(self._trees.coding[0], room, nodes, tried, shifts, pulls, curvatures, loss.fit)
            uses += np.bincount(nodes.features.ravel(), nodes.gains.ravel() ** 2, len(uses))
            self.rounds.append(nodes)
            loss.refit_effects()


class Trees(Method):
    name, hope = "boosted trees", 1.0

    @property
    def n_folds(self) -> int:
        """More where every row is checked, or a learner would lack a quarter of them."""
        return N_FOLDS if len(self.problem.checked) == len(self.problem.z) else N_KEPT

    @property
    def round_cost(self) -> float:
        tried = min(_FEATURES_A_LEVEL, self.inputs.n_features)
        return _TREES_A_ROUND * DEPTH * (tried + 4) * (len(self.problem.z) + 1000) * 0.7e-9

    @cached_property
    def coding(self) -> tuple[Codes, Ints, Floats]:
        """The codes; and for each feature and cut, the input to test and its threshold."""
        inputs, table = self.inputs, self.problem.rows.table
        values = np.zeros((inputs.n_features, table.n_rows), dtype=np.uint8)
        ordered = np.bincount(inputs.features) == 1
        thresholds = np.full((len(values), N_CODES), 0.5)
        splits = np.zeros(thresholds.shape, dtype=np.int64)
        for feature in range(len(values)):
            own = np.flatnonzero(inputs.features == feature)
            cells = snap(inputs.atoms.take(own).evaluate(table), bits=18)
            if ordered[feature]:
                cuts = _thresholds(cells[0], self.rng)
                splits[feature], thresholds[feature, 1 : len(cuts) + 1] = own[0], cuts
                values[feature] = np.searchsorted(cuts, cells[0])
            else:  # code 0 is for the rare and unknown levels
                splits[feature, 1 : len(own) + 1] = own
                values[feature] = np.arange(1, len(own) + 1) @ (cells > 0.5)
        return Codes(values, values.max(axis=1).astype(int) + 1, ordered), splits, thresholds

    def learner(self, loss: Loss, rng: np.random.Generator) -> Booster:
        return Booster(self, loss, rng)

    def terms(self, learners: Sequence[Booster]) -> TreeTerms:
        rounds = [nodes for learner in learners for nodes in learner.rounds]
        _, splits, thresholds = self.coding
        nodes = Nodes(*map(np.concatenate, zip(*rounds, strict=True)))
        sizes = 2 * np.count_nonzero(nodes.children, axis=1) + 1
        used, roots = np.arange(nodes.children.shape[1]) < sizes[:, None], starts_of(sizes)[:-1]
        features, cuts, children, values, _ = (part[used] for part in nodes)
        return TreeTerms(
            inputs=self.inputs.atoms,
            starts=starts_of(_TREES_A_ROUND * np.array([len(each.rounds) for each in learners])),
            roots=roots,
            splits=splits[features, cuts],
            children=np.where(children, children + np.repeat(roots, sizes), np.arange(len(cuts))),
            values=np.where(children, thresholds[features, cuts], values),
        )


def _thresholds(values: Floats, rng: np.random.Generator) -> Floats:
    """In every gap between values, or in as many as there are codes. None gives a value away."""
    distinct, counts = np.unique(values, return_counts=True)
    after = np.arange(len(distinct) - 1)
    if len(distinct) > N_CODES:
        # Half by rows and half by distinct values, so that a pile does not take all the codes.
        ranks = (np.cumsum(counts)[:-1] / len(values) + (after + 1) / len(distinct)) / 2
        after = after[np.diff(np.floor(ranks * (N_CODES - 1)), prepend=0) > 0]
    return distinct[after] + rng.uniform(0.35, 0.65, len(after)) * np.diff(distinct)[after]
