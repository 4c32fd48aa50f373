"""Average each coefficient over the models, and put it back in the user's order and units."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.columns import Factor
from modelist.search.subsets.coefficients import INTERCEPT, CoefficientPosterior
from modelist.search.subsets.kept import Kept
from modelist.search.subsets.mcmc.sweeps import THINNING
from modelist.search.subsets.tally import Posterior
from modelist.terms.sparse import SparseRows, starts_of

_LEAST_DRAWS = 30  # with fewer that hold a term, the kept models say more of it than the chain
_CANCELLATION = 1e-8  # a variance under this share of the second moment has lost half its digits


class _Columns(NamedTuple):
    """As in `Fits`: the search's terms, minus the intercept, and then any absorbed levels."""

    names: list[str]  # in the user's order
    order: Ints  # the column of each of those
    candidates: Ints  # the user's number of each column's; -1 for the intercept
    sources: Ints
    scales: Floats
    slopes: Floats
    leverages: Floats


def average_coefficients(posterior: Posterior, kept: Kept) -> CoefficientPosterior:
    problem, fitter, fits, shrinkage = kept.problem, kept.fitter, kept.fits, kept.shrinkage
    columns, last = _columns(kept), kept.problem.n_terms
    sources, order = columns.sources, columns.order
    positions = np.append(fitter.layout.positions, 0)[columns.candidates]
    hidden = _hidden(kept)[:, columns.candidates]
    held = kept.members[:, positions]
    estimable = 1 - kept.weights @ (held & hidden) / np.maximum(kept.weights @ held, 1e-300)

    terms, models = np.nonzero((held & ~hidden).T)
    by_source = np.argsort(sources[terms], kind="stable")
    terms, models = terms[by_source], models[by_source]
    slopes, of_intercept = columns.slopes[models, terms], terms == last
    variances = shrinkage.spread[models] * columns.leverages[models, terms]
    variances += shrinkage.factor_variance[models] * slopes**2
    variances[of_intercept] += shrinkage.noise / fits.informations / problem.evidence.n_rows
    centres = shrinkage.factor[models] * slopes - of_intercept * fits.levels[models]
    sizes = np.bincount(sources[terms], minlength=len(sources))
    locations = SparseRows(starts_of(sizes), models, centres, len(held))

    inclusion = posterior.inclusion[positions]
    among_kept = _kept_moments(locations, variances, kept)[:, sources]
    means, spreads = _moments(kept, posterior, positions, np.asarray(hidden.any(0)), *among_kept)
    between, between_dof = _between_groups(kept, columns.candidates)
    ratios = problem.evidence.scale_ratios(fits.ranks)[models]
    if between_dof is not None:  # as restricted maximum likelihood would have it
        ratios = np.where(between[terms], len(kept.groups.sizes) / between_dof[models], ratios)
    return CoefficientPosterior(
        names=columns.names,
        origins=np.append(fitter.origin, np.zeros(len(order) - 1)),
        units=fitter.unit / columns.scales[order],
        inclusion=inclusion[order],
        means=means[:, order],
        sds=np.sqrt(spreads[:, order]),
        sources=sources[order],
        locations=locations,
        scales=np.sqrt(variances * ratios),
        log_weights=kept.log_weights,
        dof=problem.evidence.dof(fits.ranks),
        estimable=estimable[order].clip(0, 1) if hidden.any() else None,
        between=None if between_dof is None else between[order],
        between_dof=between_dof,
    )


def term_owners(kept: Kept) -> Ints:
    """The user's candidate of each term, where an absorbed factor's come last."""
    layout = kept.layout
    widths = [len(candidate.terms) for candidate in layout.candidates]
    owners = np.repeat(np.arange(len(widths)), widths)
    return np.asarray(owners[np.argsort(owners == layout.absorbed, kind="stable")])


