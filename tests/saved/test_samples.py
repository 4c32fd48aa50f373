"""Files that a release once wrote must open, and give the same answers, for ever."""

import json
import re
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist import SequentialRegressor, load
from modelist.common.plain import CLASS_OF_TAG
from modelist.estimators.loading import ESTIMATORS
from modelist.saving.archive import FORMAT_VERSION
from tests.saved.samples import HERE, Ramps, outputs, training_table

FILES = sorted(HERE.glob("format*/*.modelist"))
EXACT = ("weights", "inclusion", "bma", "pwm", "stacking")
each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")


@each_file
def test_the_outputs_are_those_recorded(path):
    model = load(path, bases=[Ramps()])
    found, old = outputs(model), path.parent.name == "format1"
    for name, recorded in json.loads(path.with_suffix(".json").read_text()).items():
        # Format 1 was wrong at gaps and outside the data; the first three rows have neither.
        rows = slice(3 if old and name not in ("weights", "inclusion", "coefficients") else None)
        # It also smoothed the default estimator's draws, and its streams are formed anew.
        loose = old and ("sequential" in path.stem or (path.stem == "auto" and name not in EXACT))
        tolerance = 0.02 * training_table()[1].std() if loose else 1e-8
        assert_allclose(found[name][rows], recorded[rows], 1e-6, tolerance, err_msg=name)
    assert "yield" in str(model.summary())


@each_file
@pytest.mark.filterwarnings("ignore::modelist.ModelistWarning")
def test_a_loaded_model_can_be_saved_again_and_a_stream_goes_on(path, tmp_path):
    model = load(path, bases=[Ramps()])
    if isinstance(model, SequentialRegressor):
        X, y = training_table(25)
        assert model.partial_fit(X, y).n_rows_seen_ == 65
        assert np.isfinite(model.predict(X)).all()
    model.save(tmp_path / "again")
    assert_allclose(load(tmp_path / "again", [Ramps()]).weights_, model.weights_, atol=1e-12)


def test_the_samples_hold_every_estimator_and_every_kind_of_part():
    present = [path for path in FILES if path.parent.name == f"format{FORMAT_VERSION}"]
    manifests = [zipfile.Path(path, "model.json").read_text() for path in present]
    assert {json.loads(manifest)["estimator"] for manifest in manifests} == set(ESTIMATORS)
    for path in present:
        load(path, bases=[Ramps()])  # which registers the parts of its estimator
    held = set(re.findall(r'"\$": "(\w+)"', "".join(manifests)))
    built_in = {"basis", "booleans", "dict", "floats", "integers", "table", "tuple"}
    assert held >= set(CLASS_OF_TAG) | built_in
