"""Every way to search, on every kind of space, against the obvious sum over models."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betaln

from modelist import (
    Bernoulli,
    BetaBinomial,
    Dilution,
    InputError,
    ModelistWarning,
    SubsetRegressor,
)
from modelist.evidence import scores
from modelist.search.subsets.exact import enumeration, subtrees
from modelist.search.subsets.exact.costs import TreePlan
from tests.search.subsets.obvious import Obvious, design_of, indicators, table


def only_if(valid):
    return 0.0 if valid else -np.inf


def plain():
    X, y = table(0, n_columns=8)
    options = {"model_prior": BetaBinomial(2, 5)}
    return X, y, options, Obvious(dict(X), y, lambda m: betaln(2 + len(m), 13 - len(m)))


def capped_and_forced():
    X, y = table(1, n_columns=8)
    chances = {"x0": 0.1, "x5": 0.9}
    options = {"always": ["x6"], "max_size": 2, "model_prior": Bernoulli(chances, default=0.3)}
    odds = {name: chances.get(name, 0.3) / (1 - chances.get(name, 0.3)) for name in X}

    def log_prior(model):
        return sum(np.log(odds[name]) for name in model) + only_if("x6" in model and len(model) < 4)

    return X, y, options, Obvious(dict(X), y, log_prior)


def hereditary():
    X, y = table(2, n_columns=3)
    y = y + 0.4 * (X.x0 - X.x0.mean()) * (X.x2 - X.x2.mean()) / X.x0.std() / X.x2.std()
    products = [*combinations(X, 2), tuple(X)]
    options = {"interactions": products, "degree": {"x1": 3}, "basis": "polynomial"}
    model = SubsetRegressor(**options).fit(X, y)
    blocks = dict(zip(model.candidates_.index, design_of(model, X).T, strict=True))
    needs = {":".join(names): set(names) for names in products}
    needs |= {"x1^2": {"x1"}, "x1^3": {"x1^2"}, "x0:x1:x2": {"x0:x1", "x0:x2", "x1:x2"}}

    def log_prior(model):
        return only_if(all(needs.get(name, set()) <= set(model) for name in model))

    return X, y, options, Obvious(blocks, y.to_numpy(), log_prior)


def diluted_with_a_factor_and_a_group():
    X, y = table(3, link=1.5)
    blocks = {"x0": X.x0, "x1+x4": X[["x1", "x4"]], "x2": X.x2, "x3": X.x3, "x5": X.x5}
    X["kind"] = np.tile(list("abcd"), 10)
    blocks["kind"], y = indicators(X.kind), y + 0.9 * (X.kind == "b").to_numpy()

    def log_determinant(names):
        columns = np.column_stack([blocks[name] for name in names])
        return np.linalg.slogdet(np.atleast_2d(np.corrcoef(columns.T)))[1]

    def log_prior(model):
        within = sum(log_determinant([name]) for name in model)
        return 0.5 * (log_determinant(model) - within) if model else 0.0

    options = {"groups": [["x1", "x4"]], "model_prior": Dilution(0.5, "uniform")}
    return X, y, options, Obvious(blocks, y, log_prior)


def ill_conditioned():
    X, y = table(4, n_columns=8)
    X["x3"], X["x4"] = X.x0 + 1e-4 * X.x3, X.x1 - X.x2 + 1e-3 * X.x4
    return X, y, {}, Obvious(dict(X), y)


def aliased():
    X, y = table(5, n_columns=5)
    X["x3"], X["x4"] = 2 - X.x0, X.x1 + X.x2
    blocks = dict(X)
    X["site"] = [f"s{row % 6}" for row in range(40)]
    X["region"] = [f"r{row % 3}" for row in range(40)]
    blocks |= {"site": indicators(X.site), "region": indicators(X.region)}
    y = y + np.arange(40) % 3 * 0.6
    return X, y, {}, Obvious(blocks, y)


def wide():
    X, y = table(6, n_rows=9, n_columns=9)
    blocks = dict(X)
    X["kind"] = list("aaabbbccc")
    blocks["kind"] = indicators(X.kind)
    return X, y, {}, Obvious(blocks, y, lambda m: only_if(len(m) + ("kind" in m) <= 4))


SPACES = [
    cache(space)
    for space in (
        plain,
        capped_and_forced,
        hereditary,
        diluted_with_a_factor_and_a_group,
        ill_conditioned,
        aliased,
        wide,
    )
]


def fit(space, **more):
    X, y, options, obvious = space()
    model = SubsetRegressor("g", **{"model_prior": "uniform", **options, **more}, random_state=0)
    return model.fit(X, y), X, obvious


def use_tree(monkeypatch, n_lanes, batch_size):
    """Small spaces are fitted model by model, unless the costs say otherwise."""
    monkeypatch.setattr(enumeration, "seconds_alone", lambda problem: 1.0)
    monkeypatch.setattr(subtrees, "plan_tree", lambda problem: TreePlan(n_lanes, batch_size, 0))


@pytest.mark.parametrize("tree", [None, (1, 1000), (1, 8), (4, 16)], ids=str)
@pytest.mark.parametrize("space", SPACES)
def test_enumeration_is_exact_though_few_models_are_kept(space, tree, monkeypatch):
    if tree:
        use_tree(monkeypatch, *tree)
    model, X, obvious = fit(space, max_models=16)
    assert_allclose(model.candidates_["inclusion"], obvious.inclusion, atol=1e-9)
    assert_allclose(model.predict(X), obvious.fitted, atol=1e-8)
    assert_allclose(model.size_posterior_, obvious.sizes[space is SPACES[1] :], atol=1e-9)
    assert_allclose(model.top_models(4)["probability"], np.sort(obvious.weights)[:-5:-1], rtol=1e-8)
    if space.__name__ != "aliased":  # whose coefficients are not identified
        assert_allclose(model.coefficients()["mean"], obvious.mean, rtol=1e-6)
        assert_allclose(model.coefficients()["sd"], obvious.sd, rtol=1e-6)


@pytest.mark.parametrize("space", SPACES)
def test_the_chains_find_the_same_posterior_within_their_stated_error(space):
    model, X, obvious = fit(space, search="mcmc")
    inclusion, errors = model.candidates_.to_numpy().T
    assert model.search_ == "mcmc"
    assert errors.max() <= model.mc_error
    assert (np.abs(inclusion - obvious.inclusion) <= 4 * errors + 1e-4).all()
    assert_allclose(model.predict(X), obvious.fitted, atol=0.03 * obvious.fitted.std())
    assert_allclose(model.size_posterior_, obvious.sizes[space is SPACES[1] :], atol=0.025)
    assert model.weights_[0] == pytest.approx(obvious.weights.max(), rel=0.03)
    if space.__name__ != "aliased":
        often = (model.coefficients()["inclusion"] > 0.02).to_numpy()
        assert_allclose(model.coefficients()["sd"][often], obvious.sd[often], rtol=0.2)


def test_the_stated_error_is_the_spread_between_runs():
    X, y = table(7, n_columns=14, link=2.0)
    exact = SubsetRegressor().fit(X, y).inclusion_
    runs = [SubsetRegressor(search="mcmc", random_state=seed).fit(X, y) for seed in range(12)]
    scores = [(run.inclusion_ - exact) / run.candidates_["mc_error"] for run in runs]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_chains_cross_between_near_copies_that_the_prior_keeps_apart():
    X, y = table(8, n_rows=500)
    X["x5"] = X.x0 + 1e-3 * X.x5 / X.x5.std() * X.x0.std()
    exact, sampled = (
        SubsetRegressor(model_prior="dilution", search=search, random_state=0).fit(X, y)
        for search in ("enumerate", "mcmc")
    )
    assert 0.3 < exact.inclusion_["x5"] < 0.7
    assert_allclose(sampled.inclusion_, exact.inclusion_, atol=0.01)


def test_chains_find_an_interaction_whose_columns_do_nothing_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12))
    y = X[:, 3] * X[:, 7] + rng.normal(size=2000)
    model = SubsetRegressor(interactions="all", random_state=0).fit(X, y)
    assert model.search_ == "mcmc"
    assert model.top_models(1)["model"][0] == "x3 + x7 + x3:x7"
    assert model.candidates_["inclusion"]["x3:x7"] > 0.999


def test_a_run_that_is_cut_short_says_so():
    X, y = table(9, n_columns=30, link=2.0)
    with pytest.warns(ModelistWarning, match="Monte Carlo error"):
        model = SubsetRegressor(mc_error=1e-4, max_sweeps=2048, random_state=0).fit(X, y)
    assert model.n_sweeps_ == 2048


def test_far_more_columns_than_rows_caps_the_size_where_fits_by_chance_begin():
    rng = np.random.default_rng(1)
    model = SubsetRegressor(random_state=0).fit(rng.normal(size=(20, 150)), rng.normal(size=20))
    assert model.size_posterior_.index[-1] == 4  # C(150, 4) < e^20 < C(150, 5)
    assert model.candidates_["mc_error"].max() <= 0.0025


def test_chains_do_not_depend_on_which_ranks_were_tabulated_beforehand(monkeypatch):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60, 9))
    y = X[:, :6].sum(axis=1) + rng.normal(size=60)
    model = SubsetRegressor(search="mcmc", random_state=0)
    at_once = model.fit(X, y).inclusion_
    monkeypatch.setattr(scores, "_RUN", 2)
    assert_allclose(model.fit(X, y).inclusion_, at_once, atol=1e-7)


def test_more_columns_than_rows():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(40, 100))
    y = 2 * X[:, 10] - 2 * X[:, 70] + 0.5 * rng.normal(size=40)
    inclusion = SubsetRegressor(random_state=0).fit(X, y).inclusion_
    assert list(inclusion.index[inclusion > 0.5]) == ["x10", "x70"]


@pytest.mark.parametrize(("search", "n_columns"), [("enumerate", 19), ("mcmc", 12)])
def test_results_depend_on_neither_threads_nor_the_order_of_columns(search, n_columns):
    X, y = table(10, n_columns=n_columns)
    one, two, turned = (
        SubsetRegressor(search=search, n_jobs=n_jobs, random_state=0).fit(data, y)
        for n_jobs, data in ((1, X), (3, X), (1, X.iloc[:, ::-1]))
    )
    assert_array_equal(one.weights_, two.weights_)
    assert_array_equal(one.coef_, two.coef_)
    assert_allclose(one.predict_interval(X), turned.predict_interval(X), rtol=1e-6)


def test_nearly_exact_fits_keep_their_digits(monkeypatch):
    use_tree(monkeypatch, 4, 16)
    X, y = table(11)
    weights, sds = [], []
    for noise in (1e-4, 1e-10):
        model = SubsetRegressor("bic", always=["x0", "x1"]).fit(X, X.x0 - X.x1 + noise * y)
        weights.append(model.weights_)
        sds.append(model.coefficients()["sd"] / noise)
    assert_allclose(*weights, rtol=1e-3)
    assert_allclose(*sds, rtol=1e-3)


def test_an_enumeration_too_large_to_finish_is_refused():
    X, y = table(12, n_rows=50, n_columns=40)
    with pytest.raises(InputError, match=r"2\^40 = 1,099,511,627,776 models.*search='mcmc'"):
        SubsetRegressor(search="enumerate").fit(X, y)
    with pytest.raises(InputError, match="countless"):
        SubsetRegressor(search="enumerate", interactions="all").fit(X.iloc[:, :15], y)
    assert SubsetRegressor(search="enumerate", max_size=2).fit(X, y).n_models_ == 1 + 40 + 780
