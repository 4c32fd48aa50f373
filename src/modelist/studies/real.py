"""Section 5 of Clarke, Clarke and Yu (2013): the Concrete and Forest Fires data."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from modelist.assess.clustering import clusterings
from modelist.common.errors import InputError, check_count, quoted
from modelist.common.files import PathLike
from modelist.data.datasets import load_concrete
from modelist.reading import read_table
from modelist.studies.protocol import (
    BATCH,
    DEFAULT_RULES,
    PAPER_RULES,
    TableBatch,
    by_defaults,
    by_paper,
    fitted_rows,
)
from modelist.studies.runner import MAX_REPLICATES, Runner, batches
from modelist.studies.tables import Row, Tables, error_rows, joined, selection_rows

FIRES_SOURCE = (
    "Get forestfires.csv (Cortez and Morais, 2007) from the UCI Machine Learning Repository: "
    "https://archive.ics.uci.edu/dataset/162/forest+fires"
)
_FIRES_COLUMNS = ["X", "Y", "month", "day", "FFMC", "DMC", "DC", "ISI", "temp", "RH", "wind"]
_FIRES_ROWS = 517
_CODES = {
    "month": ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    "day": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"],
}
_POWERS = (1.0, 1.5, 2.0)

Cell = tuple[str, float, int]  # basis, prior exponent, n


def concrete(runner: Runner, *, replicates: int = 500, seed: int = 0) -> Tables:
    """Table 9, the histograms of Figures 9 to 11, and the search for subpopulations."""
    X, y = load_concrete()
    priors = (("polynomial", 1.0), ("sine", -1.0), ("fourier", -1.0), ("auto", np.nan))
    cells = [(*prior, n) for prior, n in product(priors, (310, 720, 1030))]
    return _study("concrete", runner, X, y, cells, replicates, seed)


def fires(runner: Runner, path: PathLike, *, replicates: int = 500, seed: int = 0) -> Tables:
    """Table 10 and Figures 12 and 13, from the UCI file."""
    X, y = read_fires(path)
    priors = (("polynomial", 1.0), ("sine", 1.0), ("fourier", 1.0), ("auto", np.nan))
    cells = [
        (basis, exponent, 189 if (basis, n) == ("fourier", 129) else n)
        for (basis, exponent), n in product(priors, (129, 259, _FIRES_ROWS))
    ]
    return _study("fires", runner, X, y, cells, replicates, seed)


def read_fires(path: PathLike) -> tuple[pd.DataFrame, pd.Series]:
    """Eleven columns, without the nearly constant rain, and log(1 + area)."""
    table = read_table(path)
    absent = [name for name in (*_FIRES_COLUMNS, "area") if name not in table]
    if absent:
        raise InputError(f"{str(path)!r} lacks the column {quoted(absent)}. {FIRES_SOURCE}")
    for name, labels in _CODES.items():
        table[name] = table[name].astype(str).map({text: k + 1 for k, text in enumerate(labels)})
    numbers = table[[*_FIRES_COLUMNS, "area"]].apply(pd.to_numeric, errors="coerce").astype(float)
    if len(numbers) != _FIRES_ROWS or numbers.isna().any(axis=None) or numbers["area"].min() < 0:
        raise InputError(f"{str(path)!r} is not the {_FIRES_ROWS} complete fires. {FIRES_SOURCE}")
    return numbers[_FIRES_COLUMNS], pd.Series(np.log1p(numbers["area"]), name="log(1 + area)")


def _study(
    name: str,
    runner: Runner,
    X: pd.DataFrame,
    y: pd.Series,
    cells: Sequence[Cell],
    replicates: int,
    seed: int,
) -> Tables:
    check_count("replicates", replicates, 2, MAX_REPLICATES)
    data = (np.ascontiguousarray(X.to_numpy(float).T), y.to_numpy(float))
    errors: list[Row] = []
    selection: list[Row] = []
    for basis, exponent, n in cells:
        paper, rows = basis != "auto", fitted_rows(basis, n, len(y))
        tasks = [
            TableBatch(*data, basis, exponent, n, seed, *b) for b in batches(replicates, BATCH)
        ]
        result = joined(runner.map(f"{basis}, n = {n}", by_paper if paper else by_defaults, tasks))
        key = {"protocol": "paper" if paper else "defaults", "basis": basis, "a": exponent, "n": n}
        key["rows_fitted"] = rows.stop - rows.start
        by_rule = dict(zip(PAPER_RULES if paper else DEFAULT_RULES, result["errors"], strict=True))
        errors += [key | row for row in error_rows(by_rule, _POWERS)]
        ends = result["ends"].min(), result["ends"].max()
        selection += [key | row for row in selection_rows(result["sizes"], *ends)]
    points = pd.concat((y, X.iloc[:, 1:4]), axis=1)  # the paper's choice, for Fires
    return {
        name: pd.DataFrame(errors),
        f"{name}_selection": pd.DataFrame(selection),
        **dict(_cluster_tables(name, points)),
    }


def _cluster_tables(name: str, points: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    found = clusterings(points.to_numpy(float))
    counts = [(criterion, each.n_clusters, each.p_value) for criterion, each in found.items()]
    yield f"{name}_clusters", pd.DataFrame(counts, columns=["criterion", "clusters", "duda_hart_p"])
    labels = {criterion: each.labels + 1 for criterion, each in found.items()}
    yield f"{name}_cluster_members", points.assign(**labels)
