"""The nested list beside scikit-learn and a plain NumPy version, and its accuracy."""

import contextlib
import io
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold

from benchmarks.timing import cpu_seconds, report
from modelist import NestedRegressor, load_concrete
from modelist.assess.errors import covered
from modelist.common.arrays import Floats
from modelist.fitted.weights import normalise, weighted_median_index
from modelist.search.nested.path import median_model
from modelist.studies import nested
from modelist.studies.functions import draw
from modelist.studies.predictors import MAIN_RULES, paper_estimator
from modelist.studies.runner import Runner

N_TERMS = 29
NEW_ROWS = 10
CASES = [  # function, rows, columns, draws
    ("wave", 15, 1, 100),
    ("wave", 200, 1, 100),
    ("noise", 20, 10, 100),
    ("noise", 60, 40, 30),
    ("friedman", 100, 10, 30),
    ("friedman", 1000, 200, 3),
]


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


def predictions_agree(reference: dict[str, Any]) -> None:
    gap = 0.0
    for seed, exponent in product(range(25), (-3, -1, 1, 3)):
        x, y = draw("log", np.random.default_rng(seed), 120)
        terms = reference["design"]("chebyshev", x)
        theirs = reference["predict"](terms[:100], y[:100], terms[100:], exponent)
        model = paper_estimator("chebyshev", exponent).fit(x[:100, None], y[:100])
        for rule in MAIN_RULES:
            gap = max(gap, abs(model.predict(x[100:, None], rule) - theirs[rule]).max())
    print(f"Largest gap to the reference's predictions, over 100 fits and five rules: {gap:.1e}")


def simulate(replicates: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        return nested.run(Runner(Path(folder)), replicates=replicates)["fpe"]


def study_speed(reference: dict[str, Any]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        theirs = cpu_seconds(lambda: reference["main"](100), warm_up=False) / 2_100
    ours = cpu_seconds(lambda: simulate(1000)) / 21_000
    report("One replicate of the study", ours, theirs, "NumPy")


def errors_agree(path: Path) -> None:
    both = simulate(10_000).merge(pd.read_csv(path), on=["function", "basis", "rule"])
    gaps = abs(both.fpe_x - both.fpe_y) / np.hypot(both.se_x, both.se_y)
    print(f"Largest gap to the reference's {len(gaps)} errors: {gaps.max():.1f} standard errors")


def held_out(model: NestedRegressor, X: Any, y: Any) -> tuple[float, float]:
    """The mean squared error on new rows, and the share of them in their 90% intervals."""
    lower, upper = model.predict_interval(X).T
    return np.mean((model.predict(X) - y) ** 2), covered(np.asarray(y), lower, upper).mean()


def concrete() -> None:
    X, y = (part.to_numpy() for part in load_concrete())
    square, coverage = np.mean(
        [
            held_out(NestedRegressor().fit(X[fitted], y[fitted]), X[held], y[held])
            for fitted, held in KFold(5, shuffle=True, random_state=0).split(X)
        ],
        axis=0,
    )
    print(f"Concrete, five-fold: RMSE {square**0.5:.2f}; 90% intervals cover {coverage:.1%}")


def friedman(X: Floats) -> Floats:
    a, b, c, d, e = X.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


KNOWN: dict[str, Callable[[Floats], Floats]] = {
    "noise": lambda X: 0 * X[:, 0],
    "wave": lambda X: 2 * np.sin(7 * X[:, 0]),
    "friedman": friedman,
}


def known_function(name: str, n_rows: int, n_columns: int, draws: int) -> None:
    """With N(0, 1) noise, so that no RMSE can be under 1."""
    figures = []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(n_rows + 300, n_columns))
        truth = KNOWN[name](X)
        y = truth + rng.normal(size=len(X))
        model = NestedRegressor().fit(X[:n_rows], y[:n_rows])
        band = model.predict_interval(X[n_rows:], kind="mean").T
        holds = covered(truth[n_rows:], *band).mean()
        figures.append((*held_out(model, X[n_rows:], y[n_rows:]), holds))
    square, coverage, holds = np.mean(figures, axis=0)
    print(
        f"{name}, {n_rows} by {n_columns}, {draws} draws: RMSE {square**0.5:.2f}; "
        f"90% intervals cover {coverage:.0%} of new values and {holds:.0%} of the function"
    )


def fit_times() -> None:
    rng = np.random.default_rng(0)
    for n_rows, n_columns in product((30, 1_000, 100_000), (1, 20, 500)):
        X = rng.normal(size=(n_rows, n_columns))
        y = np.sin(2 * X[:, 0]) + X[:, -1] + rng.normal(size=n_rows)
        seconds = cpu_seconds(partial(NestedRegressor().fit, X, y), repeats=1, warm_up=False)
        print(f"Fit at the defaults, {n_rows:,} by {n_columns}: {seconds:.2g} s")


def run(shared: Path | None) -> None:
    for n_rows in (100, 10_000):
        fit_and_rules(n_rows)
    if shared is None:
        print("Skipped the reference: it is reference/nested_numpy.py, under --shared.")
    else:
        reference = runpy.run_path(str(shared / "reference" / "nested_numpy.py"))
        predictions_agree(reference)
        study_speed(reference)
        errors_agree(shared / "reference" / "nested_fpe.csv")
    concrete()
    for case in CASES:
        known_function(*case)
    fit_times()
