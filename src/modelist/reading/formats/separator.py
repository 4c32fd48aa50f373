"""Find what separates the cells of a text table, and line its names up with them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from modelist.common.errors import InputError
from modelist.reading.cells.measures import KINDS, readings_of
from modelist.reading.formats.splitting import split_rows
from modelist.reading.grid import Row
from modelist.reading.layout import shape
from modelist.reading.options import SEPARATORS, ReadOptions

NO_SEPARATOR = "\x1f"  # ASCII's unit separator, which text does not hold: the table has one column

_SEVERAL_NUMBERS = re.compile(r"(?!\d{1,3}( \d{3})+$)[-+]?[\d.]+( +[-+.\d][-+.\deE]*)+")
_BEFORE_NAMES = re.compile(r"\W+|.*:")  # as "#" or "Data:"


def find_separator(lines: Sequence[str], given: str) -> tuple[str, list[Row]]:
    """The mark that cuts the longest run of lines into equally many cells, and that run."""
    text, runs = "".join(lines), {}
    for mark in given or filter(text.__contains__, SEPARATORS):
        rows: list[Row] = []
        with suppress(InputError):  # the real reading reports it
            rows.extend(filter(shape.extent, split_rows(lines, mark, padded=True)))
        run = shape.longest_run(rows)
        if given or not run:
            return mark, run
        if len(run[0].cells) > 1 and (mark != " " or (len(lines) > 1 and shape.figures_in(run))):
            runs[mark] = run
    if not runs:
        return NO_SEPARATOR, []
    table = max(runs.values(), key=shape.weight)  # another mark may cut only the text round it
    span = range(table[0].line, table[-1].line + 1)
    sizes = {mark: len(run) for mark, run in runs.items() if any(row.line in span for row in run)}
    if " " in sizes:  # spaces are in any text, so they must do better, or part numbers in a cell
        cells = (cell.strip() for mark in sizes for cell in runs[mark][-1].cells)
        sizes[" "] += 1 if any(map(_SEVERAL_NUMBERS.fullmatch, cells)) else -1
    mark = max(sizes, key=lambda each: (sizes[each], shape.figures_in(runs[each]) > 0))
    return (NO_SEPARATOR, []) if _is_one_column(lines, runs[mark], mark) else (mark, runs[mark])


def _is_one_column(lines: Sequence[str], run: list[Row], mark: str) -> bool:
    """Whether the mark is only a part of values under one name: 1,5 or 5 Jan 2024 or Plot 3."""
    name = "".join(lines[: run[0].line - 1]).strip().rpartition("\n")[2]
    if mark not in ", " or name[:1] in "#" or not shape.figures_in(run[:1]):
        return False
    if mark == " " and shape.figures_in(run) == 1:
        return " " not in name
    texts = pa.array([lines[row.line - 1].strip() for row in run[:20]])
    values = [each for kind in KINDS for each in readings_of(texts, kind, ReadOptions()).values()]
    return name.count(mark) < len(run[0].cells) - 1 and not np.isnan(values).all(axis=0).any()


def aligned(head: list[Row], run: list[Row], separator: str) -> list[Row]:
    """The rows, with any names above the run moved to stand over their columns."""
    above = [at for at, row in enumerate(head) if run and row.line < run[0].line and row.cells]
    # R's write.table starts every row with its name, and gives the header no cell for it.
    labels = [row.cells[0] for row in run]
    counted = labels == [str(number + 1) for number in range(len(run))]
    worded = len(set(labels)) == len(run) > 1 and not any(map(shape.is_figures, labels))
    is_labelled = (counted or worded) and any(row.cells[-1].strip() for row in run)
    for index in above:
        line, (first, *rest) = head[index]
        if separator == " " and len(rest) == len(run[0].cells) and _BEFORE_NAMES.fullmatch(first):
            head[index] = Row(line, [f"# {rest[0]}", *rest[1:]])
        elif is_labelled and index == above[-1] and len(rest) + 2 == len(run[0].cells):
            head[index] = Row(line, ["", first, *rest])
    return head
