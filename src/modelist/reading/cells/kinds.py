"""Decide whether a column holds numbers, dates, truth values or levels, and read it as that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.errors import InputError
from modelist.reading.cells import measures
from modelist.reading.cells.dates import looks_like_date
from modelist.reading.cells.factors import merge_spellings, read_factor
from modelist.reading.cells.measures import Clues, Kind, Measures, StrayWordError
from modelist.reading.cells.numbers import UNSAVED
from modelist.reading.cells.texts import Texts
from modelist.reading.cells.units import share_a_unit
from modelist.reading.grid import RawColumn, as_text, brief, empty_as_null, is_text, matches
from modelist.reading.options import DECIMAL_MARKS, ReadOptions

_VOTERS = 500
_MOST_LEVELS = 10_000
_DURATION = r"^(-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(\.\d+)?$|^PT\d+H\d+M[\d.]+S$"
_TIME_OF_DAY = r"^([01]?\d|2[0-3]):|^24:00:00"

Reading = Measures | pd.api.extensions.ExtensionArray


class Known(NamedTuple):
    """What a column is known to be, from a fitted model or from the user."""

    kind: str  # "number", "boolean", "date" or "factor"
    levels: Sequence[str] = ()


def read_column(column: RawColumn, known: Known | None, options: ReadOptions) -> Reading:
    if column.stored is not None and UNSAVED not in options.missing:
        for row in np.flatnonzero(matches(column.cells, f"^{UNSAVED}$")):
            raise InputError(
                f"{column.cite(row)}: a formula with no saved value. Open and save the workbook in "
                f"a spreadsheet, or pass --missing {UNSAVED!r} to read such cells as missing."
            )
    if pa.types.is_dictionary(column.cells.type):  # stored as a factor
        if known is None and not options.missing:
            return pd.Categorical(column.cells.to_pandas()).remove_unused_categories()
        column, known = column._replace(cells=as_text(column.cells)), known or Known("factor")
    if known is None:
        return _read_unknown(column, options)
    if known.kind == "factor":
        return read_factor(Texts.of(column.cells), known.levels, options)
    kind: Kind = "date" if known.kind == "date" else "number"
    if plain := measures.read_plain(column, kind, options):
        return plain
    texts = Texts.of(column.cells)
    other = _truths_or_days(texts, options, is_number=True) if kind == "number" else None
    return measures.read_spelt(column, texts, kind, options) if other is None else other


def _read_unknown(column: RawColumn, options: ReadOptions) -> Reading:
    cells = column.cells
    if cells.null_count == len(cells):
        return read_column(column, Known("number"), options)
    if pa.types.is_boolean(cells.type):
        return pd.arrays.BooleanArray(np.array(cells.fill_null(False)), np.array(cells.is_null()))
    for kind in measures.KINDS:
        if plain := measures.read_plain(column, kind, options):
            return _or_compact_dates(plain, column, options)
    if _is_free_text(column, options):
        return pd.arrays.ArrowStringArray(empty_as_null(pc.utf8_trim_whitespace(cells)))
    texts = Texts.of(column.cells)
    if (other := _truths_or_days(texts, options, is_number=False)) is not None:
        return other
    stored: Kind = "date" if pa.types.is_temporal(cells.type) else "number"
    voted = _vote(texts, options) if is_text(cells) else stored
    if voted is None:
        return merge_spellings(texts.as_factor(texts.among(["", *options.missing])))
    try:
        return _or_compact_dates(
            measures.read_spelt(column, texts, voted, options), column, options
        )
    except StrayWordError as error:
        name = brief(column.name)
        raise InputError(f"{error} If the column is text, pass --factor {name}.") from None


def labels_rows(column: RawColumn, options: ReadOptions) -> bool:
    """Whether a column holds row numbers, or a text of its own for each row."""
    labels = as_text(column.cells[:10_000]).to_pandas().str.strip()
    is_counted = bool(labels.str.fullmatch(r"\d{1,7}").all())
    with suppress(InputError):
        if not is_counted and isinstance(read_column(column, None, options), Measures):
            return False
    return is_counted or bool(labels.is_unique)


def as_array(reading: Reading, convention: str | None) -> Any:
    if not isinstance(reading, Measures):
        return reading
    values = reading.values(convention)
    if reading.clues.kind == "number":
        return np.require(values, requirements="W")  # a view of Arrow's memory is read-only
    return np.round(values).astype("datetime64[us]")


def _is_free_text(column: RawColumn, options: ReadOptions) -> bool:
    """Whether a column has too many texts to be a factor, so that sorting them would be wasted."""
    if len(column.cells) <= _MOST_LEVELS or not is_text(column.cells):
        return False
    first = Texts.of(column.cells[: 2 * _MOST_LEVELS])
    is_timed = matches(first.distinct[:10], _DURATION).any()
    return len(first.distinct) > _MOST_LEVELS and not is_timed and _vote(first, options) is None


def _vote(texts: Texts, options: ReadOptions) -> Kind | None:
    """The kind of at least half of the cells, or of more than half of the distinct texts."""
    present = np.flatnonzero(~texts.missing_numbers(options.missing))
    if not len(present):  # one spelling of "missing" is an empty column; several are levels
        return "number" if np.sum(~texts.among(["", *options.missing])) <= 1 else None
    voters = present[:: len(present) // _VOTERS + 1]
    sample = texts.distinct.take(voters).to_pylist()
    if not any(map(str.isdigit, "".join(sample))):
        return None
    cells = np.bincount(texts.codes)[voters]
    # Any convention has a vote, so that a wrong option is reported rather than making text.
    unsettled = replace(options, decimal=None, dates=None)
    for kind in measures.KINDS:
        readings = [
            values
            for each in ([options] if options == unsettled else [options, unsettled])
            for values in measures.readings_of(texts.distinct.take(voters), kind, each).values()
        ]
        read = ~np.isnan(readings).all(axis=0)
        if read.mean() > 0.5 or np.average(read, weights=cells) >= 0.5:
            return kind
    # These cannot be read, and are refused with a way out, rather than made into many levels.
    if np.mean([looks_like_date(text) for text in sample]) > 0.9:
        return "date"
    return "number" if share_a_unit(sample) else None


def _truths_or_days(texts: Texts, options: ReadOptions, is_number: bool) -> Reading | None:
    """Read a column that holds nothing but truth values, or nothing but durations."""
    missing = texts.missing_numbers(options.missing)
    true, false = texts.among(["true"]), texts.among(["false"])
    if not missing.all() and (true | false | missing).all():
        return pd.arrays.BooleanArray(true[texts.codes], missing[texts.codes])
    present = texts.distinct.filter(~missing)
    if not (matches(present[:1], _DURATION).any() and matches(present, _DURATION).all()):
        return None
    if not is_number and matches(present, _TIME_OF_DAY).all():
        return None
    days = np.full(len(missing), np.nan)
    days[~missing] = pd.to_timedelta(present.to_pylist(), errors="coerce") / pd.Timedelta(days=1)
    return Measures(Clues("number", frozenset(DECIMAL_MARKS)), {"": days[texts.codes]})


def _or_compact_dates(read: Measures, column: RawColumn, options: ReadOptions) -> Measures:
    """Numbers that are all dates such as 20240131 are dates."""
    values = read.values(None)
    if read.clues.kind == "number" and 19e6 < np.fmax.reduce(values[:1000]) < 21e6:
        with suppress(StrayWordError):
            return measures.read_spelt(column, Texts.of(column.cells), "date", options)
    return read
