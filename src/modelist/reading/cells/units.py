"""Numbers that are written with a unit.

A model does not know its columns' units, so one is dropped only when the user names it: grams in a
later file would otherwise pass for kilograms.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError
from modelist.reading.cells.texts import tidy
from modelist.reading.grid import Cells, RawColumn, brief, matches

# Glued to a whole number, letters more often make a label, as in 101A or 1920s.
_WITH_UNIT = re.compile(
    r"[-+−]?\d[\d.,' ]{0,20}?(?: |[.,]\d+|(?=°))((?:[^\W\d_]|°)[^\s\d]{0,11}[23]?)"
)
_SIGNS = "%$€£¥"
_MOST_LEVELS = 10  # a few doses, such as 5 mg and 10 mg, make a good factor
_UNIT_PART = re.compile(
    r"[nuµμmcdhkMG]?(m|g|s|[lL]|N|Nm|Pa|J|Wh?|V|A|Hz|mol|M|S|bar)|[hKCF%‰$€£]|°.?|\d+[sdn]|"
    r"(?i:(micro|milli|centi|kilo)?(sec|second|(met|lit)(er|re)|gram|volt|watt|amp|newton)s?|"
    r"deg.*|celsius|kelvin|pp[mb]|psi|rpm|"
    r"(min|minute|hr|yr|lb|ohm)s?|hours|days|years|ft|percent|avg|max|tot|smp|std)"
)


def names_a_unit(cell: str) -> bool:
    """Whether a text is a common unit, a product of them, or a logger's word for a statistic."""
    parts = re.split(r"\^?[-\d²³]*(?:[/*· ]|$)", cell.strip("# ([])"))
    return all(_UNIT_PART.fullmatch(part) for part in filter(None, parts))


def without_units(texts: Cells, units: Collection[str]) -> Cells:
    if not units:
        return texts
    unit = "|".join(re.escape(tidy(each)) for each in units)
    return pc.replace_substring_regex(texts, f"^(?:{unit}) ?| ?(?:{unit})$", "")


def unit_of(text: str) -> str | None:
    return found[1] if (found := _WITH_UNIT.fullmatch(text)) else None


def share_a_unit(distinct: Sequence[str]) -> bool:
    """Whether one unit follows nearly all of many different numbers."""
    unit, count = Counter(map(unit_of, distinct)).most_common(1)[0]
    return unit is not None and count > max(_MOST_LEVELS, 0.9 * len(distinct))


def refuse_mixed_signs(column: RawColumn, texts: Cells, codes: Ints, values: Floats) -> None:
    """Refuse two currencies in one column, or 12% beside a bare 13, which would be 1300%."""
    if not matches(texts, f"[{_SIGNS}]").any():
        return
    present = ~np.isnan(values)
    rows = {sign: np.asarray(pc.match_substring(texts, sign))[codes] & present for sign in _SIGNS}
    if rows["%"].any():
        rows[""] = ~rows["%"] & (np.abs(values) > 1)
    firsts = {sign: int(found.argmax()) for sign, found in rows.items() if found.any()}
    if len(firsts) > 1:
        (sign, one), (_, other), *_ = firsts.items()
        raise InputError(
            f"{column.cite(one)}, but {brief(column.cells[other].as_py())} on line "
            f"{column.lines[other]}. If their unit is the same, pass --unit {sign!r}."
        )
