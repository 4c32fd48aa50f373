"""The state of a stream. It is never changed in place, so a batch that fails leaves no trace."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.columns import MAX_MAGNITUDE
from modelist.data.table import Table
from modelist.fitted.guard import PREDICTION_RANGES, Guard
from modelist.fitted.model_list import FittedList
from modelist.search.sequential.average import Average
from modelist.search.sequential.codes import is_level, unpack
from modelist.search.sequential.dictionary import evaluate
from modelist.search.sequential.inputs import Inputs
from modelist.search.sequential.memory import Memory
from modelist.search.sequential.models import Models, fit_models
from modelist.search.sequential.moments import cholesky
from modelist.search.sequential.settings import MAX_WORKING, Settings
from modelist.search.sequential.soundness import verify_memory
from modelist.search.sequential.thresholds import Record, count_thresholds, thresholds
from modelist.search.sequential.twins import spread_over, stream_twins
from modelist.terms.base import Terms

HISTORY_STEPS = 1_000
HISTORY = ("step", "rows", "batch_rows", "error", "working_set", "list_size", "tau")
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
    lists: dict[str, FittedList] = field(default_factory=dict, init=False, repr=False)  # a cache

    def verify(self) -> None:
        """Check a stream that comes from a file. At every step this would cost too much."""
        n_thresholds = count_thresholds(self.settings)
        require(len(self.working_sets) == len(self.record.squares) == n_thresholds, "stream")
        require_array(self.history, "f", (None, len(HISTORY)), "history")
        require_indices(np.concatenate(self.working_sets), len(self.memory.atoms), "working set")
        require(max(map(len, self.working_sets)) <= MAX_WORKING, "working set")
        verify_memory(self.memory)
        require(1 <= self.weight_unit < np.inf, "stream")
        low, high = self.target_limits
        require(-MAX_MAGNITUDE <= low <= high <= MAX_MAGNITUDE, "stream")
        require(np.isfinite(np.delete(self.history, HISTORY.index("error"), 1)).all(), "history")

    @classmethod
    def empty(cls, settings: Settings, inputs: Inputs, seed: int, target_name: str) -> "Stream":
        count = count_thresholds(settings)
        return cls(
            memory=Memory.empty(settings, inputs),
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
    def settings(self) -> Settings:
        return self.memory.settings

    @cached_property
    def taus(self) -> Floats:
        return thresholds(self.settings, self.memory.moments.weight)

    @property
    def leader(self) -> int:
        """The threshold of greatest weight."""
        return int(self.record.blend.argmax())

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

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        return stream_twins(self.memory)

    @cached_property
    def terms(self) -> Terms:
        """The dictionary, as it is used to predict."""
        atoms = self.memory.dictionary.terms
        if len(self.twins) == len(self.memory.inputs.used):
            return atoms
        return spread_over(self.twins, atoms, np.eye(len(atoms)))

    def forecasts(self, table: Table, values: Floats) -> Floats:
        """Each threshold's prediction at some rows, from the values of `terms` there."""
        mean = self.memory.moments.mean
        predictions = mean[-1] + self.coefficients @ (values - mean[:-1, None])
        bounds = self.guard.bounds(table, PREDICTION_RANGES, not self.settings.scale)
        return np.asarray(predictions.clip(*bounds))

    def predict(self, table: Table) -> Floats:
        """The blended average. It equals the fitted list's, but spares each batch building that."""
        width = self.terms.working_width + len(self.terms) + 4 * len(table.values)
        cuts = list(row_chunks(table.n_rows, width))
        chunks = [table] if len(cuts) == 1 else map(table.take, cuts)
        each = (self.forecasts(chunk, evaluate(self.terms, chunk)) for chunk in chunks)
        return np.concatenate([self.record.blend @ forecasts for forecasts in each])

    def familiar(self, table: Table) -> Bools:
        """Which rows lie within the known ranges and levels of the columns that matter."""
        atoms, average = self.working_sets[self.leader], self.averages[self.leader]
        parts = self.memory.atoms[atoms[average.usefulness > _CLEAR]].ravel()
        columns = self.memory.inputs.used.searchsorted(unpack(parts[parts >= 0])[0])
        return np.asarray(~((table.overshoot > 0) | table.unseen)[columns].any(axis=0))

    def claimed_variances(self, values: Floats) -> Floats:
        """About what the lists expect of the squared error at new rows, from their own fit."""
        moments, atoms = self.memory.moments, self.working_sets[self.leader]
        white = values[atoms] - moments.mean[atoms, None]
        if len(atoms):
            gram = moments.scatter.take(atoms, 0).take(atoms, 1)
            factor = cholesky(gram, self.averages[self.leader].precisions)
            white = blas.dtrsm(1.0, factor, white, lower=True)
        noise = self.record.blend @ [average.residual for average in self.averages] / moments.dof
        return np.asarray(noise * (1 + 1 / moments.weight + (white**2).sum(axis=0)))

    @property
    def guard(self) -> Guard:
        moments, (low, high) = self.memory.moments, self.target_limits
        sd = np.sqrt(moments.scatter[-1, -1] / moments.weight)
        return Guard(float(moments.mean[-1]), high - low, float(sd))
