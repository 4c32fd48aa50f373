"""What each part of the default estimator is worth: its errors with that part switched off."""

import json
import runpy
import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import smooth_functions, unseen_tables
from benchmarks.accuracy import cross_validate
from modelist import ModelistWarning, ModelListRegressor
from modelist.search.auto import lists, noise, problem, search
from modelist.search.auto.bagged.networks import Networks
from modelist.search.auto.bagged.trees import Trees
from modelist.search.auto.radial import recipes


def without_list(name):
    def grown(*given, grown=lists.grown):
        return [member for member in grown(*given) if member.name != name]

    return patch.object(lists, "grown", grown)


PARTS = {
    "sampled products": without_list("sampled products"),
    "rough radial": without_list("rough radial"),
    "smooth radial": without_list("smooth radial"),
    "boosted trees": patch.object(Trees, "hope", 0),
    "networks": patch.object(Networks, "hope", 0),
    "formulas": patch.object(lists, "formulas", lambda *_: []),
    "polynomials": patch.object(lists, "polynomial_steps", lambda *_: iter(())),
    "ridges": patch.object(recipes, "ridge_steps", lambda *_: iter(())),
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
GROWTH = {name: PARTS[name] for name in ("boosted trees", "networks")} | {
    "more centres": patch.object(recipes, "radial_steps", lambda *_, **__: iter(()))
}


def smooth_error(name, noise_share):
    X, y, new, truth = smooth_functions.draw(name, noise_share, 13, n_test=500)
    return np.linalg.norm(
        ModelListRegressor(random_state=0, n_jobs=1).fit(X, y).predict(new) - truth
    )


def drawn_error(X, y):
    """Over the mean's. The 0.01 keeps a table that is an exact formula from deciding the result."""
    cut = len(y) * 3 // 4
    model = ModelListRegressor(random_state=0, n_jobs=1).fit(X[:cut], y[:cut])
    errors = model.predict(X[cut:]) - y[cut:]
    return np.linalg.norm(errors) / np.linalg.norm(y[:cut].mean() - y[cut:]) + 0.01


def scores(tables, drawn):
    real = pd.DataFrame([cross_validate(X, y, splits) for X, y, splits in tables])
    noises = np.resize([0.01, 0.2], len(smooth_functions.FUNCTIONS))
    smooth = list(map(smooth_error, smooth_functions.FUNCTIONS, noises))
    at_random = [drawn_error(X, y) for _, X, y in drawn]
    return np.array([*map(gmean, (real.rmse, real.interval_score, at_random, smooth))])


def on_long_tables(suite):
    tables = {
        name: (X, y, suite["large_splits"](len(y))[:2])
        for name, (X, y) in suite["large_tables"]().items()
    }

    def errors():
        return pd.Series({name: cross_validate(*table)["rmse"] for name, table in tables.items()})

    whole = errors()
    print("Without it: RMSE on the long tables, and on the one that loses most")
    for name, switched_off in GROWTH.items():
        with switched_off:
            ratios = errors() / whole
        print(f"{name:20} {gmean(ratios) - 1:+7.1%} {ratios.max() - 1:+7.1%} {ratios.idxmax()}")


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped: needs --shared, a folder with accuracy/open.json, large/ and suite.py.")
        return
    suite = runpy.run_path(str(shared / "accuracy" / "suite.py"))
    entries = json.loads((shared / "accuracy" / "open.json").read_text())
    tables = [(X, y, suite["splits"](len(y))[:2]) for X, y in map(suite["load"], entries)]
    warnings.simplefilter("ignore", ModelistWarning)
    drawn = list(islice(unseen_tables.tables(unseen_tables.SEED), 100))
    whole = scores(tables, drawn)
    print("Without it: real RMSE, real interval score, random tables' RMSE, smooth functions' RMSE")
    for name, switched_off in PARTS.items():
        with switched_off:
            changes = scores(tables, drawn) / whole - 1
        print(f"{name:20}", *(f"{change:+7.1%}" for change in changes), flush=True)
    on_long_tables(suite)
