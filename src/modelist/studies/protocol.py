"""One batch of replicates on a real table: permute the rows, fit n - 1 and predict the next."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats
from modelist.estimators.nested import NestedRegressor
from modelist.studies.predictors import CHOOSERS, MAIN_RULES, default_estimator, paper_estimator
from modelist.studies.runner import Arrays, task_rng

PAPER_RULES = (*MAIN_RULES, "mid", "zero", "mean_of_y")
DEFAULT_RULES = (*MAIN_RULES, "default", "mean_of_y")
BATCH = 50
_SCREENING_ROWS = 100


@dataclass(frozen=True)
class TableBatch:
    """Some replicates of one cell. `X` is (columns, rows); `basis` is "auto" for the defaults."""

    X: Floats
    y: Floats
    basis: str
    exponent: float
    n: int
    seed: int
    index: int
    count: int


def n_terms(n_columns: int) -> int:
    """The number of terms of at most second order, which every basis is given."""
    return n_columns * (n_columns + 3) // 2


def second_order_terms(basis: str, X: Floats, y: Floats) -> Floats:
    """The terms of section 5, with shape (terms, rows).

    The Fourier list has room for only some products: those that correlate best with the target on
    the first hundred rows.
    """
    first, second = np.triu_indices(len(X), 1)
    products = X[first] * X[second]
    if basis == "polynomial":
        return np.vstack((X, X**2, products))
    if basis == "sine":
        return np.vstack([np.sin(part) for part in (X, 2 * X, products)])
    room = n_terms(len(X)) - 4 * len(X)
    terms = [wave(k * X) for k in (1, 2) for wave in (np.sin, np.cos)]
    for wave, count in ((np.sin, room - room // 2), (np.cos, room // 2)):
        values = wave(products[:, :_SCREENING_ROWS])
        values -= values.mean(axis=1, keepdims=True)
        strength = abs(values @ y[:_SCREENING_ROWS]) / (np.linalg.norm(values, axis=1) + 1e-300)
        terms.append(wave(products[np.argsort(-strength, kind="stable")[:count]]))
    return np.vstack(terms)


def fitted_rows(basis: str, n: int, n_rows: int) -> slice:
    """Which of the permuted rows are fitted. The rows after them are predicted."""
    if basis == "auto":
        return slice(0, min(n - 1, n_rows - BATCH))
    return slice(_SCREENING_ROWS * (basis == "fourier"), n - 1)


def by_paper(batch: TableBatch) -> Arrays:
    """The `errors` of `PAPER_RULES`, the `sizes` that the choosers used, and the list's `ends`."""
    rng = task_rng(batch.seed, "rows", batch.n, batch.index)
    rows = fitted_rows(batch.basis, batch.n, len(batch.y))
    # The terms are ready-made columns, so the list is that of their first powers.
    model = paper_estimator("polynomial", batch.exponent)
    errors, sizes = [], []
    for _ in range(batch.count):
        order = rng.permutation(len(batch.y))[: batch.n]
        y = batch.y[order]
        terms = second_order_terms(batch.basis, batch.X[:, order], y).T
        terms = terms[:, np.ptp(terms[rows], axis=0) > 0]
        model.set_params(n_terms=terms.shape[1]).fit(terms[rows], y[rows])
        predictions = [model.predict(terms[-1:], rule)[0] for rule in (*MAIN_RULES, "mid")]
        errors.append(y[-1] - np.array([*predictions, 0.0, y[rows].mean()]))
        sizes.append([model.chosen_model(terms[-1:], rule)[0] + 1 for rule in CHOOSERS])
    ends = np.array([1, n_terms(len(batch.X))])
    return {"errors": np.transpose(errors), "sizes": np.transpose(sizes), "ends": ends}


def by_defaults(batch: TableBatch) -> Arrays:
    """As `by_paper`, for `DEFAULT_RULES`: `NestedRegressor()`'s, then the default estimator.

    These fits cost more, so one serves a whole batch of new rows.
    """
    order = task_rng(batch.seed, "rows", batch.n, batch.index).permutation(len(batch.y))
    X, y = batch.X.T[order], batch.y[order]
    rows = fitted_rows(batch.basis, batch.n, len(y))
    new = slice(rows.stop, rows.stop + batch.count)
    nested = NestedRegressor().fit(X[rows], y[rows])
    predictions = [nested.predict(X[new], rule) for rule in MAIN_RULES]
    predictions.append(default_estimator(batch.seed).fit(X[rows], y[rows]).predict(X[new]))
    sizes = nested.fitted_list_.sizes
    return {
        "errors": y[new] - np.array([*predictions, np.full(batch.count, y[rows].mean())]),
        "sizes": sizes[[nested.chosen_model(X[new], rule) for rule in CHOOSERS]],
        "ends": np.array(nested.fitted_list_.size_range or (sizes[0], sizes[-1])),
    }
