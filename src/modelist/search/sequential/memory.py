"""All that a stream remembers of its rows: columns, sufficient statistics and a sample."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain
from modelist.data.table import Table
from modelist.search.sequential import codes, newcomers
from modelist.search.sequential.average import Average, form_average
from modelist.search.sequential.dictionary import Dictionary, Vocabulary, evaluate
from modelist.search.sequential.growth import NEWCOMERS
from modelist.search.sequential.inputs import Inputs
from modelist.search.sequential.moments import Moments
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.settings import Settings


@plain("stream_memory")
@dataclass(frozen=True, eq=False)
class Memory:
    """`moments` are those of the dictionary's atoms and the target, over the whole stream."""

    dictionary: Dictionary
    moments: Moments
    sample: Sample
    _averages: dict[bytes, Average] = field(default_factory=dict, init=False, repr=False)

    def verify(self) -> None:
        require(len(self.atoms) == len(self.moments.mean) - 1, "dictionary")
        require(len(self.sample.values) == len(self.inputs.columns), "sample")

    @classmethod
    def empty(cls, settings: Settings, inputs: Inputs) -> "Memory":
        atoms = np.zeros((0, codes.MAX_FACTORS), dtype=np.int64)
        dictionary = Dictionary(Vocabulary(inputs, settings), atoms)
        return cls(dictionary, Moments.empty(0), Sample.empty(len(inputs.columns)))

    @property
    def atoms(self) -> Ints:
        return self.dictionary.atoms

    @property
    def vocabulary(self) -> Vocabulary:
        return self.dictionary.vocabulary

    @property
    def inputs(self) -> Inputs:
        return self.dictionary.vocabulary.inputs

    @property
    def settings(self) -> Settings:
        return self.dictionary.vocabulary.settings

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
        return self._following(self.atoms[atoms], self.moments.take(atoms))

    def extended(self, atoms: Ints, known: Floats, new: Floats) -> "Memory":
        """Add atoms, given the values on the sample of the present ones and of the new."""
        moments = newcomers.extended(self.moments, self.sample, known, new)
        return self._following(np.concatenate((self.atoms, atoms)), moments)

    def _following(self, atoms: Ints, moments: Moments) -> "Memory":
        memory = Memory(Dictionary(self.vocabulary, atoms), moments, self.sample)
        memory._averages.update(self._averages)
        return memory

    def with_inputs(self, inputs: Inputs) -> "Memory":
        """Move to columns under which every atom has the values that it had."""
        if inputs is self.inputs:
            return self
        return replace(self, dictionary=Dictionary(Vocabulary(inputs, self.settings), self.atoms))

    def revised(self, inputs: Inputs) -> tuple["Memory", Ints]:
        """The same past under revised columns, and the atoms that survive, which now come first."""
        in_use = np.isin(codes.unpack(self.atoms)[0], np.append(inputs.used, -1))
        kept = np.flatnonzero(in_use.all(axis=1))
        vocabulary, atoms = Vocabulary(inputs, self.settings), self.atoms[kept]
        if vocabulary.is_listed:
            atoms = np.vstack([atoms, codes.absent(codes.alone(vocabulary.codes), atoms)])
        elif self.sample.share < 1:
            # A new level is zero on every past row, so its sums are exact if it is followed now.
            new = codes.absent(codes.alone(vocabulary.codes), codes.alone(self.vocabulary.codes))
            atoms = np.vstack([atoms, codes.absent(new[codes.is_level(new)], atoms)[:NEWCOMERS]])
        dictionary = Dictionary(vocabulary, atoms)
        after = evaluate(dictionary.terms, inputs.table(self.sample.values))
        return Memory(dictionary, self._moments_of(after, kept), self.sample), kept

    def _moments_of(self, after: Floats, kept: Ints) -> Moments:
        """The moments of revised atoms, from their values on the sample."""
        if not len(self.sample):
            return Moments.empty(len(after))
        if self.sample.share == 1:
            return Moments.of(after, self.sample.y, self.sample.weights)
        before = evaluate(self.dictionary.terms, self.table)
        # Only each atom's change is estimated from the sample, so a small revision costs little.
        after[: len(kept)] -= before[kept]
        changed = np.flatnonzero((np.abs(after) > 1e-11).any(axis=1))
        sums = np.zeros((len(after), len(before) + len(changed)))
        sums[np.arange(len(kept)), kept] = 1.0
        sums[changed, len(before) + np.arange(len(changed))] = 1.0
        moments = self.moments
        if len(changed):
            moments = newcomers.extended(moments, self.sample, before, after[changed])
        return moments.combined(sums)

    def recounted(self, limits: Floats) -> "Memory":
        """Lower the counts of rows that have proved to be repeats, if no row is gone yet."""
        sample = self.sample
        if sample.share < 1 or (sample.counts <= limits).all():
            return self
        sample = sample.scaled(np.minimum(limits / sample.counts, 1))
        values = evaluate(self.dictionary.terms, self.table)
        return Memory(self.dictionary, Moments.of(values, sample.y, sample.weights), sample)

    def followed_by(self, rows: Sample, values: Floats, rescale: float) -> "Memory":
        """Learn some rows, given the dictionary's values there and a factor on earlier counts."""
        decay = rescale * self.settings.decay(float(rows.counts.sum()))
        moments = self.moments.followed_by(Moments.of(values, rows.y, rows.counts), decay)
        sample = self.sample.followed_by(rows, decay, self.settings.sample_size)
        inputs, kept_values = self.inputs.pruned(sample.values)
        if inputs is not self.inputs:
            sample = replace(sample, values=kept_values)
        return Memory(self.dictionary, moments, sample).with_inputs(inputs)
