"""The default estimator's speed: beside dbarts and a random forest, and as the rows grow."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benchmarks.timing import cpu_seconds, report, run_r
from modelist import ModelListRegressor, load_concrete

BART = """
d <- as.matrix(read.csv("{path}")); train <- 1:{n_train}; last <- ncol(d)
fit <- function() bart(d[train, -last], d[train, last], d[-train, -last], verbose = FALSE)
cat(min(replicate(3, sum(system.time(fit())[1:2]))))
"""
LARGE_FIT = """
import resource, time
from sklearn.datasets import make_friedman1
from modelist import ModelListRegressor
X, y = make_friedman1({n_rows}, 20, noise=1, random_state=0)
ModelListRegressor(0.01).fit(X[:100], y[:100])
start = time.process_time()
ModelListRegressor(random_state=0).fit(X, y)
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""


def beside_bart(table, n_train):
    """Seconds to fit the first rows and predict the rest: ours, and dbarts's if it is there."""
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        theirs = run_r(BART.format(path=path.as_posix(), n_train=n_train), "dbarts")
    model = ModelListRegressor(random_state=0, n_jobs=1)
    ours = cpu_seconds(lambda: model.fit(X[:n_train], y[:n_train]).predict(X[n_train:]))
    return ours, float(theirs or "nan")


def beside_forest(X, y):
    ours = ModelListRegressor(random_state=0, n_jobs=1).fit(X, y)
    forest = RandomForestRegressor(random_state=0).fit(X, y)
    many = X.sample(100_000, replace=True, random_state=0)
    for label, rows, repeats in (("one row", X[:1], 200), ("100,000 rows", many, 2)):
        times = [cpu_seconds(lambda m=m, r=rows: m.predict(r), repeats) for m in (ours, forest)]
        report(f"Predict {label}", *times, "a random forest")


def as_rows_grow():
    """Each size runs in a process of its own, so that its peak memory can be read."""
    for n_rows in (1_000, 10_000, 100_000):
        command = [sys.executable, "-c", LARGE_FIT.format(n_rows=n_rows)]
        seconds, megabytes = subprocess.check_output(command, text=True).split()
        print(f"Fit {n_rows:,} rows by 20 columns: {float(seconds):.2f} s, peak {megabytes} MB")


def run(shared: Path | None) -> None:
    X, y = load_concrete()
    table = X.assign(target=y)
    for n_train in (824, 100):
        splits = [table.sample(n_train * 5 // 4, random_state=seed) for seed in range(5)]
        times = np.mean([beside_bart(split, n_train) for split in splits], axis=0)
        report(f"Fit {n_train} rows of Concrete, predict a quarter as many", *times, "dbarts")
    beside_forest(X, y)
    as_rows_grow()
