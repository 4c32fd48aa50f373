"""Fits and predictions side by side give just what they give one after another."""

import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn.base import clone

from tests.estimators.cases import CASES
from tests.estimators.tables import mixed, outputs

X, Y = mixed(np.random.default_rng(0), 60)


def threaded(case):
    """The estimator, with threads of its own if it can have any."""
    model = case.make()
    return model.set_params(n_jobs=-1) if "n_jobs" in model.get_params() else model


MODELS = [threaded(case) for case in CASES]


def fit(model):
    return outputs(clone(model).fit(X, Y), X)


def fit_without_warnings(model):
    with warnings.catch_warnings(action="error"):
        return fit(model)


@pytest.fixture(scope="module")
def one_by_one():
    return [fit(model) for model in MODELS]


@pytest.fixture
def threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # so that a race has many chances to show
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(interval)


def test_fits_in_threads(one_by_one, threads):
    twice = [model for model in MODELS for _ in range(2)]
    assert_allclose(list(threads.map(fit, twice)), np.repeat(one_by_one, 2, axis=0), rtol=1e-9)


def test_threads_share_a_model_that_has_not_yet_predicted(case, threads):
    def predict(model, rule):
        return model.predict(X, rule), model.predict_interval(X)[:, 0]

    rules = ["bma", "stacking", "pwm", "l1_bma"] * 2
    shared, alone = case.fit(X, Y), case.fit(X, Y)
    together = list(threads.map(predict, [shared] * len(rules), rules))
    assert_allclose(together, [predict(alone, rule) for rule in rules], rtol=1e-9)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_processes_forked_after_a_fit(one_by_one):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        forked = pool.map_async(fit_without_warnings, MODELS).get(timeout=120)
    assert_allclose(forked, one_by_one, rtol=1e-9)


def test_fits_under_joblib(one_by_one):
    fitted = Parallel(2)(delayed(clone(model).fit)(X, Y) for model in MODELS)
    assert_allclose([outputs(model, X) for model in fitted], one_by_one, rtol=1e-9)
