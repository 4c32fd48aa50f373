"""With no signal to weigh, the posterior over the evidence gives back the prior."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from modelist import Bernoulli, BetaBinomial, Dilution, InputError, SubsetRegressor, Tessellation
from tests.search.subsets.obvious import table


def prior_of(X, y, model_prior, **options):
    """Each model with its prior probability."""
    model = SubsetRegressor("g", model_prior=model_prior, **options).fit(X, y)
    models = model.top_models(model.n_models_).set_index("model")
    prior = models["probability"] / np.exp(models["log_evidence"])
    return models.assign(prior=prior / prior.sum())


def with_copies(X, distance=1e-3):
    noise = np.random.default_rng(0).normal(size=(5, len(X))) * distance * X.x0.std()
    return X.assign(**{f"x0_{k}": X.x0 + noise[k] for k in range(5)})


def group_share(models, size):
    models = models[models["size"] == size]
    return models["prior"][models.index.str.contains("x0")].sum() / models["prior"].sum()


def test_forcing_a_column_leaves_the_prior_of_the_others():
    models = prior_of(*table(0, n_columns=4), Bernoulli(0.2), always="x1")
    shares = [models["prior"][models.index.str.contains(f"x{k}")].sum() for k in range(4)]
    assert_allclose(shares, [0.2, 1, 0.2, 0.2])


@pytest.mark.parametrize("name", ["beta_binomial", "tessellation"])
def test_sizes_are_equally_likely(name):
    assert_allclose(prior_of(*table(1), name).groupby("size")["prior"].sum(), 1 / 7)


@pytest.mark.parametrize("distance", [1e-3, 0.0])
def test_near_copies_share_their_mass_under_tessellation_but_not_under_uniform(distance):
    X, y = table(2, n_columns=5)
    shares = {
        name: [group_share(prior_of(data, y, name), 1) for data in (X, with_copies(X, distance))]
        for name in ("uniform", "tessellation")
    }
    assert_allclose(shares["uniform"], [0.2, 0.6])
    if distance:
        assert_allclose(*shares["tessellation"], atol=0.01)
    else:  # every model of exact copies alone has rank 1, and they all share
        models = prior_of(with_copies(X, 0.0), y, "tessellation")
        copies_only = ~models.index.str.contains("x[1-4]|mean")
        assert_allclose(
            6 * models["prior"][copies_only].sum(), shares["tessellation"][0], atol=0.01
        )
        assert_allclose(models["prior"][copies_only], models["prior"]["x0"])


def test_tessellation_gives_each_line_in_a_plane_its_angle():
    plane = np.linalg.qr(np.column_stack([np.ones(40), table(3)[0].iloc[:, :2]]))[0][:, 1:]
    angles = np.radians([0, 20, 90])
    X = pd.DataFrame(plane @ [np.cos(angles), np.sin(angles)], columns=list("abc"))
    prior = prior_of(X, table(3)[1], Tessellation(2**17), max_size=1)["prior"]
    assert_allclose(2 * prior[list("abc")], np.array([55, 45, 80]) / 180, atol=0.005)


def test_the_determinant_prior_gives_almost_nothing_to_two_near_copies():
    X, y = table(4, n_columns=5)
    models = prior_of(with_copies(X), y, "dilution")
    assert models["prior"][models.index.str.count("x0") > 1].sum() < 1e-4


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("diluted", "'uniform', 'beta_binomial', 'dilution', 'tessellation'"),
        (Bernoulli(1.0), "always"),
        (Bernoulli({"x99": 0.2}), "x99"),
        (Dilution(base=Bernoulli({"x99": 0.2})), "x99"),
        (Dilution(base="tessellation"), "base"),
        (BetaBinomial(a=0), "BetaBinomial's a"),
        ("tessellation", "131,072.*max_size"),
    ],
)
def test_a_bad_prior_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        SubsetRegressor(model_prior=prior).fit(*table(5, n_columns=17))
