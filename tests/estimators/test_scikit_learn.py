"""Every estimator is a good scikit-learn citizen, and survives copying and saving."""

import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tests.estimators.cases import CASES
from tests.estimators.tables import mixed, outputs, plane


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks(case):
    results = check_estimator(case.make(weighting="counts"), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if not case.exact:
        failed.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert len(results) > 40
    assert not failed


def test_pipeline_grid_search_and_cross_validation(case, rng):
    X, y = plane(rng)
    pipeline = make_pipeline(StandardScaler(), case.make())
    assert cross_val_score(pipeline, X, y, cv=2).min() > 0.8
    search = GridSearchCV(case.make(), {"rule": ["bma", "pwm"]}, cv=2, error_score="raise")
    direct = case.fit(X, y, **search.fit(X, y).best_params_)
    assert_array_equal(search.predict(X), direct.predict(X))


def test_a_clone_and_a_pickle_give_the_same_results(case, rng):
    X, y = mixed(rng)
    model = case.fit(X, y)
    assert_array_equal(outputs(clone(model).fit(X, y), X), outputs(model, X))
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), outputs(model, X))


def test_a_refit_on_another_width_leaves_nothing_over(case, rng):
    model = case.fit(*mixed(rng))
    X, y = plane(rng)
    X = X.to_numpy()
    assert_array_equal(outputs(model.fit(X, y), X), outputs(case.fit(X, y), X))
    assert model.n_features_in_ == 3
    assert not hasattr(model, "feature_names_in_")


def test_polars_and_pandas_agree(case, rng):
    X, y = mixed(rng)
    frame = pl.DataFrame(X.to_dict("list"))
    assert_allclose(outputs(case.fit(frame, pl.Series(y)), frame), outputs(case.fit(X, y), X))


def test_saved_models_predict_the_same_in_a_new_process(rng, tmp_path):
    X, y = mixed(rng)
    X.to_pickle(tmp_path / "rows.pickle")
    models = {case.name: case.fit(X, y) for case in CASES}
    for name, model in models.items():
        model.save(tmp_path / f"{name}.modelist")
    script = (
        "import pathlib, modelist, numpy, pandas\n"
        "for path in pathlib.Path().glob('*.modelist'):\n"
        "    numpy.save(path.stem, modelist.load(path).predict(pandas.read_pickle('rows.pickle')))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, model in models.items():
        assert_allclose(np.load(tmp_path / f"{name}.npy"), model.predict(X), rtol=1e-12)
