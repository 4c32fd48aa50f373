"""The time of a fit on tables of many shapes."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_seconds

ROWS, COLUMNS, LEVELS = (30, 1_000, 100_000), (1, 20, 500), (300, 200)


def numbers(n_rows, n_columns):
    """Normal columns, of which at most five matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :5].sum(axis=1) + np.sin(2 * X[:, 0]) + rng.normal(size=n_rows)


def factors(n_rows):
    """Three numbers, and two factors with hundreds of levels, of which the first matters."""
    rng, (X, y) = np.random.default_rng(1), numbers(n_rows, 3)
    site, batch = (rng.integers(count, size=n_rows) for count in LEVELS)
    X = pd.DataFrame(X, columns=list("abc")).assign(site=site.astype(str), batch=batch.astype(str))
    return X, y + rng.normal(size=LEVELS[0])[site]


def print_fit_times(model):
    tables = {f"{count} columns": partial(numbers, n_columns=count) for count in COLUMNS}
    seconds = {
        name: [cpu_seconds(partial(model.fit, *table(n)), 1, warm_up=n == ROWS[0]) for n in ROWS]
        for name, table in (tables | {"factors": factors}).items()
    }
    print("CPU seconds of a fit, by the number of rows:")
    print(pd.DataFrame(seconds, index=ROWS).round(2))
