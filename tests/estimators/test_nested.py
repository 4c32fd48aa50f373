import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.stats import norm
from sklearn.model_selection import KFold

from modelist import InputError, NestedRegressor, load, load_concrete
from modelist.studies.functions import draw
from modelist.studies.predictors import paper_estimator
from tests.estimators.tables import assert_sound, rms

SIZES = np.arange(1, 30)


def chebyshev(x):
    return np.cos(SIZES * np.arccos(x[:, None]))


def by_the_definitions(x, y, new, a):
    """Section 2 of the paper, one model and one fold at a time."""
    n, terms = len(y), chebyshev(x)
    each, rss, errors = np.empty((len(new), 29)), np.empty(29), np.empty((n, 29))
    for k in SIZES:
        own = terms[:, :k]
        means = np.linalg.solve(own.T @ own + np.diag(SIZES[:k] ** -float(a)), own.T @ y)
        each[:, k - 1] = chebyshev(new)[:, :k] @ means
        rss[k - 1] = np.linalg.lstsq(own, y)[1][0]
        for held in np.arange(n) % 5 == np.arange(5)[:, None]:
            errors[held, k - 1] = y[held] - own[held] @ np.linalg.lstsq(own[~held], y[~held])[0]
    criteria = [n * np.log(rss / n) + penalty * SIZES for penalty in (np.log(n), 2)]
    bic, aic = (np.exp((c.min() - c) / 2) / np.exp((c.min() - c) / 2).sum() for c in criteria)
    stack = nnls(np.vstack((errors, np.ones(29))), np.append(np.zeros(n), 1))[0]
    return bic, {
        "pwm": [min(row, key=lambda u, row=row: abs(u - row) @ bic) for row in each],
        "bb": each[:, max(k for k in range(29) if bic[k:].sum() >= 0.5)],
        "bma": each @ bic,
        "aicma": each @ aic,
        "stacking": each @ stack / stack.sum(),
        "best": each[:, bic.argmax()],
        "mean": each.mean(axis=1),
        "fpwm": np.median(each, axis=1),
        "mid": np.median(each * bic, axis=1),
    }


@pytest.mark.parametrize(("a", "n"), [(-3, 100), (-1, 100), (1, 100), (3, 100), (-1, 700)])
def test_the_papers_settings_give_the_papers_predictor(rng, a, n):
    x, y = draw("log", rng, n)
    new = np.linspace(-1, 1, 21)
    weights, expected = by_the_definitions(x, y, new, a)
    model = paper_estimator("chebyshev", a).fit(x[:, None], y)
    assert_allclose(model.weights_, weights, atol=1e-10)
    for rule, predictions in expected.items():
        assert_allclose(model.predict(new[:, None], rule), predictions, atol=1e-7, err_msg=rule)


@pytest.mark.parametrize("basis", ["sine", "chebyshev", "fourier"])
def test_rank_deficient_designs_stay_sensible(rng, basis):
    x = rng.uniform(size=400)
    y = 4 * np.sin(5 * x) + rng.normal(size=400)
    model = paper_estimator(basis, -1).fit(x[:100, None], y[:100])
    assert_sound(model, x[:, None])
    for rule in ("pwm", "bb", "bma", "aicma", "stacking"):
        assert rms(model.predict(x[100:, None], rule) - y[100:]) < 0.7 * y.std()


@pytest.mark.parametrize("intercept", [False, True])
def test_a_single_models_interval_is_the_textbook_one(rng, intercept):
    x = rng.uniform(1, 2, 40)
    y = 30 * x + 0.5 * rng.normal(size=40)
    model = NestedRegressor("polynomial", 1, 0, 0.5, intercept, False).fit(x[:, None], y)
    terms, new = np.vander(x, 2)[:, : 1 + intercept], np.array([3.0, 1])[: 1 + intercept]
    covariance = np.linalg.inv(terms.T @ terms / 0.25 + np.diag([1.0, 0][: 1 + intercept]))
    mean, variance = new @ covariance @ terms.T @ y / 0.25, new @ covariance @ new
    for kind, noise in (("mean", 0), ("observation", 0.25)):
        expected = norm.interval(0.9, mean, np.sqrt(variance + noise))
        assert_allclose(model.predict_interval([[3.0]], kind=kind)[0], expected, rtol=1e-6)


def test_raw_terms_follow_section_five(rng):
    X = pd.DataFrame(rng.normal(size=(50, 3)), columns=list("abc"))
    fitted = NestedRegressor("polynomial", 10, scale=False).fit(X, X.a).fitted_list_
    assert fitted.groups[0].terms.names(fitted.schema) == [
        *("a", "b", "c", "a^2", "b^2", "c^2", "a × b", "a × c", "b × c", "a^3")
    ]


