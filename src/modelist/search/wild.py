"""Name a wild target, such as -999 for "not measured", for the searches that do not resist one."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import warn
from modelist.data.rows import Rows

_STUDENTISED = 8.0
_GAP = 3.0  # a residual this many times the next is no part of the same tail
_MOST_SHARE = 0.05  # of the rows, that may hold the same wild value


def wild_value(y: Floats, residuals: Floats) -> float | None:
    """The target, if any, whose residual lies far beyond every other and beyond the targets' SD.

    Held-out residuals are best, as a flexible fit bends toward the value.
    """
    sizes = np.abs(residuals - np.median(residuals))
    value = float(y[sizes.argmax()])
    wild = y == value
    if wild.sum() > max(_MOST_SHARE * len(y), 1) or len(y) < 9:
        return None
    others, size = sizes[~wild], sizes[wild].min()
    usual = max(_GAP * others.max(), _STUDENTISED * np.sqrt(np.mean(others**2)), y.std())
    return value if size > usual and len(np.unique(y)) > 3 else None


def wild_note(target_name: str, value: float) -> str:
    return (
        f"The target {target_name!r} has a wild value, {value:.10g}, far from the fit to the other "
        "rows. It moves the fit and widens the intervals. If it is a mistake, or a code for a "
        "missing value, fit again without it."
    )


def wild_target_notes(rows: Rows, residuals: Floats) -> list[str]:
    """Warn of a wild target, and give the same words as a note for the summary."""
    if (value := wild_value(rows.y, residuals)) is None:
        return []
    warn(note := wild_note(rows.target_name, value), stacklevel=2)
    return [note]
