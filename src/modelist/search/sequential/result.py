"""A stream's present state, as the fitted list that rules, intervals and summaries read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelist.common.arrays import Bools, Floats
from modelist.common.threads import serial_blas
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.fitted.weights import HALF, leading_models, normalise, stacked_weights
from modelist.search.aliases import aliasing_notes
from modelist.search.sequential.models import Models
from modelist.search.sequential.stream import Stream
from modelist.search.sequential.twins import spread_over
from modelist.terms.sparse import SparseRows, starts_of
from modelist.terms.sums import SumTerms


def list_for(stream: Stream, rule: str) -> FittedList:
    """The list with the weights that a rule needs. Each is built when first asked for."""
    key = rule if rule in ("stacking", "median_stacking") else POSTERIOR
    if key not in stream.lists:
        with serial_blas():
            stream.lists[key] = (
                _fitted_list(stream) if key == POSTERIOR else _with_stacking(stream, rule)
            )
    return stream.lists[key]


def _fitted_list(stream: Stream) -> FittedList:
    """One group of models for each threshold that has weight, under its share of the blend."""
    memory, blend = stream.memory, stream.record.blend
    groups: list[ModelGroup] = []
    posterior, aic, median_model = [], [], 0
    inclusion = np.zeros(len(memory.inputs.used))
    for place in np.flatnonzero(blend).tolist():
        models, share, atoms = stream.models(place), blend[place], stream.working_sets[place]
        terms = spread_over(stream.twins, memory.dictionary.terms.take(atoms), models.loadings)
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
        method="sequential",
        schema=memory.inputs.schema,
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
    return min(most, len(memory.atoms)) if memory.vocabulary.is_listed else most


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
        noise=np.sqrt(variances),
        dof=np.full(len(variances), moments.dof),
        spread=GramSpread(centres, variances / moments.weight, variances, models.precision),
    )


def _with_stacking(stream: Stream, rule: str) -> FittedList:
    """Add stacking weights, from the leading models' leave-one-out errors on the sample."""
    fitted, sample, table = list_for(stream, "bma"), stream.memory.sample, stream.memory.table
    models = leading_models(fitted.posterior)
    leverages = np.concatenate(
        [
            group.function_variances(table, own) / group.noise[own, None] ** 2
            for group, own in fitted.members(models)
        ]
    )
    kept = np.maximum(1 - leverages * np.minimum(sample.counts, 1), 1e-6)
    errors = (fitted.predict_each(table, models) - sample.y) / kept
    stacked = stacked_weights(errors.T, sample.weights, models, len(fitted), rule)
    return replace(fitted, weights=fitted.weights | stacked)


def threshold_table(stream: Stream) -> pd.DataFrame:
    """Each threshold's present value, recent error, weight and working set size."""
    return pd.DataFrame(
        {
            "tau": stream.taus,
            "error": stream.record.errors,
            "weight": stream.record.blend,
            "working_set": [len(atoms) for atoms in stream.working_sets],
        }
    )


def findings(stream: Stream) -> Findings:
    """What `summary` says of a stream."""
    record = stream.record
    facts = {
        "Rows": stream.n_rows,
        "Batches": stream.steps,
        "Threshold": float(stream.taus[stream.leader]),
        "Working set": len(stream.working_sets[stream.leader]),
        "Dictionary": "listed whole" if stream.memory.vocabulary.is_listed else "grown",
    }
    if stream.settings.half_life is not None:
        facts["Rows after forgetting"] = stream.memory.moments.weight
    notes = [
        f"The model holds {len(stream.memory.sample):,} of your rows, which it needs in order to "
        "go on learning. Share it only where you would share the data."
    ]
    notes += aliasing_notes(stream.memory.table, stream.twins)
    if len(record.squares) > 1:
        notes.append(
            "A model's posterior probability is its probability within its threshold's list, "
            "times that threshold's weight."
        )
    names = {"error": "recent mean squared error", "weight": "blend weight", "working_set": "atoms"}
    return Findings(facts, {"Thresholds": threshold_table(stream).rename(columns=names)}, notes)
