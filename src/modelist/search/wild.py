"""Name a wild target, such as -999 for "not measured", for the searches that do not resist one."""

import warnings

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import ModelistWarning
from modelist.data.training import Training

_STUDENTISED = 8.0
_GAP = 3.0  # a residual this many times the next is no part of the same tail
_MOST_SHARE = 0.05  # of the rows, that may hold the same wild value


def wild_target_notes(rows: Training, residuals: Floats) -> list[str]:
    """Warn of a value that lies far from the fit and from every other residual, and give the note.

    Held-out residuals are best, as a flexible fit bends toward the value.
    """
    sizes = np.abs(residuals - np.median(residuals))
    value = rows.y[sizes.argmax()]
    wild = rows.y == value
    if wild.sum() > max(_MOST_SHARE * len(wild), 1):
        return []
    others, size = sizes[~wild], float(sizes[wild].min())
    if len(others) < 8 or size <= max(_GAP * others.max(), rows.y_sd):
        return []
    if size <= _STUDENTISED * np.sqrt(np.mean(others**2)) or len(np.unique(rows.y)) <= 3:
        return []
    rest = rows.y[~wild]
    note = (
        f"The target {rows.target_name!r} has a wild value, {value:.10g}, far from the fit to "
        f"the others ({rest.min():.4g} to {rest.max():.4g}). It moves the fit and widens every "
        "interval. If it is a mistake or a code for a missing value, drop it."
    )
    warnings.warn(note, ModelistWarning, stacklevel=2)
    return [note]
