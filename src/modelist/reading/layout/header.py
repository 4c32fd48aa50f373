"""Find the line of column names among the first rows, below any title and above any units."""

import re
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from modelist.common.errors import InputError
from modelist.reading.cells.numbers import MISSING_WORDS
from modelist.reading.grid import Row, brief
from modelist.reading.options import ReadOptions

HEAD_ROWS = 200
_UNIT_CHARACTERS = 10

_FIGURES = re.compile(r"[-+−($€£]*[.,]?\d[-+−\d\s.,:/'’%$€£)eETZ]*")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


class Header(NamedTuple):
    row: Row
    last_line: int
    """The data starts after this line, which is the header's own or that of its units."""
    notes: list[str]


def find_header(head: Sequence[Row], options: ReadOptions) -> Header:
    rows = [row for row in head if _filled(row) and row.line not in options.skip]
    if not rows:
        is_cut = len(head) >= HEAD_ROWS
        raise InputError("its first lines are empty; pass --header." if is_cut else "it is empty.")
    numeric = _numeric_places(rows)
    if options.header is None:
        at = _header_index(rows, numeric)
        _refuse_data_as_header(rows[at], numeric)
    else:
        at = next((i for i, row in enumerate(rows) if row.line == options.header), -1)
        if at < 0:
            raise InputError(f"line {options.header} has no column names; check --header.")
    header, notes = rows[at], []
    if at:
        notes.append(f"Took the column names from line {header.line}, and left out what is above.")
    if at + 2 < len(rows) and _holds_units(rows[at + 1], numeric):
        units = rows[at + 1].line
        return Header(header, units, [*notes, f"Left out line {units}, which holds units."])
    return Header(header, header.line, notes)


def is_figures(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any spelling."""
    return _FIGURES.fullmatch(cell.strip()) is not None


def _filled(row: Row) -> set[int]:
    return {place for place, cell in enumerate(row.cells) if cell.strip()}


def _numeric_places(rows: Sequence[Row]) -> set[int]:
    """The columns that hold figures in most of the later rows."""
    votes: dict[int, int] = {}
    for row in rows[max(1, len(rows) // 3) :]:
        for place, cell in enumerate(row.cells):
            if cell.strip().lower() not in MISSING_WORDS:
                votes[place] = votes.get(place, 0) + (1 if is_figures(cell) else -1)
    return {place for place, vote in votes.items() if vote >= 0}


def _words(row: Row, numeric: set[int]) -> list[str]:
    """The row's words in columns of figures, which mark it as something other than data."""
    cells = (row.cells[place].strip() for place in _filled(row) & numeric)
    return [cell for cell in cells if not is_figures(cell) and cell.lower() not in MISSING_WORDS]


def _header_index(rows: Sequence[Row], numeric: set[int]) -> int:
    """The row above the data that names most columns of figures; of equals, one after a gap."""
    usual = median_low(len(_filled(row)) for row in rows[len(rows) // 2 :])
    ranks: dict[int, tuple[int, int, bool]] = {}
    for index, row in enumerate(rows):
        filled, words = _filled(row), _words(row, numeric)
        if 2 * len(filled) <= usual and (len(filled) < usual - 1 or not _lacks_first_name(row)):
            continue
        if ranks and not words:
            if len(filled) >= usual:
                break
            continue
        after_gap = bool(words) and index > 0 and row.line > rows[index - 1].line + 1
        ranks[index] = len(words), len(filled), after_gap
    return max(ranks, key=ranks.__getitem__, default=0)


def _lacks_first_name(row: Row) -> bool:
    return not row.cells[0].strip() and bool(row.cells[-1].strip())


def _refuse_data_as_header(row: Row, numeric: set[int]) -> None:
    """Figures can be names, as years are, but only whole ones that rise from left to right."""
    figures = [row.cells[place].strip() for place in sorted(_filled(row) & numeric)]
    if not figures or _words(row, numeric) or not any(map(is_figures, figures)):
        return
    if all(cell.isdecimal() and len(cell) < 10 for cell in figures):
        whole = [int(cell) for cell in figures]
        counted = whole == list(range(len(whole)))  # as pandas names an array's columns
        if counted or (len(whole) > 1 and whole == sorted(set(whole)) and whole[0] >= 100):
            return
    raise InputError(
        f"line {row.line} holds data, such as {brief(figures[0])}, where the column names should "
        f"be. Add a line of names, or pass --header {row.line} if these are the names."
    )


def _holds_units(row: Row, numeric: set[int]) -> bool:
    """Whether a row holds short or bracketed words, and no figure, under the names."""
    cells = [row.cells[place].strip() for place in _filled(row)]
    words = _words(row, numeric)
    if len(cells) > 1 and not "".join(cells).strip("-–="):  # no units, or a ruled line
        return True
    if not words or any(map(is_figures, cells)):
        return False
    if all(_BRACKETED.fullmatch(word) for word in words):
        return True
    # Text in a column of text makes it a row of data with stray words.
    only_there = all(cell in words or cell in MISSING_WORDS for cell in cells)
    return only_there and len(set(words)) > 1 and max(map(len, words)) <= _UNIT_CHARACTERS
