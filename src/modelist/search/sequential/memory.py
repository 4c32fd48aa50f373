"""All that a stream remembers of its rows: columns, sufficient statistics and a sample."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain
from modelist.data.columns import MAX_MAGNITUDE
from modelist.data.table import Table
from modelist.search.sequential.columns import StreamColumns
from modelist.search.sequential.dictionary import NEWCOMERS, Dictionary, absent, alone, is_level
from modelist.search.sequential.models import Average, form_average
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.settings import StreamSettings
from modelist.search.sequential.sums import Sums, extended
from modelist.terms.codes import MAX_FACTORS, unpack

_LATEST = 5  # to see a change, one part in this many of the sample is kept for the latest rows


@plain("stream_memory")
@dataclass(frozen=True, eq=False)
class Memory:
    """`moments` are those of the dictionary's atoms and the target, over the whole stream."""

    dictionary: Dictionary
    moments: Sums
    sample: Sample
    _averages: dict[bytes, Average] = field(default_factory=dict, init=False, repr=False)

    def verify(self) -> None:
        """Raise unless the sample, sums and columns could have come from some rows."""
        sample, moments = self.sample, self.moments
        require(len(self.atoms) == len(moments.mean) - 1, "dictionary")
        require(len(sample) and len(sample.values) == len(self.inputs.columns), "sample")
        targets = np.append(sample.y, moments.mean)
        require(np.abs(targets).max() <= 4 * MAX_MAGNITUDE and moments.scatter[-1, -1] >= 0, "sums")
        for column, values in zip(self.inputs.columns, sample.values, strict=True):
            column.check(values[~np.isnan(values)])

    @classmethod
    def empty(cls, inputs: StreamColumns) -> "Memory":
        atoms = np.zeros((0, MAX_FACTORS), dtype=np.int64)
        sample = Sample.empty(len(inputs.columns))
        return cls(Dictionary(inputs, atoms), Sums.empty(0), sample)

    @property
    def atoms(self) -> Ints:
        return self.dictionary.atoms

    @property
    def inputs(self) -> StreamColumns:
        return self.dictionary.inputs

    @property
    def settings(self) -> StreamSettings:
        return self.dictionary.inputs.settings

    @cached_property
    def table(self) -> Table:
        """The sample's rows."""
        return self.inputs.table(self.sample.values)

    def average(self, atoms: Ints, seed: list[int]) -> Average:
        """The average over a working set's list. It is formed once for these rows."""
        key = self.atoms[atoms].tobytes()
        if key not in self._averages:
            plausibility = self.dictionary.plausibility[atoms]
            own = self.moments.take(atoms)
            self._averages[key] = form_average(own, plausibility, self.settings, seed)
        return self._averages[key]

    def take(self, atoms: Ints) -> "Memory":
        """Keep only some of the dictionary."""
        dictionary = Dictionary(self.inputs, self.atoms[atoms])
        return self._same_fits(dictionary, self.moments.take(atoms), self.sample)

    def extended(self, atoms: Ints, known: Floats, new: Floats) -> "Memory":
        """Add atoms, given the values on the sample of the present ones and of the new."""
        dictionary = Dictionary(self.inputs, np.concatenate((self.atoms, atoms)))
        moments = extended(self.moments, self.sample, known, new)
        return self._same_fits(dictionary, moments, self.sample)

    def thinned(self) -> "Memory":
        """Let go of the rows that the sample has no room for, and of the labels that they held."""
        size = self.settings.sample_size
        sample = self.sample.thinned(size, size // _LATEST * (self.settings.half_life == "auto"))
        inputs, values = self.inputs.pruned(sample.values)
        if inputs is not self.inputs:
            sample = replace(sample, values=values)
        return self._same_fits(self.with_inputs(inputs).dictionary, self.moments, sample)

    def _same_fits(self, dictionary: Dictionary, moments: Sums, sample: Sample) -> "Memory":
        memory = Memory(dictionary, moments, sample)
        memory._averages.update(self._averages)
        return memory

    def with_inputs(self, inputs: StreamColumns) -> "Memory":
        """Move to columns under which every atom has the values that it had."""
        if inputs is self.inputs:
            return self
        dictionary = Dictionary(inputs, self.atoms)
        vars(dictionary)["terms"] = self.dictionary.terms  # with all that they have cached
        return replace(self, dictionary=dictionary)

    def revised(self, inputs: StreamColumns) -> tuple["Memory", Ints]:
        """The same past under revised columns, and the atoms that survive, which now come first."""
        kept = np.flatnonzero(np.isin(unpack(self.atoms)[0], np.append(inputs.used, -1)).all(1))
        atoms = self.atoms[kept]
        if inputs.is_listed:
            atoms = np.vstack([atoms, absent(alone(inputs.codes), atoms)])
        elif self.sample.share < 1:
            # A new level is zero on every past row, so its sums are exact if it is followed now.
            new = absent(alone(inputs.codes), alone(self.inputs.codes))
            atoms = np.vstack([atoms, absent(new[is_level(new)], atoms)[:NEWCOMERS]])
        dictionary = Dictionary(inputs, atoms)
        after = dictionary.evaluate(inputs.table(self.sample.values))
        return Memory(dictionary, self._moments_of(after, kept), self.sample), kept

    def _moments_of(self, after: Floats, kept: Ints) -> Sums:
        """The moments of revised atoms, from their values on the sample."""
        if not len(self.sample):
            return Sums.empty(len(after))
        if self.sample.share == 1:
            return Sums.over(self.sample, after)
        before = self.dictionary.evaluate(self.table)
        # Only each atom's change is estimated from the sample, so a small revision costs little.
        after[: len(kept)] -= before[kept]
        changed = np.flatnonzero((np.abs(after) > 1e-11).any(axis=1))
        sums = np.zeros((len(after), len(before) + len(changed)))
        sums[np.arange(len(kept)), kept] = 1.0
        sums[changed, len(before) + np.arange(len(changed))] = 1.0
        moments = self.moments
        if len(changed):
            moments = extended(moments, self.sample, before, after[changed])
        return moments.combined(sums)

    def recounted(self, sample: Sample) -> "Memory":
        """The memory of just the sample's rows, under other weights."""
        sums = Sums.over(sample, self.dictionary.evaluate(self.table))
        return Memory(self.dictionary, sums, sample)

    def followed_by(self, rows: Sample, values: Floats, decay: float) -> "Memory":
        """Learn some rows, given the dictionary's values there and a factor on earlier counts."""
        moments = self.moments.followed_by(Sums.over(rows, values), decay)
        sample = self.sample.followed_by(rows, decay)
        if (rows.precisions != 1).any():  # precisions average 1, so that the weight counts rows
            scale = (decay * self.moments.weight + float(rows.counts.sum())) / moments.weight
            moments = Sums(scale * moments.weight, moments.mean, scale * moments.scatter)
            sample = sample.with_precisions(scale * sample.precisions, scale * sample.complete)
        return Memory(self.dictionary, moments, sample)
