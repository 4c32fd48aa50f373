"""The default estimator against the noise-free truth: smooth functions, and the paper's classes."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import foldnorm, gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks import smooth_functions
from modelist import ModelListRegressor
from modelist.studies.functions import CLASSES, draw

NOISES = (0.01, 0.2)
SEEDS = (11, 12)
DRAWS_A_CLASS = 100
NOISE_FLOOR = np.sqrt(2 / np.pi)


def matern_process(n_columns):
    shape = Matern(np.ones(n_columns), (1e-2, 1e4), nu=2.5)
    kernel = ConstantKernel(1, (1e-3, 1e6)) * shape + WhiteKernel(0.1, (1e-8, 10))
    return GaussianProcessRegressor(kernel, normalize_y=True)


def smooth_ratio(name, noise):
    squares = np.zeros(2)
    for seed in SEEDS:
        X, y, new, truth = smooth_functions.draw(name, noise, seed)
        models = (ModelListRegressor(random_state=0, n_jobs=1), matern_process(X.shape[1]))
        squares += [np.mean((model.fit(X, y).predict(new) - truth) ** 2) for model in models]
    return np.sqrt(squares[0] / squares[1])


def class_excess(name, n_draws=DRAWS_A_CLASS):
    """The mean absolute predictive error at 100 rows, less the floor that unit noise sets."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(n_draws):
        x, truth = draw(name, rng, 400, noise_sd=0.0)
        y = truth[:100] + rng.standard_normal(100)
        model = ModelListRegressor(random_state=0, n_jobs=1).fit(x[:100, None], y)
        errors.append(np.abs(model.predict(x[100:, None]) - truth[100:]))
    return foldnorm.mean(np.concatenate(errors)).mean() - NOISE_FLOOR


def run(shared: Path | None) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = list(smooth_functions.FUNCTIONS)
    ratios = pd.DataFrame({n: [smooth_ratio(name, n) for name in names] for n in NOISES}, names)
    print(ratios.round(2).to_string())
    overall, worst = gmean(ratios, axis=None), ratios.max(axis=None)
    print(f"RMSE over the Matérn process's: {overall:.2f}, worst {worst:.2f}")
    print(f"By noise: {gmean(ratios).round(2)}")
    table = pd.DataFrame({"excess": {name: class_excess(name) for name in CLASSES}})
    if shared is not None:
        cells = pd.read_csv(shared / "reference" / "nested_fpe.csv")
        table["best cell"] = cells.groupby("function").fpe.min() - NOISE_FLOOR
        table["ratio"] = table.excess / table["best cell"]
        print(f"Excess error over the best nested cell's: {gmean(table.ratio):.2f}")
    print(table.round(3).to_string())
