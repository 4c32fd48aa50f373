"""Classes, counts, weights and groups, from `fit` through to `predict`."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelist

FIT = "fit t.csv --target y --out m --method subsets"
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=80).round(2), "n": RNG.integers(1, 20, 80)})
SICK = RNG.logistic(size=80) < 2 * TABLE.a
COUNTS = RNG.binomial(TABLE.n, 1 / (1 + np.exp(1 - TABLE.a)))


def write(y, **columns):
    TABLE.assign(y=y, **columns).to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("labels", "option"),
    [(["=well", "sick"], ""), (["No", "Yes"], ""), ([0, 1], ""), ([3, 7], "--family classes")],
)
def test_classes_keep_their_labels(labels, option, cli):
    write(pd.Series(np.where(SICK, *labels[::-1]), dtype=object).mask(TABLE.index == 0))
    told = cli(f"{FIT} {option}").err
    assert "as 2 classes" in told
    assert "Dropped 1 row" in told
    result = cli("predict m t.csv").frame
    names = [f"p_{label}" for label in labels]
    assert list(result)[3:] == ["prediction", *names, "extrapolated"]
    expected = modelist.SubsetClassifier().fit(TABLE[1:], SICK[1:]).predict_proba(TABLE)
    assert_allclose(result[names], expected, atol=1e-9)
    assert list(result["prediction"] == labels[1]) == list(expected[:, 1] > 0.5)
    assert "=well" not in list(result["prediction"])


def test_a_probability_has_an_interval_and_no_limit(cli):
    write(SICK)
    cli(FIT)
    result = cli("predict m t.csv --kind mean").frame
    assert result["p_True"].between(result["lower_True"], result["upper_True"]).all()
    assert "for numbers" in cli("predict m t.csv --above 0.5", code=2).err


@pytest.mark.parametrize("option", ["subsets --family gaussian", "nested", "sequential"])
def test_zero_and_one_can_stay_numbers(option, cli):
    write(SICK.astype(int))
    assert "classes" not in cli(f"fit t.csv --target y --out m --method {option}").err
    assert "lower" in cli("predict m t.csv").frame


@pytest.mark.parametrize(("family", "role"), [("poisson", "exposure"), ("binomial", "trials")])
def test_counts(family, role, cli):
    write(COUNTS)
    shown = json.loads(cli(f"{FIT} --family {family} --{role} N --diagnose --json").out)
    assert shown["diagnosis"]["facts"]["Deviance explained"] > 0.3
    result = cli("predict m t.csv --above 2 --below 2").frame
    model = modelist.SubsetRegressor(family=family, **{role: "n"}).fit(TABLE, COUNTS)
    assert_allclose(result["prediction"], model.predict(TABLE))
    exactly_two = model.predict_distribution(TABLE).pmf(2)
    assert_allclose(1 - result["p_above"] - result["p_below"], exactly_two, atol=1e-9)
    assert "no column 'n'" in cli("predict m -", stdin="a,b\n1,2\n", code=2).err


def test_weights(cli):
    write(COUNTS / TABLE.n)
    cli(f"{FIT} --weights n --weighting precision")
    X, y = TABLE[["a"]], COUNTS / TABLE.n
    model = modelist.SubsetRegressor(weighting="precision").fit(X, y, TABLE.n)
    assert_allclose(cli("predict m t.csv").frame[["lower", "upper"]], model.predict_interval(X))
    expected = modelist.compare(X, y, ["subsets"], sample_weight=TABLE.n).headlines
    shown = cli("compare t.csv --target y --method subsets --weights n --json").out
    assert json.loads(shown)["headlines"] == expected


def test_a_group_is_the_random_effect_and_may_be_absent_later(cli):
    site = np.arange(80) % 10
    write(TABLE.a + 3 * np.sin(site) + 0.3 * np.cos(np.arange(80)), site=site)
    shown = " ".join(cli(f"{FIT} --group Site").out.split())
    assert "For a new 'site'" in shown
    assert "For a new row of a known 'site'" in shown
    assert modelist.load("m").random_effect == "site"
    known = cli("predict m -", stdin="a,n,site\n0,5,1\n0,5,99\n")
    absent = cli("predict m -", stdin="a,n\n0,5\n")
    widths = known.frame["upper"] - known.frame["lower"]
    assert widths[1] > 3 * widths[0]
    assert absent.rows[1][2:5] == known.rows[2][3:6]
    assert known.err == absent.err == ""


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (COUNTS, "nested --family poisson", "Gaussian numbers only"),
        (COUNTS, "sequential --exposure n", "takes no exposure"),
        (np.where(SICK, "sick", "well"), "nested", "not classes"),
        (COUNTS, "auto --family poison", "'poisson'"),
        (COUNTS, "auto --weights a", "'a' is missing or negative"),
        (COUNTS, "auto --weights n --weighting count", "'counts'"),
        (COUNTS, "auto --weights n --trials n", "two jobs"),
    ],
)
def test_bad_input_gets_one_message(y, options, message, cli):
    write(y)
    assert message in cli(f"fit t.csv --target y --method {options}", code=2).err
