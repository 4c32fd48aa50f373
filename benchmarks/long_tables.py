"""The default estimators on tables of up to 10,000 rows, and on large counts."""

import pickle
import runpy
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import further_tables
from benchmarks.accuracy import cross_validate
from benchmarks.default import indicators
from benchmarks.timing import cpu_seconds, report
from modelist import ModelListClassifier, ModelListRegressor

OPTIONS = {"random_state": 0, "n_jobs": 1}
QUIET = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
NETWORK = {"hidden_layer_sizes": (96, 96), "early_stopping": True, "random_state": 0}
# Linux carries `ru_maxrss` over from the parent, so the child reads its own high-water mark.
FOOTPRINT = """
import os, pickle, sys
from modelist import ModelListRegressor
X, y = pickle.load(open(sys.argv[1], "rb"))
ModelListRegressor(random_state=0).fit(X, y).save(sys.argv[1])
status = open("/proc/self/status").read().split()
print(int(status[status.index("VmHWM:") + 1]) / 1e3, os.path.getsize(sys.argv[1]) / 1e6)
"""


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def peers_of(kind):
    """Each at its defaults. Only histogram boosting takes factors and gaps as they are."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    if kind == "classes":
        return {
            "CatBoost": CatBoostClassifier(**QUIET),
            "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
            "extra trees": ensemble.ExtraTreesClassifier(random_state=0),
            "network": scaled(neural_network.MLPClassifier(**NETWORK)),
            "logistic": scaled(linear_model.LogisticRegression(max_iter=500)),
        }
    loss = "poisson" if kind == "counts" else "squared_error"
    peers = {
        "CatBoost": CatBoostRegressor(**QUIET),
        "boosting": ensemble.HistGradientBoostingRegressor(loss=loss, random_state=0),
        "extra trees": ensemble.ExtraTreesRegressor(random_state=0),
    }
    if kind == "counts":
        return peers | {"Poisson": scaled(linear_model.PoissonRegressor(alpha=0.01, max_iter=500))}
    network = scaled(neural_network.MLPRegressor(**NETWORK))
    return peers | {"network": TransformedTargetRegressor(network, transformer=StandardScaler())}


def beside_peers(kind, ours, tables, splits, score):
    rows, method = {}, "predict_proba" if kind == "classes" else "predict"
    for name, (X, y) in tables.items():
        trains, tests = zip(*splits(len(y)), strict=True)
        rows[name], numbers = {}, pd.DataFrame(indicators(X))
        for label, model in {"modelist": ours, **peers_of(kind)}.items():
            given = X if label in ("modelist", "boosting") else numbers
            found = [
                getattr(model.fit(given.iloc[train], y[train]), method)(given.iloc[test])
                for train, test in zip(trains, tests, strict=True)
            ]
            rows[name][label] = score(np.concatenate(found), y[np.concatenate(tests)])
    table = pd.DataFrame(rows).T
    ratios = table.div(table.drop(columns="modelist").min(axis=1), axis=0)
    summary = pd.concat([ratios, ratios.agg([gmean, "max"])])
    print(f"Further tables of {kind}, over the best peer on each:\n{summary.round(3).to_string()}")


def further(suite):
    def last_fifth(n_rows):
        return [np.split(np.arange(n_rows), [n_rows * 4 // 5])]

    numbers = {name: further_tables.long_table(name) for name in further_tables.NUMBERS}
    rmse = lambda found, y: np.sqrt(np.mean((found - y) ** 2))  # noqa: E731
    beside_peers("numbers", ModelListRegressor(**OPTIONS), numbers, last_fifth, rmse)
    classes = {name: further_tables.long_table(name, True) for name in further_tables.CLASSES}
    brier = lambda found, y: suite["class_scores"](found, y)["root_brier"]  # noqa: E731
    beside_peers("classes", ModelListClassifier(**OPTIONS), classes, last_fifth, brier)
    counts = {name: further_tables.count_table(name) for name in further_tables.COUNTS}
    ours = ModelListRegressor(family="negative_binomial", **OPTIONS)
    beside_peers("counts", ours, counts, lambda n: suite["splits"](n)[:5], suite["root_deviance"])


def accuracy(suite, tables, peers):
    splits = suite["large_splits"]
    table = pd.DataFrame(
        {k: cross_validate(X, y, splits(len(y))) for k, (X, y) in tables.items()}
    ).T
    best = peers.loc[peers.groupby("dataset").rmse.idxmin()].set_index("dataset")
    table["best peer"], table["ratio"] = best.peer, table.rmse / best.rmse
    print(table.sort_values("ratio").to_string(float_format="{:.3f}".format))
    ratios = peers.rmse / peers.dataset.map(best.rmse)
    print(ratios.groupby(peers.peer).agg([gmean, "max"]).round(2).to_string())
    print(f"RMSE over the best peer's: {gmean(table.ratio):.3f}, worst {table.ratio.max():.3f}")


def beside_stochtree(suite, tables):
    from stochtree import BARTModel

    times = []
    for X, y in (table for table in tables.values() if len(table[1]) >= 3_000):
        (train, test), numbers = suite["large_splits"](len(y))[0], indicators(X)
        data = {"X_train": numbers[train], "y_train": y[train], "X_test": numbers[test]}

        def ours(X=X, y=y, train=train, test=test):
            ModelListRegressor(**OPTIONS).fit(X.iloc[train], y[train]).predict(X.iloc[test])

        def theirs(data=data):
            BARTModel().sample(**data, general_params={"num_threads": 1})

        times.append([cpu_seconds(work, 1, warm_up=False) for work in (ours, theirs)])
    report("Fit and predict 3,000 rows or more, geometric mean", *gmean(times), "stochtree")


def footprints(tables):
    """Each fit runs in a process of its own, so that its peak memory can be read."""
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name, (_, y) in tables.items() if len(y) == 10_000):
            (path := Path(folder) / name).write_bytes(pickle.dumps(tables[name]))
            found = subprocess.check_output([sys.executable, "-c", FOOTPRINT, path]).split()
            print(f"{name}: peak memory {float(found[0]):.0f} MB, file {float(found[1]):.1f} MB")


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped: needs --shared, a folder with accuracy/large/ and large_peers.csv.")
        return
    warnings.simplefilter("ignore")
    folder = shared / "accuracy"
    suite = runpy.run_path(str(folder / "suite.py"))
    tables = suite["large_tables"]()
    accuracy(suite, tables, pd.read_csv(folder / "large_peers.csv"))
    beside_stochtree(suite, tables)
    if sys.platform == "linux":
        footprints(tables)
    further(suite)
    subprocess.run([sys.executable, folder / "score_large.py", "--published"])
