"""Awkward input, for every classifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

from modelist import InputError, ModelistWarning, load
from tests.estimators.cases import Case

CLASSIFIERS = [
    Case("ModelListClassifier", {"effort": 0.1, "n_jobs": 1}, exact=False),
    Case("SubsetClassifier", {"n_jobs": 1}),
]
pytestmark = pytest.mark.parametrize("kind", CLASSIFIERS, ids=lambda kind: kind.name)


def patients(rng, n_rows=80):
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "d": rng.normal(size=n_rows)})
    return X, np.where(2.5 * X.a + rng.logistic(size=n_rows) > 0, "ill", "well")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::modelist.ModelistWarning")
def test_estimator_checks(kind):
    results = check_estimator(kind.make(weighting="counts"), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if not kind.exact:
        failed.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert len(results) > 40
    assert not failed


def test_copies_sums_constants_and_other_units_change_little(kind, rng):
    X, y = patients(rng)
    awkward = X.assign(a=X.a * 1e-9, d=X.d + 1e6, b=X.a, c=X.a + X.d, k=1.0)
    model = kind.fit(awkward, y)
    assert np.abs(model.predict_proba(awkward) - kind.fit(X, y).predict_proba(X)).mean() < 0.06
    assert model.inclusion_["k"] == 0


def test_more_columns_than_rows_leaves_the_class_in_doubt(kind, rng):
    model = kind.fit(rng.normal(size=(8, 10)), np.arange(8) % 2)
    new = rng.normal(size=(50, 10))
    assert model.predict_proba(new).max(axis=1).mean() < 0.85
    assert np.diff(model.predict_proba_interval(new)).mean() > 0.3


def test_a_class_of_one_row_and_no_column_of_any_use(kind):
    model = kind.fit(np.ones((20, 1)), np.arange(20) == 3)
    assert model.classes_.tolist() == [False, True]
    assert 0.01 < model.predict_proba([[1.0]])[0, 1] < 0.15


@pytest.mark.filterwarnings("ignore:Dropped:modelist.ModelistWarning")
def test_gaps_and_unseen_levels_get_probabilities_that_survive_saving(kind, rng, tmp_path):
    X, y = patients(rng)
    X = X.assign(site=rng.choice(["north", "south"], 80), d=X.d.mask(X.index < 4))
    kind.fit(X, y).save(tmp_path / "model")
    model, new = load(tmp_path / "model"), pd.DataFrame({"a": [2, np.nan], "d": 0, "site": "east"})
    with pytest.warns(ModelistWarning, match="'site'.*'east'"):
        chances = model.predict_proba(new)
    assert_allclose(chances.sum(axis=1), 1)
    assert chances[0, 0] > 0.75 > chances[1, 0] > 0.25


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["ill"] * 6, "one class"), (list("uvwxyz"), "every row"), ([0, 1, None, 0, 1, 1], "missing")],
)
def test_labels_that_cannot_be_classes_are_refused(kind, labels, message):
    with pytest.raises(InputError, match=message):
        kind.fit(np.arange(6.0)[:, None], labels)
