"""What each part of the default estimator is worth: its errors with that part switched off."""

import json
import runpy
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import smooth_functions
from benchmarks.accuracy import cross_validate
from modelist import ModelListRegressor
from modelist.search.auto import blend, lists, noise, problem, search
from modelist.search.auto.radial import recipes


def without_list(place):
    grid = blend._GRID[blend._GRID[:, place] == 0]
    return patch.object(blend, "_GRID", grid)


PARTS = {
    "sampled products": without_list(0),
    "rough radial": without_list(1),
    "smooth radial": without_list(2),
    "formulas": patch.object(lists, "formulas", lambda *_: []),
    "polynomials": patch.object(lists, "polynomial_list", lambda *_: []),
    "ridges": patch.object(recipes, "ridge_list", lambda *_: []),
    "noise that varies": patch.object(noise, "_MOST_FUNCTIONS", 0),
    "choice of family": patch.object(search, "choose_family", lambda *_: "gaussian"),
    "outliers": patch.object(search, "with_outliers_capped", lambda given, *_: given),
    "units": patch.object(
        problem.Problem,
        "of",
        lambda *given, of=problem.Problem.of: replace(
            posed := of(*given), units=None, case_variances=np.ones(len(posed.checked))
        ),
    ),
}


def smooth_error(name, noise_share):
    X, y, new, truth = smooth_functions.draw(name, noise_share, 13, n_test=500)
    return np.linalg.norm(
        ModelListRegressor(random_state=0, n_jobs=1).fit(X, y).predict(new) - truth
    )


def scores(tables):
    real = pd.DataFrame([cross_validate(X, y, splits) for X, y, splits in tables])
    noises = np.resize([0.01, 0.2], len(smooth_functions.FUNCTIONS))
    smooth = list(map(smooth_error, smooth_functions.FUNCTIONS, noises))
    return np.array([gmean(real.rmse), gmean(real.interval_score), gmean(smooth)])


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped: needs --shared, a folder with accuracy/open.json and suite.py.")
        return
    suite = runpy.run_path(str(shared / "accuracy" / "suite.py"))
    entries = json.loads((shared / "accuracy" / "open.json").read_text())
    tables = [(X, y, suite["splits"](len(y))[:2]) for X, y in map(suite["load"], entries)]
    whole = scores(tables)
    print("Without it: real RMSE, real interval score, smooth functions' RMSE")
    for name, switched_off in PARTS.items():
        with switched_off:
            changes = scores(tables) / whole - 1
        print(f"{name:20}", *(f"{change:+7.1%}" for change in changes), flush=True)
