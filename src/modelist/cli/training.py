"""Read the rows that a command learns from, and say how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from modelist.cli.folds import FoldOptions
from modelist.cli.output import tell
from modelist.common.errors import InputError, quoted
from modelist.reading.cells.kinds import Known
from modelist.reading.options import ReadOptions
from modelist.reading.table import TableFile, open_table

NUMBERS, LEVELS = Known("number"), Known("factor")


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: "pd.Series[float]"
    notes: list[str]
    folding: dict[str, Any] = field(default_factory=dict)
    """The arguments with which `compare` and `diagnose` make folds."""


def read_examples(
    data: str,
    target: str,
    options: ReadOptions,
    drop: Sequence[str] | None,
    factors: Sequence[str] | None,
    folds: FoldOptions,
) -> Examples:
    """Read a whole table. A group is never a predictor; a time is one unless it is dropped."""
    dropped = [*(drop or ()), *filter(None, [folds.group])]
    with open_table(data, replace(options, drop=dropped, factors=factors or ())) as table:
        target = table.name(target)
        frame = table.read({target: NUMBERS}, others=True)
        if len(frame.columns) == 1:
            raise InputError(f"{table.label} has no column to predict {target!r} from.")
        if dropped:
            table.notes.add(f"Left out {quoted(dropped)}, as asked.")
        folding: dict[str, Any] = {"folds": folds.folds, "time": folds.in_order or None}
        for key, name, known in [("groups", folds.group, LEVELS), ("time", folds.time, None)]:
            if name:
                folding[key] = table.read({name: known})[name][frame[target].notna()]
        return replace(split_target(frame, target, table), folding=folding)


def split_target(frame: pd.DataFrame, target: str, table: TableFile) -> Examples:
    """Take the target out, and drop the rows that lack it."""
    y, frame = frame[target].astype(float), frame.drop(columns=target)
    present = y.notna()
    notes = [f"Read {_count(len(frame), 'row')} from {table.label}, as {table.form}."]
    notes += [*_column_notes(frame), *table.notes]
    if not present.any():
        raise InputError(f"The target {target!r} has no values.")
    if not present.all():
        notes.append(f"Dropped {_count(int((~present).sum()), 'row')} with no value of {target!r}.")
        frame, y = frame[present].reset_index(drop=True), y[present].reset_index(drop=True)
    return Examples(frame, y, notes)


def tell_notes(examples: Examples) -> None:
    tell("\n".join(examples.notes))


def _column_notes(X: pd.DataFrame) -> list[str]:
    names = {
        "Numbers": X.select_dtypes("number").columns,
        "Dates": X.select_dtypes("datetime").columns,
        "True or false": X.select_dtypes("boolean").columns,
        "Factors": X.select_dtypes(["category", "string"]).columns,
        "With missing cells": X.columns[X.isna().any()],
    }
    return [
        f"{kind}: {quoted(columns, most=8)}." for kind, columns in names.items() if len(columns)
    ]


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
