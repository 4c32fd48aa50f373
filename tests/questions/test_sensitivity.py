import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc

from modelist import ModelListRegressor, NestedRegressor, SubsetRegressor, sensitivity
from tests.estimators.cases import CASES


def test_ishigamis_indices_from_200_runs():
    X = np.pi * (2 * qmc.LatinHypercube(3, rng=0).random(200) - 1)
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    model = ModelListRegressor(random_state=0, n_jobs=1).fit(X, y)
    found = sensitivity(model, bounds=dict.fromkeys(range(3), (-np.pi, np.pi)))
    assert_allclose(found.first_order, [0.3139, 0.4424, 0], atol=0.02)
    assert_allclose(found.total, [0.5576, 0.4424, 0.2437], atol=0.02)
    tables = model.summary().tables
    assert list(tables["Columns"].index) == ["x0", "x1", "x2"]
    assert_allclose(tables["Columns"].effect, sensitivity(model).total, atol=0.015)
    assert tables["Interactions"].effect.to_dict() == {"x0 × x2": pytest.approx(0.24, abs=0.04)}


def test_a_lines_indices_and_their_intervals():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=60), "b": rng.exponential(size=60)})
    X["site"] = rng.choice(list("pq"), 60)
    model = SubsetRegressor().fit(X, X.a + X.b + 2 * (X.site == "q") + rng.normal(size=60) / 2)
    corners = pd.DataFrame({"a": [0, 1, 0, 0], "b": [0, 0, 1, 0], "site": list("pppq")})
    draws = model.draws(corners, 5000, 0)
    parts = (draws[:, 1:] - draws[:, :1]) ** 2 * [3, X.b.var(ddof=0), 0.25]
    shares = parts / parts.sum(axis=1, keepdims=True)
    found = sensitivity(model, X, {"a": (-3, 3), "site": ["p", "q"]}, level=0.8)
    for kind in ("first_order", "total"):
        limits = found[[f"{kind}_lower", kind, f"{kind}_upper"]].T
        assert_allclose(limits, np.quantile(shares, [0.1, 0.5, 0.9], axis=0), atol=0.02)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_summary_gives_shares_of_the_targets_variance(case):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (400, 3)) * 3**0.5, columns=["idle", "less", "more"])
    model = case.fit(X, X.less + 2 * X.more + 5**0.5 * rng.normal(size=400))
    columns = model.summary().tables["Columns"].loc[["more", "less", "idle"]]
    assert_allclose(columns.effect, [0.4, 0.1, 0], atol=0.06)
    assert columns.inclusion.iloc[:2].min() > 0.9
    assert pickle.loads(pickle.dumps(model)).summary().to_dict() == model.summary().to_dict()


def test_copies_of_a_column_count_as_one_variable():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    X = pd.DataFrame({"a": a, "twin": 1 - 2 * a, "b": b})
    columns = (
        ModelListRegressor(effort=0.3, random_state=0, n_jobs=1)
        .fit(X, a + b + noise / 10)
        .summary()
        .tables["Columns"]
    )
    assert list(columns.loc["a"]) == list(columns.loc["twin"])
    assert_allclose(columns, [[1, 0.5]] * 3, atol=0.1)


def test_the_columns_that_matter_are_found_in_a_wide_table():
    X = np.random.default_rng(0).normal(size=(120, 150))
    found = sensitivity(NestedRegressor().fit(X, X[:, 17] + X[:, 140])).total
    assert set(found[found > 0.01].index) == {"x17", "x140"}
    assert found.sum() == pytest.approx(1, abs=0.03)
