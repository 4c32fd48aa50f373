import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from modelist import InputError, SubsetRegressor, plots


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(120), "b": rng.exponential(size=120)})
    X["treated"], X["site"] = rng.integers(2, size=120), rng.choice(list("pqr"), 120)
    y = X.a * (1 + 3 * X.b) + X.treated + 5 * (X.site == "q") + 0.1 * rng.normal(size=120)
    return SubsetRegressor(interactions=[("a", "b")]).fit(X, y), X, y


def averaged(model, X, column, values):
    return [model.predict(X.assign(**{column: value})).mean() for value in values]


def test_effect_averages_over_the_rows(fitted, ax):
    model, X, y = fitted
    assert plots.effect(model, "a", X, y, level=0.8, ax=ax) is ax
    points, curve = ax.lines
    grid = curve.get_xdata()
    assert_allclose(curve.get_ydata(), averaged(model, X, "a", grid))
    errors = points.get_ydata() - np.interp(X.a, grid, curve.get_ydata())
    assert_allclose(errors, y - model.predict(X), atol=1e-9)
    band = ax.collections[0].get_paths()[0].vertices
    draws = model.draws(X.assign(a=grid[0]), 4000, 1).mean(axis=1)
    assert_allclose(
        np.unique(band[band[:, 0] == grid[0], 1]), np.quantile(draws, [0.1, 0.9]), atol=0.01
    )


def test_without_rows_it_averages_over_the_levels(fitted, ax):
    model, X, _ = fitted
    curve = plots.effect(model, "a", ax=ax).lines[-1]
    typical = X.assign(b=X.b.quantile(0.5, "lower"), treated=X.treated.quantile(0.5, "lower"))
    assert_allclose(curve.get_ydata(), averaged(model, typical, "a", curve.get_xdata()), atol=0.03)


def test_by_draws_a_curve_for_each_level_and_at_holds_a_column(fitted, ax):
    model, X, _ = fitted
    plots.effect(model, "a", X, by="site", at={"b": 2}, ax=ax)
    curves = {line.get_label(): line for line in ax.lines if len(line.get_xdata())}
    assert list(curves) == ["site = p", "site = q", "site = r"]
    x, heights = curves["site = q"].get_data()
    assert_allclose(heights, averaged(model, X.assign(site="q", b=2), "a", x))


def test_a_column_of_0_and_1_is_two_points(fitted, ax):
    model, X, _ = fitted
    marks = plots.effect(model, "treated", X, ax=ax).lines[-1]
    assert marks.get_linestyle() == "None"
    assert_allclose(marks.get_ydata(), averaged(model, X, "treated", [0, 1]))


def test_contour_lines_lie_where_the_prediction_has_their_value(fitted, ax):
    model, X, _ = fitted
    lines = plots.contour(model, "a", "b", X, at={"site": "p", "treated": 0}, ax=ax).collections[1]
    a, b = lines.allsegs[4][0].T
    rows = pd.DataFrame({"a": a, "b": b, "treated": 0, "site": "p"})
    assert_allclose(model.predict(rows), lines.levels[4], atol=1e-6)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, ax: plots.contour(model, "a", "site", ax=ax), "needs numbers"),
        (lambda model, ax: plots.effect(model, "a", by="a", ax=ax), "second time"),
        (lambda model, ax: plots.effect(model, "a", at={"sight": "p"}, ax=ax), "'sight'"),
        (lambda model, ax: plots.effect(model, "a", at={"site": "z"}, ax=ax), "levels are"),
    ],
)
def test_bad_columns_are_named(fitted, ax, draw, message):
    with pytest.raises(InputError, match=message):
        draw(fitted[0], ax)
