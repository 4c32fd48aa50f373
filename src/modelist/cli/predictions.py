"""A table with its predictions, as CSV, a chunk at a time."""

import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from modelist.cli.csv_text import csv_header, csv_rows
from modelist.common.arrays import Floats
from modelist.common.errors import ModelistWarning
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.estimators.base import ListRegressor
from modelist.reading.names import Names
from modelist.reading.table import TableFile

RESULTS = ["prediction", "lower", "upper", "extrapolated"]
SLICE_ROWS = 4096  # whatever the number of threads, so that the result is the same


def _result_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """Names that the table does not have: of two alike, a later reader would take the wrong one."""
    taken = Names(header, [])
    if not any(map(taken.has, RESULTS)):
        return RESULTS
    numbered = ([f"{name}_{number}" for name in RESULTS] for number in count(2))
    names = next(names for names in numbered if not any(map(taken.has, names)))
    notes.append(f"The table has a column with a result's name, so these are {', '.join(names)}.")
    return names


@dataclass(frozen=True)
class Predictor:
    model: ListRegressor
    rule: str | None
    level: float
    kind: str
    jobs: int

    def csv(self, table: TableFile) -> Generator[bytes, None, None]:
        wanted = table.columns_for(self.model.fitted_list_.schema)
        with progress("Predicting", 1) as advance:
            for number, (header, written, X, share) in enumerate(table.chunks(wanted)):
                if not wanted:  # the model uses no column, but a frame needs one
                    X[""] = 0.0
                prediction = self.model.predict(X, self.rule)
                lower, upper = self._intervals(X).T
                if number == 0:
                    yield csv_header([*header, *_result_names(header, table.notes)])
                yield csv_rows([*written, prediction, lower, upper, self.model.extrapolated(X)])
                if share < 1:  # one chunk leaves nothing to wait for
                    advance(share)

    def _intervals(self, X: pd.DataFrame) -> Floats:
        """Intervals take most of the time, so threads share them."""

        def of_slice(rows: pd.DataFrame) -> Floats:
            return self.model.predict_interval(rows, self.level, self.kind)

        slices = [X[start : start + SLICE_ROWS] for start in range(0, len(X), SLICE_ROWS)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ModelistWarning)  # `predict` has given them
            return np.concatenate(map_threads(of_slice, slices, self.jobs))
