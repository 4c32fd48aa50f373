"""Splits of a table in which no row is predicted by a fit that has seen it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold

from modelist.common.arrays import Ints
from modelist.common.errors import InputError, check_count
from modelist.data.rows import Rows

FEWEST_ROWS = 4
ENOUGH_ROWS = 10_000
"""Random folds stop once they have predicted this many rows: more would barely change a figure."""


@dataclass(frozen=True)
class Folds:
    """Pairs of rows to fit and rows to predict, and how they were made."""

    splits: Sequence[tuple[Ints, Ints]]
    description: str
    units: Ints
    """A label for each row of the table. Rows that share one may err together."""

    @property
    def rows(self) -> Ints:
        """The rows that are predicted, fold after fold."""
        return np.concatenate([test for _, test in self.splits])

    @property
    def groups(self) -> Ints:
        """The label of each of `rows`, by which standard errors count."""
        return self.units[self.rows]


def make_folds(
    data: Rows, folds: int = 5, groups: Any = None, time: Any = None, random_state: int = 0
) -> Folds:
    """Split at random, by `groups`, or forward along `time`. Scarce rows make fewer folds."""
    check_count("folds", folds, 2)
    n_rows = len(data.y)
    if n_rows < FEWEST_ROWS:
        raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} rows; got {n_rows}.")
    if time is not None and time is not False:
        if groups is not None:
            raise InputError("Folds can follow groups or time, but not both.")
        return _forward(np.arange(n_rows) if time is True else _times(time, n_rows), folds)
    if groups is not None:
        codes = _codes("groups", groups, n_rows)
        splits = list(GroupKFold(min(folds, codes.max() + 1)).split(codes, groups=codes))
        return Folds(splits, f"{len(splits)} folds of whole groups", codes)
    return _random(_copies(data), folds, check_count("random_state", random_state, 0, 2**32 - 1))


def _random(units: Ints, folds: int, seed: int) -> Folds:
    n_units = int(units.max()) + 1
    count = min(folds, n_units)
    splits, predicted = [], 0
    for _, chosen in KFold(count, shuffle=True, random_state=seed).split(np.arange(n_units)):
        held = np.isin(units, chosen)
        splits.append((np.flatnonzero(~held), np.flatnonzero(held)))
        if (predicted := predicted + held.sum()) >= ENOUGH_ROWS:
            break
    used = f"{len(splits)} of " if len(splits) < count else ""
    return Folds(splits, f"{used}{count} random folds", units)


def _copies(data: Rows) -> Ints:
    """Label the rows so that exact copies share a fold, as one would give away another.

    Where the same columns often recur with another target, equal rows are chance repeats
    instead, and holding them out together would bias the fit against them. Replicates of a
    setting that could not recur by chance share a fold too.
    """
    if data.replicates is not None:
        return data.replicates
    cells = pd.DataFrame(np.vstack([np.zeros_like(data.y), data.table.values]).T)
    settings = pd.util.hash_pandas_object(cells, index=False)
    whole = pd.factorize(settings.to_numpy() ^ pd.util.hash_array(data.y))[0]
    distinct = whole.max() + 1
    copied = distinct >= 20 and settings.nunique() >= 0.9 * distinct
    return whole if copied else np.arange(len(whole))


def _forward(moments: Ints, folds: int) -> Folds:
    """Cut time into `folds` + 1 blocks, and predict each from those before it.

    Rows of one moment share a block. However many the folds, the first fit gets about a tenth
    of the rows or more. Errors close in time may be alike, so √n runs of rows are the units.
    """
    order = np.argsort(moments, kind="stable")
    n_rows = len(order)
    changes = np.flatnonzero(np.diff(moments[order])) + 1
    first = max(n_rows / (folds + 1), n_rows / 10, FEWEST_ROWS / 2)
    wanted = np.linspace(first, n_rows, min(folds, n_rows), endpoint=False).round()
    starts = np.unique(changes[np.searchsorted(changes, wanted).clip(max=len(changes) - 1)])
    blocks = zip(starts, np.split(order, starts)[1:], strict=True)
    splits = [(order[:start], block) for start, block in blocks]
    runs = np.argsort(order) // int(np.sqrt(n_rows))
    return Folds(splits, f"{len(splits)} steps forward in time", runs)


def _times(values: Any, n_rows: int) -> Ints:
    codes = _codes("time", values, n_rows)
    if pd.api.types.infer_dtype(np.asarray(values)) in ("string", "mixed", "mixed-integer"):
        raise InputError("time must hold numbers or dates: text has no order in time.")
    return codes


def _codes(name: str, values: Any, n_rows: int) -> Ints:
    """Number the distinct values in sorted order."""
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(f"{name} must have one value for each of the {n_rows} rows.")
    codes = pd.factorize(array, sort=True)[0]
    if codes.min() < 0:
        raise InputError(f"{name} is missing in {(codes < 0).sum()} of the {n_rows} rows.")
    if codes.max() == 0:
        raise InputError(f"{name} must have at least two distinct values to make folds.")
    return codes
