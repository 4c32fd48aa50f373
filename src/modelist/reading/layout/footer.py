"""Leave out what people put among and below the rows: gaps, totals and remarks."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow.compute as pc

from modelist.reading.grid import Block, Notes, Row, brief, join_blocks
from modelist.reading.layout.header import is_figures
from modelist.reading.layout.totals import (
    FEWEST_ADDENDS,
    TELLING,
    is_bare_total,
    statistic_named,
    sums_up,
)

FOOTER_ROWS = 20
REMARK_MARKS = ("#", "```")


def data_rows(blocks: Iterable[Block], notes: Notes, are_cases: bool) -> Iterator[Block]:
    """Yield the blocks without the rows that are not data, and add to `notes` what went.

    Among a few rows that `are_cases` to predict, one called "mean" or "max" is a case too.
    """
    held: Block | None = None  # only the last block has a footer
    is_whole = True
    for block in blocks:
        rows = block.without_empty_rows()
        if held is None:
            held = rows
        elif len(rows) <= FOOTER_ROWS:
            held = join_blocks([held, rows])
        else:
            yield held
            held, is_whole = rows, False
    if held is not None:
        end = _footer_start(held, is_whole, notes, are_cases)
        if is_whole and is_bare_total(held, end - 1):
            end -= 1
            notes.add(f"Left out line {held.lines[end]}, which holds the sums of the rows above.")
        yield held.keep(np.arange(len(held)) < end)


def may_be_footer(row: Row) -> bool:
    """Whether a row starts with a word such as "Total", or holds a lone text."""
    _, label, is_lone = _label(row)
    is_remark = is_lone and not is_figures(label)
    return len(row.cells) > 1 and (is_remark or statistic_named(label) is not None)


def _footer_start(block: Block, is_whole: bool, notes: Notes, are_cases: bool) -> int:
    top = len(block)
    while top > max(2, len(block) - FOOTER_ROWS) and may_be_footer(block.row(top - 1)):
        top -= 1
    rows = [block.row(index) for index in range(top, len(block))]
    n_statistics = sum(bool(statistic_named(_label(row)[1])) for row in rows)
    for index, row in enumerate(rows, top):
        place, label, _ = _label(row)
        cells, statistic = block.table.column(place), statistic_named(label)
        where = f"{brief(label)} on line {row.line}"
        if are_cases and statistic not in (None, "sum") and top < FEWEST_ADDENDS:
            continue
        if pc.sum(pc.equal(cells, cells[index])).as_py() > 1:  # then it is a level of a factor
            if statistic == "sum":
                notes.add(f"Kept {where} and others like it; if they are sums, --skip those lines.")
        elif statistic and (statistic in TELLING or n_statistics > 1):
            if not is_whole or sums_up(block, index, statistic):
                notes.add(f"Left out {where}, which sums up the rows, and all below it.")
                return index
            notes.add(f"Kept {where}, as it does not sum up the rows; --skip leaves it out.")
        elif not statistic and (
            row.line > block.lines[index - 1] + 1 or label.startswith(REMARK_MARKS)
        ):
            notes.add(f"Left out the remark {where}, and all below it.")
            return index
    return len(block)


def _label(row: Row) -> tuple[int, str, bool]:
    """The place and text of the first cell that is filled, and whether it is the only one."""
    first, *others = [place for place, cell in enumerate(row.cells) if cell.strip()] or [0]
    return first, row.cells[first].strip(), not others
