"""Saving and loading: what a file holds, and that a damaged one is refused."""

import io
import json
import os
import pickle
import random
import tracemalloc
import zipfile
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from modelist import (
    Basis,
    InputError,
    NestedRegressor,
    SequentialRegressor,
    SubsetRegressor,
    load,
)
from modelist.saving import archive
from tests.estimators.tables import mixed, outputs, plane
from tests.saved import samples
from tests.saved.damage import Parts, edits
from tests.saved.samples import Ramps

FOLDER = samples.HERE / "format1"
NESTED = FOLDER / "nested.modelist"
LIST = ("state", "fitted", "fitted_list_")
N_EDITS = int(os.environ.get("MODELIST_FUZZ_EDITS", 250))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def test_a_loaded_model_is_the_same_model_and_saves_to_the_same_bytes(case, rng, path):
    X, y = mixed(rng)
    model = case.fit(X, y, factors=["count"])
    model.save(path)
    loaded, content = load(path), path.read_bytes()
    assert loaded.get_params() == model.get_params()
    assert_allclose(outputs(loaded, X), outputs(model, X), rtol=1e-12)
    assert str(loaded.summary()) == str(model.summary())
    loaded.save(path)
    assert path.read_bytes() == content


def test_a_file_holds_no_rows_but_a_streams_sample(case, rng, path):
    X, y = plane(rng, 300)
    is_stream = case.name == "SequentialRegressor"
    case.fit(
        X.assign(who=[f"person {k}" for k in range(300)]),
        y,
        **({"sample_size": 50} if is_stream else {}),
    ).save(path)
    parts = Parts(path)
    text = json.dumps(parts.manifest)
    held = [np.isin(values, parts.pools["floats"]).sum() for values in (*X.to_numpy().T, y)]
    quantiles = 15  # which map a column's range, and are not linked from column to column
    sampled = 50 if is_stream else 0
    assert max(held[:-1]) <= quantiles + sampled
    assert held[-1] == text.count("person") == sampled
    assert sum(repr(value) in text for value in y.tolist()) <= 2  # the least and the greatest


@pytest.mark.parametrize(
    "factors", [pd.Series(["count"]), np.array([2], "u1"), {"count": 0}.keys()]
)
def test_options_of_other_types_mean_the_same_after_loading(factors, rng, path):
    X, y = mixed(rng)
    model = SubsetRegressor(factors=factors, max_size=np.int8(3), random_state=rng).fit(X, y)
    model.save(path)
    assert_array_equal(clone(load(path)).fit(X, y).predict(X), model.predict(X))


def test_a_model_that_cannot_be_saved_leaves_the_old_file(path, monkeypatch):
    path.write_bytes(b"old")
    with pytest.raises(NotFittedError):
        NestedRegressor().save(path)
    with pytest.raises(InputError, match="object cannot be saved"):
        load(NESTED).set_params(factors=object()).save(path)
    model = load(NESTED)
    model.fitted_list_ = replace(model.fitted_list_, count=np.nan)
    with pytest.raises(InputError, match="would not load"):
        model.save(path)
    model = load(NESTED)
    monkeypatch.setattr(archive, "MAX_BYTES", 1_000)
    with pytest.raises(InputError, match="too large"):
        model.save(path)
    assert path.read_bytes() == b"old"


class Logs:
    """Of no class of ours, and undefined on much of the default domain."""

    def __init__(self, shift=0.0):
        self.shift = shift

    def evaluate(self, x, order):
        return np.log(x + self.shift) ** order


class Steps(Basis):
    """Its settings may differ in one late order only, or it may have too few orders."""

    def __init__(self, *knots):
        self.knots = knots

    def evaluate(self, x, order):
        return x > self.knots[order - 1]


STEPS = Steps(-0.5, 0.0, *[0.5] * 1_000), [Steps(-0.5, 0.0, *[0.6] * 1_000), Steps(-0.5, 0.0)]


@pytest.mark.parametrize(
    ("make", "basis", "others"),
    [
        (lambda basis: NestedRegressor(basis, 3), *STEPS),
        (lambda basis: SubsetRegressor(basis=basis, degree=3), *STEPS),
        (lambda basis: SequentialRegressor(basis, max_order=3), *STEPS),
        (lambda basis: NestedRegressor(basis, 2, scale=False), Logs(), [Logs(0.1)]),
        (lambda basis: SequentialRegressor(basis, max_order=2, scale=False), Logs(), [Logs(0.1)]),
    ],
)
def test_an_own_basis_is_needed_again_with_the_same_settings(make, basis, others, rng, path):
    X = rng.uniform(5, 9, (120, 1))
    model = make(basis).fit(X, np.floor(X[:, 0]) + 0.1 * rng.normal(size=120))
    assert model.score(X, np.floor(X[:, 0])) > 0.8
    model.save(path)
    with pytest.raises(InputError, match=f"your own basis '{type(basis).__name__}'"):
        load(path)
    with pytest.raises(InputError, match="other values"):
        load(path, others)
    load(path, [*others, deepcopy(basis)]).save(path)
    assert_allclose(outputs(load(path, [basis]), X), outputs(model, X), rtol=1e-12)


