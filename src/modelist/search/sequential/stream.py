"""The state of a stream. It is never changed in place, so a batch that fails leaves no trace."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.columns import MAX_MAGNITUDE
from modelist.data.table import Table
from modelist.fitted.guard import PREDICTION_RANGES, Guard
from modelist.linalg.cholesky import cholesky
from modelist.search.sequential.columns import StreamColumns
from modelist.search.sequential.dictionary import is_level
from modelist.search.sequential.memory import Memory
from modelist.search.sequential.models import Average, Models, fit_models
from modelist.search.sequential.settings import MAX_WORKING, StreamSettings
from modelist.search.sequential.thresholds import Record, count_thresholds, thresholds
from modelist.terms.codes import unpack

CHANGES = ("row", "step", "kept")
HISTORY_STEPS = 1_000
HISTORY = ("step", "rows", "batch_rows", "error", "working_set", "list_size", "tau")
_FADING, _LEAST_HALF_LIFE = 0.1, 20.0
_PROVEN = 2.0  # a squared t statistic: past this, an atom lowers the predictive error
_CLEAR = 9.0  # and past this, its effect is no accident


@plain("stream")
@dataclass(frozen=True, eq=False)
class Stream:
    """One working set for each threshold, over the dictionary that they share."""

    memory: Memory
    working_sets: tuple[Ints, ...]
    record: Record
    seed: int
    target_name: str
    steps: int
    n_rows: int
    target_limits: tuple[float, float]
    history: Floats
    weight_unit: float = 1.0  # the weight that counts as one row
    # An atom picked for its fit errs more than its leverage says, and others were left out.
    selection_cost: float = 2.0
    changes: Floats = field(default_factory=lambda: np.zeros((0, len(CHANGES))))
    wild: float | None = None  # the last wild target
    blended: Floats | None = None  # the average model: its intercept, then its coefficients
    twinned: bool = True  # whether some columns may be copies of each other

    def verify(self) -> None:
        """Check a stream that comes from a file. At every step this would cost too much."""
        n_thresholds = count_thresholds(self.settings)
        require(len(self.working_sets) == len(self.record.squares) == n_thresholds, "stream")
        require_array(self.history, "f", (None, len(HISTORY)), "history")
        require_indices(np.concatenate(self.working_sets), len(self.memory.atoms), "working set")
        require(max(map(len, self.working_sets)) <= MAX_WORKING, "working set")
        require_array(self.changes, "f", (None, len(CHANGES)), "changes")
        if self.blended is not None:
            require_array(self.blended, "f", (len(self.memory.atoms) + 1,), "stream")
        require(self.weight_unit > 0 and self.selection_cost >= 1, "stream")
        low, high = self.target_limits
        require(-MAX_MAGNITUDE <= low <= high <= MAX_MAGNITUDE, "stream")
        require(np.isfinite(np.delete(self.history, HISTORY.index("error"), 1)).all(), "history")
        require(np.isfinite(self.coefficients).all(), "sums")

    @classmethod
    def empty(cls, inputs: StreamColumns, seed: int, target_name: str) -> "Stream":
        count = count_thresholds(inputs.settings)
        return cls(
            memory=Memory.empty(inputs),
            working_sets=(np.zeros(0, dtype=np.int64),) * count,
            record=Record.empty(count),
            seed=seed,
            target_name=target_name,
            steps=0,
            n_rows=0,
            target_limits=(np.inf, -np.inf),
            history=np.zeros((0, len(HISTORY))),
        )

    @property
    def settings(self) -> StreamSettings:
        return self.memory.settings

    @cached_property
    def taus(self) -> Floats:
        return thresholds(self.settings, self.memory.moments.weight)

    @property
    def leader(self) -> int:
        """The threshold of greatest weight."""
        return int(self.record.blend.argmax())

    @property
    def half_life(self) -> float:
        """If learnt, a share of the rows since the last discount but one, while that is recent."""
        given = self.settings.half_life
        if not isinstance(given, str):
            return float(given or np.inf)
        since = self.n_rows - self.changes[self.changes[:, 2] < 1, 0]
        drifts = len(since) > 1 and since[-2] < self.settings.sample_size
        return max(_FADING * float(since[-2]), _LEAST_HALF_LIFE) if drifts else np.inf

    def decay(self, count: float) -> float:
        """What is left of a row's weight after `count` more rows."""
        return max(float(0.5 ** (count / self.half_life)), 1e-100)

    def seed_for(self, purpose: int) -> list[int]:
        """A seed that depends on the step alone, so that a saved stream goes on the same."""
        return [self.seed, self.steps, purpose]

    def room(self, place: int) -> int:
        """The most atoms that a working set may hold. Levels of proven use do not count."""
        proven = self.working_sets[place][self.averages[place].usefulness > _PROVEN]
        n_levels = int(is_level(self.memory.atoms[proven]).sum())
        return min(self.settings.max_atoms + n_levels, MAX_WORKING)

    def narrowed(self, memory: Memory, kept: Ints) -> "Stream":
        """Move to a memory whose dictionary begins with the atoms `kept` of this one."""
        places = np.full(len(self.memory.atoms), -1)
        places[kept] = np.arange(len(kept))
        moved = (places[atoms] for atoms in self.working_sets)
        return replace(self, memory=memory, working_sets=tuple(a[a >= 0] for a in moved))

    @cached_property
    def averages(self) -> list[Average]:
        """The average over each threshold's list."""
        return [self.memory.average(atoms, self.seed_for(0)) for atoms in self.working_sets]

    def models(self, place: int) -> Models:
        """One threshold's list, model by model."""
        own, average = self.memory.moments.take(self.working_sets[place]), self.averages[place]
        prior = average.precisions, average.usefulness
        return fit_models(own, *prior, self.settings, self.seed_for(0))

    @cached_property
    def coefficients(self) -> Floats:
        """The average model of each threshold, with shape (thresholds, dictionary)."""
        coefficients = np.zeros((len(self.averages), len(self.memory.atoms)))
        for row, atoms, average in zip(coefficients, self.working_sets, self.averages, strict=True):
            row[atoms] = average.coefficients
        return coefficients

    def blended_model(self) -> Floats:
        """The intercept and coefficients of the blend of those models."""
        mean, coefficients = self.memory.moments.mean, self.record.blend @ self.coefficients
        return np.append(mean[-1] - coefficients @ mean[:-1], coefficients)

    @property
    def noise(self) -> float:
        """The variance of the noise in a row of unit weight, as the lists' own fit has it."""
        residuals = [average.residual for average in self.averages]
        return float(self.record.blend @ residuals) / self.memory.moments.dof

    def forecasts(self, table: Table, values: Floats) -> Floats:
        """Each threshold's prediction at some rows, from the dictionary's values there."""
        mean = self.memory.moments.mean
        return self.bounded(mean[-1] + self.coefficients @ (values - mean[:-1, None]), table)

    def bounded(self, predictions: Floats, table: Table) -> Floats:
        bounds = self.guard.bounds(table, PREDICTION_RANGES, not self.settings.scale)
        return np.asarray(predictions.clip(*bounds))

    def claimed_variances(self, table: Table, values: Floats) -> tuple[Floats, float]:
        """About what the lists expect of the squared error at new rows of unit weight.

        It is infinite outside the known ranges and levels of the columns that matter. With it comes
        the least that any of the rows could err, were the atoms not chosen.
        """
        moments, atoms = self.memory.moments, self.working_sets[self.leader]
        average, white = self.averages[self.leader], values[atoms] - moments.mean[atoms, None]
        if len(atoms):
            factor = cholesky(moments.scatter.take(atoms, 0).take(atoms, 1), average.precisions)
            white = blas.dtrsm(1.0, factor, white, lower=True)
        parts = self.memory.atoms[atoms[average.usefulness > _CLEAR]].ravel()
        columns = self.memory.inputs.used.searchsorted(unpack(parts[parts >= 0])[0])
        outside = ((table.overshoot > 0) | table.unseen)[columns].any(axis=0)
        noise, floor, leverages = self.noise, 1 + 1 / moments.weight, (white**2).sum(axis=0)
        variances = noise * (floor + self.selection_cost * leverages)
        return np.where(outside, np.inf, variances), noise * (floor + float(leverages.min()))

    @property
    def guard(self) -> Guard:
        moments, (low, high) = self.memory.moments, self.target_limits
        sd = np.sqrt(moments.scatter[-1, -1] / moments.weight)
        return Guard(float(moments.mean[-1]), high - low, float(sd))
