"""State the problem: add the evidence, the prior, and the limits on a model's size and rank."""

from math import comb, log

import numpy as np

from modelist.common.arrays import Bools
from modelist.common.errors import InputError, quoted
from modelist.data.rows import Rows
from modelist.evidence.scores import EXACT_FIT, build_evidence
from modelist.search.subsets.layout import Layout
from modelist.search.subsets.problem import Problem
from modelist.search.subsets.settings import Settings

_SPARE_ROWS = 4  # what AICc and a finite posterior variance need


def state_problem(
    layout: Layout, training: Rows, settings: Settings, given: Bools | None
) -> Problem:
    """A size or a list of the user's own may use all but two of the rows."""
    n_rows, n_distinct = training.count, len(training.y)
    n_free, widths = len(layout.parents) - 1, np.diff(layout.starts)
    forced, max_size = layout.forced_rank, settings.max_size
    highest = max(int(n_rows) - 2, 0)
    if forced > highest:
        names = [
            c.name for c, at in zip(layout.candidates, layout.positions, strict=True) if not at
        ]
        raise InputError(
            f"always forces in {quoted(names)}, of {forced} terms; {n_rows:g} rows allow {highest}."
        )
    if max_size is None and given is None:
        highest = max(_default_rank(layout, int(n_rows)), forced)
    size = n_free if max_size is None else min(max_size, n_free)
    if max_size is None and given is None and n_free > layout.full_rank >= n_distinct - 1:
        size = _default_size(n_free, n_distinct)  # repeats make a fit by chance no less likely
    if given is None and highest < layout.full_rank:
        size = min(size, highest - forced)
    max_rank = int(min(highest, widths[0] + np.sort(widths[1:])[::-1][:size].sum()))
    factor = layout.triangle.factor
    least = factor[-1, -1] ** 2 / 2 if len(factor) == factor.shape[1] else 0.0
    floor = max(float(least), EXACT_FIT)  # no model fits better than all the terms do
    return Problem(
        triangle=layout.triangle,
        starts=layout.starts,
        parents=layout.parents,
        max_size=size,
        max_rank=max_rank,
        evidence=build_evidence(settings.evidence, n_rows, max_rank, settings.g, floor),
        prior=settings.model_prior.parts(layout.free_names),
        interchangeable=given is None,
    )


def _default_size(n_candidates: int, n_rows: int) -> int:
    """Up to half the rows, while the models of a size number at most e^rows.

    Among more models than that, some fit any target by chance. They are rare and far apart, so a
    chain that met one would stay there, and none could say how much weight they hold.
    """
    sizes = range(2, n_rows // 2 + 1)
    return max((k for k in sizes if log(comb(n_candidates, k)) <= n_rows), default=1)


def _default_rank(layout: Layout, n_rows: int) -> int:
    """Where the terms outnumber the rows, models of nearly full rank would fit by chance alone.

    Past half the rows, two different models can also give the same fit.
    """
    room = n_rows - _SPARE_ROWS
    if layout.full_rank <= room:
        return room
    return max(min(room, n_rows // 2), 1 if n_rows > 2 else 0)
