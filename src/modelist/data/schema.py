"""The columns of the training table, frozen, and how later tables are matched to them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, ModelistWarning, quoted, require
from modelist.common.plain import plain
from modelist.data.axes import Scales
from modelist.data.columns import (
    MAX_MAGNITUDE,
    UNSEEN,
    Column,
    Factor,
    NameLookup,
    Number,
    learn_column,
)
from modelist.data.frames import Frame, Labels

MAX_COLUMNS = 5_000


@plain("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    """The columns in use, in the user's order, and why each of the others is left out."""

    input_names: tuple[str, ...]
    named: bool  # whether the names are the user's own, rather than x0, x1, ...
    columns: tuple[Column, ...]
    left_out: dict[str, str]

    def __post_init__(self) -> None:
        names = sorted([*self.names, *self.left_out])
        require(names == sorted(set(self.input_names)) == sorted(self.input_names), "schema")
        require(len(names) <= MAX_COLUMNS, "schema")

    @property
    def names(self) -> list[str]:
        """The names of the columns in use."""
        return [column.name for column in self.columns]

    @cached_property
    def scales(self) -> Scales:
        return Scales.of(self.columns)

    @cached_property
    def _only_numbers(self) -> bool:
        return all(isinstance(column, Number) and column.kind != "date" for column in self.columns)

    def locate(self, frame: Frame, names: Iterable[str]) -> list[int]:
        """Where columns are in a later frame: by name if both have names, else by position."""
        if self.named and frame.named:
            return self._locate_by_name(frame, list(names))
        if len(frame.names) != len(self.input_names):
            raise InputError(
                f"X has {len(frame.names)} features, but modelist is expecting "
                f"{len(self.input_names)} features as input."
            )
        position = {name: place for place, name in enumerate(self.input_names)}
        return [position[name] for name in names]

    def _locate_by_name(self, frame: Frame, names: list[str]) -> list[int]:
        position = {name: place for place, name in enumerate(frame.names)}
        if not all(name in position for name in names):
            # A loose match must be the only one, from the model's side as well as the frame's.
            theirs, ours = NameLookup(frame.names), NameLookup(self.input_names)
            for own, name in enumerate(self.input_names):
                place = theirs.find(name)
                if place is not None and ours.find(frame.names[place]) == own:
                    position[name] = place
        if absent := [name for name in names if name not in position]:
            raise InputError(
                f"The data lack the model's column {quoted(absent)}; "
                f"they have {quoted(frame.names)}."
            )
        return [position[name] for name in names]

    def encode(self, frame: Frame, warn: bool = True) -> Floats:
        """The frame as numbers and level codes, one row for each column in use."""
        places = self.locate(frame, self.names)
        values = frame.plain_numbers(places) if self._only_numbers else None
        if values is not None and not (np.abs(values) > MAX_MAGNITUDE).any():
            return values
        values = np.empty((len(self.columns), frame.n_rows))
        for encoded, column, place in zip(values, self.columns, places, strict=True):
            cells = frame.cells(place, as_labels=isinstance(column, Factor))
            encoded[:] = column.encode(cells)
            if warn and isinstance(column, Factor) and (encoded == UNSEEN).any():
                assert isinstance(cells, Labels)
                new = [cells.labels[code] for code in np.unique(cells.codes[encoded == UNSEEN])]
                warnings.warn(
                    f"Column {column.name!r} has a level not seen at fit: {quoted(new)}. "
                    "Those rows get the average of the known levels.",
                    ModelistWarning,
                    stacklevel=4,
                )
        return values


def find_columns(names: Iterable[str], wanted: object, option: str) -> list[int]:
    """The positions of the columns that an option lists, by name or by position."""
    names = list(names)
    if wanted is None:
        return []
    listed = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    lookup = NameLookup(names)
    positions = []
    for entry in listed:
        place = lookup.find(str(entry))
        if place is None and isinstance(entry, Integral) and not isinstance(entry, bool):
            place = int(entry) if 0 <= int(entry) < len(names) else None
        if place is None:
            raise InputError(f"{option} names {entry!r}, but the columns are {quoted(names)}.")
        positions.append(place)
    return positions


def learn_schema(frame: Frame, weights: Floats, factors: object = None) -> Schema:
    """Learn every column. Those in `factors` are factors even if they hold numbers."""
    if len(frame.names) > MAX_COLUMNS:
        raise InputError(f"X has {len(frame.names):,} columns; the limit is {MAX_COLUMNS:,}.")
    declared = set(find_columns(frame.names, factors, "factors"))
    learnt = {
        name: learn_column(name, frame.cells(place, as_labels=place in declared), weights)
        for place, name in enumerate(frame.names)
    }
    return Schema(
        input_names=tuple(frame.names),
        named=frame.named,
        columns=tuple(column for column in learnt.values() if not isinstance(column, str)),
        left_out={name: why for name, why in learnt.items() if isinstance(why, str)},
    )
