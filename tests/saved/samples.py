"""Small saved models, with their outputs, that every later release must open and match.

`python tests/saved/samples.py` writes the folder of the present format. Once that format is
released, add to its folder but never write its files again.
"""

import json
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import modelist
from modelist import (
    Bernoulli,
    BetaBinomial,
    Dilution,
    ModelListClassifier,
    ModelListRegressor,
    NestedRegressor,
    SequentialRegressor,
    SubsetClassifier,
    SubsetRegressor,
    Tessellation,
)
from modelist.fitted.rules import RULES, available_rules
from modelist.saving.archive import FORMAT_VERSION
from modelist.search.auto import blend, calibration, growth
from modelist.search.auto.bagged import bagging

HERE = Path(__file__).parent

NEW_ROWS = pd.DataFrame(
    [
        (0.3, 1.2, "oak", True, "2021-03-05"),
        (-0.8, 0.5, "elm", False, "2021-01-20"),
        (0.65, 2.5, "ash", True, "2021-06-01"),
        (np.nan, np.nan, None, False, None),
        (1.2, 0.01, "yew", True, "2021-02-11"),
        (-40.0, 900.0, "oak", False, "2030-01-01"),
    ],
    columns=["a", "größe", "kind", "wet", "day"],
).assign(day=lambda rows: pd.to_datetime(rows.day), twin=lambda rows: rows.a, same=1, id="new")


class Ramps(modelist.Basis):
    """A user's own basis."""

    def __init__(self, spacing=0.4):
        self.spacing = spacing

    def evaluate(self, x, order):
        return np.maximum(x + 1 - self.spacing * (order - 1), 0)


def training_table(n_rows=40):
    """Every type of column, with missing cells, a copy, a constant and an identifier."""
    rng = np.random.default_rng(1)
    a, size = rng.uniform(-1, 1, n_rows), rng.lognormal(0, 0.7, n_rows)
    kind, wet = rng.choice(["ash", "elm", "oak"], n_rows), rng.random(n_rows) < 0.5
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 200, n_rows), "D")
    signal = (a > 0.2) + 0.5 * np.log(size) + 0.7 * (kind == "elm") + 0.4 * a * wet
    y = pd.Series(np.exp(0.7 * signal + 0.08 * rng.normal(size=n_rows)), name="yield")
    X = pd.DataFrame({"a": a, "größe": size, "kind": kind, "wet": wet, "day": day})
    X.loc[[3, 17], "größe"], X.loc[[5, 22], "kind"] = np.nan, None
    return X.assign(twin=a, same=1, id=[f"row {k}" for k in range(n_rows)]), y


def _with_every_list(X, y):
    """So small a table would not grow the lists that need many rows, nor give them a share."""
    with (
        patch.multiple(growth, _LEAST_EVIDENCE=0, _PRICE=0),
        patch.object(bagging, "_SPELLS", (2,)),
        patch.object(blend, "_LEAST_SHARE", 0),
        patch.object(calibration, "_SPREADS_PART", 0),
    ):
        return ModelListRegressor(0.1, family="gaussian", n_jobs=1, random_state=0).fit(X, y)


def fitted_samples():
    """Between them, these hold every kind of part that a file can."""
    X, y = training_table()
    few = X[["a", "größe", "kind"]]
    chances = Dilution(base=Bernoulli({"a": 0.8}))
    paper = {"noise_sd": 1.0, "fit_intercept": False, "scale": False}
    plans = {
        "auto": (ModelListRegressor(0.05, n_jobs=1), X),
        "nested": (NestedRegressor(n_terms=12, rule="median_stacking"), X),
        "nested_paper": (NestedRegressor("sine", 5, **paper), X[["a"]].to_numpy()),
        "nested_own_basis": (NestedRegressor(Ramps(), 4), X[["a"]]),
        "subsets": (SubsetRegressor(model_prior=chances, max_models=16), X),
        "subsets_curves": (
            SubsetRegressor(model_prior=BetaBinomial(2, 3), degree={0: 3}, basis="chebyshev"),
            few,
        ),
        "subsets_tessellation": (SubsetRegressor("bic", model_prior=Tessellation(200)), few),
        "sequential": (SequentialRegressor(max_atoms=6, ranges={"a": (-1, 1)}), X),
        "sequential_sums": (
            SequentialRegressor("fourier", 1.9, term_size=2, max_order=4, half_life=30),
            X[["a"]],
        ),
    }
    with warnings.catch_warnings(action="ignore", category=modelist.ModelistWarning):
        for name, (model, columns) in plans.items():
            yield name, model.set_params(random_state=0).fit(columns, y)
        high, visits = (y > y.median()).rename(y.name), X.assign(day=np.arange(40) % 8)
        mixed = SubsetClassifier("aicc", random_effect="day", degree=2)
        yield "subset_classifier", mixed.fit(visits[["a", "kind", "day"]], high)
        classes = ModelListClassifier(0.05, n_jobs=1, random_state=0)
        yield "auto_classes", classes.fit(few, pd.qcut(y, 3, labels=["low", "mid", "high"]))
        counts = ModelListRegressor(0.05, exposure="same", random_effect="kind", random_state=0)
        yield "auto_counts", counts.fit(X[["a", "kind", "same"]], (4 * y).round())
        logs = ModelListRegressor(0.05, family="lognormal", n_jobs=1, random_state=0)
        yield "auto_lognormal", logs.fit(few, y)
    yield "auto_trees_and_networks", _with_every_list(few, y)
    # Little noise takes another route through a stream's prior.
    wave = (np.sin(9 * X.a) + 0.01 * np.cos(1e4 * X.a)).rename(y.name)
    yield "sequential_quiet", SequentialRegressor(random_state=0).fit(X[["a"]], wave)


def new_rows(model):
    return NEW_ROWS if hasattr(model, "feature_names_in_") else NEW_ROWS[["a"]].to_numpy()


def outputs(model):
    """All that a user can ask of a model, as arrays by name."""
    X, fitted = new_rows(model), model.fitted_list_
    found = {"weights": model.weights_, "inclusion": model.inclusion_.to_numpy()}
    with warnings.catch_warnings(action="ignore", category=modelist.ModelistWarning):
        for rule in RULES if isinstance(model, SequentialRegressor) else available_rules(fitted):
            found[rule] = getattr(model, "predict_proba", model.predict)(X, rule=rule)
        for kind in ("observation", "mean"):
            found[f"{kind} interval"] = np.transpose(
                model.predict_distribution(X, kind).interval(0.9)
            )
    found["extrapolated"] = model.extrapolated(X)
    if isinstance(model, SubsetRegressor):
        found["coefficients"] = model.coefficients().to_numpy()
    return found


if __name__ == "__main__":
    folder = HERE / f"format{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, model in fitted_samples():
        model.save(folder / f"{name}.modelist")
        lines = [f"{json.dumps(k)}: {json.dumps(v.tolist())}" for k, v in outputs(model).items()]
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
