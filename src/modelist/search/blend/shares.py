"""How much weight each list gets, from its errors on rows that it did not see."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from modelist.common.arrays import Floats
from modelist.fitted.weights import normalise, stacking_weights

_LEAST_SHARE = 0.02
_OPEN_MIND = 0.15  # each list's Dirichlet weight under the prior that favours none
_CONVINCING = 8.0  # the gain in log likelihood at which that prior counts as much as the usual one
_ROW_CAP = 4.0  # no row counts for more than this many average squared errors


def error_gram(errors: Floats, row_shares: Floats, optimism: Floats) -> Floats:
    """G such that w'Gw estimates the mean squared error of a blend w of the lists.

    `errors` has shape (lists, rows). A blend's optimism is the average of its lists'; what is
    instead too pessimistic is a list's own random error, which shrinks with its share squared.
    """
    gram = (errors * row_shares) @ errors.T + np.diag(np.minimum(optimism, 0))
    hopeful = np.maximum(optimism, 0)
    root = _root(gram)
    return np.asarray(root.T @ root + (hopeful[:, None] + hopeful) / 2)


def capped_gram(errors: Floats, row_shares: Floats, optimism: Floats) -> Floats:
    """The same with a cap on each row, since a few wild errors would otherwise pick the blend."""
    squares = errors**2 + 1e-14
    typical = np.median(squares, axis=0)
    capped = row_shares * np.minimum(1, _ROW_CAP * (row_shares @ typical) / typical)
    return error_gram(errors, capped, optimism * (squares @ capped) / (squares @ row_shares))


def _root(gram: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gram)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 1e-14))).T)


def stacking_shares(gram: Floats) -> Floats:
    """The blend of least estimated error."""
    return stacking_weights(_root(gram))


def posterior_shares(gram: Floats, n_rows: int, prior: Floats) -> Floats:
    """A blend near the Dirichlet `prior`, unless the errors clearly call for another.

    Lists that predict alike leave the best blend ill determined, and then plain stacking does
    worse than fixed shares. Negligible shares are dropped.
    """
    usual = _most_probable(gram, n_rows, prior)
    free = _most_probable(gram, n_rows, np.full(len(prior), _OPEN_MIND))
    gain = n_rows / 2 * np.log((usual @ gram @ usual) / (free @ gram @ free))
    shares: Floats = usual + expit(gain - _CONVINCING) * (free - usual)
    shares[shares < _LEAST_SHARE] = 0
    shares /= shares.sum()
    return shares


def _most_probable(gram: Floats, n_rows: int, prior: Floats) -> Floats:
    def objective(logits: Floats) -> tuple[float, Floats]:
        shares = normalise(logits)
        pull = gram @ shares
        error = max(float(shares @ pull), 1e-14)
        loss = n_rows / 2 * np.log(error) - prior @ np.log(shares)
        return loss, n_rows * shares * (pull / error - 1) + prior.sum() * shares - prior

    start = np.log(stacking_shares(gram) + 0.01)
    bounds = [(-20, 20)] * len(prior)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10)
    return normalise(found.x)
