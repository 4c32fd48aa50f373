"""Random intercepts and factors of many levels, against dense algebra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from modelist import InputError, SubsetRegressor, contrast
from modelist.search.subsets import candidates
from tests.search.subsets.obvious import table


def visits(seed, n_rows=90, n_groups=15):
    """Groups of uneven sizes, with a column `trait` that is constant within each."""
    rng, (X, y) = np.random.default_rng(seed), table(seed, n_rows, 3)
    codes = np.append(np.arange(n_groups), rng.integers(n_groups, size=n_rows - n_groups))
    X = X.assign(trait=rng.normal(size=n_groups)[codes], who=[f"s{code:02}" for code in codes])
    return X, y + 1.5 * rng.normal(size=n_groups)[codes], np.eye(n_groups)[codes]


def dense_fit(design, Z, y):
    """Maximum likelihood from the n by n covariance: λ, σ², the coefficients and the likelihood."""

    def fit(log_ratio):
        shape = np.eye(len(y)) + np.exp(log_ratio) * Z @ Z.T
        solved = np.linalg.solve(shape, design)
        beta = np.linalg.solve(design.T @ solved, solved.T @ y)
        noise = (y - design @ beta) @ np.linalg.solve(shape, y - design @ beta) / len(y)
        likelihood = stats.multivariate_normal(design @ beta, noise * shape).logpdf(y)
        return np.exp(log_ratio), noise, beta, likelihood

    return fit(optimize.minimize_scalar(lambda t: -fit(t)[3], (-1, 1), tol=1e-9).x)


def test_one_mixed_model_solves_hendersons_equations():
    X, y, Z = visits(0)
    design = np.column_stack([np.ones(90), X.iloc[:, :4]])
    ratio, noise, beta, likelihood = dense_fit(design, Z, y)
    model = SubsetRegressor("aic", always=list(X)[:4], random_effect="who").fit(X, y)
    assert model.top_models()["log_likelihood"][0] == pytest.approx(likelihood)
    assert model.group_sd_ == pytest.approx(np.sqrt(ratio * noise), rel=1e-5)
    both = np.hstack([design, Z])
    inverse = np.linalg.inv(both.T @ both + np.diag([0] * 5 + [1 / ratio] * 15))
    assert_allclose(model.group_effects()["mean"], (inverse @ both.T @ y)[5:], atol=1e-5)
    assert_allclose(model.predict(X), both @ inverse @ both.T @ y, atol=1e-5)
    assert_allclose(model.predict(X.drop(columns="who")), design @ beta, atol=1e-5)

    covariance, t = both @ inverse @ both.T * noise * 90 / 85, stats.t.ppf(0.95, 85)
    known, new = (model.predict_interval(rows, kind="mean") for rows in (X, X.assign(who="new")))
    assert_allclose(np.diff(known).ravel() / 2 / t, np.sqrt(covariance.diagonal()), rtol=1e-4)
    assert (np.diff(new) / 2 / t > model.group_sd_).all()
    drawn = np.cov(model.draws(X, 6000, random_state=0).T)
    assert_allclose(drawn, covariance * 85 / 83, atol=0.07 * covariance.max())
    apart = covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]
    assert contrast(model, X[:1], X[1:2])["sd"].iloc[0] ** 2 == pytest.approx(
        apart * 85 / 83, rel=1e-4
    )


def test_the_g_prior_is_zellners_on_the_whitened_rows():
    X, y, Z = visits(1)
    model = SubsetRegressor("g", g=7, always=["x0", "x1"], max_size=0, random_effect="who").fit(
        X, y
    )

    def marginal(design):
        ratio = dense_fit(design, Z, y)[0]
        shape = np.eye(90) + ratio * Z @ Z.T
        ones = np.linalg.solve(shape, np.ones(90))
        slopes = design[:, 1:] - ones @ design[:, 1:] / ones.sum()
        prior = 7 * slopes @ np.linalg.solve(slopes.T @ np.linalg.solve(shape, slopes), slopes.T)
        precision = np.linalg.inv(shape + prior)
        residuals = y - (precision @ y).sum() / precision.sum()
        logs = np.linalg.slogdet(precision)[1] - np.log(precision.sum())
        fitted = y - precision @ residuals
        return (logs - 89 * np.log(residuals @ precision @ residuals)) / 2, fitted

    score, fitted = marginal(np.column_stack([np.ones(90), X.x0, X.x1]))
    expected = score - marginal(np.ones((90, 1)))[0]
    assert model.top_models()["log_evidence"][0] == pytest.approx(expected, abs=1e-4)
    assert_allclose(model.predict(X), fitted, atol=1e-5)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_maximise_laplaces_approximation(family):
    X, latent, Z = visits(2)
    y, x = np.random.default_rng(0).poisson(np.exp(0.5 * latent)), stats.zscore(X.x0.to_numpy())
    model = SubsetRegressor("aic", always=["x"], family=family, random_effect="who")
    model.fit(pd.DataFrame({"x": x, "who": X.who}), y)

    def laplace(intercept, slope, sd, theta=1e9):
        effects = np.zeros(15)
        for _ in range(40):
            mean = np.exp(intercept + slope * x + Z @ effects)
            curvature = Z.T @ (mean * (1 + y / theta) / (1 + mean / theta) ** 2) + sd**-2
            step = (Z.T @ ((y - mean) / (1 + mean / theta)) - effects / sd**2) / curvature
            effects += step.clip(-1, 1)
        law = stats.poisson(mean) if theta == 1e9 else stats.nbinom(theta, theta / (theta + mean))
        return law.logpmf(y).sum() - np.sum(effects**2 / sd**2 + np.log(curvature * sd**2)) / 2

    start = [1.5, 0.3, 0.7, 3.0][: 3 + (family != "poisson")]
    best = optimize.minimize(lambda point: -laplace(*point), start)
    assert model.top_models()["log_likelihood"][0] == pytest.approx(-best.fun, abs=1e-5)
    assert_allclose([model.intercept_, model.coef_[0], model.group_sd_], best.x[:3], atol=1e-3)
    population = np.exp(best.x[0] + best.x[1] * x + best.x[2] ** 2 / 2)
    assert_allclose(model.predict(pd.DataFrame({"x": x})), population, rtol=3e-3)


def test_groups_that_do_not_differ_leave_the_plain_fit():
    X, y, Z = visits(3)
    X, y = X.drop(columns="trait"), y - Z @ np.linalg.lstsq(Z, y)[0]
    X.iloc[:, :3] -= Z @ np.linalg.lstsq(Z, X.iloc[:, :3])[0]
    mixed = SubsetRegressor(random_effect="who").fit(X, y)
    assert mixed.group_sd_ == 0
    assert_allclose(mixed.predict(X), SubsetRegressor().fit(X.iloc[:, :3], y).predict(X), atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "negative_binomial"])
def test_a_target_of_zeros_is_predicted_for_a_new_group_too(family):
    X, _, _ = visits(3)
    model = SubsetRegressor(family=family, random_effect="who").fit(X, np.zeros(90))
    assert_allclose(model.predict(X.assign(who="new")), 0, atol=0.01)


def test_a_useless_trait_of_a_few_groups_seldom_excludes_zero():
    model, missed = SubsetRegressor("aicc", always=["trait"], max_size=0, random_effect="who"), 0
    for seed in range(100):
        row = model.fit(*visits(seed, 40, 5)[:2]).coefficients().loc["trait"]
        missed += not row["lower"] < 0 < row["upper"]
    assert missed <= 10


def test_units_that_nobody_declared_are_named():
    X, y, Z = visits(4)
    X = X.assign(height=Z @ np.random.default_rng(0).normal(size=15))
    notes = SubsetRegressor().fit(X.drop(columns="who"), y).summary().notes
    assert any(
        "15 units" in note and "'trait'" in note and "random_effect" in note for note in notes
    )
    assert "15 units" not in str(SubsetRegressor(random_effect="who").fit(X, y).summary())


@pytest.mark.parametrize("always", [None, "trait", ["trait", "who"]])
def test_a_column_that_a_finer_factor_hides_has_no_estimate(always):
    X, y, _ = visits(5)
    model = SubsetRegressor(always=always).fit(X, y)
    for average in ("full", "conditional"):
        assert model.coefficients(average).loc["trait"].isna().tolist() == [False] + [True] * 5
    assert "No estimate of 'trait'" in str(model.summary())


def test_a_hidden_column_keeps_its_effect_where_the_finer_factor_adds_nothing():
    X, _, _ = visits(6)
    y = 2 * X.trait + table(0, 90)[1]
    both, alone = (
        SubsetRegressor("aic", model_prior="uniform").fit(data, y).coefficients("conditional")
        for data in (X, X.drop(columns="who"))
    )
    assert_allclose(both.loc["trait"][1:], alone.loc["trait"][1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random_effect": ["who", "trait"]}, "only one column"),
        ({"random_effect": "x0 | who"}, "no random slopes"),
        ({"random_effect": "who", "interactions": [("x0", "who")]}, "no random slopes"),
        ({"random_effect": "x0"}, "group of its own"),
        ({"random_effect": "one"}, "two groups"),
    ],
)
def test_what_a_random_intercept_cannot_be_is_refused(options, message):
    X, y, _ = visits(7)
    with pytest.raises(InputError, match=message):
        SubsetRegressor(**options).fit(X.assign(one="all"), y)


@pytest.mark.parametrize(
    "options",
    [{"evidence": "g", "model_prior": "dilution"}, {"evidence": "bic"}, {"always": ["who", "x1"]}],
)
def test_absorbing_a_factor_changes_nothing(options, monkeypatch):
    X, y, Z = visits(8)
    X, y = X.drop(columns="trait"), y - 0.45 * Z @ np.linalg.lstsq(Z, y)[0]
    weights = special.expit(X.x2 - X.x2.mean()) + 1
    dense = SubsetRegressor(**options).fit(X, y, sample_weight=weights)
    monkeypatch.setattr(candidates, "MANY_LEVELS", 10)
    absorbed = SubsetRegressor(**options).fit(X, y, sample_weight=weights)
    assert absorbed.fitted_list_.groups[0].terms.n_levels == 15
    for read in (
        lambda m: m.coefficients(),
        lambda m: m.coefficients("conditional", scaled=True),
        lambda m: m.top_models(16).drop(columns="model"),
        lambda m: m.model_map(),
        lambda m: m.coef_,
        lambda m: m.predict(X, "stacking" if m.evidence == "bic" else "bb"),
        lambda m: m.predict(X.assign(who=None)),
        lambda m: m.predict_interval(X, kind="mean"),
        lambda m: contrast(m, X[:5], X[5:10]),
    ):
        assert_allclose(read(absorbed), read(dense), rtol=1e-5, atol=1e-6)
    sampled = SubsetRegressor(search="mcmc", random_state=0, **options).fit(X, y, weights)
    assert_allclose(sampled.inclusion_, dense.inclusion_, atol=0.02)
