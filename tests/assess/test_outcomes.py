"""The scores of classes and counts, against scikit-learn's and SciPy's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from modelist import InputError, SubsetClassifier, SubsetRegressor, compare, predictive_error
from modelist.assess.outcomes import Classes, Counts, Successes

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=200), "size": RNG.integers(1, 30, 200)})
WEIGHTS = RNG.uniform(0.2, 3, 200)
WORDS = np.where(2 * X.a + RNG.logistic(size=200) > 0, "sick", "well")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_scores_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(n_classes, 2), 20)[rng.integers(0, 20, 200)]  # with ties
    y = rng.multinomial(1, chances).argmax(axis=1)
    classes = Classes(y * 1.0, WEIGHTS, np.ones(200), tuple(range(n_classes)))
    found = {name: each.value for name, each in classes.scores(chances, None).items()}
    given, weighted = chances[:, 1] if n_classes == 2 else chances, {"sample_weight": WEIGHTS}
    briers = [metrics.brier_score_loss(y == k, chances[:, k], **weighted) for k in range(n_classes)]
    assert found == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, chances, **weighted),
            "brier": briers[1] if n_classes == 2 else sum(briers),
            "auc": metrics.roc_auc_score(y, given, multi_class="ovr", **weighted),
            "accuracy": metrics.accuracy_score(y, chances.argmax(axis=1), **weighted),
        }
    )


def test_the_standard_error_of_auc_matches_the_scatter_over_repeats():
    rng, ones, areas = np.random.default_rng(0), np.ones(150), []
    for chance in rng.beta(1, 3, (300, 150)):
        classes = Classes((rng.random(150) < chance) * 1.0, ones, ones, (0, 1))
        areas.append(classes.scores(np.column_stack([1 - chance, chance]), None)["auc"])
    values, standard_errors = np.transpose(areas)
    assert standard_errors.mean() == pytest.approx(values.std(), rel=0.12)


def test_deviances_are_twice_the_log_likelihood_ratio():
    rng, sizes = np.random.default_rng(0), X["size"].to_numpy(float)
    y, means = rng.binomial(X["size"], 0.4) * 1.0, sizes * rng.uniform(0.1, 0.9, 200)
    poisson = Counts(y, WEIGHTS, sizes).scores(means, None)["deviance"].value
    assert poisson == pytest.approx(metrics.mean_poisson_deviance(y, means, sample_weight=WEIGHTS))
    best, given = (stats.binom.logpmf(y, sizes, each / sizes) for each in (y, means))
    assert_allclose(Successes(y, WEIGHTS, sizes).losses(means), 2 * (best - given), atol=1e-9)


def test_classifiers_are_ranked_by_log_loss_beside_the_class_shares():
    result = compare(X, WORDS, [GaussianNB()])
    table = result.table.set_index("estimator")
    assert (result.measure, set(table.index)) == ("log_loss", {"GaussianNB", "logistic", "mean"})
    shares = np.unique(WORDS, return_counts=True)[1]
    assert table["log_loss"]["mean"] == pytest.approx(stats.entropy(shares), abs=0.002)
    assert table["auc"]["mean"] == 0.5 < 0.8 < table["auc"]["logistic"]
    assert "coverage" not in repr(result)


@pytest.mark.parametrize("others", [["sick", "well"], ["well"]])
def test_a_class_with_one_row_is_scored(others):
    y = np.array(["rare", *np.resize(others, 199)])
    assert np.isfinite(compare(X, y, [LogisticRegression()]).table["log_loss"]).all()


def test_a_classifiers_error_is_the_probability_that_it_misplaced():
    model = LogisticRegression().fit(X, WORDS)
    misplaced = np.where(WORDS == "sick", *model.predict_proba(X).T[::-1])
    assert predictive_error(model, X, WORDS, held_out=True).value == pytest.approx(misplaced.mean())


@pytest.mark.parametrize(("role", "linear"), [("exposure", "poisson"), ("trials", "logistic")])
def test_the_baselines_of_counts_know_the_size_of_each_row(role, linear):
    rng = np.random.default_rng(0)
    if role == "exposure":
        flat, sloped = (rng.poisson(X["size"] * np.exp(b * X.a)) for b in (0, 0.5))
    else:
        flat, sloped = (rng.binomial(X["size"], stats.logistic.cdf(b * X.a)) for b in (0, 1))
    for y, right in ((flat, "mean"), (sloped, linear)):
        table = compare(X, y, [], **{role: "size"}).table.set_index("estimator")
        assert table["deviance"][right] == pytest.approx(1.1, abs=0.25)
    assert table["deviance"]["mean"] > 2.5


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (WORDS, {"estimators": ["nested"]}, "Gaussian numbers only, not classes"),
        (WORDS, {"estimators": [Ridge()]}, "must hold classifiers"),
        (WORDS, {"estimators": [Ridge(), GaussianNB()]}, "mixes"),
        (WORDS, {"estimators": [LinearSVC()]}, "predict_proba"),
        (X["size"], {"estimators": ["sequential"], "family": "poisson"}, "'poisson'"),
        (X.a, {"estimators": [], "family": "poisson"}, "never negative"),
        (X.a, {"family": "poison"}, "'poisson'"),
    ],
)
def test_a_target_that_does_not_suit_is_refused(y, options, message):
    with pytest.raises(InputError, match=message):
        compare(X, y, **options)


def test_probabilities_that_are_too_sure_are_not_healthy():
    rng = np.random.default_rng(0)
    model, x = SubsetClassifier().fit(X[["a"]], WORDS), pd.DataFrame({"a": rng.normal(size=1500)})
    for slope, state in ((2, "healthy"), (1.1, "miscalibrated")):
        y = np.where(slope * x.a + rng.logistic(size=1500) > 0, "sick", "well")
        diagnosis = model.diagnose(x, y, held_out=True)
        assert diagnosis.overconfident == (state == "miscalibrated")
        assert (diagnosis.verdict.state == "healthy") == (state == "healthy")


def test_whole_numbers_that_cover_more_than_asked_raise_no_alarm():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 1))
    y = rng.poisson(np.exp(1.5 * x[:, 0] - 1))
    diagnosis = SubsetRegressor(family="poisson").fit(x, y).diagnose(x, y)
    assert diagnosis.coverage.value > 0.95
    assert (diagnosis.verdict.state, diagnosis.notes) == ("healthy", [])
