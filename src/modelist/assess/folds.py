"""Splits of a table in which no row is predicted by a fit that has seen it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils import _safe_indexing

from modelist.common.arrays import Ints
from modelist.common.errors import InputError, check_count

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Folds:
    """Pairs of rows to fit and rows to predict, and how they were made."""

    splits: list[tuple[Ints, Ints]]
    description: str
    groups: Ints | None = None
    """The group of each of `rows`, where rows of a group may be dependent."""

    @property
    def rows(self) -> Ints:
        """The rows that are predicted, fold after fold."""
        return np.concatenate([test for _, test in self.splits])


def make_folds(
    n_rows: int, folds: int = 5, *, groups: Any = None, time: Any = None, random_state: Any = 0
) -> Folds:
    """Split at random, by `groups`, or forward along `time`. Scarce rows make fewer folds."""
    check_count("folds", folds, 2)
    if n_rows < FEWEST_ROWS:
        raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} rows; got {n_rows}.")
    if time is not None and time is not False:
        if groups is not None:
            raise InputError("Folds can follow groups or time, but not both.")
        return _forward(np.arange(n_rows) if time is True else _times(time, n_rows), folds)
    if groups is not None:
        return _grouped(_codes("groups", groups, n_rows), folds)
    splitter = KFold(min(folds, n_rows), shuffle=True, random_state=random_state)
    return Folds(list(splitter.split(range(n_rows))), f"{splitter.n_splits} random folds")


def _grouped(codes: Ints, folds: int) -> Folds:
    count = min(folds, int(codes.max()) + 1)
    splits = list(GroupKFold(count).split(codes, groups=codes))
    predicted = np.concatenate([test for _, test in splits])
    return Folds(splits, f"{count} folds of whole groups", codes[predicted])


def _forward(moments: Ints, folds: int) -> Folds:
    """Cut time into `folds` + 1 blocks, and predict each from those before it.

    Rows of one moment share a block. No fit gets under a tenth of the rows, however many folds.
    """
    order = np.argsort(moments, kind="stable")
    n_rows = len(order)
    changes = np.flatnonzero(np.diff(moments[order])) + 1
    first = max(n_rows / (folds + 1), n_rows / 10, FEWEST_ROWS / 2)
    wanted = np.linspace(first, n_rows, min(folds, n_rows), endpoint=False).round()
    starts = np.unique(changes[np.searchsorted(changes, wanted).clip(max=len(changes) - 1)])
    blocks = zip(starts, np.split(order, starts)[1:], strict=True)
    splits = [(order[:start], block) for start, block in blocks]
    return Folds(splits, f"{len(splits)} steps forward in time")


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


def take_rows(X: Any, rows: Ints) -> Any:
    """Rows of an array, a list or a data frame, in a container of the same kind."""
    return _safe_indexing(X, rows)
