"""Weights over a list, from scores or from out-of-fold errors. All work on plain arrays."""

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.fitted.simplex import shortest_blends

MAX_STACKED = 50
"""Stacking weighs at most this many leading models."""
HALF = 0.5 - 1e-12
"""A share counts as a half even if rounding left it just short."""

_MEDIAN_STEPS = np.array([1.0, 0.5, 0.25, 0.1, 0.03])[:, None, None]
_MEDIAN_ROUNDS = 50
_MEDIAN_ROWS = 2_000


def normalise(log_scores: Floats) -> Floats:
    """Weights in proportion to exp(log_scores), along the last axis."""
    weights: Floats = np.exp(log_scores - log_scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def leading_models(weights: Floats) -> Ints:
    """The models that stacking may use, in rising order of their numbers."""
    return np.sort(np.argsort(-weights, kind="stable")[:MAX_STACKED])


def weighted_median_index(values: Floats, weights: Floats) -> Ints:
    """Along the last axis, the least value at which the running weight reaches a half.

    The weights sum to 1, and broadcast against the values.
    """
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(np.broadcast_to(weights, values.shape), order, axis=-1)
    middle = (np.cumsum(ordered, axis=-1) >= HALF).argmax(axis=-1)
    return np.take_along_axis(order, middle[..., None], axis=-1)[..., 0]


def stacking_weights(errors: Floats) -> Floats:
    """The point w of the simplex that minimises |errors @ w|, for errors of shape (rows, models).

    Leading axes hold separate problems. A model whose errors are not finite gets no weight.
    Any matrix with the same Gram matrix will do, so scale a row by the root of its weight.
    """
    *stack, n_rows, n_models = errors.shape
    vectors = np.require(errors.swapaxes(-1, -2), np.float64, ["C", "W"]).reshape(
        -1, n_models, n_rows
    )
    weights = np.empty((*stack, n_models))
    shortest_blends(vectors, weights.reshape(-1, n_models))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def median_stacking_weights(errors: Floats, row_weights: Floats) -> Floats:
    """A point w of the simplex with a small weighted median of |errors @ w|.

    The problem is not convex. The search starts at the stacking weights and repeatedly takes the
    best of five steps toward each single model, until none helps. It reads at most 2,000 rows.
    """
    errors = np.nan_to_num(errors, nan=1e150, posinf=1e150, neginf=-1e150).clip(-1e150, 1e150)
    weights = stacking_weights(errors * np.sqrt(row_weights)[:, None])
    stride = -(-len(errors) // _MEDIAN_ROWS)
    errors, shares = errors[::stride], row_weights[::stride] / row_weights[::stride].sum()

    def loss(blended: Floats) -> Floats:
        sizes = np.abs(blended)
        middle = weighted_median_index(sizes, shares)
        return np.take_along_axis(sizes, middle[..., None], axis=-1)[..., 0]

    for _ in range(_MEDIAN_ROUNDS):
        current = errors @ weights
        losses = loss((1 - _MEDIAN_STEPS) * current + _MEDIAN_STEPS * errors.T)
        step, model = np.unravel_index(losses.argmin(), losses.shape)
        if losses[step, model] >= loss(current) * (1 - 1e-6):
            break
        weights *= 1 - _MEDIAN_STEPS.flat[step]
        weights[model] += _MEDIAN_STEPS.flat[step]
    return weights


def stacked_weights(
    errors: Floats, row_weights: Floats, models: Ints, n_models: int, rule: str
) -> dict[str, Floats]:
    """The stacking entries of a list's weights, from the out-of-fold errors of `models`.

    Median stacking is costly, so it is found only when it is the estimator's own rule.
    """
    found = {"stacking": stacking_weights(errors * np.sqrt(row_weights)[:, None])}
    if rule == "median_stacking":
        found[rule] = median_stacking_weights(errors, row_weights)
    return {
        name: np.bincount(models, weights, n_models).astype(float)
        for name, weights in found.items()
    }
