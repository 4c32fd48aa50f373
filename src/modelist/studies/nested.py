"""The simulations of Clarke, Clarke and Yu (2013), sections 3 and 4."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from modelist.assess.errors import check_power, error_along
from modelist.assess.signs import sign_test
from modelist.common.arrays import Floats
from modelist.common.errors import check_choice, check_count, check_number
from modelist.fitted.rules import RULES
from modelist.search.nested.paper import PAPER_TERMS
from modelist.studies.functions import CLASSES, FUNCTIONS, domain, draw_many
from modelist.studies.predictors import MAIN_RULES, basis_tables, forecast
from modelist.studies.runner import MAX_REPLICATES, Arrays, Runner, batches, task_rng
from modelist.studies.simulation import Predictors, Scenario, SimulatedBatch, simulate
from modelist.studies.tables import Row, Tables, error_rows, joined, selection_rows
from modelist.terms.bases import BASES

PAPER_BASES = ("chebyshev", "sine", "fourier")
PAPER_SETTING = {"n": 100, "a": -1, "p": 1, "noise": 1}
_BATCH = 500
_RUNS = 5
_CURVE_POINTS = 2_000  # enough to show the narrowest bump
_EXAMPLES = (
    ("nn", "fourier", 30),
    ("bumps", "chebyshev", 100),
    ("blocks", "chebyshev", 100),
    ("treed", "fourier", 30),
)


def run(
    runner: Runner,
    *,
    replicates: int = 10_000,
    seed: int = 0,
    functions: Sequence[str] = tuple(CLASSES),
    bases: Sequence[str] = PAPER_BASES,
    rules: Sequence[str] = (),
    n: Sequence[int] = (100,),
    a: Sequence[float] = (-1,),
    p: Sequence[float] = (1,),
    noise: Sequence[float] = (1,),
    bags: int = 0,
    with_default: bool = False,
    details: bool = False,
) -> Tables:
    """The table "fpe", with a row for each function, basis and rule in every given setting.

    `rules` adds to the main five. `bags` adds those five averaged over so many bootstrap samples,
    and `with_default` the default estimator. `details` adds the tables behind section 4's figures.
    """
    check_count("replicates", replicates, 2, MAX_REPLICATES)
    powers = [check_power(each) for each in dict.fromkeys(p)]
    asked = {check_choice("rule", rule, RULES) for rule in rules}
    predictors = Predictors(
        bases=tuple(check_choice("basis", basis, BASES) for basis in dict.fromkeys(bases)),
        exponents=tuple(check_number("a", each, -20, 20) for each in dict.fromkeys(a)),
        other_rules=tuple(rule for rule in RULES if rule in asked - set(MAIN_RULES)),
        bags=check_count("bags", bags, 0, 10_000),
        with_default=with_default,
    )
    rows: dict[str, list[Row]] = defaultdict(list)
    for scenario in _scenarios(functions, n, noise):
        tasks = [
            SimulatedBatch(scenario, predictors, seed, *batch)
            for batch in batches(replicates, _BATCH)
        ]
        result = joined(runner.map(f"{scenario.function}, n = {scenario.n}", simulate, tasks))
        for name, row in _rows(scenario, predictors, result, powers, details):
            rows[name].append(row)
    tables = {name: pd.DataFrame(found) for name, found in rows.items()}
    errors, settings = tables["fpe"], list(PAPER_SETTING)
    usual = (errors[settings].fillna(PAPER_SETTING) == pd.Series(PAPER_SETTING)).all(axis=None)
    tables["fpe"] = errors[["function", "basis", "rule", "fpe", "se", *([] if usual else settings)]]
    return tables | ({"curves": _example_curves(seed)} if details else {})


def _scenarios(
    functions: Sequence[str], sizes: Sequence[int], noises: Sequence[float]
) -> list[Scenario]:
    return [
        Scenario(
            check_choice("function", function, FUNCTIONS),
            check_count("n", n, 5, 10_000),
            check_number("noise", noise, 1e-6, 1e6),
        )
        for n, noise, function in dict.fromkeys(product(sizes, noises, functions))
    ]


def _rows(
    scenario: Scenario, predictors: Predictors, result: Arrays, powers: list[float], details: bool
) -> Iterator[tuple[str, Row]]:
    """Each row that a scenario adds, with the name of its table."""
    for cell, (basis, exponent) in enumerate(predictors.cells):
        key: Row = {**vars(scenario), "basis": basis, "a": exponent}
        errors = dict(zip(predictors.rules, result["errors"][cell], strict=True))
        tables = {"fpe": error_rows(errors, powers)}
        if details:
            tables["selection"] = selection_rows(result["sizes"][cell], 1, PAPER_TERMS)
            tables["variance"] = _variance_rows(errors, result["x"], scenario.function)
            tables["sign_tests"] = _sign_test_rows(errors)
        yield from ((name, key | row) for name, rows in tables.items() for row in rows)
    if predictors.with_default:
        for row in error_rows({"default": result["default"]}, powers):
            yield "fpe", {**vars(scenario), "basis": "auto", **row}


def _variance_rows(errors: dict[str, Floats], x: Floats, function: str) -> Iterator[Row]:
    for rule in ("pwm", "bb", "bma"):
        bins = error_along(x, errors[rule], bins=20, limits=domain(function))
        for middle, variance in zip(bins["x"], bins["variance"], strict=True):
            yield {"rule": rule, "x": middle, "variance": variance}


def _sign_test_rows(errors: dict[str, Floats]) -> Iterator[Row]:
    """PWM against each other main rule, over five runs, as in section 3.2."""

    def by_run(rule: str) -> list[float]:
        return [abs(run).sum() for run in np.array_split(errors[rule], _RUNS)]

    for rival in MAIN_RULES[1:]:
        test = sign_test(by_run("pwm"), by_run(rival))
        yield {"rival": rival, **vars(test), "probability": test.probability}


def _example_curves(seed: int) -> pd.DataFrame:
    """Figure 3: single draws, with the truth and what PWM and the median model make of it."""
    parts = []
    for function, basis, n in _EXAMPLES:
        rng = task_rng(seed, "curves", function)
        x, truth = draw_many(function, rng, 1, n + _CURVE_POINTS, noise_sd=0.0)
        y = truth + rng.standard_normal(x.shape)
        pwm, bb, *_ = forecast(basis_tables(basis, x, y), n, -1).predictions[:, 0]
        key = {"function": function, "basis": basis, "n": n}
        curve = pd.DataFrame({**key, "x": x[0, n:], "truth": truth[0, n:], "pwm": pwm, "bb": bb})
        parts += [curve.sort_values("x"), pd.DataFrame({**key, "x": x[0, :n], "y": y[0, :n]})]
    return pd.concat(parts, ignore_index=True)
