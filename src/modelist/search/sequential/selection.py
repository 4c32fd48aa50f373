"""Search the dictionary against each threshold's residual, and update the working sets."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.sequential import growth
from modelist.search.sequential.admission import DISTANCES, admitted
from modelist.search.sequential.average import Average
from modelist.search.sequential.dictionary import plausibility
from modelist.search.sequential.memory import Memory, checked
from modelist.search.sequential.settings import Settings
from modelist.search.sequential.stream import Stream

_TURNOVER = 8  # a full working set trades at most one atom in this many at a search
_LEAST_SAY = 0.05  # even a threshold of no weight has its atoms varied


def search(stream: Stream, grow: bool, rng: np.random.Generator) -> Stream:
    """Admit the atoms that lie within each threshold of its residual."""
    listed = stream.memory.vocabulary.is_listed
    if not all(map(len, stream.working_sets)):
        stream = _started(replace(stream, memory=_grown(stream, rng)) if grow else stream, listed)
    memory = _grown(stream, rng) if grow else stream.memory
    # A grown dictionary holds indicators and products, whose means would swamp their lengths.
    cosines = np.array(
        [memory.moments.cosines(a.over(len(memory.atoms)), not listed) for a in stream.averages]
    )
    working_sets = tuple(
        _updated(stream, *each, rng)
        for each in zip(stream.averages, cosines, stream.taus, strict=True)
    )
    stream = replace(stream, memory=memory, working_sets=working_sets)
    return _thinned(stream, cosines) if grow else stream


def _distances(cosines: Floats, settings: Settings) -> Floats:
    distances = DISTANCES[settings.distance](cosines)
    return np.where(np.isnan(distances), np.inf, distances)


def _started(stream: Stream, listed: bool) -> Stream:
    """Start each empty working set from the atom nearest the centred target."""
    cosines = stream.memory.moments.cosines(np.zeros(len(stream.memory.atoms)), not listed)
    distances = _distances(cosines, stream.settings)
    nearest = np.argsort(distances, kind="stable")[: int(np.isfinite(distances).any())]
    return replace(
        stream, working_sets=tuple(a if len(a) else nearest for a in stream.working_sets)
    )


def _updated(
    stream: Stream, average: Average, cosines: Floats, tau: float, rng: np.random.Generator
) -> Ints:
    """A working set with its new atoms. If it is full, the least useful make room for them."""
    atoms, most, settings = average.atoms, stream.room(average), stream.settings
    distances = _distances(cosines, settings)
    distances[atoms] = np.inf
    joining = admitted(distances, tau, settings.admit, rng)
    if len(atoms) + len(joining) > most:
        joining = joining[: max(most - len(atoms), settings.max_atoms // _TURNOVER, 1)]
        atoms = atoms[np.argsort(-average.usefulness, kind="stable")[: most - len(joining)]]
    return np.sort(np.append(atoms, joining))


def _grown(stream: Stream, rng: np.random.Generator) -> Memory:
    """The memory with the candidates that best match the blend's residuals on the sample."""
    memory, sample, blend = stream.memory, stream.memory.sample, stream.record.blend
    usefulness = np.zeros(len(memory.atoms))
    for average, share in zip(stream.averages, blend, strict=True):
        usefulness[average.atoms] += (share + _LEAST_SAY) * np.sqrt(average.usefulness)
    candidates = growth.propose(memory.vocabulary, memory.atoms, usefulness, rng)
    if not len(candidates):
        return memory
    terms = memory.vocabulary.terms(np.vstack([memory.atoms, candidates]))
    known, values = np.split(checked(terms.evaluate(memory.table)), [len(memory.atoms)])
    residuals = sample.y - memory.moments.mean[-1] - blend @ stream.coefficients @ known
    cosines = growth.sample_cosines(values, residuals, sample.weights)
    promise = growth.promise(cosines, float(sample.counts.sum()), plausibility(candidates))
    best = np.argsort(-promise, kind="stable")[: min(growth.NEWCOMERS, np.isfinite(promise).sum())]
    return memory.extended(candidates[best], known, values[best]) if len(best) else memory


def _thinned(stream: Stream, cosines: Floats) -> Stream:
    """Drop from the dictionary all but the most promising of the atoms that no threshold uses."""
    memory = stream.memory
    promise = growth.promise(cosines, memory.moments.weight, memory.plausibility).max(axis=0)
    used = np.unique(np.concatenate(stream.working_sets))
    promise[used] = np.inf
    kept = np.sort(np.argsort(-promise, kind="stable")[: len(used) + growth.WAITING])
    return stream.narrowed(memory.take(kept), kept)