def test_bases_must_be_a_list_of_bases():
    for bases in (Ramps(), [Ramps]):
        with pytest.raises(InputError, match=r"^bas[ie]s must be"):
            load(NESTED, bases)


def test_a_newer_format_is_named_whatever_else_it_holds(path):
    with zipfile.ZipFile(path, "w") as newer:
        newer.writestr("model.json", json.dumps({"format": "modelist", "version": 99}))
    with pytest.raises(InputError, match=r"version 99, which is newer .* Upgrade"):
        load(path)


def test_cut_or_flipped_bytes_are_refused_unless_they_change_nothing(rng, path):
    content, weights = NESTED.read_bytes(), load(NESTED).weights_
    for length in [0, *rng.integers(len(content), size=30), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged"):
            load(path)
    for place in [*range(60), *rng.integers(len(content), size=60), *range(-250, 0)]:
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        try:
            model = load(path)
        except InputError:
            continue
        assert_array_equal(model.weights_, weights)


class Intruder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_loading_runs_no_code(path, tmp_path):
    intruder = Intruder(tmp_path / "ran")
    path.write_bytes(pickle.dumps(intruder))
    with pytest.raises(InputError, match="not a saved modelist model"):
        load(path)
    np.save(array := io.BytesIO(), np.array([intruder]))
    with pytest.raises(InputError, match="damaged"):
        load(Parts(NESTED).write(path, **{"floats.npy": array.getvalue()}))
    assert not intruder.path.exists()


def huge_header(parts, path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**28,)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    parts.write(path, **{"floats.npy": array.getvalue()})


def huge_declared_size(size, parts, path):
    with zipfile.ZipFile(parts.write(path), "a") as grown:
        grown.writestr("more", b"")
        setattr(grown.getinfo("floats.npy"), size, 2**40)


def many_members(parts, path):
    parts.write(path, **{f"{k:020000}": b"" for k in range(200)})


def many_values(parts, path):
    parts.write(path, **{"model.json": b"[" + b"[]," * archive.MAX_JSON_VALUES + b"[]]"})


def deep_json(parts, path):
    parts.write(path, **{"model.json": b"[" * 100_000 + b"]" * 100_000})


def deep_fact(parts, path):
    parts.put((*LIST, "findings", "facts", "Basis"), json.loads("[" * 50 + "]" * 50))
    parts.write(path)


def one_array_many_times(parts, path):
    parts.put((*LIST, "groups", "items"), parts.at((*LIST, "groups", "items")) * 3)
    parts.write(path)


def wide_empty_array(parts, path):
    parts.put(("state", "options", "factors"), {"$": "floats", "start": 0, "shape": [0, 2**40]})
    parts.write(path)


def unbounded_compression(parts, path):
    parts.write(path, zipfile.ZIP_BZIP2)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (huge_header, "inconsistent array"),
        (partial(huge_declared_size, "file_size"), "too large"),
        (partial(huge_declared_size, "compress_size"), "too large"),
        (many_members, "list of members"),
        (many_values, "too large"),
        (deep_json, "damaged"),
        (deep_fact, "nesting"),
        (one_array_many_times, "inconsistent array"),
        (wide_empty_array, "inconsistent array"),
        (unbounded_compression, "compression"),
    ],
)
def test_an_oversized_file_is_refused_in_little_memory(damage, cause, path):
    damage(Parts(NESTED), path)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


# Edits here give a sound model that may rightly refuse the same calls: it has other options or
# columns, or too few rows.
SOUND_BUT_OTHER = (
    ".state.options",
    "moments.weight",
    "stream_input.name",
    "stream_inputs.named",
    "stream_settings",
)


def use(model):
    samples.outputs(model)
    json.dumps(model.summary().to_dict())
    if isinstance(model, SubsetRegressor):
        model.model_map()
    if isinstance(model, SequentialRegressor):
        samples.outputs(model.partial_fit(*samples.training_table(24)))


@pytest.mark.filterwarnings("ignore")
def test_an_edited_file_is_refused_at_load_or_works(path):
    """To search wider, set MODELIST_FUZZ_EDITS, NUMBA_BOUNDSCHECK=1 and a new NUMBA_CACHE_DIR."""
    by_field, rng, worked = defaultdict(list), random.Random(0), 0
    for file in sorted(samples.HERE.glob("format*/*.modelist")):
        parts = Parts(file)
        for field, what, edit in edits(parts):
            if not field.startswith(SOUND_BUT_OTHER):
                by_field[field].append((parts, what, edit))
    for field in rng.choices(list(by_field), k=N_EDITS):
        parts, what, edit = rng.choice(by_field[field])
        edit(edited := deepcopy(parts))
        try:
            model = load(edited.write(path), [Ramps()])
        except InputError:
            continue
        try:
            use(model)
        except Exception as error:
            error.add_note(f"after {field}: {what}")
            raise
        worked += 1
    assert 0 < worked < N_EDITS / 2
