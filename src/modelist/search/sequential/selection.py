"""Search the dictionary against each threshold's residual, and update the working sets."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.linalg.moments import correlations
from modelist.search.sequential.dictionary import (
    NEWCOMERS,
    WAITING,
    Dictionary,
    plausibility,
    propose,
)
from modelist.search.sequential.memory import Memory
from modelist.search.sequential.settings import DISTANCES, StreamSettings
from modelist.search.sequential.stream import Stream

_TURNOVER = 8  # a full working set trades at most one atom in this many at a search
_LEAST_WEIGHT = 0.05  # even a threshold of no weight has its atoms varied


def search(stream: Stream, grow: bool, rng: np.random.Generator) -> Stream:
    """Admit the atoms that lie within each threshold of its residual."""
    listed = stream.memory.inputs.is_listed
    if not all(map(len, stream.working_sets)):
        stream = _started(replace(stream, memory=_grown(stream, rng)) if grow else stream, listed)
    memory = _grown(stream, rng) if grow else stream.memory
    # A grown dictionary holds indicators and products, whose means would swamp their lengths.
    coefficients = np.zeros((len(stream.taus), len(memory.atoms)))
    coefficients[:, : len(stream.memory.atoms)] = stream.coefficients
    cosines = memory.moments.cosines(coefficients, not listed)
    working_sets = tuple(
        _updated(stream, place, distances, grow or listed, rng)
        for place, distances in enumerate(_distances(cosines, stream.settings))
    )
    stream = replace(stream, memory=memory, working_sets=working_sets)
    return _thinned(stream, cosines) if grow else stream


def admitted(distances: Floats, tau: float, how: str, rng: np.random.Generator) -> Ints:
    """The atoms that join, nearest first. Those that cannot join have an infinite distance."""
    passing = np.flatnonzero(distances <= tau)
    passing = passing[np.argsort(distances[passing], kind="stable")]
    if how == "stochastic" and len(passing):
        margins = tau - distances[passing]  # the nearest is sure to join, one at τ never does
        return np.compress(rng.random(len(passing)) * margins[0] <= margins, passing)
    return passing[:1] if how == "best" else passing


def _distances(cosines: Floats, settings: StreamSettings) -> Floats:
    distances = DISTANCES[settings.distance](cosines)
    return np.where(np.isnan(distances), np.inf, distances)


def _started(stream: Stream, listed: bool) -> Stream:
    """Start each empty working set from the atom nearest the centred target."""
    cosines = stream.memory.moments.cosines(np.zeros((1, len(stream.memory.atoms))), not listed)
    [distances] = _distances(cosines, stream.settings)
    nearest = np.argsort(distances, kind="stable")[: int(np.isfinite(distances).any())]
    return replace(
        stream, working_sets=tuple(a if len(a) else nearest for a in stream.working_sets)
    )


def _updated(
    stream: Stream, place: int, distances: Floats, trade: bool, rng: np.random.Generator
) -> Ints:
    """A working set with its new atoms. If it is full, the least useful may make room for them."""
    atoms, settings = stream.working_sets[place], stream.settings
    distances[atoms] = np.inf
    joining = admitted(distances, stream.taus[place], settings.admit, rng)
    if len(joining) and len(atoms) + len(joining) > settings.max_atoms:
        most = stream.room(place)
        turnover = max(settings.max_atoms // _TURNOVER, 1) if trade else 0
        joining = joining[: max(most - len(atoms), turnover)]
        useful_first = np.argsort(-stream.averages[place].usefulness, kind="stable")
        atoms = atoms[useful_first[: most - len(joining)]]
    return np.sort(np.concatenate((atoms, joining)))


def _promise(cosines: Floats, count: float, plausible: Floats) -> Floats:
    """How much an atom is worth following: its evidence against the residual, less its price."""
    return np.asarray(np.where(np.isnan(cosines), -np.inf, count * cosines**2 + np.log(plausible)))


def _grown(stream: Stream, rng: np.random.Generator) -> Memory:
    """The memory with the candidates that best match the blend's residuals on the sample."""
    memory, sample, blend = stream.memory, stream.memory.sample, stream.record.blend
    usefulness = np.zeros(len(memory.atoms))
    for atoms, average, share in zip(stream.working_sets, stream.averages, blend, strict=True):
        usefulness[atoms] += (share + _LEAST_WEIGHT) * np.sqrt(average.usefulness)
    candidates = propose(memory.inputs, memory.atoms, usefulness, rng)
    if not len(candidates):
        return memory
    wider = Dictionary(memory.inputs, np.vstack([memory.atoms, candidates]))
    known, values = np.split(wider.evaluate(memory.table), [len(memory.atoms)])
    residuals = sample.y - memory.moments.mean[-1] - blend @ stream.coefficients @ known
    cosines = correlations(values, residuals, sample.weights)
    promise = _promise(cosines, float(sample.counts.sum()), plausibility(candidates))
    best = np.argsort(-promise, kind="stable")[: min(NEWCOMERS, np.isfinite(promise).sum())]
    return memory.extended(candidates[best], known, values[best]) if len(best) else memory


def _thinned(stream: Stream, cosines: Floats) -> Stream:
    """Drop from the dictionary all but the most promising of the atoms that no threshold uses."""
    memory = stream.memory
    plausible = memory.dictionary.plausibility
    promise = _promise(cosines, memory.moments.weight, plausible).max(axis=0)
    used = np.unique(np.concatenate(stream.working_sets))
    promise[used] = np.inf
    kept = np.sort(np.argsort(-promise, kind="stable")[: len(used) + WAITING])
    return stream.narrowed(memory.take(kept), kept)
