"""Rules, spreads and intervals of a list made by hand, against their definitions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from modelist import InputError
from modelist.data.rows import read_rows
from modelist.data.table import Table
from modelist.fitted import rules
from modelist.fitted.group import ModelGroup
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.spreads import GramSpread, NestedSpread
from modelist.fitted.weights import median_stacking_weights, weighted_median_index
from modelist.terms.atoms import Atom, Shape
from modelist.terms.products import ProductTerms
from modelist.terms.sparse import SparseRows

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(25, 4)), RNG.normal(size=(7, 4))
Y = X @ [1, -0.5, 0.3, 0] + RNG.normal(size=25)


def predict_interval(fitted, table, level, kind):
    return np.column_stack(Predictive(fitted, table, kind).interval(level))


def log_densities(fitted, table, y):
    return Predictive(fitted, table).logpdf(y)


SCHEMA = read_rows(X, Y).schema
ROWS = Table(SCHEMA, NEW.T.copy())
SUBSETS = [list(held) for size in range(5) for held in combinations(range(4), size)]
HELD = np.array([[column in subset for column in range(4)] for subset in SUBSETS])
WEIGHTS = {
    name: RNG.dirichlet(np.ones(16)) for name in ("posterior", "aic", "stacking", "median_stacking")
}
POSTERIOR, MEDIAN_MODEL = WEIGHTS["posterior"], 9


def least_squares(subset):
    """A model's coefficients, noise, degrees of freedom, and predictions with their variances."""
    design, new = (np.column_stack((np.ones(len(rows)), rows[:, subset])) for rows in (X, NEW))
    inverse, dof = np.linalg.inv(design.T @ design), len(X) - design.shape[1]
    solution, coefficients = inverse @ design.T @ Y, np.zeros(5)
    coefficients[[0, *(column + 1 for column in subset)]] = solution
    noise = np.sqrt(((Y - design @ solution) ** 2).sum() / dof)
    return (
        coefficients,
        noise,
        float(dof),
        new @ solution,
        noise**2 * np.diag(new @ inverse @ new.T),
    )


COEFFICIENTS, NOISE, DOF, EACH, VARIANCES = map(
    np.array, zip(*map(least_squares, SUBSETS), strict=True)
)
GRAM = len(X) * np.cov(X.T, bias=True)


def group(models):
    noise = NOISE[models]
    return ModelGroup(
        name="by hand",
        terms=ProductTerms.of([[Atom(column, Shape.LINEAR)] for column in range(4)]),
        intercepts=COEFFICIENTS[models, 0],
        coefficients=SparseRows.from_dense(COEFFICIENTS[models, 1:], HELD[models]),
        noise=noise,
        dof=DOF[models],
        spread=GramSpread(X.mean(axis=0), noise**2 / len(X), noise**2, GRAM),
    )


FITTED = FittedList(
    schema=SCHEMA,
    target_name="y",
    count=25.0,
    groups=(group(np.arange(6)), group(np.arange(6, 16))),
    weights=WEIGHTS,
    inclusion=POSTERIOR @ HELD,
    median_model=MEDIAN_MODEL,
    guard=None,
)


def quantile(probability, variances):
    def gap(y, row):
        below = stats.t.cdf(y, DOF, EACH[:, row], np.sqrt(variances[:, row]))
        return POSTERIOR @ below - probability

    return [optimize.brentq(gap, -30, 30, (row,)) for row in range(len(NEW))]


OBSERVED = VARIANCES + NOISE[:, None] ** 2
DEFINITIONS = {
    "pwm": lambda: np.quantile(EACH, 0.5, axis=0, method="inverted_cdf", weights=POSTERIOR),
    "bb": lambda: EACH[MEDIAN_MODEL],
    "bma": lambda: POSTERIOR @ EACH,
    "aicma": lambda: WEIGHTS["aic"] @ EACH,
    "stacking": lambda: WEIGHTS["stacking"] @ EACH,
    "best": lambda: EACH[POSTERIOR.argmax()],
    "l1_bma": lambda: quantile(0.5, OBSERVED),
    "mean": lambda: EACH.mean(axis=0),
    "fpwm": lambda: np.median(EACH, axis=0),
    "median_stacking": lambda: WEIGHTS["median_stacking"] @ EACH,
    "mid": lambda: np.median(POSTERIOR[:, None] * EACH, axis=0),
}


