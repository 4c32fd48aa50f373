"""Which of a table's columns to read, under what names, and what is known of each."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from modelist.common.errors import InputError
from modelist.reading.cells.kinds import Known, evidence_of, read_column
from modelist.reading.grid import Block, Notes, brief, is_empty
from modelist.reading.names import Names
from modelist.reading.options import ReadOptions

if TYPE_CHECKING:
    from modelist.data.schema import Schema


class Pick(NamedTuple):
    name: str
    known: Known | None


Picks = dict[int, Pick]
"""The columns to read, by their places in the table."""


def pick_named(names: Names, wanted: Mapping[str, Known | None]) -> Picks:
    picks: Picks = {}
    for name, known in wanted.items():
        if (place := names.place(name)) in picks:
            raise InputError(
                f"its column {brief(names.all[place])} cannot be both "
                f"{brief(picks[place].name)} and {brief(name)}."
            )
        picks[place] = Pick(name, known)
    return picks


def model_columns(
    schema: "Schema", names: Names, apart: Collection[str] = (), left_out: bool = False
) -> dict[str, Known | None]:
    """The columns that a model uses, each as it was at fit, and if asked those that it left out.

    A model that was fitted on an array takes all columns but those set `apart`, in order.
    """
    known: dict[str, Known | None] = {
        column.name: Known(getattr(column, "kind", "factor"), getattr(column, "levels", ()))
        for column in schema.columns
    }
    known |= {name: Known("number") for name in (schema.exposure, schema.trials) if name}
    if schema.named:
        if schema.random_effect and not names.has(schema.random_effect):
            known.pop(schema.random_effect, None)  # every row is then of a new group
        unused = (name for name in schema.left_out if left_out and name not in known)
        return known | {name: None for name in unused if names.has(name)}
    if all(map(names.has, schema.input_names)):
        return {name: known.get(name) for name in schema.input_names}
    taken = names.unnamed | {names.place(name) for name in apart}
    given = [name for place, name in enumerate(names.all) if place not in taken]
    if len(given) != len(schema.input_names):
        raise InputError(
            f"it has {len(given)} columns, but the model was fitted on {len(schema.input_names)} "
            "that had no names. Give just those, in order, or name them x0, x1 and so on."
        )
    return {name: known.get(own) for name, own in zip(given, schema.input_names, strict=True)}


def pick_others(
    names: Names, block: Block, taken: Picks, options: ReadOptions, notes: Notes
) -> Picks:
    """Every other column that holds data and is not dropped."""
    dropped = {place for name in options.drop for place in names.places(name)}
    factors = {names.place(name) for name in options.factors}
    for place in (dropped | factors) & taken.keys():
        name = brief(names.all[place])
        raise InputError(
            f"column {name} has a job of its own, so --drop or --factor cannot name it."
        )
    blank = blank_places(block, names.unnamed)
    places = [place for place in range(len(names.all)) if place not in blank]
    labels = names.unnamed - factors - taken.keys()
    while places and places[0] in labels and _labels_rows(block, places[0], options):
        notes.add(f"Left out column {places.pop(0) + 1}, which has no name and labels the rows.")
    wanted = {
        names.all[place]: Known("factor") if place in factors else None
        for place in places
        if place not in dropped and place not in taken
    }
    return pick_named(names, wanted)


def blank_places(block: Block, places: Collection[int]) -> set[int]:
    return {place for place in places if is_empty(block.table.column(place)).all()}


def _labels_rows(block: Block, place: int, options: ReadOptions) -> bool:
    """Whether a column holds row numbers, or a text of its own for each row."""
    labels = block.table.column(place)[:10_000].cast("string").to_pandas().str.strip()
    if labels.str.fullmatch(r"\d{1,7}").all():
        return True
    with suppress(InputError):
        if evidence_of(read_column(block.column(place, ""), None, options)):
            return False
    return bool(labels.is_unique)
