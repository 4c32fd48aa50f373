"""Tell a row that sums up those above it from a row of data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from modelist.common.arrays import Floats
from modelist.reading.cells.numbers import UNSAVED, number_readings
from modelist.reading.cells.texts import Texts
from modelist.reading.grid import Block, Cells, is_text
from modelist.reading.options import DECIMAL_MARKS

_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "count": len,
    "sd": partial(np.std, ddof=1),
    "variance": partial(np.var, ddof=1),
    "cv": lambda values: 100 * np.std(values, ddof=1) / (np.mean(values) or np.nan),
    "se": lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
}
_SYNONYMS = {
    **dict.fromkeys(["total", "totals", "grand total", "totale", "summe", "gesamt"], "sum"),
    **dict.fromkeys(["average", "avg", "mittelwert", "moyenne"], "mean"),
    **dict.fromkeys(["stdev", "std", "std dev", "standard deviation"], "sd"),
    **dict.fromkeys(["cv%", "cv %", "%cv", "cv (%)", "rsd", "rsd%", "%rsd"], "cv"),
    "minimum": "min",
    "maximum": "max",
    "n": "count",
    "sem": "se",
}
TELLING = ("sum", "mean")  # whose label counts alone; Max or SD may name a person or a state
FEWEST_ADDENDS = 8  # doses of 1, 2, 3, 4 and 10 are no accident


def statistic_named(label: str) -> str | None:
    word = label.lower().replace(".", "").removesuffix(":")
    return word if word in _STATISTICS else _SYNONYMS.get(word)


@np.errstate(over="ignore", invalid="ignore")
def sums_up(block: Block, index: int, statistic: str) -> bool:
    """Whether, to within rounding, most of a row's numbers are that statistic of the rows above."""
    compute = _STATISTICS[statistic]
    matches = [
        any(np.isclose(last, compute(above), rtol=0.01, atol=0.01) for last, above in readings)
        for cells in block.table.columns
        if (readings := _last_and_above(cells, index))
    ]
    return 2 * sum(matches) >= len(matches) if matches else UNSAVED in block.row(index).cells


@np.errstate(over="ignore", invalid="ignore")
def is_bare_total(block: Block, index: int) -> bool:
    """Whether a row holds the exact sums of its columns and no other number, whatever its label."""
    if index < FEWEST_ADDENDS or block.lines[index] in block.ragged:
        return False
    addends = 0
    for text, cells in zip(block.row(index).cells, block.table.columns, strict=True):
        if any(map(str.isdigit, text)) and (readings := _last_and_above(cells, index)):
            exact = [above for last, above in readings if np.isclose(last, above.sum(), 1e-9, 0)]
            if not exact:
                return False
            # Numbers of both signs can sum to one of their own size by chance.
            addends = max(addends, int(np.sum(exact[0] > 0)) * bool(exact[0].min() >= 0))
        elif text.strip() and cells[:index].index(cells[index]).as_py() >= 0:
            return False  # its label is a level of a factor
    return addends >= FEWEST_ADDENDS


def _last_and_above(cells: Cells, index: int) -> list[tuple[float, Floats]]:
    """A row's number and those above it, under each decimal mark that can read it."""
    cells, readings = cells[: index + 1], []
    if is_text(cells):
        texts = Texts.of(cells)
        readings = [v[texts.codes] for v in number_readings(texts.distinct, DECIMAL_MARKS).values()]
    elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        readings = [np.asarray(cells, dtype=float)]
    pairs = [(v[-1], v[:-1][np.isfinite(v[:-1])]) for v in readings if np.isfinite(v[-1])]
    return [(last, above) for last, above in pairs if len(above) > 1]
