"""How much a row should count in a fit that has one noise for all rows, and no effect of units."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.rows import Rows


def common_units(rows: Rows) -> Ints | None:
    """The rows' units, unless most of those have only one row."""
    return None if rows.units is None or np.median(np.bincount(rows.units)) <= 1 else rows.units


def unit_shares(units: Ints, y: Floats) -> Floats:
    """1 / (1 + (m - 1) ρ) for each of a unit's m rows: Kish's (1965) design effect.

    ρ is the share of the target's variance that lies between units, all of which may be an error
    that a unit's rows share. At full worth, that error would be fitted.
    """
    sizes = np.bincount(units)
    deviations = y - (np.bincount(units, y) / np.maximum(sizes, 1))[units]
    within = float(deviations @ deviations) / max(len(y) - int(np.count_nonzero(sizes)), 1)
    correlation = max(1 - within / max(float(y.var()), 1e-300), 0.0)
    return np.asarray(1 / (1 + (sizes[units] - 1) * correlation))


def gap_shares(gap_variances: Floats, residuals: Floats, weights: Floats) -> Floats:
    """σ² / (σ² + g) for a row whose missing cells add the variance g.

    σ² is the noise of a complete row, by maximum likelihood.
    """
    squares = residuals**2 + 1e-300
    noise = float(np.average(squares, weights=weights))
    least = 1e-6 * noise
    for _ in range(30):
        shares = noise / (noise + gap_variances)
        noise = max(float(weights * shares**2 @ squares / (weights @ shares)), least)
    return np.asarray(noise / (noise + gap_variances))
