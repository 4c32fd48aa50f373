"""Factors, groups, interactions, basis terms, given lists and missing cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel

from modelist import InputError, ModelistWarning, SubsetRegressor
from tests.search.subsets.obvious import Obvious, design_of, table


def test_a_given_list_is_averaged_alone_and_holds_the_median_model():
    X, y = table(0)
    listed = [("x0", "x3"), ("x0", "x4"), ("x3", "x4"), ()]
    model = SubsetRegressor("g", model_prior="uniform", models=[*listed, ["x3", "x0"]]).fit(X, y)
    obvious = Obvious(dict(X), y, lambda m: 0.0 if m in listed else -np.inf)
    assert model.n_models_ == len(model.weights_) == 4
    assert_allclose(model.inclusion_, obvious.inclusion)
    assert_allclose(model.predict(X), obvious.fitted)
    assert model.coefficients().loc["x1"].eq(0).all()


def test_the_median_model_respects_the_cap():
    design = np.linalg.qr(np.column_stack([np.ones(40), table(1)[0]]))[0]
    X, y = design[:, 1:4], design[:, 1:5] @ [1.0, 1.001, 1.002, 0.5]
    model = SubsetRegressor(max_size=2).fit(X, y)
    assert (model.inclusion_ > 0.6).all()
    assert model.top_models(7)["model"][model.chosen_model(X, "bb")[0]] == "x1 + x2"


def test_heredity_can_be_dropped():
    X, y = table(2, n_columns=3)
    strict, loose = (
        SubsetRegressor(interactions=["x0:x1"], heredity=heredity).fit(X, y)
        for heredity in (True, False)
    )
    assert (strict.n_models_, loose.n_models_) == (10, 16)
    models = loose.top_models(16)
    using = models["probability"][models["model"].str.contains("x1")].sum()
    assert loose.inclusion_["x1"] == pytest.approx(using)


def test_forcing_an_interaction_forces_its_columns():
    X, y = table(3, n_columns=3)
    model = SubsetRegressor(interactions="all", always=["x1:x2"]).fit(X, y)
    assert list(model.candidates_.query("inclusion > 1 - 1e-12").index) == ["x1", "x2", "x1:x2"]


@pytest.mark.parametrize("basis", ["auto", "polynomial", "fourier"])
def test_products_do_not_depend_on_units_or_origin(basis):
    X, y = table(4, n_columns=3)
    X["x2"] = np.tile(list("abcd"), 10)
    moved = X.assign(x0=X.x0 + 1e6, x1=X.x1 * 1e-9)
    one, other = (
        SubsetRegressor(interactions="all", degree=3, basis=basis).fit(data, y)
        for data in (X, moved)
    )
    assert_allclose(one.candidates_, other.candidates_, atol=1e-7)
    assert_allclose(one.predict(X), other.predict(moved), atol=1e-6)


def test_a_far_column_is_centred_in_products_and_its_name_says_so():
    year = np.arange(2000.0, 2021)
    model = SubsetRegressor("bic", degree=2, basis="polynomial")
    model.fit(pd.DataFrame({"year": year}), 3 * year + 0.5 * (year - 2010) ** 2)
    assert list(model.term_names_) == ["year", "(year - 2010)^2"]
    assert_allclose(model.coef_, [3, 0.5])


def test_basis_terms_fit_a_curve_and_stay_tame_outside_it():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(size=200), rng.integers(2, size=200)])
    model = SubsetRegressor(degree=8).fit(X, np.sin(3 * X[:, 0]) + 0.05 * rng.normal(size=200))
    assert_allclose(model.predict(X), np.sin(3 * X[:, 0]), atol=0.05)
    assert abs(model.predict([[3.0, 0.0]])[0]) < 2
    assert sum("x1" in name for name in model.term_names_) == 1  # two values have no curve


def test_lines_and_their_products_are_followed_however_far():
    X = np.random.default_rng(0).uniform(size=(20, 2))
    model = SubsetRegressor(interactions="all").fit(X, 2 * X[:, 0] + X.prod(axis=1) + 1)
    for rule in ("bma", "pwm", "l1_bma", "stacking"):
        assert_allclose(model.predict([[-100, 0], [1000, 10]], rule=rule), [-199, 12001], rtol=1e-5)


def test_aicma_does_not_trust_models_with_few_rows_to_spare():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(5):
        X, y = rng.normal(size=(214, 10)), rng.normal(size=214)
        errors = SubsetRegressor().fit(X[:14], y[:14]).predict(X[14:], rule="aicma") - y[14:]
        ratios.append(np.mean(errors**2) / np.mean((y[:14].mean() - y[14:]) ** 2))
    assert np.mean(ratios) < 1.5


def test_exact_copies_get_the_same_row_of_the_table():
    X, y = table(5)
    model = SubsetRegressor().fit(X.assign(twice=2 * X.x0 + 7), y)
    for average in ("full", "conditional"):
        rows = model.coefficients(average)
        assert_allclose(rows.loc["x0"], rows.loc["twice"] * [1, 2, 2, 2, 2, 1], atol=1e-9)
    assert "Aliased: 'x0', 'twice'." in str(model.summary())


def test_repeats_of_a_few_wide_rows_are_no_perfect_fit():
    X, y = table(6, n_rows=8, n_columns=14)
    assert SubsetRegressor().fit(X, y, sample_weight=5).top_models(1)["r2"][0] < 1 - 1e-6


def test_incomplete_rows_are_dropped_with_all_that_only_they_held():
    X, y = table(7)
    X["kind"] = ["rare"] * 4 + ["a", "b"] * 18
    X.loc[:3, "x1"] = np.nan
    with pytest.warns(ModelistWarning, match=r"Dropped 4 of 40 rows.*'x1'"):
        model = SubsetRegressor().fit(X, y)
    assert model.n_dropped_ == 4
    assert_allclose(model.coef_, SubsetRegressor().fit(X[4:], y[4:]).coef_)
    assert model.extrapolated(X)[:4].all()
    gap = X[4:5].assign(x0=np.nan)
    assert np.diff(model.predict_interval(gap)) > 1.05 * np.diff(model.predict_interval(X[4:5]))


def test_a_column_that_would_cost_most_rows_is_left_out_unless_columns_are_forced():
    X, y = table(7)
    X.loc[2:, "x2"], X.loc[:1, "x1"] = np.nan, np.nan
    with pytest.warns(ModelistWarning) as caught:
        model = SubsetRegressor().fit(X, y)
    assert [str(w.message)[:14] for w in caught] == ["Left out 'x2':", "Dropped 2 of 4"]
    without = SubsetRegressor().fit(X[2:].drop(columns="x2"), y[2:])
    assert_allclose(model.coef_, np.insert(without.coef_, 2, 0))
    with pytest.raises(InputError, match=r"complete rows.*'x2'"):
        SubsetRegressor(always="x2").fit(X, y)


def test_a_column_that_is_left_out_drops_out_of_every_option():
    X, y = table(8, n_columns=3)
    options = {"always": "c", "groups": [["c", "x0"]], "interactions": [("c", "x1")]}
    model = SubsetRegressor(degree={"c": 2}, **options).fit(X.assign(c=1.0), y)
    assert_allclose(model.coef_, [*SubsetRegressor().fit(X, y).coef_, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evidence": "hyperg"}, "'hyper_g'"),
        ({"g": 10}, "evidence='g'"),
        ({"search": "all"}, "'enumerate'"),
        ({"always": ["x9"]}, "always names 'x9'"),
        ({"always": ["kind", *(f"x{k}" for k in range(6))]}, "always forces"),
        ({"groups": ["x0", "x1"]}, "list of lists"),
        ({"groups": [["x0", "x1"], ["x1", "x2"]]}, "'x1' more than once"),
        ({"groups": {"x2": ["x0", "x1"]}}, "named 'x2'"),
        ({"interactions": [("x0", "x0")]}, "degree"),
        ({"interactions": "pairs"}, "'all'"),
        ({"interactions": [("x0", "x9")]}, "'x9'"),
        ({"degree": {"kind": 2}}, "factor"),
        ({"degree": 0}, "degree"),
        ({"heredity": "strong"}, "heredity"),
        ({"models": ["x0", "x1"]}, "list of lists"),
        ({"models": []}, "list of lists"),
        ({"models": [["x0", "x1"]], "max_size": 1}, "max_size"),
        ({"models": [["x0"]], "search": "mcmc"}, "search"),
        ({"model_prior": "tessellation", "search": "mcmc"}, "search"),
        ({"n_chains": 1}, "n_chains"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    X, y = table(9, n_rows=9)
    with pytest.raises(InputError, match=message):
        SubsetRegressor(**options).fit(X.assign(kind=list("aaabbbccc")), y)


def test_too_many_terms_are_refused_before_they_are_built():
    with pytest.raises(InputError, match="5,000 terms"):
        SubsetRegressor(interactions="all").fit(*table(10, n_columns=200))


def test_a_main_effect_is_the_mean_slope_in_every_model():
    X, y = table(11, n_rows=60, n_columns=3)
    X = X.assign(x1=np.exp(X.x1 / X.x1.std()), kind=np.tile(list("abcc"), 15))
    options = {"interactions": [("x0", "kind"), ("x0", "x1")], "degree": {"x1": 4}}
    model = SubsetRegressor("aic", always=["x0:kind", "x0:x1", "x1^4"], **options).fit(X, y)
    assert_allclose(model.intercept_ + design_of(model, X) @ model.coef_, model.predict(X))
    for place, name in enumerate(["x0", "x1"]):
        slopes = (model.predict(X.assign(**{name: X[name] + 1e-6})) - model.predict(X)) / 1e-6
        assert model.coef_[place] == pytest.approx(slopes.mean(), abs=0.02 * slopes.std())


def test_a_basis_term_is_named_by_its_argument():
    x = np.linspace(10, 30, 40)
    model = SubsetRegressor("bic", degree=2, basis="legendre")
    model.fit(x[:, None], np.polynomial.legendre.legval((x - 20) / 10, [0, 0, 7]))
    assert list(model.term_names_) == ["x0", "P2((x0 - 20)/10)"]
    assert_allclose(model.coef_, [0, 7], atol=1e-9)


def test_selectors_read_the_right_columns_or_fail():
    X, y = table(12, n_rows=200)
    X = X.assign(x0=1.0) / X.std()
    selector = RFE(SubsetRegressor(), n_features_to_select=2).fit(X, 3 * X.x1 + 2 * X.x4 + y)
    assert list(selector.get_feature_names_out()) == ["x1", "x4"]
    grouped = SelectFromModel(SubsetRegressor(groups=[["x1", "x5"]])).fit(X, 9 * X.x2 + y)
    assert list(grouped.get_feature_names_out()) == ["x2"]
    with pytest.raises(IndexError):
        RFE(SubsetRegressor(interactions="all")).fit(X, y)


def test_a_wild_target_is_named():
    X, y = table(13)
    y[7] = -999
    with pytest.warns(ModelistWarning, match="wild value, -999"):
        assert "-999" in str(SubsetRegressor().fit(X, y).summary())


def test_the_equation_holds_centred_products_and_levelled_powers():
    X, y = table(14, n_columns=3)
    X["kind"] = np.tile(list("abcc"), 10)
    model = SubsetRegressor("aic", interactions=[("x0", "kind")], degree={"x1": 3}).fit(X, y)
    new, exported = X.assign(x1=3 * X.x1), {}
    exec(model.equation("python"), exported)
    assert_allclose(
        [exported["predict"](row) for row in new.to_dict("records")], model.predict(new)
    )
