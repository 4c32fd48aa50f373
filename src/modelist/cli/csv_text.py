"""Write comma-separated UTF-8 in which text stays text when a spreadsheet opens it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelist.reading.grid import Cells, as_text, is_text, matches

_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_HARMLESS = r"^\s*([-+]?[$€£]?[.,]?\d[\d.,'’ \x{a0}\x{202f}]*([eE][-+]?\d+)? ?[%$€£]?|-+|)\s*$"
# Some spreadsheets would start a new cell at a semicolon or a tab that is not quoted.
_NEEDS_QUOTES = r'[,";\t\r\n]'


def csv_header(names: Sequence[str]) -> bytes:
    return csv_rows([pa.array([name], pa.string()) for name in names])


def csv_rows(columns: Sequence[Cells]) -> bytes:
    """Lines from columns of equal length, which are Arrow or NumPy arrays."""
    cells = (_as_cells(pa.chunked_array([c]) if isinstance(c, np.ndarray) else c) for c in columns)
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    return "\n".join([*lines.to_pylist(), ""]).encode()


def _as_cells(column: Cells) -> Cells:
    is_free = is_text(column) or pa.types.is_dictionary(column.type)
    column = as_text(column)
    if not is_free or not matches(column, f"{_FORMULA}|{_NEEDS_QUOTES}").any():
        return column
    runs = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _HARMLESS)
    )
    column = pc.if_else(runs, pc.binary_join_element_wise("'", column, ""), column)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(column, _NEEDS_QUOTES), quoted, column)
