"""A table with its predictions, as CSV, a chunk at a time."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from modelist.cli.csv_text import csv_header, csv_rows
from modelist.common.errors import InputError, check_choice, check_number, quietly
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.fitted.predictive import KINDS
from modelist.reading.names import Names
from modelist.reading.table import TableFile

SLICE_ROWS = 4096  # whatever the number of threads, so that the result is the same

Results = dict[str, np.ndarray]


def _result_names(header: Sequence[str], results: list[str], notes: list[str]) -> list[str]:
    """Names that the table does not have: of two alike, a later reader would take the wrong one."""
    taken = Names(header, [])
    if not any(map(taken.has, results)):
        return results
    numbered = ([f"{name}_{number}" for name in results] for number in count(2))
    names = next(names for names in numbered if not any(map(taken.has, names)))
    notes.append(f"The table has a column with a result's name, so these are {', '.join(names)}.")
    return names


@dataclass(frozen=True)
class Predictor:
    model: Any
    rule: str | None
    level: float
    kind: str
    above: float | None
    below: float | None
    jobs: int

    def __post_init__(self) -> None:
        check_choice("--kind", self.kind, KINDS)
        for flag, limit in (("--above", self.above), ("--below", self.below)):
            if limit is not None and is_classifier(self.model):
                raise InputError(f"{flag} is for numbers; a classifier gives each probability.")
            check_number(flag, limit or 0.0)

    def csv(self, table: TableFile) -> Generator[bytes, None, None]:
        wanted = table.columns_for(self.model.fitted_list_.schema)
        with progress("Predicting", 1) as advance:
            for number, (header, written, X, share) in enumerate(table.chunks(wanted)):
                if not wanted:  # the model uses no column, but a frame needs one
                    X[""] = 0.0
                results = self._results(X)
                if number == 0:
                    yield csv_header([*header, *_result_names(header, list(results), table.notes)])
                yield csv_rows([*written, *results.values()])
                if share < 1:  # one chunk leaves nothing to wait for
                    advance(share)

    def _results(self, X: pd.DataFrame) -> Results:
        model = self.model
        if is_classifier(model):
            chances = model.predict_proba(X, self.rule)
            results = {"prediction": model.classes_[chances.argmax(axis=1)]}
            results |= {f"p_{k}": p for k, p in zip(model.classes_, chances.T, strict=True)}
        else:
            results = {"prediction": model.predict(X, self.rule)}
        # The distribution takes most of the time, so threads share it.
        slices = [X[start : start + SLICE_ROWS] for start in range(0, len(X), SLICE_ROWS)]
        parts = map_threads(self._uncertainty, slices, self.jobs)
        results |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return results | {"extrapolated": model.extrapolated(X)}

    @quietly()  # the prediction has given any warning
    def _uncertainty(self, X: pd.DataFrame) -> Results:
        if is_classifier(self.model):
            return self._probability_intervals(X) if self.kind == "mean" else {}
        law = self.model.predict_distribution(X, self.kind)
        results = dict(zip(("lower", "upper"), law.interval(self.level), strict=True))
        if self.above is not None:
            results["p_above"] = law.sf(self.above)
        if self.below is not None:  # strictly, which matters for a count
            results["p_below"] = law.cdf(np.nextafter(self.below, -np.inf))
        return results

    def _probability_intervals(self, X: pd.DataFrame) -> Results:
        limits = self.model.predict_proba_interval(X, self.level)
        return {
            f"{end}_{label}": limits[:, position, side]
            for position, label in enumerate(self.model.classes_)
            for side, end in enumerate(("lower", "upper"))
        }
