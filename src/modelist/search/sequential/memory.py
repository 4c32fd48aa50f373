"""All that a stream remembers of its rows: columns, sufficient statistics and a sample."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, require
from modelist.common.plain import plain, require_array
from modelist.data.table import Table
from modelist.search.sequential import dictionary
from modelist.search.sequential.inputs import Inputs
from modelist.search.sequential.moments import Moments
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.settings import MAX_FACTORS, Settings
from modelist.terms.products import ProductTerms

MAX_DICTIONARY = 4_000
_MAX_VALUE = 1e50


@plain("stream_memory")
@dataclass(frozen=True, eq=False)
class Memory:
    """`moments` are those of the dictionary's `atoms` and the target, over the whole stream."""

    settings: Settings
    inputs: Inputs
    atoms: Ints
    moments: Moments
    sample: Sample

    def __post_init__(self) -> None:
        require_array(self.atoms, "i", (len(self.moments.mean) - 1, MAX_FACTORS), "dictionary")
        require(len(self.atoms) <= MAX_DICTIONARY, "dictionary")
        require(len(self.sample.values) == len(self.inputs.columns), "sample")

    @classmethod
    def empty(cls, settings: Settings, inputs: Inputs) -> "Memory":
        atoms = np.zeros((0, MAX_FACTORS), dtype=np.int64)
        return cls(settings, inputs, atoms, Moments.empty(0), Sample.empty(len(inputs.columns)))

    @property
    def vocabulary(self) -> dictionary.Vocabulary:
        return dictionary.vocabulary(self.inputs, self.settings)

    @cached_property
    def terms(self) -> ProductTerms:
        terms = self.vocabulary.terms(self.atoms)
        terms.check(self.inputs.schema)  # the codes may come from a damaged file
        return terms

    @cached_property
    def plausibility(self) -> Floats:
        return dictionary.plausibility(self.atoms)

    @cached_property
    def table(self) -> Table:
        """The sample's rows."""
        return self.inputs.table(self.sample.values)

    def evaluate(self, table: Table) -> Floats:
        """Each atom of the dictionary at some rows."""
        return checked(self.terms.evaluate(table))

    def take(self, atoms: Ints) -> "Memory":
        """Keep only some of the dictionary."""
        return replace(self, atoms=self.atoms[atoms], moments=self.moments.take(atoms))

    def extended(self, atoms: Ints, known: Floats, new: Floats) -> "Memory":
        """Add atoms, given the values on the sample of the present ones and of the new."""
        return replace(self, atoms=np.vstack([self.atoms, atoms]), moments=self._carry(known, new))

    def _carry(self, known: Floats, new: Floats) -> Moments:
        sample = self.sample
        on_sample = Moments.of(np.vstack([known, new]), sample.y, sample.weights)
        return self.moments.extended(on_sample, sample.share)

    def revised(self, inputs: Inputs) -> tuple["Memory", Ints]:
        """The same past under revised columns, and the atoms that survive, which now come first."""
        in_use = np.isin(dictionary.unpack(self.atoms)[0], np.append(inputs.used, -1))
        kept = np.flatnonzero(in_use.all(axis=1))
        vocabulary, atoms = dictionary.vocabulary(inputs, self.settings), self.atoms[kept]
        if vocabulary.is_listed:
            atoms = np.vstack([atoms, dictionary.absent(dictionary.alone(vocabulary.codes), atoms)])
        after = checked(vocabulary.terms(atoms).evaluate(inputs.table(self.sample.values)))
        moments = self._moments_of(after, kept)
        return Memory(self.settings, inputs, atoms, moments, self.sample), kept

    def _moments_of(self, after: Floats, kept: Ints) -> Moments:
        """The moments of revised atoms, from their values on the sample."""
        if not len(self.sample):
            return Moments.empty(len(after))
        if self.sample.share == 1:
            return Moments.of(after, self.sample.y, self.sample.weights)
        before = self.evaluate(self.table)
        # Only each atom's change is estimated from the sample, so a small revision costs little.
        after[: len(kept)] -= before[kept]
        changed = np.flatnonzero((np.abs(after) > 1e-11).any(axis=1))
        sums = np.zeros((len(after), len(before) + len(changed)))
        sums[np.arange(len(kept)), kept] = 1.0
        sums[changed, len(before) + np.arange(len(changed))] = 1.0
        moments = self._carry(before, after[changed]) if len(changed) else self.moments
        return moments.combined(sums)

    def followed_by(self, rows: Sample, values: Floats) -> "Memory":
        """Learn some rows, at which the dictionary has the given values."""
        decay = self.settings.decay(float(rows.counts.sum()))
        moments = self.moments.followed_by(Moments.of(values, rows.y, rows.counts), decay)
        sample = self.sample.followed_by(rows, decay, self.settings.sample_size)
        inputs, kept_values = self.inputs.pruned(sample.values)
        return Memory(
            self.settings, inputs, self.atoms, moments, replace(sample, values=kept_values)
        )


def checked(values: Floats) -> Floats:
    """Refuse atoms whose squares would overflow, as a polynomial of an unscaled column may."""
    if values.size and not max(values.max(), -values.min()) <= _MAX_VALUE:
        raise InputError(
            f"The basis gave a value beyond {_MAX_VALUE:g}. Use scale=True, or a lower max_order."
        )
    return values
