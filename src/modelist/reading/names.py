"""The names of a table's columns, and how a name that someone typed finds its column."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from modelist.common.errors import InputError, quoted
from modelist.reading.cells.texts import tidy
from modelist.reading.grid import brief

_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")  # as pandas and readr write it back


class Names:
    def __init__(self, header: Sequence[str], layout_notes: Sequence[str]) -> None:
        self._layout_notes = layout_notes  # the wrong sheet or line may be why a name is absent
        written = [tidy(cell) for cell in header]
        self.unnamed = {place for place, name in enumerate(written) if _NO_NAME.fullmatch(name)}
        self.all = [
            f"column {place + 1}" if place in self.unnamed else name
            for place, name in enumerate(written)
        ]
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self.all):
            self._places.setdefault(name.casefold(), []).append(place)

    def has(self, typed: str) -> bool:
        return tidy(typed).casefold() in self._places

    def places(self, typed: str) -> list[int]:
        """Where the name stands. Letter case counts only between names such as T and t."""
        name = tidy(typed)
        alike = self._places.get(name.casefold(), [])
        exact = [place for place in alike if self.all[place] == name]
        if not alike:
            message = [f"it has no column {brief(typed)}.", self._hint(name), *self._layout_notes]
            raise InputError(" ".join(message))
        return exact or alike

    def place(self, typed: str) -> int:
        first, *others = self.places(typed)
        if others:
            raise InputError(
                f"columns {first + 1} and {others[0] + 1} are both named {brief(typed)}. "
                "Rename one of them."
            )
        return first

    def _hint(self, name: str) -> str:
        named = [each[:60] for place, each in enumerate(self.all) if place not in self.unnamed]
        close = get_close_matches(name[:60], named, n=1)
        return f"{f'Did you mean {close[0]!r}? ' if close else ''}It has {quoted(named)}."
