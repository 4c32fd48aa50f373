"""Make the fitted list from the kept models."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.data.rows import Rows
from modelist.evidence.scores import build_evidence
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, Findings, FittedList
from modelist.fitted.spreads import GramSpread
from modelist.fitted.weights import leading_models, normalise, stacked_weights
from modelist.search.levelled import LevelledTerms
from modelist.search.subsets.kept import Kept
from modelist.search.subsets.layout import Layout
from modelist.terms.sparse import SparseRows

_STACKED_ROWS = 4_000
_WINDOW = np.log(20)  # Occam's window (Madigan and Raftery, 1994)
_LEAST_SUPPORT = 1e-6  # a row that is all a model knows of some term cannot be left out of it


def build_list(
    training: Rows,
    layout: Layout,
    kept: Kept,
    inclusion: Floats,
    average: Floats,
    rule: str,
    findings: Findings,
    size_range: tuple[int, int],
) -> FittedList:
    """`average` is the intercept and coefficients averaged over every model, kept or not."""
    problem, fits = kept.problem, kept.fits
    group = _model_group(layout, kept, average)
    # With fewer than two rows a term, AIC and left-out errors favour models that fit by chance.
    scarce = 2 * layout.full_rank > training.count
    criterion = "aicc" if scarce else "aic"
    aic = build_evidence(criterion, training.count, problem.max_rank, floor=problem.evidence.floor)
    leaders = leading_models(kept.log_probabilities)
    if scarce:
        leaders = leaders[kept.log_probabilities[leaders] > kept.log_probabilities[0] - _WINDOW]
    sample = training.take(slice(None, None, -(-len(training.y) // _STACKED_ROWS)))
    errors = _left_out_errors(sample, kept, group, leaders)
    weights = {
        POSTERIOR: kept.weights,
        "aic": normalise(aic.log_evidence(fits.ranks, fits.unexplained)),
        **stacked_weights(errors, sample.weights, leaders, len(group), rule),
    }
    return FittedList(
        method="subsets",
        schema=training.schema,
        target_name=training.target_name,
        count=training.count,
        groups=(group,),
        weights=weights,
        inclusion=_column_inclusion(layout, kept, inclusion, len(training.schema.columns)),
        median_model=kept.median,
        guard=Guard.of(training),
        findings=findings,
        size_range=size_range,
        best=0,
    )


def _model_group(layout: Layout, kept: Kept, average: Floats) -> ModelGroup:
    problem, triangle, shrinkage = kept.problem, kept.problem.triangle, kept.shrinkage
    slopes = kept.fits.slopes[:, :-1] * shrinkage.factor[:, None]
    slopes *= triangle.y_scale / triangle.scales
    # Entries stay in the search's order, in which the same terms were found to be aliased.
    searched = SparseRows.from_dense(slopes, kept.fits.leverages[:, :-1] > 0)
    back = np.argsort(layout.term_order)
    squared_unit = triangle.y_scale**2 * problem.evidence.scale_ratio
    noise = shrinkage.noise * squared_unit
    precision = problem.gram[:-1, :-1] * np.outer(triangle.scales, triangle.scales)
    spread = GramSpread(
        centres=triangle.means[back],
        floors=noise / problem.evidence.n_rows,
        multipliers=shrinkage.spread * squared_unit,
        precision=np.ascontiguousarray(precision[np.ix_(back, back)]),
    )
    return ModelGroup(
        name="subsets",
        terms=LevelledTerms(layout.terms),
        intercepts=triangle.y_mean - slopes @ triangle.means,
        coefficients=replace(searched, indices=layout.term_order[searched.indices]),
        noise=np.sqrt(noise),
        dof=problem.evidence.dof(kept.fits.ranks),
        spread=spread,
        exact_averages={POSTERIOR: average},
    )


def _left_out_errors(sample: Rows, kept: Kept, group: ModelGroup, models: Ints) -> Floats:
    """Each row's error when it is left out, at the model's own shrinkage; (rows, models).

    The least-squares part follows from the row's leverage, without a refit.
    """
    assert group.spread is not None
    n_rows, factor = kept.problem.evidence.n_rows, kept.shrinkage.factor[models, None]
    ones = np.ones(len(group))
    hat = replace(group, spread=replace(group.spread, floors=ones / n_rows, multipliers=ones))
    support = 1 - sample.weights * hat.function_variances(sample.table, models)
    from_mean = sample.y - kept.problem.triangle.y_mean
    mean_error = from_mean / np.maximum(1 - sample.weights / n_rows, _LEAST_SUPPORT)
    shrunk_residual = sample.y - group.locations(sample.table, models) - (1 - factor) * from_mean
    errors = shrunk_residual / np.maximum(support, _LEAST_SUPPORT) + (1 - factor) * mean_error
    return np.asarray(np.where(support > _LEAST_SUPPORT, errors, mean_error).T)


def _column_inclusion(layout: Layout, kept: Kept, inclusion: Floats, n_columns: int) -> Floats:
    """The weight of the models in which any term reads the column.

    That is its likeliest candidate's wherever the others need that one, as under heredity.
    """
    readers: list[set[int]] = [set() for _ in range(n_columns)]
    for candidate, position in zip(layout.candidates, layout.positions.tolist(), strict=True):
        for column in {atom.column for term in candidate.terms for atom in term.atoms}:
            readers[column].add(position)
    shares = np.zeros(n_columns)
    for column, positions in enumerate(map(list, readers)):
        likeliest = positions[int(inclusion[positions].argmax())]
        without = kept.members[:, positions].any(axis=1) & ~kept.members[:, likeliest]
        shares[column] = min(inclusion[likeliest] + kept.weights @ without, 1.0)
    return shares
