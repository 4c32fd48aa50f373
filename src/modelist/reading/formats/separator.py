"""Find what separates the cells of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from modelist.reading.layout.header import is_figures
from modelist.reading.options import SEPARATORS

NO_SEPARATOR = "\x1f"  # ASCII's unit separator, which text does not hold: the table has one column

_EXCEL_HINT = re.compile(r'"?sep=([\t;,|])"?\s*', re.I)


def hinted_separator(first_line: str) -> str | None:
    """The separator that a first line such as `sep=;` declares for Excel."""
    hint = _EXCEL_HINT.fullmatch(first_line)
    return hint[1] if hint else None


def find_separator(lines: Sequence[str]) -> str:
    """The mark that cuts most lines into equally many cells. A comma loses any tie."""
    scores = {mark: _agreeing_rows(_split(lines, mark)) for mark in SEPARATORS if mark != " "}
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    rows = _split(lines, " ")
    # R's header lacks a cell for the row labels, and NumPy's has one more for its "#".
    odd_header = len(rows) > 2 and len(rows[0]) > 1 and abs(len(rows[0]) - len(rows[1])) == 1
    body = rows[1:] if odd_header else rows
    if len(body) > 1 and _agreeing_rows(body) == len(body) and any(map(is_figures, rows[-1])):
        return " "
    return NO_SEPARATOR


def _split(lines: Sequence[str], mark: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the real reading reports it, with its line
        texts = (line.strip(" \n") + "\n" for line in lines if line.strip())
        rows.extend(csv.reader(texts, delimiter=mark, skipinitialspace=True))
    return rows


def _agreeing_rows(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    count = max(widths.values())
    unsplit = sum(len(row) == 1 for row in rows[len(rows) // 2 :])
    if unsplit > count:  # a single column whose title or text holds the mark
        return 0
    split = (cell for row in rows if len(row) > 1 for cell in row)
    if len(rows[0]) == 1 and set(widths) <= {2, 3} and all(map(is_figures, split)):
        return 0  # a single column of numbers such as 1,5
    return count
