"""The columns of the training table, frozen, and how later tables are matched to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from modelist.common import errors
from modelist.common.arrays import Floats
from modelist.common.errors import InputError, quoted, require
from modelist.common.plain import plain, require_indices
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
from modelist.data.copula import Copula
from modelist.data.ellipsoid import Ellipsoid
from modelist.data.frames import Frame, Labels

MAX_COLUMNS = 5_000
ROLES = ("exposure", "trials", "random_effect")


@plain("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    """The columns in use, in the user's order, and why each of the others is left out.

    The exposure and the trials are not among `columns`. The random effect is, as a factor.
    """

    input_names: tuple[str, ...]
    named: bool  # whether the names are the user's own, rather than x0, x1, ...
    columns: tuple[Column, ...]
    left_out: dict[str, str]
    text_names: bool = True
    exposure: str | None = None
    trials: str | None = None
    random_effect: str | None = None
    joint: Copula | None = None
    ellipsoid: Ellipsoid | None = None
    usual_size: float | None = None  # the mean exposure or trials of the training rows

    def __post_init__(self) -> None:
        names = sorted([*self.names, *self.left_out])
        require(names == sorted(set(self.input_names)) == sorted(self.input_names), "schema")
        require(len(names) <= MAX_COLUMNS, "schema")
        require({self.exposure, self.trials} <= {None, *self.left_out}, "schema")
        require(self.group is None or isinstance(self.columns[self.group], Factor), "schema")
        require(self.usual_size is None or 0 < self.usual_size <= MAX_MAGNITUDE, "schema")
        if self.joint is not None:
            self.joint.check(self.columns)
        if self.ellipsoid is not None:
            require_indices(self.ellipsoid.columns, len(self.columns), "schema")

    @property
    def names(self) -> list[str]:
        """The names of the columns in use."""
        return [column.name for column in self.columns]

    @cached_property
    def group(self) -> int | None:
        """The position of the random effect among `columns`."""
        return self.names.index(self.random_effect) if self.random_effect in self.names else None

    @cached_property
    def copula(self) -> Copula:
        """The columns' joint distribution, or if none was learnt, each one's own."""
        return self.joint or Copula.independent(self.columns)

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
        absent = self.group is not None and self._lacks_group(frame)
        names = [name for name in self.names if not (absent and name == self.random_effect)]
        places = self.locate(frame, names)
        values = frame.plain_numbers(places) if self._only_numbers else None
        if values is not None and not (np.abs(values) > MAX_MAGNITUDE).any():
            return values
        values = np.full((len(self.columns), frame.n_rows), UNSEEN)
        place_of = dict(zip(names, places, strict=True))
        for encoded, column in zip(values, self.columns, strict=True):
            if column.name not in place_of:
                continue
            cells = frame.cells(place_of[column.name], as_labels=isinstance(column, Factor))
            encoded[:] = column.encode(cells)
            if column.name == self.random_effect:
                encoded[np.isnan(encoded)] = UNSEEN
            elif warn and isinstance(column, Factor) and (encoded == UNSEEN).any():
                assert isinstance(cells, Labels)
                new = [cells.labels[code] for code in np.unique(cells.codes[encoded == UNSEEN])]
                errors.warn(
                    f"Column {column.name!r} has a level not seen at fit: {quoted(new)}. "
                    "Those rows get the average of the known levels, and a wider interval.",
                    stacklevel=5,
                )
        return values

    def _lacks_group(self, frame: Frame) -> bool:
        found = NameLookup(frame.names).find(str(self.random_effect))
        return self.named and frame.named and found is None

    def sizes(self, frame: Frame, role: str) -> Floats | None:
        """Each row's exposure or trials, if a column has that role."""
        if (name := getattr(self, role)) is None:
            return None
        cells = frame.cells(self.locate(frame, [name])[0])
        what = f"The {role} column {name!r}"
        if isinstance(cells, Labels) or cells.kind == "date":
            raise InputError(f"{what} must hold numbers, not text or dates.")
        sizes, needs = cells.values, "positive"
        fine = (sizes > 0) & (sizes <= MAX_MAGNITUDE)
        if role == "trials":
            fine, needs = fine & (sizes == np.round(sizes)), "a positive whole number"
        if not fine.all():
            row = int(fine.argmin())
            raise InputError(
                f"{what} holds {sizes[row]:g} at row {row} (counting from 0); it must be {needs}."
            )
        return sizes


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


def locate_column(schema: Schema, column: object, option: str = "column") -> int:
    """The place among the columns in use of one that the user gives by name or position."""
    name = schema.input_names[find_columns(schema.input_names, [column], option)[0]]
    if name in schema.left_out:
        raise InputError(f"The model left out {name!r}, which is {schema.left_out[name]}.")
    return schema.names.index(name)


def _find_roles(frame: Frame, roles: Mapping[str, object]) -> dict[str, str]:
    found = {}
    for role, wanted in roles.items():
        if isinstance(wanted, str) and "|" in wanted and wanted not in frame.names:
            raise InputError(f"{role} names one column, not a formula; there are no random slopes.")
        places = find_columns(frame.names, wanted, role)
        if len(places) > 1:
            raise InputError(f"{role} takes only one column; got {wanted!r}.")
        if places:
            found[role] = frame.names[places[0]]
    if len(set(found.values())) < len(found):
        raise InputError(f"One column cannot have two roles; got {found!r}.")
    if "exposure" in found and "trials" in found:
        raise InputError("Give exposure for a rate or trials for a proportion, but not both.")
    return found


def learn_schema(
    frame: Frame, weights: Floats, factors: object = None, roles: Mapping[str, object] | None = None
) -> Schema:
    """Learn every column. Those in `factors` are factors even if they hold numbers."""
    if len(frame.names) > MAX_COLUMNS:
        raise InputError(f"X has {len(frame.names):,} columns; the limit is {MAX_COLUMNS:,}.")
    declared = set(find_columns(frame.names, factors, "factors"))
    names = _find_roles(frame, roles or {})
    role_of = {name: role for role, name in names.items()}
    learnt: dict[str, Column | str] = {}
    for place, name in enumerate(frame.names):
        is_group = role_of.get(name) == "random_effect"
        if name in role_of and not is_group:
            learnt[name] = f"the {role_of[name]}"
        else:
            cells = frame.cells(place, as_labels=is_group or place in declared)
            learnt[name] = learn_column(name, cells, weights, is_group)
    return Schema(
        input_names=tuple(frame.names),
        named=frame.named,
        columns=tuple(column for column in learnt.values() if not isinstance(column, str)),
        left_out={name: why for name, why in learnt.items() if isinstance(why, str)},
        text_names=frame.text_names,
        exposure=names.get("exposure"),
        trials=names.get("trials"),
        random_effect=names.get("random_effect"),
    )
