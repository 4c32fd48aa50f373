import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import linprog, milp

from modelist import (
    InputError,
    ModelistWarning,
    NestedRegressor,
    SubsetRegressor,
    optimize,
    suggest,
)

SLOPES = np.array([3.0, -2.0, 1.0])


def least_squares(X, y, **options):
    return SubsetRegressor(evidence="bic", **options).fit(X, y)


@pytest.fixture(scope="module")
def plane():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (80, 3)), columns=["a", "b", "c c"])
    X["site"] = pd.Categorical(rng.choice(list("pqr"), 80))
    y = X.iloc[:, :3] @ SLOPES + 4 * (X.site == "q") + 0.5 * rng.normal(size=80)
    return least_squares(X, y), X


BOX = dict.fromkeys(["a", "b", "c c"], (0, 10))


def test_the_top_of_a_quadratic_surface():
    X = pd.DataFrame(itertools.product([150, 175, 200], [1, 2, 3], [0, 1]), columns=list("thr"))
    y = 90 - ((X.t - 182) / 10) ** 2 - 3 * (X.h - 1.6) ** 2 + X.r + 1e-4 * np.sin(np.arange(18))
    model = least_squares(X, y, degree=2, basis="polynomial")
    best = optimize(model, X, "max")
    assert list(best) == ["t", "h", "r", "prediction", "lower", "upper", "extrapolated"]
    assert_allclose(best.iloc[0, :4].astype(float), [182, 1.6, 1, 91], rtol=1e-4)
    assert_allclose(best[["lower", "upper"]], model.predict_interval(best))


@pytest.mark.parametrize("seed", range(4))
def test_linear_constraints_agree_with_linear_programming(plane, seed):
    (model, X), rng = plane, np.random.default_rng(seed)
    rows, limits = rng.uniform(0.2, 1, (2, 3)).round(2), rng.uniform(8, 12, 2).round(2)
    texts = [
        f"{p}*a + {q}*b + {r}*`c c` <= {top}" for (p, q, r), top in zip(rows, limits, strict=True)
    ]
    best = optimize(model, X, "max", BOX, constraints=[*texts, "a + b = 9 + `c c` / 4"])
    slopes = model.coefficients()["mean"][["a", "b", "c c"]]
    exact = linprog(-slopes, rows, limits, [[1, 1, -0.25]], [9], (0, 10))
    assert_allclose(best.iloc[0, :3].astype(float), exact.x, atol=1e-6)
    assert best.site.item() == "q"
    assert best.site.dtype == X.site.dtype


def test_whole_numbers_and_choices_agree_with_trying_them_all(plane):
    model, X = plane
    bounds = BOX | {"c c": [0.5, 2.5, 7.5], "site": ["p", "r"]}
    best = optimize(model, X, "max", bounds, whole=["a", "b"], constraints="2*a - b + `c c` = 12.5")
    every = pd.DataFrame(
        itertools.product(range(11), range(11), bounds["c c"], "pr"), columns=X.columns
    ).query("2*a - b + `c c` == 12.5")
    assert best.prediction.item() == pytest.approx(model.predict(every).max())


def test_many_whole_numbers_in_one_sum_agree_with_integer_programming():
    rng = np.random.default_rng(0)
    X, sizes = pd.DataFrame(10 * rng.random((60, 20))).add_prefix("v"), rng.integers(1, 9, 20)
    model = least_squares(X, X @ rng.normal(size=20) + rng.normal(size=60), always=list(X))
    total = " + ".join(f"{size} * {name}" for size, name in zip(sizes, X, strict=True))
    best = optimize(
        model, X, "max", dict.fromkeys(X, (0, 10)), whole=list(X), constraints=f"{total} = 201"
    )
    slopes = model.coefficients()["mean"][list(X)]
    exact = milp(-slopes, integrality=1, bounds=(0, 10), constraints=(sizes, 201, 201))
    assert (best[list(X)] @ slopes).item() == pytest.approx(-exact.fun, rel=1e-3)


def test_it_keeps_out_of_a_hole_in_the_data():
    angles, radii = np.random.default_rng(0).uniform([0, 0.8], [2 * np.pi, 1], (200, 2)).T
    X = pd.DataFrame({"a": radii * np.cos(angles), "b": radii * np.sin(angles)})
    best = optimize(least_squares(X, radii**2, degree=2), X, "min")
    assert 0.55 < np.hypot(best.a, best.b).item() < 0.8


def test_a_sum_that_holds_but_for_rounding_is_kept():
    X = pd.DataFrame(
        np.random.default_rng(0).dirichlet([1, 1, 1], 12).round(2), columns=list("abc")
    )
    runs = suggest(least_squares(X, X.a + 2 * X.b + 3 * X.c), X, "max", 3, random_state=0)
    assert_allclose(runs[["a", "b", "c"]].sum(axis=1), 1, atol=0.025)


def test_the_least_cost_that_passes_a_limit(plane):
    model, X = plane
    options = {"fixed": {"b": 2, "site": "p"}, "above": 12, "probability": 0.95}
    best = optimize(
        model, X, "min", {"a": (0, 10), "c c": (1, 10)}, cost={"a": 1, "c c": 1}, **options
    )
    assert best["c c"].item() == 1
    assert best.cost.item() == pytest.approx(best.a.item() + 1)
    assert 0.95 <= model.predict_distribution(best).sf(12).item() < 0.95001
    assert best.probability.item() == pytest.approx(0.95, abs=1e-5)


