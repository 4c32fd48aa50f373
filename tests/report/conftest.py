from functools import cache

import numpy as np
import pandas as pd
import pytest

import modelist

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="session")
def awkward():
    """A table whose names and levels mean something to HTML, spreadsheets, rich and matplotlib."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            SCRIPT: rng.uniform(-1, 1, 90),
            "$a_b$": rng.choice(["=1+1", "[red]x", r"$\frac$", SCRIPT], 90),
            "日付": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, 90), "D"),
            "wet": rng.random(90) > 0.5,
            "constant": 1.0,
        }
    )
    y = 3 * X[SCRIPT] + 2 * (X["$a_b$"] == "=1+1") + X["日付"].dt.year - 2024 + X["wet"]
    return X, (y + 0.3 * rng.normal(size=90)).rename('"><b>$y$')


@pytest.fixture(scope="session")
def diagnosed(awkward):
    """Fit and diagnose an estimator, by name, once for all tests."""

    @cache
    def run(name):
        model = getattr(modelist, name)(random_state=0).fit(*awkward)
        return model, model.diagnose(*awkward, folds=3)

    return run
