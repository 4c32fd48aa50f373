"""Numbers as people write them, under each decimal mark."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelist.common.arrays import Floats
from modelist.reading.grid import Cells, matches

UNSAVED = "#UNSAVED!"  # stands for a formula whose value a workbook does not hold
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "none", "nil", "missing", "\\n"}
    | {".", "..", "...", "-", "--", "---", "–", "—", "?", UNSAVED.lower()}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
USUAL_MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", ".", "-", "?")
_PROBE_CELLS = 100


def cast_numbers(cells: Cells) -> Floats | None:
    """Read a column that a program wrote, or return None if it needs a closer look."""
    if len(cells) > _PROBE_CELLS and cast_numbers(cells[:_PROBE_CELLS]) is None:
        return None  # a cast is slowest when it fails
    gaps = pc.is_in(cells, pa.array(USUAL_MISSING))
    present = pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells
    with suppress(pa.ArrowInvalid):
        return np.asarray(present.cast(pa.float64()))
    return None


def shows_mark(numbers: Cells, mark: str) -> bool:
    """Whether one of the first cells has the mark where it cannot separate thousands."""
    fraction = rf"^[-+]?0?[{mark}]\d|\d[{mark}](\d\d?|\d{{4,}})$"
    return bool(matches(numbers[:_PROBE_CELLS], fraction).any())


def number_readings(texts: Cells, marks: Collection[str]) -> dict[str, Floats]:
    """The value of each trimmed text under each decimal mark, or NaN where it has none."""
    texts = pc.replace_substring_regex(texts, r"^[−–]", "-")
    texts = pc.replace_substring_regex(texts, r"^\(([^-+].*)\)$|^([^-+].*\d)-$", r"-\1\2")
    texts = pc.replace_substring_regex(texts, r"^(-?)[$€£¥] ?| ?[$€£¥]$", r"\1")
    scale = np.where(np.asarray(pc.ends_with(texts, "%")), 100.0, 1.0)
    texts = pc.replace_substring_regex(texts, " ?%$", "")
    return {mark: _under_mark(texts, mark) / scale for mark in marks}


def _under_mark(texts: Cells, mark: str) -> Floats:
    group = "[, '’]" if mark == "." else "[. '’]"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{lakhs})"
    number = rf"^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
    valid = pc.if_else(pc.match_substring_regex(texts, number), texts, None)
    bare = pc.replace_substring(pc.replace_substring_regex(valid, group, ""), ",", ".")
    return np.asarray(bare.cast(pa.float64()))
