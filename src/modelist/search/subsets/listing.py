"""Make the fitted list from the kept models."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.columns import Factor
from modelist.data.rows import Rows
from modelist.families import DiscreteFamily
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.root_spread import RootSpread
from modelist.fitted.spreads import GramSpread, Spread
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.linalg.leave_one_out import UNRESOLVED, left_out
from modelist.search.subsets.coefficients import CoefficientPosterior
from modelist.search.subsets.kept import Kept
from modelist.terms.levels import TermsWithLevels
from modelist.terms.sparse import SparseRows

_STACKED_ROWS = 4_000
_WINDOW = np.log(20)  # Occam's window (Madigan and Raftery, 1994)


def build_list(
    kept: Kept, inclusion: Floats, coefficients: CoefficientPosterior, rule: str, listed: bool
) -> FittedList:
    """`inclusion` and `coefficients` are over every model, kept or not."""
    problem, fitter, rows = kept.problem, kept.fitter, kept.fitter.rows
    group = _model_group(kept, coefficients)
    # With fewer than two rows a term, AIC and left-out errors favour models that fit by chance.
    scarce = 2 * fitter.full_rank > rows.count
    leaders = leading_models(kept.log_probabilities)
    if scarce:
        leaders = leaders[kept.log_probabilities[leaders] > kept.log_probabilities[0] - _WINDOW]
    sample = rows.take(slice(None, None, -(-len(rows.y) // _STACKED_ROWS)))
    errors = _left_out_errors(sample, kept, group, leaders)
    aic = problem.log_evidence(kept.fits, problem.evidence_of("aicc" if scarce else "aic"))
    open_sizes = fitter.forced_rank, min(problem.max_rank, fitter.full_rank)
    return FittedList(
        schema=rows.schema,
        target_name=rows.target_name,
        count=rows.count,
        groups=(group,),
        weights={
            POSTERIOR: kept.weights,
            "aic": normalise(aic),
            **stacked_weights(errors, sample.weights, leaders, len(group), rule),
        },
        inclusion=_column_inclusion(kept, inclusion),
        median_model=kept.median,
        guard=None,
        size_range=(int(kept.fits.ranks.min()), int(kept.fits.ranks.max()))
        if listed
        else open_sizes,
        best=0,
        family=fitter.family.name,
    )


def _model_group(kept: Kept, coefficients: CoefficientPosterior) -> ModelGroup:
    problem, fitter, fits, shrinkage = kept.problem, kept.fitter, kept.fits, kept.shrinkage
    layout, triangle, unit = fitter.layout, problem.triangle, fitter.unit
    slopes = fits.slopes[:, :-1] * shrinkage.factor[:, None] * unit / triangle.scales
    levels = fitter.origin + unit * (fits.levels - shrinkage.factor * kept.at_centres)
    intercepts, average = levels - slopes @ triangle.means, coefficients.full_means
    squared_unit = unit**2 * problem.evidence.scale_ratios(fits.ranks)
    noise = shrinkage.noise * squared_unit
    terms, held, order, group_sd = layout.terms, kept.held, layout.term_order, None
    if layout.level_column is not None:
        factor = fitter.rows.schema.columns[layout.level_column]
        assert isinstance(factor, Factor)
        count, is_fixed = len(factor.levels), layout.absorbed is not None
        effects = unit * kept.effects[:, :count]
        terms = TermsWithLevels.after(terms, layout.level_column, factor.shares * is_fixed)
        present = (fits.ratios[:, None] > 0).repeat(count, axis=1)
        slopes, held = np.hstack((slopes, effects)), np.hstack((held, present))
        order = np.append(order, len(order) + np.arange(count))
        if is_fixed:
            average = np.insert(average, problem.n_terms + 1, 0.0)
        else:
            average = np.append(average, kept.weights @ effects)
            group_sd = _new_group_sd(kept, coefficients, noise)
    # Entries stay in the search's order, in which the same terms were found to be aliased.
    searched = SparseRows.from_dense(slopes, held)
    return ModelGroup(
        name="subsets",
        terms=terms,
        intercepts=intercepts,
        coefficients=replace(searched, indices=order[searched.indices]),
        noise=fits.dispersions if fitter.family.discrete else np.sqrt(noise),
        dof=problem.evidence.dof(fits.ranks),
        spread=_spread(kept, noise, shrinkage.spread * squared_unit),
        exact_averages={POSTERIOR: average},
        group_sd=group_sd,
    )


def _new_group_sd(kept: Kept, coefficients: CoefficientPosterior, noise: Floats) -> Floats:
    """Maximum likelihood takes the SD as known, and underrates it where the groups are few.

    In the Gaussian family a new group gets the variance of its Student-t instead. In the others
    that would move the mean too, so they keep the estimate.
    """
    variances = kept.fits.ratios * noise
    if kept.fitter.family.name == "gaussian" and coefficients.between_dof is not None:
        variances *= len(kept.groups.sizes) / np.maximum(coefficients.between_dof - 2, 1)
    return np.sqrt(variances)


def _spread(kept: Kept, noise: Floats, of_slopes: Floats) -> Spread:
    """`noise` is each model's squared scale, and `of_slopes` that after shrinking."""
    problem, layout, fits = kept.problem, kept.layout, kept.fits
    triangle, back, n_rows = layout.triangle, np.argsort(layout.term_order), problem.evidence.n_rows
    if problem.fitter.is_plain:
        precision = problem.gram[:-1, :-1] * np.outer(triangle.scales, triangle.scales)
        precision = np.ascontiguousarray(precision[np.ix_(back, back)])
        return GramSpread(triangle.means[back], noise / n_rows, of_slopes, precision)
    held = SparseRows.from_dense(np.broadcast_to(triangle.scales, kept.held.shape), kept.held)
    used = np.arange(fits.roots.shape[1]) <= held.sizes[:, None]
    scales = np.ones(used.shape)
    scales[:, 1:][used[:, 1:]] = held.values
    roots, multipliers = fits.roots / scales[:, None, :], of_slopes
    if layout.absorbed is None:  # a random effect is not shrunk, and nor is the intercept
        shares = kept.shrinkage.spread / kept.shrinkage.noise
        roots[:, 1:], multipliers = roots[:, 1:] * np.sqrt(shares)[:, None, None], noise
    sizes: Floats = np.zeros(0)
    means: Floats = np.zeros((len(back), 0))
    if layout.level_column is not None:
        count = int(problem.fitter.rows.table.values[layout.level_column].max()) + 1
        sizes = kept.groups.sizes[:count]
        means = (kept.groups.means[:-1, :count] * triangle.scales[:, None])[back]
    return RootSpread(
        centres=triangle.means[back],
        floors=np.maximum(noise - multipliers, 0) / n_rows,
        multipliers=multipliers,
        roots=roots[used[:, :, None] & np.tri(used.shape[1], dtype=bool)],
        ratios=fits.ratios,
        sizes=sizes,
        means=np.ascontiguousarray(means),
    )


