"""Contrasts, Sobol indices, calibration and the search for a minimum, against known answers."""

import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.smooth_functions import between, borehole, ishigami
from benchmarks.timing import cpu_seconds
from modelist import (
    ModelListRegressor,
    NestedRegressor,
    SequentialRegressor,
    SubsetRegressor,
    contrast,
    optimize,
    sensitivity,
    suggest,
)

ESTIMATORS = (ModelListRegressor, SubsetRegressor, NestedRegressor, SequentialRegressor)


def fit(X, y, estimator=ModelListRegressor):
    model = estimator(random_state=0)
    return model.set_params(**{"n_jobs": 1} if "n_jobs" in model.get_params() else {}).fit(X, y)


def wing_weight(a, b, c, d, e, f, g, h, i, j):
    """Forrester, Sóbester and Keane (2008)."""
    area, cosine = between(a, 150, 200), np.cos(np.radians(between(d, -10, 10)))
    shape = (between(c, 6, 10) / cosine**2) ** 0.6 * (100 * between(g, 0.08, 0.18) / cosine) ** -0.3
    load = (between(h, 2.5, 6) * between(i, 1700, 2500)) ** 0.49
    rest = between(b, 220, 300) ** 0.0035 * between(e, 16, 45) ** 0.006 * between(f, 0.5, 1) ** 0.04
    return 0.036 * area**0.758 * shape * load * rest + area * between(j, 0.025, 0.08)


def sobol(seeds=5):
    rows = {}
    for function, width in ((ishigami, 3), (borehole, 8), (wing_weight, 10)):
        known = stats.sobol_indices(
            func=lambda u, f=function: f(*u), n=2**17, dists=[stats.uniform()] * width, rng=0
        )
        truth, errors = np.c_[known.first_order, known.total_order], []
        box = dict.fromkeys(range(width), (0, 1))
        for seed in range(seeds):
            X = np.random.default_rng(seed).random((200, width))
            model = fit(X, function(*X.T))
            found = sensitivity(model, bounds=box)
            errors.append(np.abs(found[["first_order", "total"]] - truth).max(axis=None))
        rows[function.__name__] = {
            "median of the largest error": np.median(errors),
            "worst": max(errors),
            "fit, s": cpu_seconds(lambda X=X, f=function: fit(X, f(*X.T)), 1, False),
            "indices, s": cpu_seconds(lambda m=model, b=box: sensitivity(m, bounds=b), 1, False),
        }
    print(pd.DataFrame(rows).T.round(3).to_string())


def contrast_trial(estimator, curved, seed, n=100):
    """Whether the interval covers, and its width over that of least squares."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["treated"] = (0.7 * X.a + rng.normal(size=n) > 0) * 1
    gain = rng.uniform(0.3, 1.5) + (0.5 * X.b if curved else np.zeros(n))
    base = 2 * np.sin(X.a) + 0.5 * X.b**2 if curved else X.a + 0.5 * X.b
    y = base + gain * X.treated + rng.normal(size=n)
    model = fit(X, y, estimator)
    found = contrast(model, X.assign(treated=1), X.assign(treated=0), True, 0.9).iloc[0]
    design = np.c_[np.ones(n), X]
    variance = np.linalg.lstsq(design, y)[1][0] / (n - 6) * np.linalg.inv(design.T @ design)[-1, -1]
    textbook = 2 * stats.t.ppf(0.95, n - 6) * np.sqrt(variance)
    return found.lower <= gain.mean() <= found.upper, (found.upper - found.lower) / textbook


def contrasts(tables=100):
    rows = {}
    for estimator in ESTIMATORS:
        lines, curves = (
            np.mean([contrast_trial(estimator, curved, seed) for seed in range(tables)], axis=0)
            for curved in (False, True)
        )
        rows[estimator.__name__] = [*lines, curves[0]]
    columns = ["covers, lines", "width over least squares'", "covers, curves"]
    print(pd.DataFrame(rows, columns).T.round(2).to_string())


def calibration(lines=20):
    """Six standards, once and in triplicate, and a reading in the middle of the line."""
    for copies in (1, 3):
        x = np.repeat(np.arange(0.0, 11, 2), copies)
        X, ratios = pd.DataFrame({"x": x}), {estimator: [] for estimator in ESTIMATORS[:2]}
        for seed in range(lines):
            y = 0.05 + 0.1 * x + 0.01 * np.random.default_rng(seed).normal(size=len(x))
            (slope, intercept), n = np.polyfit(x, y, 1), len(x)
            noise = np.sqrt(((y - intercept - slope * x) ** 2).sum() / (n - 2))
            leverage = 1 / n + ((0.47 - y.mean()) / slope) ** 2 / (n * x.var())
            textbook = 2 * stats.t.ppf(0.95, n - 2) * noise / slope * np.sqrt(1 + leverage)
            for estimator, found in ratios.items():
                answer = optimize(fit(X, y, estimator), X, 0.47).iloc[0]
                found.append((answer.x_upper - answer.x_lower) / textbook)
        for estimator, found in ratios.items():
            print(
                f"{estimator.__name__}, {len(x)} runs: width over the textbook's "
                f"{np.median(found):.2f} (from {min(found):.2f} to {max(found):.2f})"
            )


def regrets(shared, seeds=None):
    objectives = runpy.run_path(str(shared / "search" / "objectives.py"))
    peers = pd.read_csv(shared / "search" / "peers.csv").query("peer == 'botorch'")
    rows, seeds = {}, range(seeds or objectives["SEEDS"])
    for function, about in objectives["OPEN"].items():
        box, start = dict.fromkeys(range(about[0]), (0, 1)), time.process_time()

        def propose(X, y, box=box):
            return suggest(fit(X, y), X, "min", bounds=box, random_state=len(X)).iloc[0, : len(box)]

        found = [objectives["regret"](function, about, seed, propose) for seed in seeds]
        seconds = (time.process_time() - start) / len(seeds) / objectives["STEPS"]
        rows[function.__name__] = {"regret": stats.gmean(found), "seconds": seconds}
    table = pd.DataFrame(rows).T.assign(botorch=peers.set_index("function").regret)
    print(table.assign(ratio=table.regret / table.botorch).to_string(float_format="{:.3g}".format))
    print(f"Regret over BoTorch's: {stats.gmean(table.regret / table.botorch):.2f}")


def run(shared: Path | None) -> None:
    sobol()
    contrasts()
    calibration()
    if shared is None:
        print("Skipped: the search for minima needs --shared.")
    else:
        regrets(shared)
