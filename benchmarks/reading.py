"""Read a million rows beside pandas.read_csv."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_seconds
from modelist import load_concrete, read_table

ROWS = 1_000_000


def _tables() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """A label, a table, and the options with which pandas writes it."""
    rng = np.random.default_rng(0)
    mixes = load_concrete()[0].sample(ROWS, replace=True, random_state=0)
    yield "Concrete's 8 columns", mixes, {}
    yield "10 columns of full floats", pd.DataFrame(rng.normal(size=(ROWS, 10))), {}
    yield "10 columns of small integers", pd.DataFrame(rng.integers(100, size=(ROWS, 10))), {}
    mixed = pd.DataFrame(
        {
            "time": pd.date_range("2020-01-01", periods=ROWS, freq="min"),
            "site": rng.choice([f"site {number}" for number in range(300)], ROWS),
            "ok": rng.random(ROWS) < 0.5,
            "dose": np.where(rng.random(ROWS) < 0.1, np.nan, rng.random(ROWS).round(3)),
            "y": rng.normal(size=ROWS).round(4),
        }
    )
    yield "times, a factor, booleans and gaps", mixed, {}
    yield (
        "an identifier and 8 numbers",
        mixes.assign(id=[f"r{i}" for i in rng.permutation(ROWS)]),
        {},
    )
    yield "Concrete with decimal commas", mixes, {"sep": ";", "decimal": ","}
    as_r_writes = mixed.drop(columns="time").set_axis(np.arange(1, ROWS + 1).astype(str))
    yield "quoted row names and text", as_r_writes, {"quoting": csv.QUOTE_NONNUMERIC}
    yield "10,000 rows of 500 columns", pd.DataFrame(rng.normal(size=(10_000, 500)).round(4)), {}


def run(shared: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for label, table, options in _tables():
            table.to_csv(path, index=bool(options.get("quoting")), **options)
            options.pop("quoting", None)
            readers = partial(read_table, path), partial(pd.read_csv, path, **options)
            turns = [[cpu_seconds(each, 1, warm_up=False) for each in readers] for _ in range(7)]
            ours, theirs = np.min(turns, axis=0)
            print(
                f"Reading {label}: modelist {ours:.2f} s, pandas.read_csv {theirs:.2f} s: "
                f"{ours / theirs:.2f} times as long"
            )
