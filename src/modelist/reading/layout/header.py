"""Find the line of column names among the first rows, below any title and above any units."""

from collections.abc import Sequence
from itertools import takewhile

from modelist.common.errors import InputError
from modelist.reading.cells.numbers import MISSING_WORDS
from modelist.reading.cells.units import names_a_unit
from modelist.reading.grid import Row, brief
from modelist.reading.layout.shape import RowShape, extent, figures_in, is_comment, is_figures
from modelist.reading.options import ReadOptions

HEAD_ROWS = 200
_UNIT_CHARACTERS = 10


class Heading:
    """All that stands above the data: `titles`, `names` and `units`."""

    def __init__(self, head: Sequence[Row], options: ReadOptions, spaced: bool = False) -> None:
        """In text that is `spaced`, any title may happen to have a word for each column."""
        rows = [row for row in head if extent(row) and row.line not in options.skip]
        if not rows:
            where = "its first lines are empty; pass --header."
            raise InputError(where if len(head) >= HEAD_ROWS else "it is empty.")
        at = next((index for index, row in enumerate(rows) if row.line == options.header), 0)
        if options.header not in (None, rows[at].line):
            raise InputError(f"line {options.header} has no column names; check --header.")
        self.shape = RowShape(rows[at:])
        if options.header is None:
            at = self._names_index(rows, spaced)
            self._refuse_data_as_names(rows[at])
        self.titles, self.names = rows[:at], rows[at]
        self.units = list(takewhile(self._holds_units, rows[at + 1 : -1]))
        self.last_line = rows[at + len(self.units)].line
        above = f"Took the column names from line {self.names.line}, and left out what is above."
        self.notes = [above] if at else []
        self.notes += [f"Left out line {row.line}, which holds units." for row in self.units]

    def _names_index(self, rows: Sequence[Row], spaced: bool) -> int:
        """The row above the data that names most columns of figures; of equals, the nearest."""
        shape, best, best_rank, units_at = self.shape, 0, (False, -1, 0, 0), -2
        for index, row in enumerate(rows):
            filled, words, above = row.filled(), shape.words(row), rows[best]
            lacks_first_name = 0 not in filled and len(filled) == shape.usual - 1
            if 2 * len(filled) <= shape.usual and not (lacks_first_name and row.cells[-1].strip()):
                continue
            if best_rank[1] >= 0 and not words and (shape.numeric or shape.fits(row)):
                is_data = len(filled) >= shape.usual and (shape.figures(row) or not shape.numeric)
                if is_data and shape.fits(row) and (best_rank[0] or row.line >= shape.line):
                    break
                continue
            n_named, n_figures = len(filled.keys() & shape.columns), figures_in([row])
            rank = shape.fits(row), len(words), n_named, -n_figures
            is_apart = row.line > rows[index - 1].line + 1 or is_comment(above) > is_comment(row)
            is_wider = extent(above) > 1 + max(*shape.columns, *filled)
            guess = not ((spaced and index > units_at + 1) or is_apart or is_wider)
            if best_rank[0] and rank[:3] <= best_rank[:3] and self._holds_units(row, guess):
                units_at = index
                continue
            # A word, or two beside a label, may be strays in a row of data.
            is_names = len(set(words)) > 1 + (len(words) < len(filled) and not is_wider)
            if rank > best_rank or (rank == best_rank and (is_apart or is_names)):
                best, best_rank = index, rank
        return best

    def _refuse_data_as_names(self, row: Row) -> None:
        """Figures can be names if they are whole, and count from 0 or rise as years do."""
        if self.shape.words(row) or not (figures := self.shape.figures(row)):
            return
        whole = [int(cell) if cell.isdecimal() and len(cell) < 10 else -1 for cell in figures]
        rises = len(whole) > 1 and whole == sorted(set(whole)) and whole[0] >= 100
        if not rises and whole != list(range(len(whole))):
            raise InputError(
                f"line {row.line} holds data, such as {brief(figures[0])}, where the column names "
                f"should be. Add a line of names, or pass --header {row.line} if these are names."
            )

    def _holds_units(self, row: Row, guess: bool = True) -> bool:
        """Whether a row has no figure but well-known units, or at a `guess` any short words."""
        texts, words = list(row.filled().values()), self.shape.words(row)
        if len(joined := "".join(texts)) > 1 and not joined.strip("-–="):  # none, or a ruled line
            return True
        if not words or any(map(is_figures, texts)):
            return False
        # Text in a column of text speaks for a row of data with stray words.
        labels = [text for text in set(texts) - set(words) if text.lower() not in MISSING_WORDS]
        are_known = 2 * sum(map(names_a_unit, words + labels)) >= len(words) + 2 * len(labels)
        are_short = len(set(words)) > 1 and max(map(len, words)) <= _UNIT_CHARACTERS and not labels
        return are_known or all(word[0] in "([" for word in words) or (guess and are_short)
