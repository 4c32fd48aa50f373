"""Decide whether a column holds numbers, dates, truth values or levels, and read it as that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.errors import InputError
from modelist.reading.cells.dates import looks_like_date
from modelist.reading.cells.factors import merge_spellings, read_factor
from modelist.reading.cells.measures import (
    Evidence,
    Kind,
    Measures,
    StrayWordError,
    plain_measures,
    readings_of,
    spelt_measures,
)
from modelist.reading.cells.texts import Texts
from modelist.reading.cells.units import shared_unit
from modelist.reading.grid import Column, brief, is_text
from modelist.reading.options import ReadOptions

_KINDS: tuple[Kind, ...] = ("number", "date")
_VOTERS = 500
_MOST_LEVELS = 10_000

Reading = Measures | pd.api.extensions.ExtensionArray


@dataclass(frozen=True)
class Known:
    """What a column is known to be, from a fitted model or from the user."""

    kind: str  # "number", "boolean", "date" or "factor"
    levels: Sequence[str] = ()


def read_column(column: Column, known: Known | None, options: ReadOptions) -> Reading:
    if known is None:
        return _read_unknown(column, options)
    if known.kind == "factor":
        return read_factor(Texts.of(column.cells), known.levels, options)
    kind: Kind = "date" if known.kind == "date" else "number"
    if plain := plain_measures(column, kind, options):
        return plain
    texts = Texts.of(column.cells)
    truths = _truths(texts, options) if kind == "number" else None
    return spelt_measures(column, texts, kind, options) if truths is None else truths


def _read_unknown(column: Column, options: ReadOptions) -> Reading:
    cells = column.cells
    if cells.null_count == len(cells):
        return read_column(column, Known("number"), options)
    if pa.types.is_boolean(cells.type):
        return pd.arrays.BooleanArray(np.array(cells.fill_null(False)), np.array(cells.is_null()))
    for kind in _KINDS:
        if plain := plain_measures(column, kind, options):
            return _or_compact_dates(plain, column, options)
    if _is_free_text(column, options):
        texts = pc.utf8_trim_whitespace(column.cells)
        return pd.arrays.ArrowStringArray(pc.if_else(pc.equal(texts, ""), None, texts))
    texts = Texts.of(column.cells)
    if (truths := _truths(texts, options)) is not None:
        return truths
    voted = _vote(texts, options) if is_text(column.cells) else _stored_kind(column)
    if voted is None:
        return merge_spellings(texts.as_factor(texts.among(["", *options.missing])))
    try:
        return _or_compact_dates(spelt_measures(column, texts, voted, options), column, options)
    except StrayWordError as error:
        name = brief(column.name)
        raise InputError(f"{error} If the column is text, pass --factor {name}.") from None


def evidence_of(reading: Reading) -> Evidence | None:
    return reading.evidence if isinstance(reading, Measures) else None


def as_array(reading: Reading, convention: str | None) -> Any:
    if not isinstance(reading, Measures):
        return reading
    values = reading.values(convention)
    if reading.evidence.kind == "number":
        return np.require(values, requirements="W")  # a view of Arrow's memory is read-only
    return np.round(values).astype("datetime64[us]")


def _is_free_text(column: Column, options: ReadOptions) -> bool:
    """Whether a column has too many texts to be a factor, so that sorting them would be wasted."""
    if len(column.cells) <= _MOST_LEVELS or not is_text(column.cells):
        return False
    first = Texts.of(column.cells[: 2 * _MOST_LEVELS])
    return len(first.distinct) > _MOST_LEVELS and _vote(first, options) is None


def _stored_kind(column: Column) -> Kind:
    return "date" if pa.types.is_temporal(column.cells.type) else "number"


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
    for kind in _KINDS:
        readings = [
            values
            for each in ([options] if options == unsettled else [options, unsettled])
            for values in readings_of(texts.distinct.take(voters), kind, each).values()
        ]
        read = ~np.isnan(readings).all(axis=0)
        if read.mean() > 0.5 or np.average(read, weights=cells) >= 0.5:
            return kind
    # These cannot be read, and are refused with a way out, rather than made into many levels.
    if np.mean([looks_like_date(text) for text in sample]) > 0.9:
        return "date"
    return "number" if shared_unit(sample) else None


def _truths(texts: Texts, options: ReadOptions) -> Reading | None:
    missing = texts.missing_numbers(options.missing)
    true, false = texts.among(["true"]), texts.among(["false"])
    if missing.all() or not (true | false | missing).all():
        return None
    return pd.arrays.BooleanArray(true[texts.codes], missing[texts.codes])


def _or_compact_dates(measures: Measures, column: Column, options: ReadOptions) -> Measures:
    """Numbers that are all dates such as 20240131 are dates."""
    values = measures.values(None)
    if measures.evidence.kind == "number" and 19e6 < np.fmax.reduce(values[:1000]) < 21e6:
        with suppress(StrayWordError):
            return spelt_measures(column, Texts.of(column.cells), "date", options)
    return measures
