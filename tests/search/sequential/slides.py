"""A plain transcription of the slides' loop: every row kept, every model fitted by itself."""

from itertools import combinations

import numpy as np
from scipy.linalg import orth


def dictionary(basis, x, count):
    """The atoms as columns, for x in [-1, 1], or unscaled for the periodic bases."""
    if basis == "legendre":
        return np.polynomial.legendre.legvander(x, count)[:, 1:]
    if basis == "chebyshev":
        return np.cos(np.outer(np.arccos(x), np.arange(1, count + 1)))
    if basis == "sine":
        return np.sin(np.outer(x, np.arange(1, count + 1)))
    waves = [wave(j * x) for j in range(1, count + 1) for wave in (np.sin, np.cos)]
    return np.column_stack(waves[:count])


def distance(kind, atom, residual):
    u, v = atom / np.linalg.norm(atom), residual / np.linalg.norm(residual)
    if kind == "norm":
        return np.linalg.norm(u - v)
    if kind == "inner":
        return 2 * (1 - abs(u @ v))
    return 2 * (1 - np.exp(-min(np.sum((u - v) ** 2), np.sum((u + v) ** 2)) / 2))


def ridge(Z, y, precisions):
    """The coefficients, their unscaled variances, the data's share in each, and the noise."""
    inverse = np.linalg.inv(Z.T @ Z + np.diag(precisions))
    beta = inverse @ Z.T @ y
    determined = 1 - np.diag(inverse) * precisions
    noise = np.sum((y - Z @ beta) ** 2) / max(len(y) - 1 - determined.sum(), 1)
    return beta, np.diag(inverse), determined, noise


def deviance(Z, y, precisions):
    marginal = np.eye(len(y)) + (Z / precisions) @ Z.T
    return np.linalg.slogdet(marginal)[1] + (len(y) - 1) * np.log(y @ np.linalg.solve(marginal, y))


def start(Z, y, orders):
    """The cautious precisions, or bolder ones if their evidence pays its price."""
    price = 10 + len(orders) if len(y) >= 40 else np.inf
    starts = [(orders**1.5 / 0.3, 0), (orders**1.5 / 300, price), (orders**4.2 / 3000, price)]
    return min(starts, key=lambda pair: deviance(Z, y, pair[0]) + pair[1])[0]


def prior(Z, y, orders, shrinkage):
    """Each atom's prior precision and squared t statistic, as the manual describes them."""
    if shrinkage != "auto":
        precisions = np.full(len(orders), shrinkage)
        beta, variances, _, noise = ridge(Z, y, precisions)
        return precisions, beta**2 / variances / noise
    precisions, noises = start(Z, y, orders), [np.inf]
    for turn in range(5):
        beta, variances, determined, noise = ridge(Z, y, precisions)
        signal = beta**2 / noise
        shapes = [orders ** (-1.5 * power) for power in (0.7, 1, 1.4, 2, 2.8, 4)]
        trends = [s * (np.sum(signal / s) + 0.03) / (determined.sum() + 0.1) for s in shapes]
        trend = min(trends, key=lambda trend, determined=determined: determined @ np.log(trend))
        precisions = (1 + determined) / (trend + signal)
        if noise >= 0.7 * noises[-1] or (turn and determined.sum() > (len(y) - 1) / 4):
            break
        noises.append(noise)
    return precisions, signal / variances


def models(terms, sizes):
    p = len(terms)
    if sizes == "nested":
        return [terms[:k] for k in range(p + 1)]
    wanted = {"small": (1, 2, 3), "medium": (max(p // 2, 1),), "large": (p - 2, p - 1, p)}[sizes]
    return [model for k in wanted if k >= 1 for model in combinations(terms, k)]


def model_average(E, y, working, term_size, sizes, shrinkage):
    """The Bayesian model average, as a function of the dictionary's values."""
    centre = E[:, working].mean(axis=0)
    Z, centred, n = E[:, working] - centre, y - y.mean(), len(y)
    precisions, usefulness = prior(Z, centred, np.array(working) + 1.0, shrinkage)
    units = np.eye(len(working))
    terms = [sum(atoms) for atoms in combinations(units, min(term_size, len(working)))]
    terms.sort(key=lambda term: -term @ usefulness)
    scores, fits = [], []
    for model in models(terms, sizes):
        covariance = np.zeros_like(units)
        if len(model):
            span = orth(np.transpose(model))
            covariance = span @ np.linalg.inv(span.T @ np.diag(precisions) @ span) @ span.T
        marginal = np.eye(n) + Z @ covariance @ Z.T
        solved = np.linalg.solve(marginal, centred)
        scores.append(-np.linalg.slogdet(marginal)[1] / 2 - (n - 1) / 2 * np.log(centred @ solved))
        fits.append(covariance @ Z.T @ solved)
    weights = np.exp(scores - np.max(scores))
    beta = weights @ np.array(fits) / weights.sum()
    return lambda E: y.mean() + (E[:, working] - centre) @ beta


def select(E, y, batch, tau, kind, admit, **scheme):
    """Yield the working set and the model average after each batch."""
    working = []
    for n in range(batch, len(y) + 1, batch):
        seen, targets = E[:n], y[:n]
        if not working:
            gaps = [distance(kind, atom, targets - targets.mean()) for atom in seen.T]
            working = [int(np.argmin(gaps))]
        residual = targets - model_average(seen, targets, working, **scheme)(seen)
        outside = [j for j in range(E.shape[1]) if j not in working]
        gaps = {j: distance(kind, seen[:, j], residual) for j in outside}
        passing = sorted((j for j in outside if gaps[j] <= tau), key=gaps.get)
        working = sorted(working + (passing[:1] if admit == "best" else passing))
        yield working, model_average(seen, targets, working, **scheme)
