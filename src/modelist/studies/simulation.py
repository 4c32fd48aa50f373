"""One batch of the 2013 paper's simulation: draw a function, fit n rows and predict the next."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from modelist.common.arrays import Floats, row_chunks
from modelist.search.nested.paper import PAPER_TERMS
from modelist.studies.functions import draw_many
from modelist.studies.predictors import (
    MAIN_RULES,
    bagged,
    basis_tables,
    default_estimator,
    forecast,
    paper_estimator,
)
from modelist.studies.runner import Arrays, task_rng
from modelist.studies.tables import joined

_CHUNK_CELLS = 2**17  # a few dozen replicates, which stay in the processor's cache


@dataclass(frozen=True)
class Scenario:
    """Where the data come from."""

    function: str
    n: int
    noise: float


@dataclass(frozen=True)
class Predictors:
    """What predicts them. Each basis and prior exponent is a cell, and all see the same draws."""

    bases: tuple[str, ...]
    exponents: tuple[float, ...]
    other_rules: tuple[str, ...] = ()
    bags: int = 0
    with_default: bool = False

    @property
    def cells(self) -> list[tuple[str, float]]:
        return list(product(self.bases, self.exponents))

    @property
    def rules(self) -> list[str]:
        bagged_rules = [f"bagged_{rule}" for rule in MAIN_RULES if self.bags]
        return [*MAIN_RULES, *self.other_rules, *bagged_rules, "zero"]


@dataclass(frozen=True)
class SimulatedBatch:
    """Some replicates of a scenario."""

    scenario: Scenario
    predictors: Predictors
    seed: int
    index: int
    count: int


def simulate(batch: SimulatedBatch) -> Arrays:
    """The new rows' `x`, `errors` (cells, rules, ...), `sizes` (cells, choosers, ...), and the
    errors of the default estimator if it is wanted. Replicates run along the last axis.
    """
    scenario = batch.scenario
    rng = task_rng(batch.seed, scenario.function, scenario.n, batch.index)
    x, y = draw_many(scenario.function, rng, batch.count, scenario.n + 1, scenario.noise)
    chunks = row_chunks(batch.count, x.shape[1] * PAPER_TERMS, _CHUNK_CELLS)
    result = joined([_predict(batch, x[rows], y[rows], rows.start) for rows in chunks])
    if batch.predictors.with_default:
        estimator = default_estimator(batch.seed)
        result["default"] = np.array(
            [
                b[-1] - estimator.fit(a[:-1, None], b[:-1]).predict(a[-1:, None])[0]
                for a, b in zip(x, y, strict=True)
            ]
        )
    return result


def _predict(batch: SimulatedBatch, x: Floats, y: Floats, start: int) -> Arrays:
    predictors, n, noise = batch.predictors, batch.scenario.n, batch.scenario.noise
    errors, sizes = [], []
    for basis, exponent in predictors.cells:
        tables = basis_tables(basis, x, y)
        main = forecast(tables, n, exponent, noise)
        predictions = [*main.predictions[..., 0]]
        if predictors.other_rules:
            predictions += [*_by_estimator(basis, exponent, noise, predictors.other_rules, x, y)]
        if predictors.bags:
            rng = task_rng(batch.seed, "bags", batch.scenario.function, n, batch.index, start)
            predictions += [*bagged(tables, n, exponent, noise, predictors.bags, rng)[..., 0]]
        errors.append(y[:, -1] - np.array([*predictions, np.zeros(len(y))]))
        sizes.append(main.sizes[..., 0].astype(np.int8))
    return {"x": x[:, -1], "errors": np.array(errors), "sizes": np.array(sizes)}


def _by_estimator(
    basis: str, exponent: float, noise: float, rules: tuple[str, ...], x: Floats, y: Floats
) -> Floats:
    estimator = paper_estimator(basis, exponent, noise)
    if "median_stacking" in rules:
        estimator.set_params(rule="median_stacking")
    predictions = []
    for inputs, targets in zip(x[..., None], y, strict=True):
        estimator.fit(inputs[:-1], targets[:-1])
        predictions.append([estimator.predict(inputs[-1:], rule)[0] for rule in rules])
    return np.transpose(predictions)
