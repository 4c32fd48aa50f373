"""Average each coefficient over the models, and put it back in the user's order and units."""

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.search.subsets.coefficients import INTERCEPT, CoefficientPosterior
from modelist.search.subsets.gibbs import THINNING
from modelist.search.subsets.kept import Kept
from modelist.search.subsets.layout import Layout
from modelist.search.subsets.problem import Problem
from modelist.search.subsets.tally import Posterior
from modelist.terms.sparse import SparseRows, starts_of

_LEAST_DRAWS = 30  # with fewer that hold a term, the kept models say more of it than the chain
_CANCELLATION = 1e-8  # a variance under this share of the second moment has lost half its digits


def average_coefficients(layout: Layout, posterior: Posterior, kept: Kept) -> CoefficientPosterior:
    """Values are first laid out as in `Fits.slopes`, with the intercept's offset last."""
    problem, triangle = kept.problem, kept.problem.triangle
    sources = np.append(problem.twins, problem.n_terms)
    held = np.column_stack((kept.members[:, problem.owners], np.ones(len(kept.members), bool)))
    terms, models = np.nonzero(held.T)
    slopes, shrinkage = kept.fits.slopes[models, terms], kept.shrinkage
    variances = shrinkage.spread[models] * kept.fits.leverages[models, terms]
    variances += shrinkage.factor_variance[models] * slopes**2
    variances[terms == problem.n_terms] += shrinkage.noise / problem.evidence.n_rows
    sizes = np.bincount(sources[terms], minlength=len(sources))
    locations = SparseRows(starts_of(sizes), models, shrinkage.factor[models] * slopes, len(held))

    means, spreads = _moments(
        problem, posterior, *_kept_moments(locations, variances, kept)[:, sources]
    )
    order = np.append(problem.n_terms, np.argsort(layout.term_order))
    return CoefficientPosterior(
        names=[INTERCEPT, *layout.term_names],
        origins=np.append(triangle.y_mean, np.zeros(problem.n_terms)),
        units=triangle.y_scale / np.append(triangle.scales, -1.0)[order],
        inclusion=np.append(posterior.inclusion[problem.owners], 1.0)[order],
        means=means[:, order],
        sds=np.sqrt(spreads[:, order]),
        sources=sources[order],
        locations=locations,
        scales=np.sqrt(variances * problem.evidence.scale_ratio),
        log_weights=kept.log_weights,
        dof=problem.evidence.dof(kept.fits.ranks),
    )


def _kept_moments(locations: SparseRows, variances: Floats, kept: Kept) -> Floats:
    """Each row's mean and variance over the kept models that hold it; NaN if none does."""
    count = len(locations)
    rows, logs = np.repeat(np.arange(count), locations.sizes), kept.log_weights[locations.indices]
    peaks = np.full(count, -np.inf)
    np.maximum.at(peaks, rows, logs)
    weights = np.exp(logs - peaks[rows])
    weights /= np.bincount(rows, weights)[rows]
    means = np.bincount(rows, weights * locations.values, count)
    spreads = np.bincount(
        rows, weights * (variances + (locations.values - means[rows]) ** 2), count
    )
    return np.where(locations.sizes > 0, [means, spreads], np.nan)


def _moments(
    problem: Problem, posterior: Posterior, kept_mean: Floats, kept_variance: Floats
) -> tuple[Floats, Floats]:
    """Means and variances, full then conditional: the tally's wherever it can resolve them."""
    tally = posterior.tally
    first, second = (np.append(problem.pooled(v[:-1]), v[-1]) for v in (tally.first, tally.second))
    usage = np.append(problem.pooled(tally.inclusion[problem.owners]), 1.0).clip(0, 1)
    usage[usage > 1 - 1e-13] = 1.0
    least = _LEAST_DRAWS * THINNING / posterior.n_sweeps if posterior.n_sweeps else 1e-200
    common: Bools = usage >= min(least, 1.0)
    divisor = np.where(common, usage, 1.0)
    mean = np.where(common, first / divisor, kept_mean)
    variance = second / divisor - mean**2
    variance = np.where(common & (variance > _CANCELLATION * mean**2), variance, kept_variance)
    full = np.where(common, usage * (variance + (1 - usage) * mean**2), second - first**2)
    return np.array([first, mean]), np.array([full, variance]).clip(0)
