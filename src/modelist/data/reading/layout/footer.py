"""Leave out what people put among and below the rows: gaps, totals and remarks."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from modelist.common.arrays import Floats
from modelist.data.reading.cells.numbers import number_readings
from modelist.data.reading.cells.texts import Texts
from modelist.data.reading.grid import Block, Notes, Row, brief, join_blocks
from modelist.data.reading.layout.header import is_figures
from modelist.data.reading.options import DECIMAL_MARKS

FOOTER_ROWS = 20
REMARK_MARKS = ("#", "```")

Statistic = Callable[[Floats], Any]

_STATISTICS: dict[str, Statistic] = {
    **dict.fromkeys(["total", "totals", "grand total", "sum", "summe", "gesamt"], np.sum),
    **dict.fromkeys(["mean", "average", "avg"], np.mean),
    **dict.fromkeys(["sd", "stdev", "std dev"], partial(np.std, ddof=1)),
}


def data_rows(blocks: Iterable[Block], notes: Notes) -> Iterator[Block]:
    """Yield the blocks without the rows that are not data, and add to `notes` what went."""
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
        yield held.keep(np.arange(len(held)) < _footer_start(held, is_whole, notes))


def may_be_footer(row: Row) -> bool:
    """Whether a row starts with a word such as "Total", or holds a lone text."""
    _, label, is_lone = _label(row)
    return len(row.cells) > 1 and (bool(_statistic(label)) or (is_lone and not is_figures(label)))


def _footer_start(block: Block, is_whole: bool, notes: Notes) -> int:
    top = len(block)
    while top > max(2, len(block) - FOOTER_ROWS) and may_be_footer(block.row(top - 1)):
        top -= 1
    for index in range(top, len(block)):
        row = block.row(index)
        place, label, _ = _label(row)
        cells = block.table.column(place)
        if pc.sum(pc.equal(cells, cells[index])).as_py() > 1:
            continue  # other rows share it, so it is a level of a factor
        where = f"{brief(label)} on line {row.line}"
        if statistic := _statistic(label):
            if not is_whole or _sums_up(block, index, statistic):
                notes.add(f"Left out {where}, which sums up the rows, and all below it.")
                return index
            notes.add(f"Kept {where}, as it does not sum up the rows; --skip leaves it out.")
        elif row.line > block.lines[index - 1] + 1 or label.startswith(REMARK_MARKS):
            notes.add(f"Left out the remark {where}, and all below it.")
            return index
    return len(block)


def _label(row: Row) -> tuple[int, str, bool]:
    """The place and text of the first cell that is filled, and whether it is the only one."""
    first, *others = [place for place, cell in enumerate(row.cells) if cell.strip()] or [0]
    return first, row.cells[first].strip(), not others


def _statistic(label: str) -> Statistic | None:
    return _STATISTICS.get(label.lower().replace(".", "").removesuffix(":"))


def _sums_up(block: Block, index: int, statistic: Statistic) -> bool:
    """Whether, to within rounding, most of a row's numbers are that statistic of the rows above."""
    matches = []
    for cells in block.table.columns:
        texts = Texts.of(cells[: index + 1])
        readings = [v[texts.codes] for v in number_readings(texts.distinct, DECIMAL_MARKS).values()]
        pairs = [(v[-1], v[:-1][np.isfinite(v[:-1])]) for v in readings if np.isfinite(v[-1])]
        if close := [
            np.isclose(last, statistic(above), rtol=0.01, atol=0.01)
            for last, above in pairs
            if len(above) > 1
        ]:
            matches.append(any(close))
    return bool(matches) and 2 * sum(matches) >= len(matches)
