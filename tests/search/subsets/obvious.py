"""The posterior over subsets under Zellner's g = n, one least-squares fit at a time."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import softmax


def table(seed, n_rows=40, n_columns=6, link=0.5):
    """Correlated columns x0, x1, ... in varied units, of which the first three matter."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, n_columns)) + link * rng.normal(size=(n_rows, 1))
    y = 3 + values[:, :3] @ [0.8, -0.5, 0.3] + rng.normal(size=n_rows)
    values = (values + rng.normal(size=n_columns)) * rng.uniform(0.1, 10, n_columns)
    return pd.DataFrame(values).add_prefix("x"), y


def indicators(column):
    return pd.get_dummies(column, drop_first=True).to_numpy(float)


def design_of(model, X):
    """The terms, from nothing but their names."""
    formulas = (re.sub(r"(\w+)=(\w+)", r"(\1 == '\2')", name) for name in model.term_names_)
    formulas = (formula.replace(":", "*").replace("^", "**") for formula in formulas)
    return np.column_stack([eval(formula, dict(X)) for formula in formulas]).astype(float)


class Obvious:
    """`blocks` maps each candidate to its columns; `log_prior` takes a tuple of names."""

    def __init__(self, blocks, y, log_prior=lambda model: 0.0):
        blocks = {name: np.reshape(np.asarray(b), (len(y), -1)) for name, b in blocks.items()}
        subsets = (m for size in range(len(blocks) + 1) for m in combinations(blocks, size))
        self.models = [model for model in subsets if log_prior(model) > -np.inf]
        design = np.hstack(list(blocks.values()))
        owners = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
        fits = [_fit(design, np.isin(owners, model), y) for model in self.models]
        scores, self.means, self.variances = (np.array(part) for part in zip(*fits, strict=True))
        self.weights = softmax(scores + [log_prior(model) for model in self.models])
        self.inclusion = self.weights @ [
            [name in model for name in blocks] for model in self.models
        ]
        self.mean = self.weights @ self.means
        self.sd = np.sqrt(self.weights @ (self.variances + (self.means - self.mean) ** 2))
        self.fitted = self.mean[0] + design @ self.mean[1:]
        self.sizes = np.bincount([len(model) for model in self.models], self.weights)


def _fit(design, used, y):
    """The log evidence, and the means and variances of the intercept and every coefficient."""
    n, centres, centred_y = len(y), design.mean(axis=0)[used], y - y.mean()
    centred = design[:, used] - centres
    lengths = np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    inverse = np.linalg.pinv(centred / lengths, rcond=1e-9) / lengths[:, None]
    rank, slopes = round(np.trace(inverse @ centred)), inverse @ centred_y
    total, residual, s = centred_y @ centred_y, centred_y - centred @ slopes, n / (n + 1)
    unexplained = residual @ residual / total
    score = (n - 1 - rank) / 2 * np.log(1 + n) - (n - 1) / 2 * np.log(1 + n * unexplained)
    noise = total * (1 - s * (1 - unexplained)) / (n - 3)
    means, variances = np.zeros((2, len(used)))
    means[used], variances[used] = s * slopes, s * noise * (inverse**2).sum(axis=1)
    intercept_variance = noise * (1 / n + s * ((centres @ inverse) ** 2).sum())
    intercept = y.mean() - s * slopes @ centres
    return score, np.append(intercept, means), np.append(intercept_variance, variances)
