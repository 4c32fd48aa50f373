"""How often the verdicts are right, and the search for subpopulations beside R's fpc."""

import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.timing import cpu_seconds, report, run_r
from modelist import (
    ModelListRegressor,
    NestedRegressor,
    SequentialRegressor,
    SubsetRegressor,
    cluster,
    compare,
    read_table,
)
from modelist.assess.comparison import clearly_better
from modelist.assess.folds import Splitter
from modelist.common.arrays import Floats
from modelist.data.rows import read_rows
from modelist.studies.functions import draw
from modelist.studies.predictors import paper_estimator

DRAWS = 50
PAIRS = 400
Source = Callable[[Generator], tuple[Floats, Floats]]


def doppler(rng: Generator) -> tuple[Floats, Floats]:
    return draw("doppler", rng, 100)


def steep_log(rng: Generator) -> tuple[Floats, Floats]:
    x, a = rng.uniform(-1, 1, 100), rng.uniform(1, 5) * rng.choice([-1, 1])
    return x, -a * np.log(rng.uniform(1, 5) * (1 - x)) + rng.normal(size=100)


def runge(rng: Generator) -> tuple[Floats, Floats]:
    x = rng.uniform(-1, 1, 100)
    return x, 1 / (1 + 25 * x**2) + 0.01 * rng.normal(size=100)


def line(rng: Generator) -> tuple[Floats, Floats]:
    x = rng.uniform(-1, 1, 100)
    return x, 2 * x + rng.choice([0, 0.1, 1]) * rng.normal(size=100)


def plane(rng: Generator) -> tuple[Floats, Floats]:
    X = rng.normal(size=(100, 3))
    return X, X @ [1, 2, 3] + rng.normal(size=100)


def bent_plane(rng: Generator) -> tuple[Floats, Floats]:
    X, y = plane(rng)
    return X, y + 2 * X[:, 0] ** 2


def fanning_plane(rng: Generator) -> tuple[Floats, Floats]:
    """The noise grows sevenfold along a column that has no effect."""
    X = rng.uniform(size=(300, 4))
    return X, 4 * X[:, 0] - 2 * X[:, 2] + 0.15 * np.exp(2 * X[:, 1]) * rng.normal(size=300)


def subjects(rng: Generator) -> tuple[Floats, Floats]:
    """Ten visits each by 20 subjects, who differ much, and three useless columns of theirs."""
    subject = np.repeat(np.arange(20), 10)
    X = np.column_stack([rng.normal(size=(20, 3))[subject], rng.normal(size=200)])
    return X, rng.normal(size=20)[subject] + 0.3 * rng.normal(size=200)


def noise(rng: Generator) -> tuple[Floats, Floats]:
    return rng.normal(size=(100, 3)), rng.normal(size=100)


CLEAR_CASES: list[tuple[Source, Any, str]] = [
    (doppler, paper_estimator("chebyshev", -1), "bailing out"),
    (doppler, NestedRegressor("chebyshev"), "bailing out"),
    (steep_log, paper_estimator("fourier", -1), "healthy"),
    (steep_log, NestedRegressor("fourier"), "healthy"),
    (runge, NestedRegressor("chebyshev", 7), "bailing in"),
    (runge, SequentialRegressor(max_atoms=2, random_state=0), "bailing in"),
    (line, paper_estimator("chebyshev", -1), "healthy"),
    (line, NestedRegressor("legendre", 1), "healthy"),
    (line, ModelListRegressor(random_state=0), "healthy"),
    (noise, ModelListRegressor(random_state=0), "bailing out"),
    (plane, SubsetRegressor(), "healthy"),
    (bent_plane, SubsetRegressor(), "bailing in"),
    (noise, SubsetRegressor(), "bailing out"),
    (fanning_plane, SubsetRegressor(), "miscalibrated"),
    (subjects, ModelListRegressor(random_state=0), "bailing out"),
]


def verdicts(source: Source, model: Any, draws: int) -> Counter[str]:
    """Count the verdicts over seeded draws of a table."""
    states: Counter[str] = Counter()
    for seed in range(draws):
        x, y = source(np.random.default_rng(seed))
        X = x.reshape(len(y), -1)
        states[model.fit(X, y).diagnose(X, y).verdict.state] += 1
    return states


def _fires(path: Path) -> None:
    X = read_table(path)
    y = np.log1p(X.pop("area"))
    for estimator in (ModelListRegressor, NestedRegressor, SubsetRegressor, SequentialRegressor):
        model = estimator(random_state=0).fit(X, y)
        flags = [model.diagnose(X, y, random_state=seed).verdict.predictable for seed in range(5)]
        print(f"Fires, {estimator.__name__}: hardly predictable in {flags.count(False)} of 5")


def _false_leads() -> None:
    """Two regressions, each on one of two columns that matter equally: neither truly leads."""
    pair = {
        f"column {column}": make_pipeline(
            FunctionTransformer(partial(np.take, indices=[column], axis=1)), LinearRegression()
        )
        for column in (0, 1)
    }
    false = 0
    for seed in range(PAIRS):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 2))
        y = X.sum(axis=1) + rng.normal(size=100)
        losses, folds = compare(X, y, pair).losses, Splitter(read_rows(X, y)).split()
        first, second = (losses[name].to_numpy()[folds.rows] for name in pair)
        false += clearly_better(first, second, folds) or clearly_better(second, first, folds)
    print(f"Equal regressors: one's lead is called real in {false} of {PAIRS}")


def _clustering(n_rows: int) -> None:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_rows, 4)) + 3 * rng.integers(0, 3, (n_rows, 1))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.txt")
        np.savetxt(path, points)
        timed = "min(replicate(3, sum(system.time(pamk(x, krange=1:10))[1:2])))"
        printed = run_r(f'x <- as.matrix(read.table("{path.as_posix()}")); cat({timed})', "fpc")
    if printed:
        ours = cpu_seconds(partial(cluster, points))
        report(f"Clustering {n_rows} rows", ours, float(printed), "fpc::pamk")


def run(shared: Path | None) -> None:
    for n_rows in (200, 1000):
        _clustering(n_rows)
    for source, model, state in CLEAR_CASES:
        found, settings = verdicts(source, model, DRAWS), " ".join(repr(model).split())
        right = found.pop(state, 0)
        print(f"{source.__name__}, {settings}: {state} in {right} of {DRAWS}; else {dict(found)}")
    _false_leads()
    if shared is None:
        print("Skipped Fires: needs --shared.")
    else:
        _fires(shared / "data" / "forestfires.csv")
