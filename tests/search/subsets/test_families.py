"""Counts, classes and logarithms, against slow and obvious versions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn.linear_model import LogisticRegression

from modelist import InputError, SubsetClassifier, SubsetRegressor, load
from modelist.estimators.methods import build
from modelist.fitted.rules import available_rules
from tests.search.subsets.obvious import table


def counts(family, seed=0, n_rows=120, n_columns=6, grouped=False):
    """Columns, a target of the family, and the options that fit it."""
    rng, (X, _) = np.random.default_rng(seed), table(seed, n_rows, n_columns)
    eta = 0.3 * stats.zscore(X.to_numpy())[:, :3] @ [1.0, -0.6, 0.3]
    options = {"family": family}
    if grouped:
        X["site"], options["random_effect"] = rng.integers(12, size=n_rows), "site"
        eta = eta + 0.7 * rng.normal(size=12)[X.site]
    if family == "gaussian":
        return X, eta + rng.normal(size=n_rows), options
    X["size"] = rng.integers(1, 5, n_rows)
    if family == "binomial":
        return X, rng.binomial(X["size"], special.expit(eta)), options | {"trials": "size"}
    rates = X["size"] * np.exp(eta) * (1 if family == "poisson" else rng.gamma(2, 0.5, n_rows))
    return X, rng.poisson(rates), options | {"exposure": "size"}


KINDS = [(family, False) for family in ("binomial", "poisson", "negative_binomial")]
KINDS += [(family, True) for family in ("gaussian", "binomial", "negative_binomial")]


@pytest.mark.parametrize(("family", "grouped"), KINDS)
def test_the_chains_find_the_enumerated_posterior(family, grouped):
    X, y, options = counts(family, grouped=grouped)
    options |= {"interactions": [("x0", "x1")], "max_size": 4, "mc_error": 0.006, "random_state": 0}
    exact, sampled = (
        SubsetRegressor(search=search, **options).fit(X, y) for search in ("enumerate", "mcmc")
    )
    inclusion, errors = sampled.candidates_.to_numpy().T
    assert sampled.search_ == "mcmc"
    assert (np.abs(inclusion - exact.candidates_["inclusion"]) <= 4 * errors + 1e-4).all()
    assert_allclose(sampled.size_posterior_, exact.size_posterior_, atol=0.06)
    assert_allclose(sampled.predict(X), exact.predict(X), atol=0.05 * y.std())


def logistic(X, y):
    """The coefficients by maximum likelihood, their covariance, the weights and the predictor."""
    fit = LogisticRegression(C=1e300, solver="newton-cholesky", tol=1e-12).fit(X, y)
    design, eta = np.column_stack([np.ones(len(y)), X]), fit.decision_function(X)
    weights = special.expit(eta) * special.expit(-eta)
    covariance = np.linalg.inv(design.T * weights @ design)
    return np.append(fit.intercept_, fit.coef_), covariance, weights, eta


def test_one_logistic_model_has_the_textbook_intervals():
    X, y = table(1, n_rows=100, n_columns=3)
    model = SubsetClassifier("aic", always=list(X)).fit(X, y > 3)
    estimate, covariance, _, eta = logistic(X, y > 3)
    half = stats.norm.ppf(0.975) * np.sqrt(covariance.diagonal())
    expected = np.exp([estimate, estimate - half, estimate + half]).T[1:]
    assert_allclose(model.ratios()[["odds_ratio", "lower", "upper"]], expected, rtol=1e-4)
    design = np.column_stack([np.ones(100), X])
    sds = np.sqrt((design @ covariance * design).sum(axis=1))
    limits = special.expit(eta[:, None] + sds[:, None] * stats.norm.ppf([0.05, 0.95]))
    assert_allclose(model.predict_proba_interval(X)[:, 1], limits, atol=1e-5)
    drawn = special.logit(model.draws(X[:4], 8000, random_state=0))
    assert_allclose(
        np.cov(drawn.T), design[:4] @ covariance @ design[:4].T, atol=0.06 * sds.max() ** 2
    )


@pytest.mark.parametrize(
    ("evidence", "density"),
    [
        ("hyper_g", lambda g: (1 + g) ** -1.5 / 2),
        ("zellner_siow", stats.invgamma(0.5, scale=50).pdf),
    ],
)
def test_mixtures_of_g_priors_follow_li_and_clyde(evidence, density):
    X, y = table(2, n_rows=100, n_columns=3)
    y, model = y > 3, SubsetClassifier(evidence, always=list(X)).fit(X, y > 3)
    estimate, _, weights, eta = logistic(X, y)
    centre, share = np.average(eta, weights=weights), y.mean()
    wald = weights @ (eta - centre) ** 2

    def integral(factor):
        def integrand(log_g):
            g = np.exp(log_g)
            return factor(g) * (1 + g) ** -1.5 * np.exp(-wald / (1 + g) / 2) * density(g) * g

        return integrate.quad(integrand, -30, 30, points=[0, 3, 6])[0]

    gain = np.sum(stats.bernoulli.logpmf(y, special.expit(eta)) - stats.bernoulli.logpmf(y, share))
    gain -= np.log(weights.sum() / (100 * share * (1 - share))) / 2
    total = integral(lambda g: 1)
    assert model.top_models()["log_evidence"][0] == pytest.approx(gain + np.log(total), abs=1e-4)
    shrinkage = integral(lambda g: g / (1 + g)) / total
    expected = special.expit(centre + shrinkage * (eta - centre))
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    assert_allclose(model.coef_, shrinkage * estimate[1:], rtol=1e-4)


@pytest.mark.parametrize("evidence", ["hyper_g", "aicc"])
def test_separated_classes_give_finite_results_and_a_note(evidence):
    X, _ = table(3, n_rows=60, n_columns=4)
    y = X.x0 > X.x0.median()
    model = SubsetClassifier(evidence).fit(X, y)
    assert model.inclusion_["x0"] > 0.999
    assert 2 < model.coefficients().loc["x0", "mean"] * X.x0.std() < 10
    assert model.coefficients().loc["x0", "lower"] > 0
    assert model.score(X, y) > 0.95
    assert any("separated" in note and "'x0'" in note for note in model.summary().notes)
    assert "separated" not in str(SubsetClassifier().fit(X, np.arange(60) % 2).summary())


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_a_level_with_no_events_has_a_small_finite_rate(family):
    X, y, options = counts(family, n_columns=3)
    X["kind"] = np.tile(list("abc"), 40)
    model = SubsetRegressor("bic", **options).fit(X, y * (X.kind != "c"))
    assert (
        1e-5
        < model.ratios().loc["kind=c", "rate_ratio"]
        < model.ratios().loc["kind=c", "upper"]
        < 0.3
    )
    assert "separated" in str(model.summary())


def test_counts_that_are_no_more_spread_than_poissons_have_its_fit():
    X, _ = table(4, n_rows=100, n_columns=3)
    y = np.random.default_rng(0).binomial(8, special.expit(0.4 * stats.zscore(X.x0)))
    plain, dispersed = (
        SubsetRegressor("bic", family=family).fit(X, y)
        for family in ("poisson", "negative_binomial")
    )
    assert_allclose(dispersed.coefficients(), plain.coefficients(), atol=1e-4)


def test_hyper_g_does_not_take_every_column_where_the_fit_is_nearly_perfect():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 10))
    model = SubsetClassifier().fit(X, X[:, :3] @ [4, -3, 2] + rng.logistic(size=100) > 0)
    assert model.inclusion_[:3].min() > 0.9 > 0.5 > model.inclusion_[3:].median()
    assert model.summary().facts["Evidence"] == "g = 100"


def test_counts_that_vary_more_than_poissons_are_named():
    for family in ("poisson", "negative_binomial"):
        X, y, options = counts(family)
        summary = SubsetRegressor(**options | {"family": "poisson"}).fit(X, y).summary()
        assert ("family='negative_binomial'" in str(summary)) == (family != "poisson")


def test_a_role_implies_the_family_where_none_is_named():
    built = (
        build("subsets", "auto", {role: "n"}) for role in ("trials", "exposure", "random_effect")
    )
    assert [model.family for model in built] == ["binomial", "negative_binomial", "gaussian"]


def test_a_contingency_table_may_be_saturated():
    X, y = pd.DataFrame({"a": list("xxyy"), "b": list("uvuv")}), [100, 10, 20, 200]
    model = SubsetRegressor("bic", family="poisson", interactions="all").fit(X, y)
    assert_allclose(model.predict(X), y, rtol=1e-6)


def test_the_lognormal_family_is_least_squares_on_logarithms_and_predicts_the_mean():
    X, logs = table(5, n_columns=3)
    options = {"evidence": "aic", "always": list(X)}
    model = SubsetRegressor(family="lognormal", **options).fit(X, np.exp(logs))
    linear = SubsetRegressor(**options).fit(X, logs)
    residuals = logs - linear.predict(X)
    assert_allclose(model.predict(X), np.exp(linear.predict(X) + residuals @ residuals / 36 / 2))
    assert_allclose(model.predict_interval(X), np.exp(linear.predict_interval(X)), rtol=1e-6)
    density = stats.lognorm(residuals.std(), scale=np.exp(linear.predict(X))).logpdf(np.exp(logs))
    assert model.top_models()["log_likelihood"][0] == pytest.approx(density.sum())


def test_akaike_weights_take_no_account_of_the_prior():
    X, y = table(6)
    top = SubsetRegressor("aicc").fit(X, y).top_models(64)
    assert_allclose(top["akaike_weight"], special.softmax(-top["delta"] / 2))
    assert not np.allclose(top["akaike_weight"], top["probability"], atol=0.01)
    assert "Akaike weight" in str(
        SubsetRegressor("aicc", model_prior="uniform").fit(X, y).summary()
    )


@pytest.mark.parametrize(("family", "grouped"), KINDS)
def test_a_weight_of_two_is_the_row_twice_and_all_survives_saving(family, grouped, tmp_path):
    X, y, options = counts(family, n_columns=3, grouped=grouped)
    X.loc[0, "x0"], repeats = np.nan, 1 + np.arange(120) % 2
    model, rows = SubsetRegressor(weighting="counts", **options), np.arange(120).repeat(repeats)
    with pytest.warns(UserWarning, match="Dropped 1 of 180"):
        expected = model.fit(X.iloc[rows], y[rows]).predict_interval(X, kind="mean")
    with pytest.warns(UserWarning, match="Dropped 1 of 180"):
        model.fit(X, y, sample_weight=repeats).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_allclose(loaded.predict_interval(X[1:], kind="mean"), expected[1:], rtol=1e-5, atol=1e-6)
    assert loaded.summary().to_dict() == model.summary().to_dict()
    for rule in set(available_rules(model.fitted_list_)) - {"mid"}:
        assert np.corrcoef(loaded.predict(X, rule), model.predict(X))[0, 1] > 0.8


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"family": "poison"}, 1, "'poisson'"),
        ({"family": "poisson"}, -1, "never negative"),
        ({"family": "negative_binomial"}, 0.5, "whole numbers"),
        ({"family": "binomial", "trials": "size"}, 9, "no more successes than trials"),
        ({"family": "lognormal"}, 0, "positive"),
        ({"exposure": "size"}, 1, "exposure needs a family"),
        ({"family": "poisson", "trials": "size"}, 1, "trials needs a family"),
    ],
)
def test_a_target_or_a_role_that_does_not_suit_the_family_is_refused(options, y, message):
    with pytest.raises(InputError, match=message):
        SubsetRegressor(**options).fit(counts("poisson")[0], np.full(120, y))
