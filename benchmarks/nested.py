"""The nested list beside scikit-learn, and the simulation study beside a plain NumPy version."""

import contextlib
import io
import runpy
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold

from benchmarks.timing import cpu_seconds, report
from modelist import NestedRegressor, load_concrete
from modelist.common.arrays import Floats
from modelist.common.threads import serial_blas
from modelist.fitted.weights import normalise, weighted_median_index
from modelist.search.nested.path import median_model
from modelist.studies import nested
from modelist.studies.functions import draw
from modelist.studies.predictors import MAIN_RULES, paper_estimator
from modelist.studies.runner import Runner

N_TERMS = 29
NEW_ROWS = 10


def by_modelist(x: Floats, y: Floats, new: Floats) -> Floats:
    model = paper_estimator("chebyshev", -1).fit(x[:, None], y)
    return np.array([model.predict(new[:, None], rule) for rule in MAIN_RULES])


def by_refitting(x: Floats, y: Floats, new: Floats) -> Floats:
    """The same predictions, from a scikit-learn fit for each model and fold."""
    n, sizes = len(y), np.arange(1, N_TERMS + 1)
    # Scaling each term by its prior SD makes the prior a plain ridge.
    terms, new_terms = (np.cos(sizes * np.arccos(v[:, None])) / sizes**0.5 for v in (x, new))
    rss, errors, each = np.empty(N_TERMS), np.empty((n, N_TERMS)), np.empty((len(new), N_TERMS))
    plain = LinearRegression(fit_intercept=False)
    for k in range(N_TERMS):
        own = terms[:, : k + 1]
        rss[k] = ((y - plain.fit(own, y).predict(own)) ** 2).sum()
        each[:, k] = Ridge(fit_intercept=False).fit(own, y).predict(new_terms[:, : k + 1])
        for fold in range(5):
            held = np.arange(n) % 5 == fold
            errors[held, k] = y[held] - plain.fit(own[~held], y[~held]).predict(own[held])
    bic, aic = (normalise(-0.5 * (n * np.log(rss) + cost * sizes)) for cost in (np.log(n), 2))
    stack = nnls(np.vstack((errors, np.ones(N_TERMS))), np.append(np.zeros(n), 1))[0]
    pwm = each[np.arange(len(new)), weighted_median_index(each, bic)]
    averages = [each @ weights for weights in (bic, aic, stack / stack.sum())]
    return np.array([pwm, each[:, median_model(bic)], *averages])


def fit_and_rules(n_rows: int) -> None:
    x, y = draw("log", np.random.default_rng(0), n_rows + NEW_ROWS)
    data = (x[:n_rows], y[:n_rows], x[n_rows:])
    np.testing.assert_allclose(by_modelist(*data), by_refitting(*data), atol=1e-4)
    ours = cpu_seconds(lambda: by_modelist(*data), repeats=30)
    theirs = cpu_seconds(lambda: by_refitting(*data))
    report(f"Fit and five rules, {n_rows:,} rows", ours, theirs, "scikit-learn")


def study(shared: Path | None) -> None:
    if shared is None:
        print("Skipped the study: its peer is reference/nested_numpy.py, under --shared.")
        return
    reference = runpy.run_path(str(shared / "reference" / "nested_numpy.py"))["main"]

    def ours() -> None:
        with tempfile.TemporaryDirectory() as folder:
            nested.run(Runner(Path(folder)), replicates=1000)

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        theirs = cpu_seconds(lambda: reference(100), warm_up=False) / 2_100
    report("One replicate of the study", cpu_seconds(ours) / 21_000, theirs, "NumPy")


def concrete() -> None:
    X, y = (part.to_numpy() for part in load_concrete())
    predictions, intervals = np.empty(len(y)), np.empty((len(y), 2))
    for fitted, held in KFold(5, shuffle=True, random_state=0).split(X):
        model = NestedRegressor().fit(X[fitted], y[fitted])
        predictions[held], intervals[held] = model.predict(X[held]), model.predict_interval(X[held])
    rmse = np.sqrt(np.mean((predictions - y) ** 2))
    coverage = np.mean((intervals[:, 0] <= y) & (y <= intervals[:, 1]))
    print(f"Concrete, five-fold: RMSE {rmse:.2f}; 90% intervals cover {coverage:.1%}")


def run(shared: Path | None) -> None:
    with serial_blas():
        for n_rows in (100, 10_000):
            fit_and_rules(n_rows)
        study(shared)
        concrete()