def test_without_bounds_it_stays_where_the_data_are():
    rng = np.random.default_rng(0)
    a = rng.random(100)
    X = pd.DataFrame({"a": a, "b": a + 0.05 * rng.normal(size=100)})
    model = least_squares(X, X.a - X.b + 0.001 * rng.normal(size=100))
    best = optimize(model, X, "max")
    assert 1 <= best.prediction.item() / model.predict(X).max() < 1.3
    assert not best.extrapolated.item()
    assert optimize(model, X, "max", {"a": (0, 1), "b": (0, 1)}).extrapolated.item()


@pytest.mark.parametrize("constraints", [None, "a + b + c = 1"])
def test_a_mixture_keeps_its_sum(constraints):
    X = pd.DataFrame(np.random.default_rng(0).dirichlet([1, 1, 1], 60), columns=list("abc"))
    model = NestedRegressor().fit(X, -((X.a - 0.5) ** 2) - (X.b - 0.3) ** 2)
    best = optimize(model, X, "max", constraints=constraints).iloc[0, :3].astype(float)
    assert best.sum() == pytest.approx(1, abs=1e-9)
    assert_allclose(best, [0.5, 0.3, 0.2], atol=0.02)


@pytest.mark.parametrize("reading", [5.0, 9.98])
def test_the_calibration_interval_is_fiellers(reading):
    x, y = np.arange(0.0, 11, 2), np.array([0.1, 1.9, 4.2, 5.9, 8.1, 10.0])
    X = pd.DataFrame({"x": x})
    found = optimize(least_squares(X, y), X, reading, level=0.95).iloc[0]
    (slope, intercept), spread = np.polyfit(x, y, 1), ((x - 5) ** 2).sum()
    bar = stats.t.ppf(0.975, 4) ** 2 * ((y - intercept - slope * x) ** 2).sum() / 4
    gap = reading - y.mean()
    ends = 5 + np.roots([slope**2 - bar / spread, -2 * slope * gap, gap**2 - bar * 7 / 6])
    assert found.x == pytest.approx((reading - intercept) / slope, abs=1e-4)
    assert_allclose([found.x_lower, found.x_upper], np.sort(ends), atol=1e-3)


def test_a_wanted_value_is_met_where_the_model_is_surest(plane):
    model, X = plane
    centre = X.iloc[:, :3].mean().to_frame().T.assign(site="p")
    best = optimize(model, X, model.predict(centre).item(), fixed={"site": "p"})
    assert best.prediction.item() == pytest.approx(model.predict(centre).item(), abs=1e-5)
    assert_allclose(best.iloc[0, :3].astype(float), X[X.site == "p"].iloc[:, :3].mean(), atol=1)
    with pytest.warns(ModelistWarning, match="come nearest"):
        optimize(model, X, 3.4, fixed={"b": 2, "c c": 1, "site": "p"}, whole="a")


def test_the_answer_has_the_columns_and_types_of_x():
    X = pd.DataFrame({0: [1, 2, 3] * 8, "lower": [True, False] * 12, "lab": "x"})
    X["day"] = pd.date_range("2024-01-01", periods=24)
    y = X[0] + X.lower + np.arange(24) + 0.01 * np.sin(np.arange(24))
    best = optimize(
        least_squares(X, y, factors=[0]), X, "max", {"day": ("2024-01-03", "2024-01-09")}
    )
    assert best.iloc[0, :4].to_dict() == {0: 3, "lower": True, "lab": "x", "day": X.day[8]}
    assert "lower_" in best


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "most"}, "'min', 'max' or a number"),
        ({"goal": 500}, "No settings give 500"),
        ({"bounds": {"A1": (0, 1)}}, "bounds names 'A1'"),
        ({"bounds": {"a": (1, 0)}}, r"\(low, high\)"),
        ({"bounds": {"a": (0, np.inf)}}, "finite"),
        ({"bounds": {"site": ["z"]}}, "levels are 'p'"),
        ({"bounds": [(0, 1)]}, "must map columns"),
        ({"fixed": {"a": "hot"}}, "finite numbers"),
        ({"fixed": {"a": 1}, "bounds": {"a": (0, 1)}}, "both fixed"),
        ({"whole": "a", "bounds": {"a": (0.2, 0.8)}}, "No whole number"),
        ({"constraints": "a + bb = 1"}, "names 'bb'"),
        ({"constraints": "a * b = 1"}, "must be linear"),
        ({"constraints": "a + site = 1"}, "is a factor"),
        ({"constraints": "a + b"}, "such as"),
        ({"constraints": "a + b >= 30"}, "No settings meet"),
        ({"constraints": "2*a + 2*b = 7", "whole": ["a", "b"]}, "No settings meet"),
        ({"constraints": "a = 2", "fixed": {"a": 1}}, "No settings meet"),
        ({"cost": "a", "above": 200}, "probability of 0.9"),
        ({"above": 2, "below": 1}, "both above"),
        ({"label": 1}, "for classifiers"),
    ],
)
def test_what_cannot_be_done_is_explained(plane, options, message):
    with pytest.raises(InputError, match=message):
        optimize(*plane, **{"goal": "max"} | options)
