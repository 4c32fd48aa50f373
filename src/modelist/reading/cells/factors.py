"""Levels that are written in more than one way."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from modelist.reading.cells.numbers import number_readings
from modelist.reading.cells.texts import Texts
from modelist.reading.options import DECIMAL_MARKS, ReadOptions


def read_factor(texts: Texts, levels: Sequence[str], options: ReadOptions) -> pd.Categorical:
    """Read labels as the `levels` of a fit, or as new levels if there are none.

    A level survives a spreadsheet, which turns 01 into 1 and 1.5 into 1,5. Where all levels are
    numbers, NA and its like are missing, as in any column of numbers.
    """
    labels = texts.distinct.to_pylist()
    values, level_values = _values(labels), _values(levels)
    absent = texts.missing_numbers(options.missing)
    numbered = ~np.isnan(level_values) if len(levels) else ~np.isnan(values) | absent
    counts, written = Counter(level_values), set(levels)
    by_value = {v: level for v, level in zip(level_values, levels, strict=True) if counts[v] == 1}
    labels = [
        label if label in written else by_value.get(value, label)
        for label, value in zip(labels, values, strict=True)
    ]
    missing = absent if numbered.all() else texts.among(["", *options.missing])
    factor = Texts(pa.array(labels, pa.string()), texts.codes).as_factor(missing)
    order = np.argsort(_values(list(factor.categories)), kind="stable")
    return factor.reorder_categories(factor.categories[order]) if numbered.all() else factor


def _values(labels: Sequence[str]) -> list[float]:
    """The number that each label stands for, or NaN."""
    point, comma = number_readings(pa.array(labels, pa.string()), DECIMAL_MARKS).values()
    return list(np.where(np.isnan(point), comma, point))


def merge_spellings(factor: pd.Categorical) -> pd.Categorical:
    """Make North, north and NORTH one level, in its commonest spelling.

    Nothing is merged where letter case may carry meaning, as in AA, Aa and aa, or mM and MM.
    """
    folded = factor.categories.str.lower()
    if folded.is_unique:
        return factor
    twins = factor.categories[folded.duplicated(keep=False)]
    plainly_cased = all(t in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in twins)
    if not plainly_cased or all(len(set(filter(str.isalpha, t.lower()))) < 3 for t in twins):
        return factor
    commonest = pd.Series(factor).value_counts(sort=False).groupby(folded).transform("idxmax")
    return pd.Categorical(pd.Series(factor).map(commonest).astype(folded.dtype))
