"""Weights, tables of any library, and threads, in everything that refits."""

import threading
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from modelist import ModelistWarning, SubsetRegressor, compare, predictive_error
from modelist.assess import refits
from modelist.common.errors import warn

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["a", "b"])
PRECISIONS = np.exp(X.b.to_numpy())
Y = 3 * X.a + RNG.normal(size=300) / np.sqrt(PRECISIONS)
FOLDS = KFold(5, shuffle=True, random_state=0)


def weighted_rmse(model):
    predicted = cross_val_predict(model, X, Y, cv=FOLDS, params={"sample_weight": PRECISIONS})
    return np.sqrt(np.average((Y - predicted) ** 2, weights=PRECISIONS))


def test_weights_reach_the_refits_and_the_figures():
    model = SubsetRegressor().fit(X, Y, PRECISIONS)
    expected = weighted_rmse(clone(model))
    assert model.diagnose(X, Y, 1000 * PRECISIONS).rmse.value == pytest.approx(expected)
    error = predictive_error(model, X, Y, sample_weight=PRECISIONS, p=2)
    assert error.value == pytest.approx(expected**2)
    piped = make_pipeline(StandardScaler(), LinearRegression())
    entries = {"subsets": "subsets", "piped": piped, "near": KNeighborsRegressor()}
    result = compare(X, Y, entries, sample_weight=PRECISIONS, rules=[])
    found = result.table.set_index("estimator")["rmse"]
    others = [weighted_rmse(each) for each in (LinearRegression(), DummyRegressor())]
    assert_allclose(found[["subsets", "piped", "mean"]], [expected, *others])
    assert result.notes == ["'near' takes no weights, so only its scores are weighted."]


def test_a_row_of_weight_zero_is_absent():
    weights, groups = np.arange(300) % 10 > 0, np.arange(300) // 4
    model = SubsetRegressor().fit(X, Y)
    spoilt = model.diagnose(X, Y.where(weights, 1e6), weights, groups=groups)
    without = model.diagnose(X[weights], Y[weights], groups=groups[weights])
    assert spoilt.rmse == pytest.approx(without.rmse)
    assert sorted(spoilt.rows.index) == list(np.flatnonzero(weights))


def test_known_precisions_explain_uneven_noise():
    assert SubsetRegressor().fit(X, Y).diagnose(X, Y).verdict.state == "miscalibrated"
    model = SubsetRegressor(weighting="precision").fit(X, Y, PRECISIONS)
    diagnosis = model.diagnose(X, Y, PRECISIONS)
    assert diagnosis.verdict.state == "healthy"
    assert diagnosis.coverage.value == pytest.approx(0.9, abs=0.06)


def test_an_arrow_table_needs_no_help_from_scikit_learn(monkeypatch):
    model = SubsetRegressor().fit(X, Y)
    expected = model.diagnose(X, Y).rmse
    monkeypatch.setattr(refits, "_safe_indexing", None)  # version 1.6 fails on these
    table, y = pa.Table.from_pandas(X), pa.chunked_array([Y.to_numpy()])
    assert model.diagnose(table, y).rmse == pytest.approx(expected)
    assert compare(table, y, ["subsets"]).table["rmse"].min() <= expected.value


def test_threads_keep_the_configuration_and_leave_other_warnings_alone():
    seen = []

    class Watcher(DummyRegressor):
        def fit(self, X, y):
            seen.append((sklearn.get_config()["assume_finite"], list(warnings.filters)))
            warn("of a fold")
            bystander = threading.Thread(target=warn, args=["of another thread"])
            bystander.start()
            bystander.join()
            return super().fit(X, y)

    with pytest.warns(ModelistWarning) as caught, sklearn.config_context(assume_finite=True):  # noqa: PT031
        filters = list(warnings.filters)
        compare(X, Y, [Watcher()], n_jobs=2)
    assert [str(each.message) for each in caught] == ["of another thread"] * 5
    assert seen[0] == (True, filters)
    assert all(configured for configured, _ in seen)
