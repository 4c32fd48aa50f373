"""What the default search gives each kind of list, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.rows import Rows
from modelist.data.table import Table
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import PREDICTION_RANGES
from modelist.fitted.target import TargetScale

N_FOLDS = 8
_MAX_CHECKED = 3_000


def snap(values: Floats, bits: int = 14) -> Floats:
    """Round scaled values to a grid.

    A change of units moves their last digits, and a random search would turn that into a
    different result. On the grid the two are the same numbers.
    """
    snapped: Floats = np.round(values * 2.0**bits) / 2.0**bits
    return snapped


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows, among which the `checked` ones measure each list's held-out error."""

    training: Rows
    checked: Ints
    folds: Ints  # of the checked rows
    effort: float
    advance: Callable[[float], None]  # report progress, in chains; it raises if the fit is stopped

    @classmethod
    def of(
        cls,
        training: Rows,
        effort: float,
        advance: Callable[[float], None],
        rng: np.random.Generator,
    ) -> "Problem":
        """The rows are in order of their targets; deal neighbours to different folds."""
        n_rows = len(training.y)
        checked = np.sort(rng.permutation(n_rows)[:_MAX_CHECKED])
        hands = np.tile(np.arange(N_FOLDS), (-(-len(checked) // N_FOLDS), 1))
        return cls(
            training, checked, rng.permuted(hands, axis=1).ravel()[: len(checked)], effort, advance
        )

    @cached_property
    def checked_table(self) -> Table:
        table = self.training.table
        return table if len(self.checked) == table.n_rows else table.take(self.checked)

    @cached_property
    def column_order(self) -> list[int]:
        """The columns by name, so that their order in a frame cannot change the result."""
        names = self.training.schema.names
        return sorted(range(len(names)), key=names.__getitem__)

    @cached_property
    def target(self) -> TargetScale:
        return TargetScale(self.training.y_mean, self.training.y_sd)

    @cached_property
    def z(self) -> Floats:
        """The standardised target, on the grid."""
        return snap(self.target.forward(self.training.y), bits=18)

    @cached_property
    def is_lumpy(self) -> bool:
        """Whether the target is so discrete that it has no scale to bend, and no outliers."""
        counts = np.unique(self.training.y, return_counts=True)[1]
        return len(counts) <= 4 or bool(counts.max() > 0.4 * counts.sum())

    @cached_property
    def shares(self) -> Floats:
        """The weights of the checked rows, summing to 1."""
        weights = self.training.weights[self.checked]
        shares: Floats = weights / weights.sum()
        return shares

    def bounded(self, held_out: Floats) -> Floats:
        """Predictions of `z`, within the bounds that the fitted list will keep."""
        reach = PREDICTION_RANGES * np.ptp(self.z)
        return np.clip(held_out, -reach, reach)

    def estimated_error(self, candidate: "Candidate") -> float:
        """The mean squared error that a list should have on new values of `z`."""
        return self.mean_square(candidate.held_out) + candidate.optimism

    def averaging_gain(self, between: float, held_out: Floats) -> float:
        """The (negative) optimism of errors that each come from one member of an average."""
        return -min(between, self.mean_square(held_out) / 2)

    def mean_square(self, held_out: Floats) -> float:
        """The mean squared error of predictions of `z` at the checked rows."""
        return float(self.shares @ (held_out - self.z[self.checked]) ** 2)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One list, and how it predicts `Problem.z` at checked rows that it did not see.

    `variances` are its own uncertainty about those predictions. `optimism` is how much their mean
    squared error understates the list's, or overstates it if negative.
    """

    groups: tuple[ModelGroup, ...]
    weights: Floats
    held_out: Floats
    variances: Floats
    optimism: float
    chain_spread: float | None = None  # for draws: the SD between the chains' predictions

    @property
    def name(self) -> str:
        return self.groups[0].name
