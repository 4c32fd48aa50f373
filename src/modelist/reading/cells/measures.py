"""Columns of numbers or dates, under each convention that they could be written in.

Most cells mean the same under every convention that can read them. Those that do not, such as
1,234 or 03/04/2025, follow their column, or else the rest of the table, or else the user.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.arrays import Floats
from modelist.common.errors import InputError
from modelist.reading.cells.dates import (
    date_readings,
    looks_like_date,
    plain_dates,
    refuse_half_converted,
)
from modelist.reading.cells.numbers import cast_numbers, number_readings, shows_mark
from modelist.reading.cells.texts import Texts
from modelist.reading.cells.units import refuse_mixed_signs, unit_of, without_units
from modelist.reading.grid import Cells, RawColumn, brief, is_text
from modelist.reading.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions

Kind = Literal["number", "date"]
KINDS: tuple[Kind, ...] = ("number", "date")

_CONVENTIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS}
_CHOICES = {
    "number": "which could be a fraction or thousands. Pass --decimal . or --decimal , to say "
    "which is the decimal mark",
    "date": "whose day and month could be in either order. Pass --dates dmy, --dates mdy or "
    "--dates ymd",
}


class Clues(NamedTuple):
    """What the cells of a column say about the convention that they follow."""

    kind: Kind
    fits: frozenset[str]  # the conventions that can read every cell
    doubts: Mapping[bool, str] = {}  # the first cells that depend on it: with a comma, and without

    def plus(self, later: "Clues") -> "Clues":
        return Clues(self.kind, self.fits & later.fits, {**later.doubts, **self.doubts})

    def convention(self, table: Iterable["Clues"], trusts_points: bool) -> str | None:
        """The convention to follow, or None if it makes no difference."""
        if not self.doubts:
            return None
        shared = self.fits.intersection(*(other.fits for other in table if other.kind == self.kind))
        for fits in (self.fits, shared):
            if len(fits) == 1:
                return next(iter(fits))
        if trusts_points and "." in self.fits and True not in self.doubts:
            return "."
        raise InputError(f"{self.doubts[max(self.doubts)]}, {_CHOICES[self.kind]}.")


class Measures(NamedTuple):
    clues: Clues
    readings: dict[str, Floats]

    def values(self, convention: str | None) -> Floats:
        values = self.readings.get(convention or "", next(iter(self.readings.values())))
        for other in self.readings.values():
            values = values if other is values else np.where(np.isnan(values), other, values)
        return values


def read_plain(column: RawColumn, kind: Kind, options: ReadOptions) -> Measures | None:
    """Read a column quickly if it is stored as its kind, or written as a program would."""
    cells, fits = column.cells, frozenset(_CONVENTIONS[kind])
    values = None
    if not is_text(cells):
        if pa.types.is_temporal(cells.type) == (kind == "date"):
            values = plain_dates(cells) if kind == "date" else _floats(cells)
    elif kind == "date":
        values = plain_dates(cells)
    elif options.decimal != "," and column.stored is None:
        if shows_mark(cells, "."):
            values, fits = cast_numbers(cells), frozenset(".")
        elif (whole := cast_numbers(cells)) is not None:
            values = None if pc.any(pc.match_substring(cells, ".")).as_py() else whole
    if values is None or np.isinf(values).any():
        return None
    if options.missing:
        values = np.where(np.isin(values, _missing_codes(kind, options)), np.nan, values)
    return Measures(Clues(kind, fits), {"": values})


def readings_of(distinct: Cells, kind: Kind, options: ReadOptions) -> dict[str, Floats]:
    if kind == "date":
        return date_readings(distinct, [options.dates] if options.dates else DATE_ORDERS)
    marks = [options.decimal] if options.decimal else DECIMAL_MARKS
    return number_readings(without_units(distinct, options.units), marks)


def read_spelt(column: RawColumn, texts: Texts, kind: Kind, options: ReadOptions) -> Measures:
    """Read a column whatever its spelling, and refuse a stray word."""
    readings = readings_of(texts.distinct, kind, options)
    stack = np.array([values[texts.codes] for values in readings.values()])
    if kind == "number" and column.stored is not None:
        stack[:, column.stored] = _floats(column.cells.filter(column.stored))
    missing = texts.missing_numbers(options.missing)[texts.codes]
    if options.missing:
        missing |= np.isin(stack, _missing_codes(kind, options)).any(axis=0)
    stack[:, missing] = np.nan
    readable = np.isfinite(stack) | missing
    if not (read := readable.any(axis=0)).all():
        is_all_words = np.isnan(stack).all() and len(np.unique(texts.codes[~read])) > 1
        raise _stray_word(column, int(np.argmin(read)), kind, is_all_words)
    if kind == "number":
        bare = without_units(texts.distinct, options.units)
        refuse_mixed_signs(column, bare, texts.codes, np.fmin.reduce(stack))
    elif is_text(column.cells):
        refuse_half_converted(column)
    fits = frozenset(name for name, cells in zip(readings, readable, strict=True) if cells.all())
    doubtful = np.fmax.reduce(stack) > np.fmin.reduce(stack)
    has_comma = np.abs(stack[0]) > np.abs(stack[-1]) if kind == "number" else doubtful
    doubts = {
        comma: column.cite(rows.argmax())
        for comma in (False, True)
        if (rows := doubtful & (has_comma == comma)).any()
    }
    return Measures(Clues(kind, fits, doubts), dict(zip(readings, stack, strict=True)))


def _missing_codes(kind: Kind, options: ReadOptions) -> Floats:
    """The values of the user's words for "missing", so that -999 also stands for -999.0."""
    readings = readings_of(pa.array(options.missing, pa.string()), kind, options)
    return Measures(Clues(kind, frozenset()), readings).values(None)


def _floats(cells: Cells) -> Floats:
    return np.asarray(cells.cast(pa.float64(), safe=False))


def _stray_word(column: RawColumn, row: int, kind: Kind, is_all_words: bool) -> InputError:
    cell, where = str(column.cells[row].as_py()).strip(), column.cite(row)
    if kind == "number" and (unit := unit_of(cell)):
        return StrayWordError(f"{where}. If all its numbers are in {unit!r}, pass --unit {unit!r}.")
    if kind == "date" and looks_like_date(cell):
        return StrayWordError(
            f"{where}, a date that cannot be read as it stands. Write it as 2024-01-31, "
            "or pass --dates mdy if it is a month and a year."
        )
    if is_all_words:
        return StrayWordError(f"{where}, and no {kind}s at all, but it must hold them.")
    wanted = "a date" if kind == "date" else "a finite number"
    return StrayWordError(
        f"{where}, which is not {wanted}. Pass --missing {brief(cell)} to read it as a "
        f"missing value, or --skip {column.lines[row]} to leave that line out."
    )


class StrayWordError(InputError):
    """A column of numbers or dates holds something else."""
