"""Figures made from errors on rows that the predictor had not seen, with standard errors."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import check_count, check_number


class Estimate(NamedTuple):
    """A figure and its standard error, which is NaN where one row or unit cannot give it."""

    value: float
    se: float


def mean_estimate(
    values: Floats, units: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """The weighted mean, with the sandwich standard error: rows of one unit may be dependent."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = float(np.average(values, weights=weights))
    deviations = shares * (values - mean)
    if units is not None:
        deviations = np.bincount(pd.factorize(units)[0], deviations).astype(float)
    count = len(deviations)
    variance = deviations @ deviations * count / (count - 1) if count > 1 else np.nan
    return Estimate(mean, float(np.sqrt(variance)))


def check_power(p: object) -> float:
    """Refuse an exponent that makes no loss."""
    return check_number("p", p, 0.01, 100)


def lp_error(
    errors: Floats, p: float = 1.0, units: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """The final predictive error: the mean of |error|^p."""
    return mean_estimate(np.abs(errors) ** check_power(p), units, weights)


def square_root(square: Estimate) -> Estimate:
    """The root of a figure, with its standard error by the delta method."""
    root = square.value**0.5
    return Estimate(root, square.se / (2 * root) if root else 0.0)


def skill(
    losses: Floats, rival_losses: Floats, units: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """The share of a rival's loss that is removed: R², for squared errors and the mean."""
    ours, theirs = (float(np.average(each, weights=weights)) for each in (losses, rival_losses))
    if not theirs:
        return Estimate(0.0, 0.0)
    ratio = ours / theirs
    return Estimate(
        1 - ratio, mean_estimate((losses - ratio * rival_losses) / theirs, units, weights).se
    )


def median_share(errors: Floats, y: Floats) -> float:
    """The median error over that of predicting the targets' own median; 1 if that is exact."""
    spread = np.median(np.abs(y - np.median(y)))
    return float(np.median(np.abs(errors)) / spread) if spread else 1.0


def covered(y: Floats, lower: Floats, upper: Floats) -> Floats:
    """1 for each target inside its interval, allowing for rounding where the fit is exact."""
    slack = 1e-12 * np.abs(y)
    return ((lower - slack <= y) & (y <= upper + slack)).astype(float)


def bin_numbers(x: Floats, bins: int, limits: tuple[float, float] | None = None) -> Ints:
    """Each value's bin, numbered from 0 with none empty. Missing values make a last bin.

    Bins hold equal counts, or have equal widths between `limits`; few values get a bin each.
    """
    check_count("bins", bins)
    known = x[~np.isnan(x)]
    edges = np.unique(known)
    if limits is not None:
        edges = np.linspace(*limits, bins + 1)[1:-1]
    elif len(edges) > bins:
        edges = np.quantile(known, np.arange(1, bins) / bins, method="lower")
    places = np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x))
    return np.unique(places, return_inverse=True)[1]


def bin_means(index: Ints, values: Floats, weights: Floats) -> Floats:
    return np.bincount(index, weights * values) / np.bincount(index, weights)


def error_along(
    x: Floats,
    errors: Floats,
    bins: int = 10,
    limits: tuple[float, float] | None = None,
    weights: Floats | None = None,
    **others: Floats,
) -> pd.DataFrame:
    """Describe the error in bins of `x`. Its `variance` column is the paper's varFPE graph.

    A row gives the bin's mean `x`, its `rows`, the mean error (`bias`), the `rmse`, the `mean` and
    `variance` of the absolute error, and the mean of any `others`. Rows with no `x` are left out.
    """
    index = bin_numbers(x, bins, limits)
    rows = np.bincount(index)
    average = partial(bin_means, index, weights=np.ones(len(x)) if weights is None else weights)
    size = average(np.abs(errors))
    scatter = average((np.abs(errors) - size[index]) ** 2)
    table = {
        "x": average(x),
        "rows": rows,
        "bias": average(errors),
        "rmse": np.sqrt(average(errors**2)),
        "mean": size,
        "variance": scatter * rows / np.where(rows > 1, rows - 1, np.nan),
        **{name: average(values) for name, values in others.items()},
    }
    return pd.DataFrame(table).dropna(subset="x")
