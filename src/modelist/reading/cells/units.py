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
from modelist.reading.grid import Cells, Column, brief

# Glued to a whole number, letters more often make a label, as in 101A or 1920s.
_WITH_UNIT = re.compile(
    r"[-+−]?\d[\d.,' ]{0,20}?(?: |[.,]\d+|(?=°))((?:[^\W\d_]|°)[^\s\d]{0,11}[23]?)"
)
_SIGNS = "%$€£¥"
_MOST_LEVELS = 10  # a few doses, such as 5 mg and 10 mg, make a good factor


def without_units(texts: Cells, units: Collection[str]) -> Cells:
    if not units:
        return texts
    unit = "|".join(re.escape(tidy(each)) for each in units)
    return pc.replace_substring_regex(texts, f"^(?:{unit}) ?| ?(?:{unit})$", "")


def unit_of(text: str) -> str | None:
    found = _WITH_UNIT.fullmatch(text)
    return found[1] if found else None


def shared_unit(distinct: Sequence[str]) -> str | None:
    """The unit that follows nearly all of many different numbers, if there is one."""
    unit, count = Counter(map(unit_of, distinct)).most_common(1)[0]
    return unit if count > max(_MOST_LEVELS, 0.9 * len(distinct)) else None


def refuse_mixed_signs(column: Column, texts: Cells, codes: Ints, values: Floats) -> None:
    """Refuse two currencies in one column, or 12% beside a bare 13, which would be 1300%."""
    if not pc.any(pc.match_substring_regex(texts, f"[{_SIGNS}]")).as_py():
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
