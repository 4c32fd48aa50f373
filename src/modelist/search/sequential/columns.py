"""What a stream knows of its columns, and how a batch revises that."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isnan

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, require
from modelist.common.plain import plain
from modelist.data.columns import (
    MAX_LEVELS,
    MAX_MAGNITUDE,
    UNSEEN,
    Column,
    Factor,
    Number,
    learn_column,
)
from modelist.data.copula import Copula
from modelist.data.frames import Cells, Labels, Numbers
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.search.sequential.settings import StreamSettings
from modelist.terms.codes import column_codes, orders_of

UNKNOWN, TEXT = "", "text"
FILL, LONE_FILL = 0.8, 0.7
"""The share of the basis's domain that the range so far takes up. The rest is for the next rows,
some of which will fall just outside it. A range that is known in advance takes it all, and so
does a skewed column, whose crowded end needs the finer detail that polynomials have at an edge.
More room steadies the ends but makes the low orders alike, which misleads a growing dictionary."""
_FULL = 0.9  # past this share, the range is laid out afresh
SKEWED = 0.25  # the gap between a column's range axis and its rank axis
_FEW = 30
MAX_LISTED = 1_000
_NO_WEIGHT = 1e-250  # a value that only marks a limit of the range


def is_skewed(column: Number) -> bool:
    """Whether a column's rows crowd into a small part of its range."""
    return bool(np.abs(column.rank_axis - column.range_axis).max() > SKEWED)


@plain("stream_input")
@dataclass(frozen=True, eq=False)
class StreamColumn:
    """One of the user's columns. Its rows are held as numbers, or as positions in `labels`."""

    name: str
    kind: str = UNKNOWN  # TEXT, or the kind of its numbers, from its first cell that is not missing
    labels: tuple[str, ...] = ()
    limits: tuple[float, ...] = ()  # the least and greatest number so far
    declared: tuple[float, ...] = ()  # the same, as known in advance
    learnt: Column | str = "empty"  # or why it is left out
    few_values: tuple[float, ...] = ()  # those of a numeric column that keeps repeating them

    def check(self, values: Floats) -> None:
        """Raise unless the column is sound, and could hold these values."""
        learnt = self.learnt
        require(len(self.limits) in (0, 2) and len(self.declared) in (0, 2), "column")
        require((np.abs(np.append(values, self.limits)) <= MAX_MAGNITUDE).all(), "column")
        if self.kind == TEXT:
            require(np.isin(values, np.arange(len(self.labels))).all(), "column")
        else:
            require(self.kind in (UNKNOWN, "number", "boolean", "date"), "column")
            require(self.kind != UNKNOWN or not len(values), "column")
        if isinstance(learnt, Factor):
            require(self.kind == TEXT and len(learnt.levels) <= len(self.labels), "column")
        elif isinstance(learnt, Number):
            require(self.kind == learnt.kind and self.limits, "column")

    def absorb(self, cells: Cells) -> tuple["StreamColumn", Floats]:
        """Encode some cells, and note their type and any new labels."""
        if isinstance(cells, Numbers):
            typed = self.kind == UNKNOWN and not np.isnan(cells.values).all()
            return replace(self, kind=cells.kind) if typed else self, cells.values
        codes, rows = np.unique(cells.codes, return_inverse=True)
        position = {label: place for place, label in enumerate(self.labels)}
        places = [
            position.setdefault(cells.labels[code], len(position)) if code >= 0 else np.nan
            for code in codes
        ]
        grown = len(position) > len(self.labels)
        column = replace(self, kind=TEXT, labels=tuple(position)) if grown else self
        return column, np.array(places, dtype=np.float64)[rows]

    def has_new_value(self, values: Floats) -> bool:
        """Whether a column that has kept repeating a few values now has another."""
        others = set(values.tolist()).difference(self.few_values) if self.few_values else ()
        return not all(map(isnan, others))

    def spans(self, least: float, greatest: float) -> bool:
        """Whether values between two that are not missing are known to the column as it is."""
        learnt = self.learnt
        if isinstance(learnt, str):
            return False
        low, high = self.limits if isinstance(learnt, Number) else (0, len(learnt.levels) - 1)
        return low <= least and greatest <= high

    def covers(self, values: Floats) -> bool:
        """Whether the column allows for missing cells, and spans the other values."""
        if not getattr(self.learnt, "has_missing", False):
            return False
        present = values[~np.isnan(values)]
        return not len(present) or self.spans(present.min(), present.max())

    def widened(self, values: Floats) -> "StreamColumn | None":
        """The column with its range axis drawn out to these values, if it has the room.

        Earlier rows keep their places on that axis, so the sums over them still hold.
        """
        learnt = self.learnt
        if not isinstance(learnt, Number) or len(learnt.knots) < 2 or np.isnan(values).any():
            return None
        ends, inner, knots, axis = [0, -1], [1, -2], learnt.knots.copy(), learnt.range_axis
        limits = min(learnt.low, float(values.min())), max(learnt.high, float(values.max()))
        shifts = np.zeros(len(knots))
        gaps = (limits - knots[ends]) / (knots[ends] - knots[inner])
        shifts[ends], knots[ends] = gaps * (axis[ends] - axis[inner]), limits
        if np.abs(axis + shifts).max() > _FULL:
            return None
        wider = replace(
            learnt, knots=knots, range_axis=axis + shifts, rank_axis=learnt.rank_axis + shifts
        )
        return replace(self, limits=limits, learnt=wider)

    def relearnt(self, values: Floats, weights: Floats, fill: float) -> "StreamColumn":
        """Learn the column again from rows that stand for the stream. No range or level is lost."""
        learn = self._as_factor if self.kind == TEXT else partial(self._as_number, fill=fill)
        column = learn(values, weights)
        if getattr(self.learnt, "has_missing", False) and not isinstance(column.learnt, str):
            return replace(column, learnt=replace(column.learnt, has_missing=True))
        return column

    def _as_number(self, values: Floats, weights: Floats, fill: float) -> "StreamColumn":
        cells = Numbers(np.append(values, self.limits), self.kind)
        learnt = learn_column(self.name, cells, np.append(weights, [_NO_WEIGHT] * len(self.limits)))
        present = cells.values[~np.isnan(cells.values)]
        limits = (float(present.min()), float(present.max())) if len(present) else ()
        if isinstance(learnt, Number) and limits != self.declared and not is_skewed(learnt):
            axes = fill * learnt.range_axis, fill * learnt.rank_axis
            learnt = replace(learnt, range_axis=axes[0], rank_axis=axes[1])
        distinct = np.union1d(present, self.few_values)
        few = tuple(distinct.tolist()) if len(distinct) <= min(_FEW, len(present) / 2) else ()
        return replace(self, limits=limits, learnt=learnt, few_values=few)

    def _as_factor(self, values: Floats, weights: Floats) -> "StreamColumn":
        codes = np.nan_to_num(values, nan=-1).astype(np.int64)
        learnt = learn_column(self.name, Labels(codes, list(self.labels)), weights)
        present = codes >= 0
        if isinstance(learnt, str) and (learnt != "constant" or len(self.labels) == 1):
            return replace(self, learnt=learnt)
        if len(self.labels) > MAX_LEVELS:
            raise InputError(f"Column {self.name!r} has passed the limit of {MAX_LEVELS:,} levels.")
        mass = np.bincount(codes[present], weights[present], len(self.labels))
        factor = Factor(self.name, self.labels, mass / mass.sum(), not present.all())
        return replace(self, learnt=factor)


