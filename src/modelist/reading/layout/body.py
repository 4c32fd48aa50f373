"""Leave out what people put among and below the rows: gaps, totals, remarks and more headings."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from modelist.common.errors import InputError, quoted
from modelist.reading.cells.texts import tidy
from modelist.reading.grid import Block, Cells, Notes, Row, as_text, brief, is_text, join_blocks
from modelist.reading.layout import totals
from modelist.reading.layout.header import HEAD_ROWS, Heading
from modelist.reading.layout.shape import is_comment, is_figures

FOOTER_ROWS = 20
_PROSE = re.compile(r"^(#|```|end\b|---|===)|:( |$)|\S \S+ \S", re.I)


def data_rows(
    heading: Heading, blocks: Iterable[Block], notes: Notes, are_cases: bool
) -> Iterator[Block]:
    """Yield the blocks without the rows that are not data, and add to `notes` what went."""
    body, held, is_whole = _Body(heading, notes, are_cases), None, True
    for block in blocks:
        comments = [line for line, row in block.ragged.items() if is_comment(row)]
        body.note_lines("comments", comments)
        block = block[~np.isin(block.lines, comments)].without_empty_rows()
        if held is None or len(block) <= FOOTER_ROWS:
            held = block if held is None else join_blocks([held, block])
        else:  # what follows a block says whether it ends with a footer
            yield body.data(join_blocks([held, block[:FOOTER_ROWS]]), len(held), False)
            held, is_whole = block, False
    if held is not None:
        yield body.data(held, len(held), is_whole)


class _Body(NamedTuple):
    heading: Heading
    notes: Notes
    are_cases: bool  # among a few cases to predict, one called "mean" or "max" is a case too

    def data(self, block: Block, n_rows: int, is_whole: bool) -> Block:
        """The data among the first `n_rows`. A heading that comes again ends one log of several."""
        is_data, start, repeats = np.ones(len(block), bool), 0, self._repeats(block)
        self.note_lines("repeats of the heading", [block.lines[i] for i in repeats if i < n_rows])
        for end in [*repeats, n_rows] if n_rows == len(block) else repeats:
            is_data[start + self._footer_start(block[start:end], is_whole) : end + 1] = False
            start = end + 1
        block = block[:n_rows][is_data[:n_rows]]
        for line in block.lines[np.isin(block.lines, list(block.ragged))]:
            count = len(block.ragged[line].cells)
            raise InputError(
                f"line {line} has {count} cell{'s' * (count != 1)}, but the header has "
                f"{block.table.num_columns}. Mend that line or pass --skip {line}; if the table is "
                "laid out otherwise, pass --header or --separator."
            )
        return block

    def note_lines(self, what: str, lines: list[int]) -> None:
        if lines:
            self.notes.add(f"Left out {what}, on line {quoted(map(int, lines), most=5)}.")

    def _repeats(self, block: Block) -> list[int]:
        shape, found = self.heading.shape, set[int]()
        for row in [self.heading.names, *self.heading.units]:
            # A row of data could equal names that are all figures, or any in a table of text.
            texts = {text: at for at, text in row.filled().items() if not is_figures(text)}
            for word in (shape.words(row) or list(texts))[-1:] if shape.numeric else ():
                for cells in filter(is_text, block.table.columns[texts[word] :][:1]):
                    alike = pc.indices_nonzero(pc.match_substring(cells, word)).to_pylist()
                    found |= {index for index in alike if _bare(block.row(index)) == _bare(row)}
        return sorted(found)

    def _footer_start(self, log: Block, is_whole: bool) -> int:
        top = len(log)
        while top > max(0, len(log) - HEAD_ROWS) and may_be_footer(log.row(top - 1), self.heading):
            top -= 1
        rows = {index: log.row(index) for index in range(top, len(log))}
        named = {index: totals.statistic_named(_label(row)[1]) for index, row in rows.items()}
        labels = [_label(row)[1] for row in rows.values()]
        is_case = self.are_cases and top < totals.FEWEST_ADDENDS
        has_data = top or (len(log) and log.lines[0] > self.heading.last_line + 1)
        for index, row in rows.items():
            (place, label), statistic = _label(row), named[index]
            where = f"{brief(label)} on line {row.line}"
            above = as_text(log.table[:top].column(min(place, log.table.num_columns - 1)))
            if statistic and (index < 2 or (is_case and statistic != "sum")):
                continue
            if above.index(label).as_py() >= 0 or labels.count(label) > 2:  # a factor's level
                if statistic == "sum":
                    self.notes.add(f"Kept {where} and others like it; --skip any that are sums.")
            elif statistic in totals.TELLING or (statistic and sum(map(bool, named.values())) > 1):
                if not is_whole or totals.sums_up(log, index, str(statistic)):
                    self.notes.add(f"Left out {where}, which sums up the rows, and all below it.")
                    return index
                self.notes.add(f"Kept {where}, as it does not sum up the rows; --skip drops it.")
            elif has_data and self._is_remark(log, index, above[-1000:]):
                self.notes.add(f"Left out the remark {where}, and all below it.")
                return index
        if is_whole and totals.is_bare_total(log, len(log) - 1):
            self.notes.add(f"Left out line {log.lines[-1]}, which holds the sums of those above.")
            return len(log) - 1
        return len(log)

    def _is_remark(self, log: Block, index: int, labels_above: Cells) -> bool:
        """Whether a row is too unlike the data to be one of them with a stray word or a gap."""
        row, shape = log.row(index), self.heading.shape
        label, words, n_cells = _label(row)[1], shape.words(row), len(row.filled())
        usual = labels_above.drop_null().to_pylist()
        is_prose = bool(_PROSE.search(label)) and not any(map(_PROSE.search, usual))
        is_prose |= any(label == _label(title)[1] for title in self.heading.titles)
        steps = np.diff(log.lines[: index + 1])
        is_apart, is_ragged = index > 0 and steps[-1] > steps.min(), row.line in log.ragged
        figures = list(filter(is_figures, row.cells)) if is_ragged else shape.figures(row)
        if figures or is_figures(label):
            is_wordy = len(words) > len(figures) or (is_ragged and n_cells > 2 * len(figures))
            if is_ragged and (label in words or (is_apart and is_wordy)):
                return True
            return is_prose and (is_ragged or is_wordy or n_cells < shape.usual)
        return is_ragged or is_prose or len(set(words)) == n_cells or (is_apart and n_cells == 1)


def may_be_footer(row: Row, heading: Heading) -> bool:
    """Whether a row starts with a word such as "Total", or has not the shape of the data."""
    shape, label, n_cells = heading.shape, _label(row)[1], len(row.filled())
    is_bare = not shape.figures(row) and (shape.numeric or n_cells == 1)
    is_odd = (
        shape.words(row) or not shape.fits(row) or (n_cells < shape.usual and ":" in label[-1:])
    )
    return shape.width > 1 and bool(is_bare or is_odd or totals.statistic_named(label))


def _label(row: Row) -> tuple[int, str]:
    """The place and text of the first cell that is filled."""
    return next(iter(row.filled().items()), (0, ""))


def _bare(row: Row) -> list[str]:
    """A row's texts, without the byte-order mark or the "#" that may start a joined file."""
    return [tidy(cell).strip('"# ').removesuffix(".0") for cell in row.filled().values()]
