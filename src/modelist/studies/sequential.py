"""The experiments of Fokoué and Clarke's slides: predictive error against the threshold τ."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.errors import check_count
from modelist.estimators.sequential import SequentialRegressor
from modelist.studies.runner import Arrays, Runner, batches, task_rng
from modelist.studies.tables import Tables

TAUS = (0.4, 0.8, 1.0, 1.2, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0)
N_ROWS, BATCH_ROWS, NOISE_SD = 100, 20, 0.3
N_ATOMS, MAX_MODELS = 16, 1_000
WEAK = 0.01  # the slides give no prior; this one leaves the fits close to least squares
_TEST_POINTS = 200
_REPLICATES_A_TASK = 5
_PERIODIC = ("fourier", "sine")


class Curve(NamedTuple):
    """A regression function on [-reach, reach], and the bases whose span holds it."""

    mean: Callable[[Floats], Floats]
    reach: float
    spans: tuple[str, ...]


CURVES = {
    "deep valley": Curve(lambda x: 2 + np.sin(x) + 0.5 * np.cos(2 * x), np.pi, ("fourier",)),
    "nice hill": Curve(
        lambda x: 2 + 2 * np.sin(x) + 1.25 * np.sin(2 * x) + np.sin(7 * x), 1.0, _PERIODIC
    ),
}


@dataclass(frozen=True)
class Cell:
    """One curve of error against τ. All but the first field are options of the estimator."""

    function: str
    basis: str
    sizes: str
    term_size: int = 1
    model_share: float = 1.0
    term_share: float = 1.0
    shrinkage: float | str = WEAK


def _cells() -> list[Cell]:
    cases = [("deep valley", "fourier"), ("nice hill", "legendre")]  # in the span, and out of it
    bases = ("fourier", "sine", "legendre", "chebyshev")
    cells = [
        Cell(*case, *form)
        for case in cases
        for form in product(("small", "medium", "large"), (1, 2, 3))
    ]
    cells += [Cell(*choice) for choice in product(CURVES, bases, ("small", "large"))]
    for case, share in product(cases, (0.5, 0.1)):
        cells += [
            Cell(*case, "small", model_share=share),
            Cell(*case, "large", 2, term_share=share),
        ]
    cells += [Cell(*case, "nested", shrinkage="auto") for case in cases]
    return list(dict.fromkeys(cells))


CELLS = tuple(_cells())


@dataclass(frozen=True)
class Task:
    cell: Cell
    replicates: range
    seed: int


def run(
    runner: Runner, *, replicates: int = 20, seed: int = 0, cells: tuple[Cell, ...] = CELLS
) -> Tables:
    """The learnt threshold beside the best fixed one, and the whole curve, for each cell."""
    cuts = batches(check_count("replicates", replicates, high=100_000), _REPLICATES_A_TASK)
    runs = [range(k * _REPLICATES_A_TASK, k * _REPLICATES_A_TASK + count) for k, count in cuts]
    tasks = [Task(cell, each, seed) for cell in cells for each in runs]
    results = runner.map("Sequential study", _measure, tasks)
    learnt, curves = [], []
    for place, cell in enumerate(cells):
        own = results[place * len(runs) : (place + 1) * len(runs)]
        curve = _curve(np.concatenate([result["figures"] for result in own]))
        labels = {**asdict(cell), "in_span": cell.basis in CURVES[cell.function].spans}
        fixed, automatic = curve.iloc[:-1], curve.iloc[-1]
        best = fixed.nsmallest(1, "error").iloc[0]
        curves += [labels | row for row in fixed.to_dict("records")]
        learnt.append(
            labels
            | {"best_tau": best["tau"], "best_error": best["error"]}
            | {"learnt_tau": automatic["tau"], "learnt_error": automatic["error"]}
        )
    return {"sequential_learnt": pd.DataFrame(learnt), "sequential_curves": pd.DataFrame(curves)}


def _curve(figures: Floats) -> pd.DataFrame:
    """Means over the replicates, for each fixed threshold and then the learnt one."""
    curve = pd.DataFrame(figures.mean(axis=0), columns=["tau", "error", "working_set", "list_size"])
    curve.insert(2, "se", pd.DataFrame(figures[:, :, 1]).sem())
    return curve.round({"tau": 6})


def _measure(task: Task) -> Arrays:
    """Every threshold and every cell sees the same rows, so that their differences are precise."""
    options = asdict(task.cell)
    curve = CURVES[options.pop("function")]
    grid = curve.reach * np.linspace(-1, 1, 2 * _TEST_POINTS + 1)[1::2]
    figures = []
    for replicate in task.replicates:
        rng = task_rng(task.seed, task.cell.function, replicate)
        x = rng.uniform(-curve.reach, curve.reach, N_ROWS)
        y = curve.mean(x) + NOISE_SD * rng.normal(size=N_ROWS)
        model = SequentialRegressor(
            **options,
            ranges={0: (-curve.reach, curve.reach)},
            scale=task.cell.basis not in _PERIODIC,  # raw x, or Deep Valley would leave the span
            max_order=N_ATOMS,
            max_models=MAX_MODELS,
            half_life=None,
            batch_size=BATCH_ROWS,
            random_state=int(rng.integers(2**31)),
        )
        for tau in (*TAUS, "auto"):
            model.set_params(tau=tau).fit(x[:, None], y)
            error = NOISE_SD**2 + np.mean((model.predict(grid[:, None]) - curve.mean(grid)) ** 2)
            figures.append((model.tau_, error, len(model.working_set_), len(model.weights_)))
    return {"figures": np.reshape(figures, (len(task.replicates), len(TAUS) + 1, -1))}
