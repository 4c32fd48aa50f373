"""Leave out what people put among and below the rows: gaps, totals and remarks."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow.compute as pc

from modelist.data.reading.grid import Block, Notes, brief, join_blocks
from modelist.data.reading.header import is_figures

FOOTER_ROWS = 20
REMARK_MARKS = ("#", "```")

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|std\.? ?dev\.?):?", re.I)


def data_rows(blocks: Iterable[Block], notes: Notes) -> Iterator[Block]:
    """Yield the blocks without the rows that are not data, and add to `notes` what went."""
    held: Block | None = None  # only the last block has a footer
    for block in blocks:
        rows = block.without_empty_rows()
        if held is None:
            held = rows
        elif len(rows) <= FOOTER_ROWS:
            held = join_blocks([held, rows])
        else:
            yield held
            held = rows
    if held is not None:
        yield _without_footer(held, notes)


def _without_footer(block: Block, notes: Notes) -> Block:
    end = len(block)
    for index in reversed(range(max(2, len(block) - FOOTER_ROWS), len(block))):
        line, cells = block.row(index)
        filled = [(place, cell.strip()) for place, cell in enumerate(cells) if cell.strip()]
        place, label = filled[0]
        if len(cells) > 1 and len(filled) == 1 and not is_figures(label):
            # A lone word is a remark if a gap or a mark sets it, or one above it, apart.
            apart = line > block.lines[index - 1] + 1 or label.startswith(REMARK_MARKS)
            if apart and _is_alone(block, place, index):
                end = index
        elif len(cells) > 1 and _TOTAL.fullmatch(label) and _is_alone(block, place, index):
            end = index
        else:
            break
    if end < len(block):
        line, cells = block.row(end)
        label = next(cell.strip() for cell in cells if cell.strip())
        notes.add(f"Left out {brief(label)} on line {line} and all below, as a total or remark.")
    return block.keep(np.arange(len(block)) < end)


def _is_alone(block: Block, place: int, index: int) -> bool:
    """A label that other rows share is a level of a factor, even if it is "Total"."""
    cells = block.table.column(place)
    return bool(pc.sum(pc.equal(cells, cells[index])).as_py() == 1)
