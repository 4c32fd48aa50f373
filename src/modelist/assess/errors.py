"""Figures made from errors on rows that the predictor had not seen, with standard errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import check_count, check_number


class Estimate(NamedTuple):
    """A figure and its standard error, which is NaN where one row or group cannot give it."""

    value: float
    se: float


def mean_estimate(values: Floats, groups: Ints | None = None) -> Estimate:
    """The mean. Rows of one group may be dependent: the standard error then counts groups."""
    mean = float(values.mean())
    deviations = values - mean
    if groups is not None:
        index = np.unique(groups, return_inverse=True)[1]
        deviations = np.bincount(index, deviations).astype(float)
    count = len(deviations)
    variance = deviations @ deviations * count / (count - 1) if count > 1 else np.nan
    return Estimate(mean, float(np.sqrt(variance) / len(values)))


def check_power(p: object) -> float:
    """Refuse an exponent that makes no loss."""
    return check_number("p", p, 0.01, 100)


def lp_error(errors: Floats, p: float = 1.0, groups: Ints | None = None) -> Estimate:
    """The final predictive error: the mean of |error|^p."""
    return mean_estimate(np.abs(errors) ** check_power(p), groups)


def root_mean_square(errors: Floats, groups: Ints | None = None) -> Estimate:
    """The RMSE, with its standard error by the delta method."""
    square = lp_error(errors, 2, groups)
    root = square.value**0.5
    return Estimate(root, square.se / (2 * root) if root else 0.0)


def skill(errors: Floats, rival_errors: Floats, groups: Ints | None = None) -> Estimate:
    """The share of a rival's squared error that is removed: R², if the rival is the mean."""
    ours, theirs = errors**2, rival_errors**2
    if not theirs.any():
        return Estimate(0.0, 0.0)
    ratio = float(ours.sum() / theirs.sum())
    return Estimate(1 - ratio, mean_estimate((ours - ratio * theirs) / theirs.mean(), groups).se)


def median_share(errors: Floats, y: Floats) -> float:
    """The median error over that of predicting the targets' own median; 1 if that is exact."""
    spread = np.median(np.abs(y - np.median(y)))
    return float(np.median(np.abs(errors)) / spread) if spread else 1.0


def covered(y: Floats, lower: Floats, upper: Floats) -> Floats:
    """1 for each target inside its interval, allowing for rounding where the fit is exact."""
    slack = 1e-12 * np.abs(y)
    return ((lower - slack <= y) & (y <= upper + slack)).astype(float)


def error_along(
    x: Floats, errors: Floats, bins: int = 10, limits: tuple[float, float] | None = None
) -> pd.DataFrame:
    """Describe the error in bins of `x`. Its `variance` column is the paper's varFPE graph.

    Bins hold equal counts, or have equal widths between `limits`; a column with few values gets
    a bin for each. A row gives the bin's mean `x`, its `rows`, the mean error (`bias`), the
    `rmse`, and the `mean` and `variance` of the absolute error. Rows with no `x` are left out.
    """
    check_count("bins", bins)
    known = ~np.isnan(x)
    x, errors = x[known], errors[known]
    edges = np.unique(x)
    if limits is not None:
        edges = np.linspace(*limits, bins + 1)[1:-1]
    elif len(edges) > bins:
        edges = np.quantile(x, np.arange(1, bins) / bins, method="lower")
    index = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
    rows = np.bincount(index)

    def average(values: Floats) -> Floats:
        return np.bincount(index, values) / rows

    size = average(np.abs(errors))
    scatter = average((np.abs(errors) - size[index]) ** 2)
    return pd.DataFrame(
        {
            "x": average(x),
            "rows": rows,
            "bias": average(errors),
            "rmse": np.sqrt(average(errors**2)),
            "mean": size,
            "variance": scatter * rows / np.where(rows > 1, rows - 1, np.nan),
        }
    )
