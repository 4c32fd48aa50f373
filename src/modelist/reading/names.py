"""The names of a table's columns, and how a name that someone typed finds its column."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import count

from modelist.common.errors import InputError, quoted
from modelist.reading.cells.texts import tidy
from modelist.reading.grid import brief

_NO_NAME = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+)?")  # as pandas and readr write it back


class Names:
    def __init__(self, header: Sequence[str], layout_notes: Sequence[str]) -> None:
        self._layout_notes = layout_notes  # the wrong sheet or line may be why a name is absent
        self.all = [tidy(cell) for cell in header]
        self.unnamed = {place for place, name in enumerate(self.all) if _NO_NAME.fullmatch(name)}
        self._places: dict[str, list[int]] = {}
        for place in range(len(self.all)):
            self.all[place] = f"column {place + 1}" if place in self.unnamed else self.all[place]
            self._places.setdefault(_key(self.all[place]), []).append(place)
        numbers = {name: count(1) for name, times in Counter(self.all).items() if times > 1}
        self.twins = {place: name for place, name in enumerate(self.all) if name in numbers}
        for place, name in self.twins.items():  # none keeps the bare name, which could mean either
            while self.has(self.all[place]):
                self.all[place] = f"{name} ({next(numbers[name])})"
            self._places[_key(self.all[place])] = [place]

    def has(self, typed: str) -> bool:
        return _key(typed) in self._places

    def places(self, typed: str) -> list[int]:
        """Where the name stands. Letter case counts only between names such as T and t."""
        if alike := self._places.get(_key(typed)):
            return [place for place in alike if self.all[place] == tidy(typed)] or alike
        named = [each[:60] for place, each in enumerate(self.all) if place not in self.unnamed]
        hints = [f"Did you mean {each!r}?" for each in get_close_matches(typed[:60], named, n=1)]
        message = [f"it has no column {brief(typed)}.", *hints, f"It has {quoted(named)}."]
        raise InputError(" ".join([*message, *self._layout_notes]))

    def place(self, typed: str) -> int:
        first, *others = self.places(typed)
        if others:
            raise InputError(
                f"columns {first + 1} and {others[0] + 1} are both named {brief(typed)}. Rename "
                f"one, or call them {brief(self.all[first])} and {brief(self.all[others[0]])}."
            )
        return first


def _key(name: str) -> str:
    return tidy(name).casefold().removeprefix("# ")
