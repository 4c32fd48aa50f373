"""Put a fitted list through rows that it has not seen, and record what it did at each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modelist.assess.codes import code_lengths
from modelist.assess.errors import covered
from modelist.assess.folds import Folds
from modelist.assess.refits import Refit, over_folds
from modelist.assess.selection import Ends, end_shares
from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.fitted import rules
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive

_LONG_LIST = 8


@dataclass(frozen=True)
class Trial:
    """What one fit did. `picks` has PWM's and the median model's choice at each row."""

    rows: pd.DataFrame
    picks: pd.DataFrame
    size_range: tuple[int, int]
    ends: Ends


@dataclass(frozen=True)
class Trials:
    """Trials on different rows, taken together. `numbers` are those rows' places in the table."""

    parts: list[Trial]
    numbers: Ints
    groups: Ints | None
    description: str

    def rows(self) -> pd.DataFrame:
        """Each row's target, prediction and interval, the mean's prediction, and code lengths."""
        rows = pd.concat([part.rows for part in self.parts]).set_axis(self.numbers)
        coded = rows[["observed", "log_density", "baseline", "sd", "count"]].to_numpy().T
        rows["bits"], rows["baseline_bits"] = code_lengths(*coded)
        return rows.drop(columns=["log_density", "sd", "count"]).rename_axis("row")

    def ends(self) -> Ends:
        """The shares of PWM's picks at the ends of each fit's own list."""
        counts = [len(part.rows) for part in self.parts]
        return Ends(*np.average([part.ends for part in self.parts], axis=0, weights=counts))

    @property
    def size_range(self) -> tuple[int, int]:
        smallest, largest = zip(*(part.size_range for part in self.parts), strict=True)
        return min(smallest), max(largest)

    @property
    def long_list(self) -> bool:
        return self.size_range[1] - self.size_range[0] >= _LONG_LIST

    def histogram(self) -> pd.DataFrame:
        """The share of predictions made by models of each size, or by each list of a union."""
        picks = pd.concat([part.picks for part in self.parts])
        shares = pd.DataFrame({rule: picks[rule].value_counts(normalize=True) for rule in picks})
        by_size = pd.api.types.is_numeric_dtype(shares.index)
        return shares.fillna(0.0).sort_index().rename_axis("size" if by_size else "list")


def refitted_trials(
    model: Any, X: Any, y: Floats, folds: Folds, level: float, n_jobs: int | None
) -> Trials:
    """Try a clone of the model on each fold."""

    def measure(refit: Refit) -> Trial:
        seen = (refit.learnt.mean(), refit.learnt.std(), len(refit.learnt))
        return _trial(refit.model, refit.model._table(refit.X), refit.y, seen, level)

    parts = over_folds(measure, model, X, y, folds, "Diagnosing", n_jobs)
    return Trials(parts, folds.rows, folds.groups, folds.description)


def held_out_trials(model: Any, table: Table, y: Floats, level: float) -> Trials:
    """Try the model itself. The paper's predictor keeps no mean, so the new rows lend theirs."""
    guard, count = model._list.guard, model._list.count
    seen = (y.mean(), y.std(), len(y)) if guard is None else (guard.mean, guard.sd, count)
    return Trials([_trial(model, table, y, seen, level)], np.arange(len(y)), None, "held-out rows")


def _trial(
    model: Any, table: Table, y: Floats, seen: tuple[float, float, float], level: float
) -> Trial:
    fitted: FittedList = model._list_for(model.rule)
    predictive = Predictive(fitted, table)
    lower, upper = predictive.interval(level)
    rows = {
        "observed": y,
        "predicted": rules.predict(fitted, table, model.rule),
        "lower": lower,
        "upper": upper,
        "held": covered(y, lower, upper) > 0,
        "log_density": predictive.logpdf(y),
        **dict(zip(("baseline", "sd", "count"), seen, strict=True)),
    }
    sizes = fitted.sizes
    smallest, largest = fitted.size_range or (int(sizes.min()), int(sizes.max()))
    choosers = [rule for rule in ("pwm", "bb") if rule not in fitted.unavailable]
    chosen = {rule: rules.chosen_models(fitted, table, rule) for rule in choosers}
    labels = list_names(fitted) if fitted.method == "auto" else sizes
    picks = pd.DataFrame({rule: labels[models] for rule, models in chosen.items()})
    ends = end_shares(sizes[chosen["pwm"]], np.ones(len(y)), smallest, largest)
    return Trial(pd.DataFrame(rows), picks, (smallest, largest), ends)


def list_names(fitted: FittedList) -> Any:
    """The name of the list that each model of a union belongs to."""
    return np.repeat([group.name for group in fitted.groups], list(map(len, fitted.groups)))