@pytest.mark.parametrize("rule", rules.RULES)
def test_each_rule_is_its_definition(rule):
    assert_allclose(rules.predict(FITTED, ROWS, rule), DEFINITIONS[rule](), atol=1e-7)


@pytest.mark.parametrize("rule", rules.CHOOSING_RULES)
def test_the_chosen_model_gives_the_prediction(rule):
    chosen = rules.chosen_models(FITTED, ROWS, rule)
    assert_allclose(EACH[chosen, np.arange(len(NEW))], DEFINITIONS[rule]())


def test_rows_get_the_same_answers_across_chunks():
    many = Table(SCHEMA, np.tile(ROWS.values, 6_000))
    assert len(list(FITTED.chunks(many))) > 1
    assert_allclose(rules.predict(FITTED, many, "pwm"), np.tile(DEFINITIONS["pwm"](), 6_000))


def test_a_rule_that_cannot_be_applied_says_why():
    fitted = replace(FITTED, weights={"posterior": POSTERIOR}, unavailable={"bb": "a reason."})
    for rule, cause in [("bb", "a reason"), ("median_stacking", "fit again"), ("BMA", "'pwm'")]:
        assert rule not in rules.available_rules(fitted)
        with pytest.raises(InputError, match=cause):
            rules.predict(fitted, ROWS, rule)


@pytest.mark.parametrize(("kind", "variances"), [("observation", OBSERVED), ("mean", VARIANCES)])
def test_intervals_are_quantiles_of_the_mixture_of_textbook_intervals(kind, variances):
    expected = np.transpose([quantile(tail, variances) for tail in (0.1, 0.9)])
    assert_allclose(predict_interval(FITTED, ROWS, 0.8, kind), expected, atol=1e-6)


def test_densities_are_those_of_the_mixture():
    y = np.linspace(-9, 9, len(NEW))
    expected = POSTERIOR @ stats.t.pdf(y, DOF[:, None], EACH, np.sqrt(OBSERVED))
    assert_allclose(log_densities(FITTED, ROWS, y), np.log(expected))


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", np.nan])
def test_a_level_must_lie_between_0_and_1(level):
    with pytest.raises(InputError, match="level"):
        predict_interval(FITTED, ROWS, level, "mean")


def test_a_gram_spread_takes_models_in_any_order():
    models = RNG.integers(16, size=200)
    shuffled = group(models)
    found = shuffled.spread.variances(NEW.T.copy(), shuffled.coefficients, np.arange(200))
    assert_allclose(found, VARIANCES[models])


def test_a_copy_of_a_term_adds_nothing_to_the_spread():
    twice = [0, 0, 1]
    spread = GramSpread(np.zeros(3), np.zeros(2), np.ones(2), GRAM[np.ix_(twice, twice)])
    held = SparseRows.from_dense(np.array([[1.0, 1, 1], [1, 0, 1]]))
    assert_allclose(*spread.variances(NEW.T[twice], held, np.arange(2)))


def test_a_nested_spread():
    models = np.array([SUBSETS.index(list(range(size))) for size in range(5)])
    whitener, variances = np.linalg.inv(np.linalg.cholesky(GRAM)), NOISE[models] ** 2
    spread = NestedSpread(X.mean(axis=0), variances / len(X), variances, whitener, np.arange(5))
    some = np.array([0, 2, 3])
    found = spread.variances(NEW.T.copy(), group(models).coefficients, some)
    assert_allclose(found, VARIANCES[models[some]])


def test_a_weighted_median_stops_at_exactly_a_half_despite_rounding():
    for count in (2, 6, 10, 14, 98):
        values = np.arange(count, 0.0, -1)
        assert values[weighted_median_index(values, np.full(count, 1 / count))] == count / 2


def test_median_stacking_prefers_the_model_that_is_usually_right():
    usually_right = np.where(np.arange(100) < 10, 50, 0.01)
    errors = np.column_stack((np.ones(100), usually_right, np.full(100, np.nan)))
    assert_array_equal(median_stacking_weights(errors, np.ones(100)), [0, 1, 0])