def _columns(kept: Kept) -> _Columns:
    problem, layout, fits = kept.problem, kept.layout, kept.fits
    last, owners = problem.n_terms, term_owners(kept)
    names, levels = [INTERCEPT, *layout.term_names], np.arange(last + 1, len(owners) + 1)
    scales, slopes, leverages = np.append(layout.triangle.scales, -1.0), fits.slopes, fits.leverages
    if layout.absorbed is not None:
        names += [term.name for term in layout.candidates[layout.absorbed].terms]
        sizes, apart = kept.groups.sizes, kept.groups.means[:-1, 1:] - kept.groups.means[:-1, :1]
        own = np.tile(1 / sizes[1:] + 1 / sizes[0], (len(slopes), 1))
        for row, root, held in zip(own, fits.roots, kept.held, strict=True):
            row += ((root[:, 1 : held.sum() + 1] @ apart[held]) ** 2).sum(axis=0)
        # An indicator is scaled as the other terms are, by its root sum of squares.
        lengths = np.sqrt(sizes[1:] * (1 - sizes[1:] / sizes.sum()))
        scales, leverages = np.append(scales, lengths), np.hstack((leverages, own * lengths**2))
        slopes = np.hstack((slopes, (fits.effects[:, 1:] - fits.effects[:, :1]) * lengths))
    return _Columns(
        names=names,
        order=np.concatenate(([last], np.argsort(layout.term_order), levels)),
        candidates=np.concatenate((owners[layout.term_order], [-1], owners[last:])),
        sources=np.concatenate((problem.twins, [last], levels)),
        scales=scales,
        slopes=slopes,
        leverages=leverages,
    )


def _constant_within(kept: Kept, codes: Ints) -> Bools:
    """Which of the user's candidates read only columns that are constant within these levels."""
    layout, values = kept.layout, kept.fitter.rows.table.values
    examples = np.zeros(codes.max() + 1, dtype=np.int64)
    examples[codes] = np.arange(len(codes))
    constant = {place for place, own in enumerate(values) if (own[examples][codes] == own).all()}
    return np.array([read <= constant for read in layout.readers], dtype=bool)


def _hidden(kept: Kept) -> Bools:
    """Where a model holds a finer factor that determines a candidate; (models, candidates + 1)."""
    layout, rows = kept.layout, kept.fitter.rows
    hidden = np.zeros((len(kept.members), len(layout.candidates) + 1), dtype=bool)
    if kept.fitter.full_rank < layout.widths.sum():
        widths = np.array([len(candidate.terms) for candidate in layout.candidates])
        for own in np.flatnonzero(widths > 1):
            place, *others = layout.readers[own]
            if not others and isinstance(rows.schema.columns[place], Factor):
                coarser = _constant_within(kept, rows.table.values[place].astype(np.int64))
                holders = kept.members[:, layout.positions[own], None]
                hidden[:, :-1] |= holders & coarser & (widths < widths[own])
    return hidden


def _between_groups(kept: Kept, candidates: Ints) -> tuple[Bools, Floats | None]:
    """The columns that only whole groups inform, and each model's degrees of freedom for them.

    These are the groups less the number of such coefficients (Pinheiro and Bates, 2000).
    """
    if kept.fitter.rows.schema.group is None:
        return np.zeros(len(candidates), dtype=bool), None
    between = np.append(_constant_within(kept, kept.groups.codes), True)[candidates]
    counts = 1 + kept.held[:, between[:-1]].sum(axis=1)
    return between, np.maximum(len(kept.groups.sizes) - counts, 1.0)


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
    kept: Kept,
    posterior: Posterior,
    positions: Ints,
    hidden: Bools,
    kept_mean: Floats,
    kept_variance: Floats,
) -> tuple[Floats, Floats]:
    """Means and variances, full then conditional: the tally's wherever it can resolve them."""
    tally, pooled, last = posterior.tally, kept.problem.pooled, kept.problem.n_terms
    usage = tally.inclusion[positions].clip(0, 1)
    usage[:last] = pooled(usage[:last])
    usage[usage > 1 - 1e-13] = 1.0
    # No tally is kept of an absorbed factor's levels.
    first, second = usage * np.nan_to_num([kept_mean, kept_mean**2 + kept_variance])
    for moments, tallied in ((first, tally.first), (second, tally.second)):
        moments[: last + 1] = np.append(pooled(tallied[:-1]), tallied[-1])
    least = _LEAST_DRAWS * THINNING / posterior.n_sweeps if posterior.n_sweeps else 1e-200
    common: Bools = (usage >= min(least, 1.0)) & ~hidden
    divisor = np.where(common, usage, 1.0)
    mean = np.where(common, first / divisor, kept_mean)
    variance = second / divisor - mean**2
    variance = np.where(common & (variance > _CANCELLATION * mean**2), variance, kept_variance)
    full = np.where(common, usage * (variance + (1 - usage) * mean**2), second - first**2)
    return np.array([first, mean]), np.array([full, variance]).clip(0)
