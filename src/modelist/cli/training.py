"""Read the rows that a command learns from, and say how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from modelist.cli.output import tell
from modelist.cli.rows import RowOptions
from modelist.common.errors import InputError, check_choice, quoted
from modelist.data.columns import fold
from modelist.data.weights import WEIGHTINGS
from modelist.estimators.methods import CLASSES, FAMILY_CHOICES
from modelist.reading.cells.kinds import Known
from modelist.reading.options import ReadOptions
from modelist.reading.table import TableFile, open_table

NUMBERS, LEVELS = Known("number"), Known("factor")


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: "pd.Series[Any]"
    notes: list[str]
    family: str = "auto"
    roles: dict[str, Any] = field(default_factory=dict)
    """The estimators' arguments that name a column of X."""
    weights: "pd.Series[float] | None" = None
    folding: dict[str, Any] = field(default_factory=dict)
    """The arguments with which `compare` and `diagnose` make folds."""


def read_examples(
    data: str,
    target: str,
    options: ReadOptions,
    drop: Sequence[str] | None,
    factors: Sequence[str] | None,
    rows: RowOptions,
    classify: bool,
    grouped: bool,
) -> Examples:
    """Read a whole table. A time is a predictor unless it is dropped, and a weight never is.

    Unless the method can `classify`, 0 and 1 stay numbers. Unless it is `grouped`, by a random
    effect, a group only makes the folds.
    """
    check_choice("--weighting", rows.weighting, WEIGHTINGS)
    family = check_choice("--family", rows.family or "auto", FAMILY_CHOICES)
    dropped = [*(drop or ()), *filter(None, [None if grouped else rows.group])]
    named = {"exposure": rows.exposure, "trials": rows.trials}
    if rows.group and fold(rows.group) not in map(fold, dropped):
        named["random_effect"] = rows.group
    jobs = [fold(name) for name in (target, named.get("random_effect")) if name]
    levels = [name for name in factors or () if fold(name) not in jobs]
    if fold(target) in map(fold, factors or ()) and family == "auto":
        family = CLASSES
    with open_table(data, replace(options, drop=dropped, factors=levels)) as table:
        target = table.name(target)
        roles = {role: table.name(name) for role, name in named.items() if name}
        weights = table.name(rows.weights) if rows.weights else None
        wanted = _wanted(target, roles, weights)
        may_be_classes = family == "auto" and not (rows.exposure or rows.trials)
        if family == CLASSES or may_be_classes:
            wanted[target] = None
        frame = table.read(wanted, others=True)
        if wanted[target] is None:
            frame[target], family = _settle(frame[target], table, family, classify)
        if len(frame.columns) == 1 + bool(weights):
            raise InputError(f"{table.label} has no column to predict {target!r} from.")
        if dropped:
            table.notes.add(f"Left out {quoted(dropped)}, as asked.")
        present = frame[target].notna()
        folding: dict[str, Any] = {"folds": rows.folds, "time": rows.in_order or None}
        group = None if "random_effect" in roles else rows.group
        for key, name, known in [("groups", group, LEVELS), ("time", rows.time, None)]:
            if name:
                folding[key] = table.read({name: known})[name][present]
        given = checked_weights(frame.pop(weights)[present]) if weights else None
        examples = split_target(frame, target, table)
    if family == CLASSES:
        examples = _as_classes(examples)
    return replace(examples, family=family, roles=roles, weights=given, folding=folding)


def _wanted(target: str, roles: dict[str, str], weights: str | None) -> dict[str, Known | None]:
    names = [target, *roles.values(), *filter(None, [weights])]
    if twice := {name for name in names if names.count(name) > 1}:
        raise InputError(f"The column {quoted(twice)} is given two jobs; it can have only one.")
    return {name: LEVELS if name == roles.get("random_effect") else NUMBERS for name in names}


def _settle(
    y: "pd.Series[Any]", table: TableFile, family: str, classify: bool
) -> tuple["pd.Series[Any]", str]:
    """The target as classes or as numbers, and the family that says which."""
    name, truths = str(y.name), y.dtype.kind == "b"
    if y.dtype.kind == "O":
        return y, CLASSES
    if family != CLASSES and not (classify and (truths or set(y.dropna()) == {0, 1})):
        return y if y.dtype.kind == "f" else table.read({name: NUMBERS})[name], family
    if y.dtype.kind == "f" and (y.dropna() % 1 == 0).all() and y.abs().max() < 2**53:
        return y.astype("Int64"), CLASSES
    written = table.read({name: LEVELS})[name].astype(object).where(y.notna())
    # Classes keep the user's own words, such as Yes and No, in one spelling each.
    return written.groupby(y).transform("first"), CLASSES


def _as_classes(examples: Examples) -> Examples:
    y = pd.Series(examples.y.tolist(), name=examples.y.name)
    classes = sorted(set(y))
    note = f"Took {y.name!r} as {len(classes):,} classes: {quoted(classes, 8)}."
    if "NA" in classes:
        note += " If 'NA' is a missing value, pass --missing NA."
    elif y.dtype.kind == "i":
        note += " To fit it as a number, pass --family gaussian."
    return replace(examples, y=y, notes=[*examples.notes, note])


def checked_weights(weights: "pd.Series[float]") -> "pd.Series[float]":
    if wrong := int((~(weights >= 0)).sum()):
        where = _count(wrong, "row")
        raise InputError(f"The weight {weights.name!r} is missing or negative in {where}.")
    return weights.reset_index(drop=True)


def split_target(frame: pd.DataFrame, target: str, table: TableFile) -> Examples:
    """Take the target out, and drop the rows that lack it."""
    y, frame = frame[target], frame.drop(columns=target)
    present = y.notna()
    notes = [f"Read {_count(len(frame), 'row')} from {table.label}, as {table.form}."]
    notes += [*_column_notes(frame), *table.notes]
    if not present.any():
        raise InputError(f"The target {target!r} has no values.")
    if not present.all():
        notes.append(f"Dropped {_count(int((~present).sum()), 'row')} with no value of {target!r}.")
        frame, y = frame[present].reset_index(drop=True), y[present].reset_index(drop=True)
    return Examples(frame, y.astype(float) if y.dtype.kind == "b" else y, notes)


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
