"""Splits of a table in which no row is predicted by a fit that has seen it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from modelist.common.arrays import Ints
from modelist.common.errors import InputError, check_count, quoted
from modelist.data.rows import Rows
from modelist.data.units import copies, deal_folds

UNDECLARED = "unit"
FEWEST_ROWS = 4
FEW_ROWS = 20
"""Up to this many rows, each is left out in turn: a small design cannot spare a fifth of them."""
ENOUGH_ROWS = 10_000
"""Random folds stop once they have predicted this many rows: more would barely change a figure."""


@dataclass(frozen=True)
class Folds:
    """Pairs of rows to fit and rows to predict, and how they were made."""

    splits: Sequence[tuple[Ints, Ints]]
    description: str
    labels: Ints
    """A label for each row of the table. Rows that share one may err together."""
    unit: str | None = None
    """What to call the groups or units that are held out whole, if any are."""

    @property
    def rows(self) -> Ints:
        """The rows that are predicted, fold after fold."""
        return np.concatenate([test for _, test in self.splits])

    @property
    def units(self) -> Ints:
        """The label of each of `rows`, by which standard errors count."""
        return self.labels[self.rows]


@dataclass(frozen=True)
class Splitter:
    """Splits by `groups`, forward along `time`, or at random with each unit kept whole."""

    rows: Rows
    stratify: bool = False
    folds: int | None = None
    groups: Any = None
    time: Any = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_count("random_state", self.random_state, 0, 2**32 - 1)
        if (n_rows := len(self.rows.y)) < FEWEST_ROWS:
            raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} rows; got {n_rows}.")

    @property
    def _count(self) -> int:
        usual = len(self.rows.y) if len(self.rows.y) <= FEW_ROWS else 5
        return check_count("folds", usual if self.folds is None else self.folds, 2)

    def split(self) -> Folds:
        """The folds. Scarce rows or units make fewer."""
        rows, time, n_rows = self.rows, self.time, len(self.rows.y)
        if time is not None and time is not False:
            if self.groups is not None:
                raise InputError("Folds can follow groups or time, but not both.")
            return _forward(np.arange(n_rows) if time is True else _times(time), self._count)
        if self.groups is not None:
            name = getattr(self.groups, "name", None)
            unit = repr(name) if isinstance(name, str) and name else "group"
            return self._at_random(_codes("groups", self.groups), "folds of whole groups", unit)
        if not rows.shared_columns:
            return self._at_random(rows.units, "random folds")
        if rows.schema.group is not None:
            unit = quoted([rows.schema.random_effect])
            return self._at_random(rows.units, "folds of whole groups", unit)
        return self._at_random(rows.units, "folds of whole units", UNDECLARED)

    def within(self, whole: Folds) -> Folds | None:
        """Folds that predict a row from others of its unit, if `whole` holds units out."""
        if whole.unit is None:
            return None
        plain, units = self._at_random(copies(self.rows.table, self.rows.y), ""), whole.labels
        known = ((train, test[np.isin(units[test], units[train])]) for train, test in plain.splits)
        splits = [(train, test) for train, test in known if len(test)]
        enough = sum(len(test) for _, test in splits) >= FEWEST_ROWS
        return Folds(splits, "random folds", units) if enough else None

    def _at_random(self, units: Ints | None, kind: str, unit: str | None = None) -> Folds:
        y, labels = self.rows.y, np.arange(len(self.rows.y)) if units is None else units
        count = min(self._count, int(labels.max()) + 1)
        if count < 2:
            raise InputError(f"Folds need at least two groups, but all rows have one {unit}.")
        fold = np.empty(len(y), dtype=int)
        if units is None and not self.stratify:  # scikit-learn's own, so that its figures agree
            shuffled = KFold(count, shuffle=True, random_state=self.random_state)
            for number, (_, test) in enumerate(shuffled.split(y)):
                fold[test] = number
        else:
            order = np.random.default_rng(self.random_state).permutation(len(y))
            order = order[np.argsort(y[order], kind="stable")] if self.stratify else order
            fold[order] = deal_folds(labels[order], count)
        used = int(np.searchsorted(np.bincount(fold).cumsum(), ENOUGH_ROWS)) + 1
        splits = [
            (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)[:used]
        ]
        some = f"{used} of " if used < count else ""
        description = "each row left out in turn" if count == len(y) else f"{count} {kind}"
        return Folds(splits, some + description, labels, unit)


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


def _times(values: Any) -> Ints:
    codes = _codes("time", values)
    if pd.api.types.infer_dtype(np.asarray(values)) in ("string", "mixed", "mixed-integer"):
        raise InputError("time must hold numbers or dates: text has no order in time.")
    return codes


def _codes(name: str, values: Any) -> Ints:
    """Number the distinct values in sorted order."""
    codes = pd.factorize(np.asarray(values), sort=True)[0]
    if codes.min() < 0:
        raise InputError(f"{name} is missing in {(codes < 0).sum()} of the {len(codes)} rows.")
    if codes.max() == 0:
        raise InputError(f"{name} must have at least two distinct values to make folds.")
    return codes
