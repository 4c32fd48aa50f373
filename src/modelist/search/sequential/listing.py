"""A stream's present state, as the fitted list that rules, intervals and summaries read."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.data.rows import Rows, with_joint
from modelist.data.table import Axis
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.fitted.weights import HALF, leading_models, normalise, stacked_weights
from modelist.linalg.leave_one_out import left_out
from modelist.search.aliases import first_copies, with_twins
from modelist.search.sequential.memory import Memory
from modelist.search.sequential.models import Models
from modelist.search.sequential.stream import Stream
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows, starts_of
from modelist.terms.sums import SumTerms

_FEWEST_UNUSUAL = 10  # rows off the median: with fewer, two columns may agree by chance
_FIRST_LOOK = np.sin(np.arange(1.0, 201))  # a checksum of the first rows rules out most twins


def may_have_twins(memory: Memory) -> bool:
    some = memory.inputs.table(memory.sample.values[:, : len(_FIRST_LOOK)])
    axis = Axis.RANGE if memory.settings.scale else Axis.RAW
    checksums = np.sort(some.coordinates(axis) @ _FIRST_LOOK[: some.n_rows])
    return bool((np.diff(checksums) <= 1e-5 * np.abs(checksums[1:]) + 1e-5).any())


def twins_so_far(memory: Memory) -> dict[int, list[int]]:
    """For each column, all those that have so far been its copies, itself included.

    The search keeps them apart, as a later batch may. Until then a prediction spreads each atom
    evenly over the copies, so that none is favoured for being met first.
    """
    if not may_have_twins(memory):
        return {column: [column] for column in range(len(memory.inputs.used))}
    axis = Axis.RANGE if memory.settings.scale else Axis.RAW
    values, columns = memory.table.coordinates(axis), memory.inputs.schema.columns
    kinds = [len(getattr(column, "levels", ())) for column in columns]
    firsts = first_copies(np.column_stack((values, memory.table.missing, kinds)))
    usual = (values != np.median(values, axis=1, keepdims=True)).sum(axis=1) < _FEWEST_UNUSUAL
    firsts[usual] = np.flatnonzero(usual)
    return {c: np.flatnonzero(firsts == first).tolist() for c, first in enumerate(firsts)}


def _spread_over(
    twins: dict[int, list[int]], atoms: ProductTerms, loadings: Floats
) -> tuple[ProductTerms, SparseRows]:
    """Sums of atoms, in which each atom gives way to the mean of its copies."""
    copies, sources = with_twins(atoms, twins)
    return copies, SparseRows.from_dense(loadings[:, sources] / np.bincount(sources)[sources])


def average_list(stream: Stream, blended: Floats | None = None) -> FittedList:
    """The blended average as a list of one model. It spares a batch forming the whole list."""
    memory, one = stream.memory, np.ones(1)
    blended = stream.blended_model() if blended is None else blended
    terms, slopes = _spread_over(twins_so_far(memory), memory.dictionary.terms, blended[None, 1:])
    group = ModelGroup("average", terms, blended[:1], slopes, one, one, spread=None)
    facts = memory.inputs.schema, stream.target_name, memory.moments.weight
    return FittedList(*facts, (group,), {POSTERIOR: one}, None, 0, stream.guard)


def whole_list(stream: Stream) -> FittedList:
    """One group of models for each threshold that has weight, under its share of the blend."""
    memory, blend, twins = stream.memory, stream.record.blend, twins_so_far(stream.memory)
    schema = with_joint(Rows(memory.table, memory.sample.y, memory.sample.weights)).schema
    groups: list[ModelGroup] = []
    posterior, aic, median_model = [], [], 0
    inclusion = np.zeros(len(memory.inputs.used))
    for place in np.flatnonzero(blend).tolist():
        models, share, atoms = stream.models(place), blend[place], stream.working_sets[place]
        terms = SumTerms(*_spread_over(twins, memory.dictionary.terms.take(atoms), models.loadings))
        holds = _holds(models)
        if place == stream.leader:
            median_model = sum(map(len, groups)) + _median_model(holds, models.posterior)
        reads = holds @ (terms.loadings.dense() @ terms.parts.columns_used(len(inclusion))) > 0
        inclusion += share * models.posterior @ reads
        groups.append(_group(stream, place, models, terms))
        posterior.append(share * models.posterior)
        fit = -memory.moments.weight / 2 * np.log(models.residuals)
        aic.append(share * normalise(fit - models.ranks))
    return FittedList(
        schema=replace(schema, joint=memory.inputs.joint or schema.joint),
        target_name=stream.target_name,
        count=memory.moments.weight,
        groups=tuple(groups),
        weights={POSTERIOR: np.concatenate(posterior), "aic": np.concatenate(aic)},
        inclusion=inclusion,
        median_model=median_model,
        guard=stream.guard,
        size_range=(0, _room(stream)),
    )


def _room(stream: Stream) -> int:
    """The most terms that a model could come to hold."""
    memory, most = stream.memory, max(map(stream.room, range(len(stream.taus))))
    if stream.settings.sizes == "small":
        most = min(most, 3)
    return min(most, len(memory.atoms)) if memory.inputs.is_listed else most


def _holds(models: Models) -> Bools:
    """Which terms each model holds, with shape (models, terms)."""
    holds = np.zeros((len(models.members), len(models.loadings) + 1), dtype=bool)
    holds[np.arange(len(holds))[:, None], models.members] = True
    return holds[:, :-1]


def _median_model(holds: Bools, posterior: Floats) -> int:
    """The model nearest to holding just the terms of inclusion 1/2 or more."""
    mismatches = (holds != (posterior @ holds >= HALF)).sum(axis=1)
    return int((mismatches - posterior / 2).argmin())


def _group(stream: Stream, place: int, models: Models, terms: SumTerms) -> ModelGroup:
    moments, held = stream.memory.moments, models.held
    centres = models.loadings @ moments.mean[stream.working_sets[place]]
    offsets = (np.append(centres, 0.0)[models.members] * models.solutions).sum(axis=1)
    variances = stream.record.widening * models.residuals / moments.dof
    return ModelGroup(
        name=f"tau = {stream.taus[place]:.3f}",
        terms=terms,
        intercepts=moments.mean[-1] - offsets,
        coefficients=SparseRows(
            starts_of(models.ranks), models.members[held], models.solutions[held], len(centres)
        ),
        noise=np.sqrt(variances / stream.memory.sample.complete),
        dof=np.full(len(variances), moments.dof),
        spread=GramSpread(
            centres, variances / moments.weight, stream.selection_cost * variances, models.precision
        ),
    )


def with_stacking(fitted: FittedList, memory: Memory, rule: str) -> FittedList:
    """Add stacking weights, from the leading models' leave-one-out errors on the sample."""
    sample, table, models = memory.sample, memory.table, leading_models(fitted.posterior)
    members = fitted.members(models)
    leverages = [group.leverages(table, own, fitted.count) for group, own in members]
    own_weights = np.minimum(sample.counts, 1) * sample.precisions
    residuals = fitted.predict_each(table, models) - sample.y
    errors = left_out(residuals, np.concatenate(leverages) * own_weights)
    stacked = stacked_weights(errors.T, sample.weights, models, len(fitted), rule)
    return replace(fitted, weights=fitted.weights | stacked)
