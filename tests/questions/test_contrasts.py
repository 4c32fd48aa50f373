import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from modelist import InputError, NestedRegressor, SubsetRegressor, contrast, effects


def table(seed, n=40):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "idle": rng.normal(size=n)})
    X["treated"] = (X.x + rng.normal(size=n) > 0) * 1
    X["site"] = rng.choice(list("pqr"), n)
    return X, 2 * X.x + 1.5 * X.treated + (X.site == "r") + rng.normal(size=n)


def textbook(X, y):
    """Each coefficient's estimate and standard error, and their degrees of freedom."""
    design = pd.get_dummies(X, drop_first=True, prefix_sep="=").assign(one=1).astype(float)
    estimates, [squares], *_ = np.linalg.lstsq(design, y)
    dof = len(y) - design.shape[1]
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * squares / dof)
    return pd.DataFrame({"estimate": estimates, "se": errors}, design.columns).drop("one"), dof


def test_one_linear_model_gives_the_textbooks_intervals():
    X, y = table(0)
    model, (known, dof) = SubsetRegressor(evidence="bic", always=list(X)).fit(X, y), textbook(X, y)
    law, found = stats.t(dof, known.estimate, known.se), effects(model, X)
    assert list(found.index) == list(known.index)
    expected = np.column_stack([law.mean(), law.std(), *law.interval(0.95), law.sf(0)])
    assert_allclose(found, expected, atol=1e-6)
    rows = contrast(model, X.assign(treated=1), X.assign(treated=0))
    assert_allclose(rows, np.tile(expected[2], (40, 1)), atol=1e-6)


def test_the_exact_mixture_agrees_with_the_draws():
    X, y = table(1)
    model, A = NestedRegressor().fit(X, y + X.x**2), X.assign(x=0.9 * X.x, idle=0.0)[:5]
    found = contrast(model, A, X[:5], level=0.8)
    draws = model.draws(A, 20_000, 0) - model.draws(X[:5], 20_000, 0)
    assert_allclose(found.estimate, model.predict(A) - model.predict(X[:5]))
    assert_allclose(found.sd, draws.std(axis=0), rtol=0.05)
    limits = np.quantile(draws, [0.1, 0.9], axis=0).T
    assert (abs(found[["lower", "upper"]] - limits).max(axis=1) < 0.08 * found.sd).all()
    assert_allclose(found.p_positive, (draws > 0).mean(axis=0), atol=0.02)


def test_a_column_that_most_models_lack_is_mostly_zero():
    X, y = table(2, n=400)
    model = SubsetRegressor().fit(X, y)
    found, table_ = effects(model, X).loc["idle"], model.coefficients().loc["idle"]
    assert found.p_positive < model.inclusion_["idle"] < 0.4
    assert_allclose(found, table_[["mean", "sd", "lower", "upper", "p_positive"]], atol=1e-6)


def test_intervals_cover_and_are_not_much_wider_than_least_squares():
    covered, widths = [], []
    for seed in range(100):
        X, y = table(seed, n=80)
        model, (known, dof) = SubsetRegressor().fit(X, y), textbook(X, y)
        found = contrast(model, X.assign(treated=1), X.assign(treated=0), True, 0.9).iloc[0]
        covered.append(found.lower < 1.5 < found.upper)
        widths.append((found.upper - found.lower) / (2 * stats.t.ppf(0.95, dof) * known.se.treated))
    assert 0.83 <= np.mean(covered) <= 0.97
    assert np.mean(widths) < 1.2


def test_the_average_slope_of_a_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, (3000, 1))
    found = effects(NestedRegressor().fit(x, x[:, 0] ** 3 + rng.normal(size=3000) / 20), x).iloc[0]
    assert found.estimate == pytest.approx(3 * (x**2).mean(), rel=0.005)
    assert found.lower < found.estimate < found.upper < found.estimate + 0.05


def test_one_row_is_set_against_all_and_the_index_is_kept():
    X, y = table(0)
    model, rows = SubsetRegressor().fit(X, y), X[10:13]
    found = contrast(model, rows, X[10:11])
    assert list(found.index) == [10, 11, 12]
    assert_allclose(found.iloc[0], 0, atol=1e-12)
    with pytest.raises(InputError, match="A has 3 rows and B has 40"):
        contrast(model, rows, X)
    with pytest.raises(InputError, match="level"):
        effects(model, X, 95)
