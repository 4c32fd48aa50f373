"""Turn the user's structure into candidates: sets of terms that enter and leave together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from modelist.common.errors import InputError, check_count, quoted
from modelist.data.columns import NameLookup, Number
from modelist.data.rows import Rows
from modelist.data.schema import find_columns
from modelist.search.subsets.expansions import (
    NamedTerm,
    curve_terms,
    interaction_terms,
    main_terms,
    width,
)
from modelist.terms.bases import Basis

MAX_TERMS = 5_000
MAX_DEGREE = 30
MANY_LEVELS = 256  # from here on it is quicker to absorb a factor than to give it terms


@dataclass
class Candidate:
    """`parents` are the positions of earlier candidates that heredity would require."""

    name: str
    terms: list[NamedTerm]
    parents: list[int] = field(default_factory=list)


def as_list(value: Any) -> list[Any]:
    """One name stands for a list of one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


class Candidates:
    """Columns and groups in the table's order, then basis terms, then interactions.

    A column that the schema leaves out, such as a constant, drops out of every option. With
    `centred`, products and powers are taken about the columns' means. With `absorb`, the widest
    factor is marked as `absorbed` if it has many levels, and its terms are not counted.
    """

    def __init__(self, rows: Rows, groups: Any, centred: bool, absorb: bool) -> None:
        self._rows, self._schema, self._centred = rows, rows.schema, centred
        self._inputs = NameLookup(self._schema.input_names)
        self._places = {name: place for place, name in enumerate(self._schema.names)}
        self._fixed = [place for place in self._places.values() if place != self._schema.group]
        self.items: list[Candidate] = []
        self.bases: list[Basis] = []
        self._n_terms = 0
        self._mains: dict[int, int] = {}  # from a column's place to its candidate's
        self._aliases: dict[str, int] = {}
        grouped = self._read_groups(groups)
        widths = {place: width(self._schema, place) for place in self._fixed}
        wide = [k for k in widths if absorb and widths[k] >= MANY_LEVELS and k not in grouped]
        widest = max(wide, key=lambda k: (widths[k], self._schema.columns[k].name), default=-1)
        for place in self._fixed:
            if place not in self._mains:
                name, places = grouped.get(place, (self._schema.columns[place].name, [place]))
                self._mains |= dict.fromkeys(places, len(self.items))
                self._reserve(sum(widths[own] for own in places if own != widest))
                self._add(name, [term for own in places for term in main_terms(self._schema, own)])
        self.absorbed = self._mains.get(widest)

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.items]

    def add_basis_terms(self, degree: Any, basis: Basis | None) -> None:
        """Each function of a column is a candidate, whose parent is the one before."""
        numbers = [k for k, column in enumerate(self._schema.columns) if isinstance(column, Number)]
        if isinstance(degree, Mapping):
            wanted = {k: d for name, d in degree.items() for k in self._columns(name, "degree")}
        elif check_count("degree", degree, 1, MAX_DEGREE) > 1:
            wanted = dict.fromkeys(numbers, degree)
        else:
            return
        for place, highest in sorted(wanted.items()):
            if place not in numbers:
                raise InputError(f"degree names {self._schema.names[place]!r}, which is a factor.")
            if check_count("degree", highest, 1, MAX_DEGREE) > 1:
                # With d distinct values, a column has only d - 1 independent functions.
                spare = len(np.unique(self._rows.table.values[place])) - 2
                parent = self._mains[place]
                curves = curve_terms(self._rows, place, basis, highest, self._centred, self.bases)
                for name, term in list(curves.items())[:spare]:
                    self._reserve(1)
                    parent = self._add(name, [term], [parent])
                    self._aliases.setdefault(term.name, parent)

    def add_interactions(self, interactions: Any) -> None:
        """An interaction's parents are its columns, and the listed interactions within it."""
        made: dict[frozenset[int], int] = {}
        for places in self._read_interactions(interactions):
            key = frozenset(places)
            if key not in made:
                self._reserve(prod(width(self._schema, place) for place in places))
                parents = {self._mains[place] for place in places}
                within = {made[inner] for inner in made if inner < key} if len(key) > 2 else set()
                centred = self._centred and len(within) == 2 ** len(key) - len(key) - 2
                terms = interaction_terms(self._rows, places, centred)
                name = ":".join(self._schema.columns[place].name for place in places)
                made[key] = self._add(name, terms, sorted(parents | within))

    def find(self, wanted: Any, option: str) -> list[int]:
        """The candidates that an option names. A column stands for its own, or its group."""
        positions = []
        for entry in as_list(wanted):
            if isinstance(entry, str) and entry in self._aliases:
                positions.append(self._aliases[entry])
            elif isinstance(entry, str) and self._inputs.find(entry) is None:
                raise InputError(
                    f"{option} names {entry!r}, but the candidates are {quoted(self.names)}."
                )
            else:
                positions += [self._mains[place] for place in self._columns([entry], option)]
        return positions

    def _add(self, name: str, terms: list[NamedTerm], parents: Iterable[int] = ()) -> int:
        if name in self._aliases:
            raise InputError(f"Two candidates would be named {name!r}; rename a column or group.")
        self._aliases[name] = len(self.items)
        self.items.append(Candidate(name, terms, list(parents)))
        return self._aliases[name]

    def _reserve(self, n_terms: int) -> None:
        self._n_terms += n_terms
        if self._n_terms > MAX_TERMS:
            raise InputError(
                f"The candidates would have more than {MAX_TERMS:,} terms, counting one for each "
                "level of a factor. Use fewer columns, levels or interactions."
            )

    def _columns(self, wanted: Any, option: str) -> list[int]:
        names = self._schema.input_names
        found = [names[position] for position in find_columns(names, wanted, option)]
        if self._schema.random_effect in found:
            raise InputError(
                f"{option} names {self._schema.random_effect!r}, which is the random effect: it "
                "gives every model a random intercept, and there are no random slopes."
            )
        return [self._places[name] for name in found if name in self._places]

    def _read_groups(self, groups: Any) -> dict[int, tuple[str, list[int]]]:
        listed = (
            groups.items() if isinstance(groups, Mapping) else ((None, g) for g in as_list(groups))
        )
        grouped: dict[int, tuple[str, list[int]]] = {}
        for name, members in listed:
            if name is None and as_list(members) == [members]:
                raise InputError(f"groups must be a list of lists of columns; got {groups!r}.")
            places = sorted(set(self._columns(members, "groups")))
            names = [self._schema.columns[place].name for place in places]
            if repeated := [name for name, k in zip(names, places, strict=True) if k in grouped]:
                raise InputError(f"groups lists {quoted(repeated)} more than once.")
            grouped |= dict.fromkeys(
                places, ("+".join(names) if name is None else str(name), places)
            )
        return grouped

    def _read_interactions(self, interactions: Any) -> Iterable[tuple[int, ...]]:
        if isinstance(interactions, str) and interactions == "all":
            return combinations(self._fixed, 2)
        found = []
        for entry in as_list(interactions):
            names = entry.split(":") if isinstance(entry, str) else as_list(entry)
            distinct = set(
                find_columns(self._schema.input_names, names, "interactions")
                if len(names) > 1
                else []
            )
            if len(distinct) < max(len(names), 2):
                raise InputError(
                    "interactions must be 'all', or a list of tuples of two or more different "
                    f"columns; got {entry!r}. For powers of a column, use `degree`."
                )
            if len(places := self._columns(names, "interactions")) == len(names):
                found.append(tuple(places))
        return sorted(found, key=len)
