"""The posterior of η at some rows, as a mixture with a component for each model."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.table import LINE_REACH, Table
from modelist.fitted.gaps import N_COMPLETIONS, gap_shifts
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import PREDICTION_RANGES
from modelist.fitted.importance import inclusion_of
from modelist.fitted.mixture import Mixture, skewed_moments
from modelist.fitted.model_list import FittedList
from modelist.fitted.target import TargetScale


def within_bounds(fitted: FittedList, group: ModelGroup, locations: Floats, table: Table) -> Floats:
    """Hold locations, on a group's own scale, within the guard's bounds."""
    if fitted.guard is None:
        return locations
    low, high = fitted.guard.bounds(table, PREDICTION_RANGES, fitted.unbounded)
    return locations.clip(group.target.forward(low), group.target.forward(high))


def edge_sds(fitted: FittedList, group: ModelGroup, table: Table) -> Floats | None:
    """The guard's SD for each cell past the edge, times its column's inclusion; None if none is."""
    unbounded = group.terms.unbounded
    if fitted.guard is None or not (table.overshoot > LINE_REACH * unbounded).any():
        return None
    return fitted.guard.edge_sds(table, unbounded) * inclusion_of(fitted)[:, None]


def unit_of(target: TargetScale, locations: Floats) -> Floats | float:
    """dη/dz. A bent scale stretches one side of what is added, so it may not stretch that far."""
    if not target.bend:
        return target.scale
    return np.maximum(target.slope(target.inverse(locations)), target.scale / 4)


def narrowed(target: TargetScale, locations: Floats, centre: Floats, factors: Floats) -> Floats:
    """Locations on a group's own scale, drawn in toward the list's average η."""
    return locations + (1 - factors) * (target.forward(centre) - target.smear - locations)


def mixture_at(fitted: FittedList, table: Table, with_noise: bool, with_gaps: bool) -> Mixture:
    """The mixture for η less its offset, or `with_noise` for that plus the noise.

    `with_gaps`, each group is pooled into one component for each completion of the rows.
    """
    models = fitted.models_that_count
    members = [(group, own, group.locations(table, own)) for group, own in fitted.members(models)]
    weights = np.split(fitted.posterior[models], np.cumsum([len(own) for _, own, _ in members]))
    model = fitted.noise if with_noise else None
    noise: Floats = np.zeros(table.n_rows)
    average = noise
    if fitted.noise is not None:
        each = (fitted.bounded(g.target.expected(location), table) for g, _, location in members)
        average = sum(map(np.matmul, weights, each), average)
        noise = fitted.noise.at(average, table)
    shifts = gap_shifts(fitted, table) if with_gaps else {}
    targets, locations, scales, shares, dofs = [], [], [], [], []
    for (group, own, location), share in zip(members, weights, strict=False):
        target, dof = group.target, group.dof[own]
        location = within_bounds(fitted, group, location, table)
        variances, unit = group.function_variances(table, own), unit_of(target, location.mean(0))
        if fitted.narrowing < 1:
            factors = fitted.narrowing_at(table)
            location = narrowed(target, location, average, factors)
            variances -= (1 - factors**2) * (variances - group.unit_variances(table, own))
        if (edges := edge_sds(fitted, group, table)) is not None:
            variances += (edges**2).sum(axis=0) / unit**2
        if with_noise and model is None:
            variances += group.noise[own, None] ** 2
        if with_gaps:
            inner = share / share.sum()
            centre = inner @ location
            variances = np.tile(inner @ (variances + (location - centre) ** 2), (N_COMPLETIONS, 1))
            location = within_bounds(fitted, group, centre + shifts[id(group)], table)
            share = np.full(N_COMPLETIONS, share.sum() / N_COMPLETIONS)
            dof = np.full(N_COMPLETIONS, dof[inner.argmax()])
        if not with_noise:
            location += target.smear
        elif model is not None:
            dof = np.full(len(dof), model.dof)
            if model.skew is not None:  # the noise adds to η itself
                variances *= unit**2 / skewed_moments(model.dof, model.skew)[1]
                location = fitted.bounded(target.expected(location), table)
                target, unit = TargetScale(), 1.0
            variances += (noise / unit) ** 2
        targets.append(target)
        locations.append(location)
        scales.append(np.sqrt(variances))
        shares.append(share)
        dofs.append(dof)
    skew = 0.0 if model is None else model.skew or 0.0
    return Mixture(targets, locations, scales, np.concatenate(shares), np.concatenate(dofs), skew)
