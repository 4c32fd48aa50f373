"""Do 90% intervals hold in each slice of tables whose truth is known? For every estimator."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import modelist
from benchmarks.accuracy import interval_scores

ESTIMATORS = ("ModelListRegressor", "NestedRegressor", "SubsetRegressor", "SequentialRegressor")
N_ROWS, N_NEW, DRAWS, SEED = 300, 500, 10, 2027
N = N_ROWS + N_NEW


def columns(rng, correlation=0.0):
    values = np.sqrt(1 - correlation) * rng.normal(size=(N, 3))
    values += np.sqrt(correlation) * rng.normal(size=(N, 1))
    return pd.DataFrame(values, columns=list("abc"))


def gap_in_a_correlated_column(rng):
    X, gap = columns(rng, 0.7), rng.random(N) < np.where(np.arange(N) < N_ROWS, 0.1, 0.5)
    y = 3 * X.a + X.b + 0.5 * rng.normal(size=N)
    return X.assign(a=X.a.mask(gap)), y, {"gap": gap, "complete": ~gap}


def missing_level(rng):
    X, kind = columns(rng), rng.integers(4, size=N)
    gap = (np.arange(N) >= N_ROWS) & (rng.random(N) < 0.5)
    X["kind"] = pd.Series(kind.astype(str)).mask(gap)
    return X, X.a + kind + rng.normal(size=N), {"gap": gap, "complete": ~gap}


def unseen_level(rng):
    X, site = columns(rng), np.r_[np.arange(N_ROWS) % 15, rng.integers(200, size=N_NEW)]
    y = X.a + 2 * rng.normal(size=200)[site] + rng.normal(size=N)
    return X.assign(site=site.astype(str)), y, {"unseen": site >= 15}


def noise_follows_two_columns(rng):
    X = columns(rng)
    sd = np.exp(0.6 * X.b) * np.where(X.c > 0, 2, 1)
    return X, 2 * X.a + sd * rng.normal(size=N), {"quiet": sd < 1, "noisy": sd > 2, "all": sd > 0}


def noise_skewed_downward(rng):
    X = columns(rng)
    return X, X.a - rng.gamma(2, size=N), {"all": np.ones(N, dtype=bool)}


def multiplied_noise(rng):
    X = columns(rng)
    y = np.exp(X.a + 0.5 * X.b + 0.5 * rng.normal(size=N))
    return X, y, {"low": X.a < -0.5, "high": X.a > 0.5, "all": y > 0}


def undeclared_subjects(rng):
    subject = np.r_[np.arange(N_ROWS) // 10, rng.integers(120, size=N_NEW)]
    X = columns(rng).assign(**dict(zip("bc", rng.normal(size=(2, 120))[:, subject], strict=True)))
    y = X.a + 0.5 * X.b + rng.normal(size=120)[subject] + 0.4 * rng.normal(size=N)
    return X, y, {"known": subject < 30, "new": subject >= 30}


SCENARIOS = (
    gap_in_a_correlated_column,
    missing_level,
    unseen_level,
    noise_follows_two_columns,
    noise_skewed_downward,
    multiplied_noise,
    undeclared_subjects,
)


def run(shared: Path | None) -> None:
    warnings.simplefilter("ignore", modelist.ModelistWarning)
    rows = []
    for scenario in SCENARIOS:
        for draw in range(DRAWS):
            X, y, slices = scenario(np.random.default_rng([SEED, draw]))
            for name in ESTIMATORS:
                model = getattr(modelist, name)(random_state=0).fit(X[:N_ROWS], y[:N_ROWS])
                covered, scores = interval_scores(model.predict_interval(X), np.asarray(y))
                for part, chosen in slices.items():
                    new = np.asarray(chosen) & (np.arange(N) >= N_ROWS)
                    rows.append(
                        (scenario.__name__, part, name, covered[new].mean(), scores[new].mean())
                    )
    table = pd.DataFrame(rows, columns=["scenario", "slice", "estimator", "coverage", "score"])
    for figure in ("coverage", "score"):
        found = table.pivot_table(figure, ["scenario", "slice"], "estimator", sort=False)
        print(f"{figure}:\n{found.round(2).to_string()}")