@plain("stream_inputs")
@dataclass(frozen=True, eq=False)
class StreamColumns:
    """All of the user's columns, whether in use or left out, and the atoms that they allow."""

    columns: tuple[StreamColumn, ...]
    named: bool
    text_names: bool
    settings: StreamSettings
    joint: Copula | None = None  # learnt once a column has gaps, whose atoms then depend on it

    @cached_property
    def used(self) -> Ints:
        """The positions of the columns in use."""
        return np.flatnonzero([not isinstance(column.learnt, str) for column in self.columns])

    @cached_property
    def schema(self) -> Schema:
        return Schema(
            tuple(column.name for column in self.columns),
            self.named,
            tuple(c.learnt for c in self.columns if not isinstance(c.learnt, str)),
            {c.name: c.learnt for c in self.columns if isinstance(c.learnt, str)},
            self.text_names,
            joint=self.joint,
        )

    @cached_property
    def is_listed(self) -> bool:
        """Whether the dictionary is listed whole, rather than grown from the working sets."""
        if self.settings.dictionary != "auto":
            return self.settings.dictionary == "listed"
        return [type(column) for column in self.schema.columns] == [Number]

    @cached_property
    def codes(self) -> Ints:
        """Every function of one column, in rising order. A code names the user's column, in use
        or not, so that it stays valid when the schema is revised.
        """
        runs: list[Ints] = [np.zeros(0, dtype=np.int64)]
        by_rank, most = self.settings.scale and not self.is_listed, self.settings.max_order
        for place, column in zip(self.used.tolist(), self.schema.columns, strict=True):
            # k values tell apart only k - 1 functions; more would just wiggle between them.
            highest = min(most, (len(self.columns[place].few_values) or most + 1) - 1)
            ranked = by_rank and isinstance(column, Number) and is_skewed(column)
            runs.append(column_codes(place, column, highest, bool(ranked)))
        codes = np.concatenate(runs)
        if self.is_listed and len(codes) > MAX_LISTED:
            raise InputError(
                f"The dictionary has {len(codes):,} atoms, and at most {MAX_LISTED:,} can be "
                "listed whole. Lower max_order, or use dictionary='grown'."
            )
        return codes

    @cached_property
    def simple(self) -> tuple[Ints, Ints]:
        """The codes of the first order, and those of the second and third."""
        orders = orders_of(self.codes)
        return self.codes[orders == 1], self.codes[(orders == 2) | (orders == 3)]

    def table(self, values: Floats) -> Table:
        """Rows of every input column, as the schema sees them."""
        encoded = values[self.used]
        for codes, column in zip(encoded, self.schema.columns, strict=True):
            if isinstance(column, Factor):
                codes[codes >= len(column.levels)] = UNSEEN
        return Table(self.schema, encoded)

    def with_columns(self, columns: list[StreamColumn]) -> "StreamColumns":
        """These inputs, with what they have cached, unless a column has changed."""
        return self if tuple(columns) == self.columns else replace(self, columns=tuple(columns))

    def with_joint(self, values: Floats, weights: Floats) -> "StreamColumns":
        """Learn how the columns vary together, if any has gaps."""
        if not any(column.has_missing for column in self.schema.columns):
            return self
        encoded = self.table(values).values
        return replace(self, joint=Copula.learn(self.schema.columns, encoded, weights))

    def pruned(self, values: Floats) -> tuple["StreamColumns", Floats]:
        """Forget the labels of left-out columns that no kept row has, or identifiers pile up."""
        columns = list(self.columns)
        for place, column in enumerate(columns):
            if isinstance(column.learnt, str) and len(column.labels) > values.shape[1]:
                present = ~np.isnan(values[place])
                codes, renumbered = np.unique(values[place, present], return_inverse=True)
                values = values.copy()
                values[place, present] = renumbered
                columns[place] = replace(column, labels=tuple(column.labels[int(c)] for c in codes))
        return self.with_columns(columns), values
