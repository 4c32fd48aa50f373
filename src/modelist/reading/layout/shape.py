"""What a table's rows look like, learnt from the longest run of rows that look alike."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import dropwhile, filterfalse, groupby
from statistics import median_low

from modelist.reading.cells.numbers import MISSING_WORDS
from modelist.reading.grid import Row

_FIGURES = re.compile(r"\s*[-+−($€£]*[.,]?\d[-+−\d\s.,:/'’%$€£)eETZ]*")
_COMMENT = re.compile(r"\s*(#(?!\d|[A-Z/0]+[!?]$|N/A$)|```|[%!*] |//)")  # but not #12 or #DIV/0!
_VOTERS = 15


def is_figures(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any spelling."""
    return _FIGURES.fullmatch(cell) is not None


def is_comment(row: Row) -> bool:
    return _COMMENT.match(row.cells[0]) is not None


def extent(row: Row) -> int:
    """The number of cells, but for the empty ones with which a spreadsheet pads a row."""
    return next((end for end in range(len(row.cells), 0, -1) if row.cells[end - 1].strip()), 0)


def figures_in(run: Sequence[Row]) -> int:
    """The most figures in any of a few of the rows."""
    return max(sum(map(is_figures, row.cells)) for row in run[:: -(len(run) // 3 + 1)])


def weight(run: Sequence[Row]) -> float:
    """A run's length, in which rows of several figures count for more than settings or prose."""
    shared = set(filterfalse(is_figures, {*run[0].cells} & {*run[-1].cells})) - {""}
    is_prose = 3 * len(shared) > extent(run[0])  # a line of names would not come again
    return (len(run) - 0.99) * (0.01, 1, 5)[min(figures_in(run), 2)] / (200 if is_prose else 1)


def longest_run(rows: Sequence[Row], width: Callable[[Row], int] | None = None) -> list[Row]:
    plain = [row for row in rows if not is_comment(row)]
    rows = plain if len(plain) > 1 else rows  # or else the "#" is part of the data
    runs = [list(run) for _, run in groupby(rows, width or (lambda row: len(row.cells)))]
    return max(reversed(runs), key=weight, default=[])


class RowShape:
    def __init__(self, rows: Sequence[Row]) -> None:
        run = longest_run(longest_run(rows), extent)
        self.line, self.width = run[0].line, len(run[0].cells)
        run = list(dropwhile(lambda row: not figures_in([row]), run)) or run
        self._learn(voters := run[max(1, len(run) // 3) :][:_VOTERS] or run)
        # A gap in the last column ends a run, so later rows may show more columns.
        later = [row for row in rows if row.line > run[-1].line and len(row.cells) == self.width]
        if later := [row for row in later[:_VOTERS] if self.figures(row) and not self.words(row)]:
            self._learn(voters + later)

    def _learn(self, rows: Sequence[Row]) -> None:
        filled, votes = [row.filled() for row in rows], Counter[int]()
        for place, cell in (each for cells in filled for each in cells.items()):
            if cell.lower() not in MISSING_WORDS:
                votes[place] += 1 if is_figures(cell) else -1
        self.columns = {place for cells in filled for place in cells}
        self.numeric = {place for place, vote in votes.items() if vote >= 0}
        self.usual = median_low(map(len, filled))  # how many cells a row fills

    def fits(self, row: Row) -> bool:
        return extent(row) <= self.width and len(row.cells) > max(self.columns)

    def figures(self, row: Row) -> list[str]:
        return [
            text for at, text in row.filled().items() if at in self.numeric and is_figures(text)
        ]

    def words(self, row: Row) -> list[str]:
        """The row's words in columns of figures, which mark it as something other than data."""
        texts = (text for at, text in row.filled().items() if at in self.numeric)
        return [text for text in texts if not (is_figures(text) or text.lower() in MISSING_WORDS)]
