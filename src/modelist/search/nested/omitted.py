"""Lay the error of choosing terms on the simplest terms that the list leaves out.

A model without a term says that its coefficient is exactly zero. A variance added at every row
would hold the function, but it cancels in a contrast, which would then be zero with no doubt.
"""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.search.nested.cross_validation import CrossValidation
from modelist.search.nested.path import Noise

_MOST_OMITTED = 50  # each is one more term to evaluate for an interval


def with_omitted(
    noise: Noise, found: CrossValidation, chosen: Ints, whitener: Floats
) -> tuple[Noise, Ints]:
    """Move `noise.selection` to the terms that a model lacks, and append those to `chosen`.

    `whitener` is that of the model, which holds the first of `chosen`. Tiers take their terms'
    errors in the natural order, until the mean over the rows reaches `noise.selection`. The terms
    of the last tier all take the same share.
    """
    if not noise.multipliers.all():  # a constant target
        return noise, chosen
    folded, count = found.folded, found.folded.rows.count
    others, tiers, errors = _errors(found, chosen[: len(whitener)], whitener)
    costs = (errors @ folded.gram * errors).sum(axis=1) / count
    totals = np.bincount(tiers, costs).clip(np.finfo(float).eps)
    left = np.mean(noise.selection / noise.multipliers) - (np.cumsum(totals) - totals)
    shares = (left / totals).clip(0, 1)[tiers]

    terms = np.append(chosen, others[(shares > 0) & ~np.isin(others, chosen)])
    omitted = (errors[:, terms] * np.sqrt(shares[:, None]))[shares > 0]
    selection = np.maximum(noise.selection - shares @ costs * noise.multipliers, 0)
    return replace(noise, selection=selection, omitted=omitted), terms


def _errors(found: CrossValidation, model: Ints, whitener: Floats) -> tuple[Ints, Ints, Floats]:
    """The simplest terms outside a model, their tiers, and the error of leaving out each, over σ.

    Take the part of a term that the model cannot fit, at unit length. If its coefficient would be
    z ± σ, the error is √(z² + σ²) times that part. It comes as coefficients of the pool. The terms
    are added one at a time: together they could match the rows and swing wildly between them.
    """
    gram, (ridge, tiers) = found.folded.gram, found.folded.priors(found.noise)
    overlaps = whitener @ gram[model]
    lengths = np.maximum(gram.diagonal()[:-1] + ridge - (overlaps[:, :-1] ** 2).sum(axis=0), ridge)
    others = np.setdiff1d(np.arange(len(ridge)), model)
    gains = (gram[-1, others] - overlaps[:, -1] @ overlaps[:, others]) ** 2 / lengths[others]
    first = np.lexsort((-gains, tiers[others]))[:_MOST_OMITTED]
    others, gains = others[first], gains[first]
    parts = (others[:, None] == np.arange(len(gram))) * 1.0
    parts[:, model] = -overlaps[:, others].T @ whitener
    scales = np.sqrt((1 + gains / found.losses.min()) / lengths[others])
    return others, tiers[others], parts * scales[:, None]