def _left_out_errors(sample: Rows, kept: Kept, group: ModelGroup, models: Ints) -> Floats:
    """Each row's error when it is left out; (rows, models). It follows from the row's leverage.

    That is exact under least squares, at the model's own shrinkage. Otherwise the variances are
    held fixed, and a generalised model takes one Newton step (Pregibon, 1981).
    """
    fitter, table, y = kept.fitter, sample.table, sample.y
    eta, noise, family = group.locations(table, models), group.noise[models, None], fitter.family
    if not fitter.is_plain:
        eta, variances = eta + table.offset, group.function_variances(table, models)
        if not isinstance(family, DiscreteFamily):
            return left_out(y - eta, sample.weights * variances / np.maximum(noise**2, 1e-300)).T
        response, weights = family.working(y, eta, noise, table.n_trials)
        eta = response - left_out(response - eta, sample.weights * weights * variances)
        return np.asarray(y - table.n_trials * family.inverse_link(eta)).T
    n_rows = fitter.rows.count
    factor = kept.shrinkage.factor[models, None]
    leverages = sample.weights * group.leverages(table, models, n_rows)
    mean_error = left_out(y - fitter.origin, sample.weights / n_rows)
    errors = left_out(y - eta - (1 - factor) * (y - fitter.origin), leverages)
    # A row that is all a model knows of some term cannot be left out of it.
    return np.where(leverages < 1 - UNRESOLVED, errors + (1 - factor) * mean_error, mean_error).T


def _column_inclusion(kept: Kept, inclusion: Floats) -> Floats:
    """The weight of the models in which any term reads the column.

    That is its likeliest candidate's wherever the others need that one, as under heredity.
    """
    layout, schema = kept.layout, kept.fitter.rows.schema
    readers: list[list[int]] = [[] for _ in schema.columns]
    for read, position in zip(layout.readers, layout.positions.tolist(), strict=True):
        for column in read:
            readers[column].append(position)
    shares = np.ones(len(readers))  # which stays for the random effect
    for column, positions in enumerate(readers):
        if positions:
            likeliest = positions[int(inclusion[positions].argmax())]
            without = kept.members[:, positions].any(axis=1) & ~kept.members[:, likeliest]
            shares[column] = min(inclusion[likeliest] + kept.weights @ without, 1.0)
    return shares
