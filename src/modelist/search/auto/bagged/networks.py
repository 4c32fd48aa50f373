"""Small neural networks, as a learner."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.search.auto.bagged.bagging import Learner, Method
from modelist.search.auto.bagged.loss import Loss
from modelist.search.auto.bagged.soap import Soap
from modelist.search.auto.problem import snap
from modelist.terms.networks import NetworkTerms, forward
from modelist.terms.radial import warp

_DEPTH = 3
_STEPS_A_ROUND, _BATCH = 12, 256
_RATE, _WEIGHT_DECAY = 0.06, 0.01
_WARM_UP, _SETTLING = 10, 50  # steps


class Network(Learner):
    """A spell's rate of learning rises and then falls to none.

    Its peak is lower for a later spell, and for one too short to mend what it would shake loose.
    """

    def __init__(self, networks: "Networks", loss: Loss, rng: np.random.Generator) -> None:
        self.loss, self._networks, self._rng = loss, networks, rng
        shapes = list(pairwise(networks.widths))
        self.layers = [(rng.normal(size=shape) / shape[0] ** 0.5).astype("f") for shape in shapes]
        self.layers[-1] *= 0.1
        self._steps = 0
        self._usual_weight = networks.problem.weights.mean()  # which single precision may not hold
        self._optimisers = [Soap(shape) for shape in shapes]

    def train(self, rounds: int) -> None:
        loss, n_steps = self.loss, rounds * _STEPS_A_ROUND
        rows = np.flatnonzero(loss.weights)
        waiting, size = rows[:0], min(_BATCH, -(-len(rows) // 3))
        rate = _RATE / (1 + self._steps / _SETTLING) ** 0.25 / max(1, self._steps / n_steps) ** 0.5
        self._steps += n_steps
        for step in range(n_steps):
            if len(waiting) < size:
                waiting = np.append(waiting, self._rng.permutation(rows))
                loss.refit_effects()
            self._networks.problem.advance(0)
            batch, waiting = waiting[:size], waiting[size:]
            self._step(batch, rate * min(1, (step + 1) / _WARM_UP, 1.5 * (1 - step / n_steps)))
        for chunk in row_chunks(len(loss.fit), 1, _BATCH):
            loss.fit[chunk] = forward(self._networks.standard[chunk], self.layers)[0][-1][:, 0]
        loss.refit_effects()

    def _step(self, batch: Ints, rate: float) -> None:
        units, slopes = forward(self._networks.standard[batch], self.layers)
        self.loss.fit[batch] = units.pop()[:, 0]
        pulls = (self.loss.derivatives(batch)[0] / self._usual_weight).astype(np.float32)[:, None]
        for layer, optimiser in zip(self.layers[::-1], self._optimisers[::-1], strict=True):
            gradient = units.pop().T @ pulls
            if slopes:
                pulls = np.dot(pulls, layer.T)
                pulls *= slopes.pop()
            layer *= 1 - rate * _WEIGHT_DECAY
            layer += optimiser.step(gradient, rate)


class Networks(Method):
    name, hope = "networks", 0.08

    @property
    def widths(self) -> tuple[int, ...]:
        hidden = 16 * int(np.clip(round(len(self.problem.z) ** 0.5 / 20), 2, 4))
        return len(self.inputs.atoms) + 1, *[hidden] * _DEPTH, 1

    @property
    def round_cost(self) -> float:
        batch, shapes = min(_BATCH, len(self.problem.z) / 4), self.widths
        products = sum(a * b * (3 * batch + 3 * (a + b)) + a**3 / 2 for a, b in pairwise(shapes))
        return _STEPS_A_ROUND * (products * 2.5e-11 + 0.7e-4)

    @cached_property
    def standard(self) -> Floats:
        """The inputs and a constant, with shape (rows, inputs)."""
        inputs, table = self.inputs, self.problem.rows.table
        values = np.ones((table.n_rows, len(inputs.atoms) + 1), dtype=np.float32)
        for rows in row_chunks(*values.shape):
            unit = snap(inputs.atoms.evaluate(table.take(rows)), bits=15)
            values[rows, :-1] = inputs.standardise(warp(unit, inputs.usual_warps[:, None])[0]).T
        return values

    def learner(self, loss: Loss, rng: np.random.Generator) -> Network:
        return Network(self, loss, rng)

    def terms(self, learners: Sequence[Network]) -> NetworkTerms:
        inputs, layers = self.inputs, zip(*(each.layers for each in learners), strict=True)
        first, *rest = (np.array(layer, dtype=np.float64) for layer in layers)
        first[:, :-1] /= inputs.spreads[:, None]
        first[:, -1] -= inputs.means @ first[:, :-1]
        return NetworkTerms(inputs.atoms, inputs.usual_warps, (first, *rest))
