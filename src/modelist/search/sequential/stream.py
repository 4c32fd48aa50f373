"""The state of a stream. It is never changed in place, so a batch that fails leaves no trace."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import require
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.table import Table
from modelist.fitted.guard import PREDICTION_RANGES, Guard
from modelist.fitted.model_list import FittedList
from modelist.search.sequential.average import Average, form_average
from modelist.search.sequential.dictionary import is_level
from modelist.search.sequential.inputs import Inputs
from modelist.search.sequential.memory import Memory, checked
from modelist.search.sequential.settings import MAX_WORKING, Settings
from modelist.search.sequential.thresholds import Record, thresholds
from modelist.search.sequential.twins import spread_over, stream_twins
from modelist.terms.base import Terms

HISTORY_STEPS = 1_000
HISTORY = ("step", "rows", "batch_rows", "error", "working_set", "list_size", "tau")
_PROVEN = 2.0  # a squared t statistic: past this, an atom lowers the predictive error


@plain("stream")
@dataclass(frozen=True, eq=False)
class Stream:
    """One working set for each threshold, over the dictionary that they share."""

    memory: Memory
    working_sets: tuple[Ints, ...]
    record: Record
    seed: int
    target_name: str
    steps: int = 0
    n_rows: int = 0
    target_limits: tuple[float, float] = (np.inf, -np.inf)
    history: Floats = field(default_factory=lambda: np.zeros((0, len(HISTORY))))
    lists: dict[str, FittedList] = field(default_factory=dict, init=False, repr=False)  # a cache

    def __post_init__(self) -> None:
        require(len(self.working_sets) == len(self.taus) == len(self.record.squares), "stream")
        require_array(self.history, "f", (None, len(HISTORY)), "history")
        for atoms in self.working_sets:
            require_indices(atoms, len(self.memory.atoms), "working set")
            require(len(atoms) <= MAX_WORKING, "working set")

    @classmethod
    def empty(cls, settings: Settings, inputs: Inputs, seed: int, target_name: str) -> "Stream":
        count = len(thresholds(settings, 0.0))
        working_sets = (np.zeros(0, dtype=np.int64),) * count
        return cls(
            Memory.empty(settings, inputs), working_sets, Record.empty(count), seed, target_name
        )

    @property
    def settings(self) -> Settings:
        return self.memory.settings

    @property
    def taus(self) -> Floats:
        return thresholds(self.settings, self.memory.moments.weight)

    @property
    def leader(self) -> int:
        """The threshold of greatest weight."""
        return int(self.record.blend.argmax())

    def generator(self, purpose: int) -> np.random.Generator:
        """Random numbers that depend on the step alone, so that a saved stream goes on the same."""
        return np.random.default_rng([self.seed, self.steps, purpose])

    def room(self, average: Average) -> int:
        """The most atoms that a working set may hold. Levels of proven use do not count."""
        proven = self.memory.atoms[average.atoms[average.usefulness > _PROVEN]]
        return min(self.settings.max_atoms + int(is_level(proven).sum()), MAX_WORKING)

    def narrowed(self, memory: Memory, kept: Ints) -> "Stream":
        """Move to a memory whose dictionary begins with the atoms `kept` of this one."""
        places = np.full(len(self.memory.atoms), -1)
        places[kept] = np.arange(len(kept))
        moved = (places[atoms] for atoms in self.working_sets)
        return replace(self, memory=memory, working_sets=tuple(a[a >= 0] for a in moved))

    @cached_property
    def averages(self) -> list[Average]:
        """Each threshold's list."""
        memory, rng = self.memory, self.generator(0)
        return [
            form_average(atoms, memory.moments, memory.plausibility, self.settings, rng)
            for atoms in self.working_sets
        ]

    @cached_property
    def coefficients(self) -> Floats:
        """The average model of each threshold, with shape (thresholds, dictionary)."""
        return np.array([average.over(len(self.memory.atoms)) for average in self.averages])

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        return stream_twins(self.memory)

    @cached_property
    def terms(self) -> Terms:
        """The dictionary, as it is used to predict."""
        atoms = self.memory.terms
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
        each = (self.forecasts(chunk, checked(self.terms.evaluate(chunk))) for chunk in chunks)
        return np.concatenate([self.record.blend @ forecasts for forecasts in each])

    def claimed_variances(self, values: Floats) -> Floats:
        """About what the lists expect of the squared error at new rows, from their own fit."""
        moments, leading = self.memory.moments, self.averages[self.leader]
        residuals = [average.posterior @ average.residuals for average in self.averages]
        centred = values[leading.atoms] - moments.mean[leading.atoms, None]
        leverages = (centred * np.linalg.solve(leading.atom_precision, centred)).sum(axis=0)
        noise = float(self.record.blend @ residuals) / moments.dof
        return np.asarray(noise * (1 + 1 / moments.weight + np.abs(leverages)))

    @property
    def guard(self) -> Guard:
        moments, (low, high) = self.memory.moments, self.target_limits
        sd = np.sqrt(moments.scatter[-1, -1] / moments.weight)
        return Guard(float(moments.mean[-1]), high - low, float(sd))