def test_concrete_at_the_defaults():
    X, y = (part.to_numpy() for part in load_concrete())
    errors, covered = [], []
    for fitted, held in KFold(5, shuffle=True, random_state=0).split(X):
        model = NestedRegressor().fit(X[fitted], y[fitted])
        lower, upper = model.predict_interval(X[held]).T
        errors.append(model.predict(X[held]) - y[held])
        covered.append((lower <= y[held]) & (y[held] <= upper))
    assert rms(errors) < 7
    assert 0.87 <= np.mean(covered) <= 0.93


def test_a_greedy_order_on_pure_noise_is_not_overconfident(rng):
    coverage, sizes = [], []
    for _ in range(10):
        X, y = rng.normal(size=(360, 30)), rng.normal(size=360)
        model = NestedRegressor("legendre", order="greedy").fit(X[:60], y[:60])
        lower, upper = model.predict_interval(X[60:]).T
        coverage.append(np.mean((lower <= y[60:]) & (y[60:] <= upper)))
        sizes.append(model.weights_ @ model.fitted_list_.sizes)
    assert np.mean(coverage) > 0.86
    assert np.median(sizes) < 1


def test_a_greedy_order_finds_a_product_among_many_columns(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 15))).add_prefix("x")
    model = NestedRegressor().fit(X, 3 * X.x4 * X.x11 + 0.3 * rng.normal(size=300))
    assert model.summary().facts["Order"] == "greedy"
    assert set(model.inclusion_.nlargest(2).index) == {"x4", "x11"}


def test_a_wide_table_gets_curves_and_products_of_its_leading_columns(rng):
    X = rng.normal(size=(1000, 40))
    y = X[:, 3] * X[:, 7] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=1000)
    model = NestedRegressor("legendre").fit(X[:800], y[:800])
    assert rms(model.predict(X[800:]) - y[800:]) < 0.45


def test_a_list_grows_to_hold_hundreds_of_levels(rng):
    sites = np.tile(np.arange(450), 5)[:, None]
    effects = rng.choice([-1.0, 0, 1], 450) + rng.normal(size=450)
    y = effects[sites[:, 0]] + 0.05 * rng.normal(size=len(sites))
    model = NestedRegressor(order="greedy", factors=[0]).fit(sites, y)
    assert rms(model.predict(sites[:450]) - effects) < 0.08


def test_a_smooth_function_without_noise_is_matched_closely():
    x, new = np.linspace(0, 2, 80)[:, None], np.linspace(0.01, 1.99, 50)[:, None]
    model = NestedRegressor().fit(x, np.exp(x[:, 0]))
    assert_allclose(model.predict(new), np.exp(new[:, 0]), atol=1e-4)


def test_a_tally_of_few_distinct_rows_keeps_its_signal():
    dose, outcome = np.repeat([0.0, 1, 2, 3, 4, 5], 2), np.tile([0.0, 1], 6)
    rate = np.array([0.1, 0.2, 0.5, 0.8, 0.6, 0.3])
    counts = 200 * np.column_stack((1 - rate, rate)).ravel()
    model = NestedRegressor(weighting="counts").fit(dose[:, None], outcome, counts.round())
    assert_allclose(model.predict(dose[::2, None]), rate, atol=0.06)


def test_more_terms_of_first_degree_than_the_pool_holds(rng):
    X = rng.normal(size=(160, 1600))
    y = 3 * X[:, 1500] + 0.3 * rng.normal(size=160)
    model = NestedRegressor("legendre", 5).fit(X[:60], y[:60])
    assert rms(model.predict(X[60:]) - y[60:]) < 0.8


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("n_rows", [60, 5000])
def test_median_stacking_is_found_when_it_is_the_rule(rng, scale, n_rows):
    x = rng.uniform(-1, 1, (n_rows, 1))
    truth = np.sin(3 * x[:, 0])
    y = truth + 0.1 * rng.normal(size=n_rows)
    model = NestedRegressor(scale=scale, rule="median_stacking").fit(x, y)
    assert rms(model.predict(x) - truth) < 0.08


def test_a_users_basis_is_fitted_and_saved(rng, tmp_path):
    class Kinks:
        def evaluate(self, x, order):
            return abs(x) ** order

    x = np.linspace(-1, 1, 61)[:, None]
    model = NestedRegressor(Kinks(), n_terms=3).fit(x, abs(x[:, 0]))
    assert_allclose(model.predict(x), abs(x[:, 0]), atol=1e-4)
    model.save(tmp_path / "kinks.modelist")
    assert_allclose(load(tmp_path / "kinks.modelist", [Kinks()]).predict(x), model.predict(x))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_terms": 0}, "n_terms"),
        ({"n_terms": 2.5}, "n_terms"),
        ({"noise_sd": 0}, "noise_sd"),
        ({"prior_exponent": np.nan}, "prior_exponent"),
        ({"scale": "no"}, "True or False"),
        ({"order": "greedy", "scale": False}, "needs scale"),
        ({"basis": "polynomial", "n_terms": 200, "scale": False}, "overflow"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        NestedRegressor(**options).fit(np.arange(20.0)[:, None], np.arange(20.0))
