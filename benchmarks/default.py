"""The default estimator's speed: beside two BARTs and a random forest, and as the rows grow."""

import json
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.ensemble import RandomForestRegressor

from benchmarks.timing import cpu_seconds, report, run_r
from modelist import ModelListRegressor, load_concrete

BART = """
d <- as.matrix(read.csv("{path}")); train <- 1:{n_train}; last <- ncol(d)
x <- d[train, -last, drop = FALSE]; new <- d[-train, -last, drop = FALSE]
fit <- function() bart(x, d[train, last], new, verbose = FALSE)
cat(min(replicate({repeats}, sum(system.time(fit())[1:2]))))
"""
LARGE_FIT = """
import resource, time
from sklearn.datasets import make_friedman1
from modelist import ModelListRegressor
X, y = make_friedman1({n_rows}, 20, noise=1, random_state=0)
ModelListRegressor().fit(X[:1000], y[:1000])
start = time.process_time()
ModelListRegressor(random_state=0).fit(X, y)
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""


def indicators(X):
    """The table as a peer takes it: numbers only, with medians in the gaps."""
    numbers = pd.get_dummies(X).astype(float)
    return numbers.fillna(numbers.median()).to_numpy()


def bart_seconds(table, n_train, repeats=3):
    """dbarts's time to fit the first rows and predict the rest, if it is there."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        script = BART.format(path=path.as_posix(), n_train=n_train, repeats=repeats)
        return float(run_r(script, "dbarts") or "nan")


def beside_barts(folder):
    """On the first split of each of the real tables."""
    from stochtree import BARTModel

    suite, times = runpy.run_path(str(folder / "suite.py")), []
    for X, y in map(suite["load"], json.loads((folder / "open.json").read_text())):
        (train, test), numbers = suite["splits"](len(y))[0], indicators(X)
        model = ModelListRegressor(random_state=0, n_jobs=1)

        def ours(model=model, X=X, y=y, train=train, test=test):
            model.fit(X.iloc[train], y[train]).predict(X.iloc[test])

        data = {"X_train": numbers[train], "y_train": y[train], "X_test": numbers[test]}
        theirs = lambda data=data: BARTModel().sample(**data, general_params={"num_threads": 1})  # noqa: E731
        table = pd.DataFrame(np.c_[numbers, y][np.r_[train, test]])
        times.append(
            [cpu_seconds(ours, 2), cpu_seconds(theirs, 2), bart_seconds(table, len(train), 1)]
        )
    ours, *theirs = gmean(times)
    for seconds, peer in zip(theirs, ("stochtree", "dbarts"), strict=True):
        report("Fit and predict, geometric mean over the tables", ours, seconds, peer)


def beside_forest(X, y):
    ours = ModelListRegressor(random_state=0, n_jobs=1).fit(X, y)
    forest = RandomForestRegressor(random_state=0).fit(X, y)
    many = X.sample(20_000, replace=True, random_state=0)
    for label, work, rows, repeats in (
        ("Predict one row", ours.predict, X[:1], 200),
        ("Predict 20,000 rows", ours.predict, many, 3),
        ("Intervals for 20,000 rows", ours.predict_interval, many, 3),
    ):
        times = [cpu_seconds(partial(each, rows), repeats) for each in (work, forest.predict)]
        report(label, *times, "a random forest's predict")


def as_rows_grow():
    """Each size runs in a process of its own, so that its peak memory can be read."""
    for n_rows in (1_000, 10_000, 100_000):
        command = [sys.executable, "-c", LARGE_FIT.format(n_rows=n_rows)]
        seconds, megabytes = subprocess.check_output(command, text=True).split()
        print(f"Fit {n_rows:,} rows by 20 columns: {float(seconds):.2f} s, peak {megabytes} MB")


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped the BARTs: they need --shared, a folder with accuracy/open.json.")
    else:
        beside_barts(shared / "accuracy")
    beside_forest(*load_concrete())
    as_rows_grow()
