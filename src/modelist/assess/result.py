"""What `diagnose` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modelist.assess.clustering import Clustering
from modelist.assess.effects import locate_column
from modelist.assess.errors import Estimate, error_along
from modelist.assess.signs import SignTest
from modelist.assess.verdict import Verdict
from modelist.common.arrays import Floats
from modelist.data.columns import UNSEEN, Factor
from modelist.data.table import Table
from modelist.fitted.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Summary):
    """How a list does on rows that it has not seen. Print it, or read its parts."""

    verdict: Verdict
    target_name: str
    level: float
    rows: pd.DataFrame
    """Each predicted row's target, prediction, interval and code length, by its row number."""
    encoded: Table
    """The columns of `rows`."""
    rmse: Estimate
    baseline_rmse: Estimate
    skill: Estimate
    coverage: Estimate
    bits: Estimate
    baseline_bits: Estimate
    against_mean: SignTest
    selection: pd.DataFrame
    """The histogram of the models that PWM and the median model use."""
    size_range: tuple[int, int]
    influence: pd.Series
    clustered: list[str]
    """The columns in which, with the target, subpopulations were sought."""
    clusterings: dict[str, Clustering]
    """By criterion, with labels in the order of `rows`."""

    @property
    def errors(self) -> Floats:
        """Observed less predicted, for each of `rows`."""
        return (self.rows["observed"] - self.rows["predicted"]).to_numpy()

    def error_along(self, column: str | int, bins: int = 10) -> pd.DataFrame:
        """The error's bias, size and variance in bins of a column, or at each of its levels."""
        place = locate_column(self.encoded.schema, column)
        described, values = self.encoded.schema.columns[place], self.encoded.values[place]
        if not isinstance(described, Factor):
            return error_along(values, self.errors, bins)
        known = np.where(values == UNSEEN, np.nan, values)
        table = error_along(known, self.errors, len(described.levels))
        return table.assign(x=[described.levels[round(code)] for code in table["x"]])

    def to_dict(self) -> dict[str, Any]:
        verdict = {"state": self.verdict.state, "predictable": self.verdict.predictable}
        return super().to_dict() | {"verdict": verdict}
