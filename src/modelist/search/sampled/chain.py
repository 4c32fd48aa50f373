"""A Markov chain over sums of product terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.jit import bare_kernel
from modelist.search.sampled import learning, moves
from modelist.search.sampled.menu import Menu
from modelist.search.sampled.state import (
    ATOM,
    INTERCEPT,
    MAX_DEPTH,
    NOISE,
    Model,
    Priors,
    Work,
    start,
    workspace,
)

_CELLS_A_CALL = 2e8  # about a tenth of a second, after which Python can see Ctrl-C


class Draw(NamedTuple):
    """A copy of the chain's model. `atoms` has shape (terms, MAX_DEPTH), and -1 where unused."""

    atoms: Ints
    coefficients: Floats
    level_effects: Floats
    intercept: float
    noise: float


@bare_kernel
def _advance(
    rng: np.random.Generator,
    menu: Menu,
    model: Model,
    priors: Priors,
    work: Work,
    count: float,
    sweeps: int,
    sums: Floats,
) -> None:
    """Run some sweeps, adding each row's residual and its square to `sums`."""
    for done in range(sweeps):
        learning.learn_levels(rng, menu, model, priors, work)
        moves.sweep(rng, menu, model, priors, work)
        learning.learn_scales(rng, model, priors, work, count)
        if done % 2 == 0:
            learning.learn_tastes(rng, menu, model, priors, work)
        for i in range(len(work.residuals)):
            residual = np.float64(work.residuals[i])
            sums[0, i] += residual
            sums[1, i] += residual * residual


class Chain:
    """`z` and the weights are padded like the menu's sources. Weight 0 only predicts a row."""

    def __init__(
        self, menu: Menu, z: Floats, weights: Floats, n_terms: int, rng: np.random.Generator
    ) -> None:
        self._menu, self._z, self._rng = menu, z, rng
        self._model, self._priors = start(menu, n_terms, rng)
        self._work = workspace(menu, n_terms, weights)
        self._work.residuals[:] = z
        moves.restore(menu, self._model, self._work)
        self.reweigh(weights)

    def reweigh(self, weights: Floats, count: float | None = None) -> None:
        """Change the rows' weights, which stand for `count` rows, or else for their sum."""
        self._work.weights[:] = weights
        self._count = float(weights.sum(dtype=np.float64)) if count is None else count

    def hint(self, hints: Floats | float) -> None:
        """Favour some features, or with 0 stop doing so."""
        self._priors.hints[:] = hints

    def run(self, sweeps: int, advance: Callable[[float], None]) -> tuple[Floats, Floats]:
        """The mean and variance of the fit at each row over some more sweeps, which it reports."""
        sums = np.zeros((2, len(self._z)))
        most = max(2, int(_CELLS_A_CALL / self._work.values.size))
        for done in range(0, sweeps, most):
            part = min(most, sweeps - done)
            state = (self._menu, self._model, self._priors, self._work)
            _advance(self._rng, *state, self._count, part, sums)
            advance(part)
        mean, square = sums / sweeps
        return self._z - mean, np.maximum(square - mean**2, 0)

    def draw(self) -> Draw:
        """The current model."""
        model, scalars = self._model, self._priors.scalars
        active = model.depths > 0
        used = np.arange(MAX_DEPTH) < model.depths[active, None]
        noise = float(np.sqrt(scalars[NOISE]))
        # The sweeps integrate the intercept out, so its own uncertainty is added here.
        intercept = scalars[INTERCEPT] + noise * self._rng.standard_normal() / np.sqrt(self._count)
        atoms = np.where(used, model.factors[active, :, ATOM], -1)
        return Draw(atoms, model.coefficients[active], model.level_effects.copy(), intercept, noise)
