"""A column as it was at fit: its type, and its levels or its range and scale."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, quoted, require
from modelist.common.plain import plain, require_array
from modelist.data.frames import Cells, Labels, Numbers

UNSEEN = -1.0
"""The code of a level that the fit did not see. A missing cell is NaN."""
IDENTIFIER = "an identifier: nearly every row has its own value"
MAX_LEVELS = 10_000
MAX_MAGNITUDE = 1e100

# The nudge keeps a quantile from sitting on a boundary between two rows, where rounding decides.
_KNOT_SHARES = (
    np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]) - 1e-9
)
_TENTH, _MEDIAN, _NINTH = 2, 6, 10
_LEAST_STEP = 2.0**-50
_WILD_SPANS = 10  # a value is wild this many central spans from the middle 80% of its column
_WILD_ROOM = 0.1  # the part of the axis, relative to the others' part, that wild values share


@plain("number")
@dataclass(frozen=True, eq=False)
class Number:
    """A numeric column, with two piecewise linear maps of its range onto [-1, 1].

    The range axis is a straight line, unless wild values would squeeze the rest into a point.
    The rank axis is the average of that and the rank, and spreads out a skewed column.
    """

    name: str
    kind: str  # "number", "boolean" or "date"
    median: float  # stands in for a missing cell
    has_missing: bool
    knots: Floats
    range_axis: Floats
    rank_axis: Floats

    def __post_init__(self) -> None:
        require_array(self.knots, "f", (None,), "column")
        require(len(self.knots) > 0 and self.kind in ("number", "boolean", "date"), "column")
        require(-MAX_MAGNITUDE <= self.low <= self.median <= self.high <= MAX_MAGNITUDE, "column")
        require((self.knots[1:] > self.knots[:-1]).all(), "column")
        for axis in (self.range_axis, self.rank_axis):
            require_array(axis, "f", self.knots.shape, "column")
            require(axis[0] >= -1 and axis[-1] <= 1 and (axis[1:] > axis[:-1]).all(), "column")

    @property
    def low(self) -> float:
        return float(self.knots[0])

    @property
    def high(self) -> float:
        return float(self.knots[-1])

    @property
    def spans_decades(self) -> bool:
        """Whether it runs over two or more, with its median nearer the middle on a log scale."""
        if not 0 < 100 * self.low < self.high:
            return False
        on_logs = np.log(self.median / self.low) / np.log(self.high / self.low)
        return bool(
            abs(on_logs - 0.5) < abs((self.median - self.low) / (self.high - self.low) - 0.5)
        )

    def encode(self, cells: Cells) -> Floats:
        """The cells as numbers, NaN where missing."""
        if isinstance(cells, Labels):
            numbers = [self._parse(label) for label in cells.labels]
            cells = Numbers(np.array([*numbers, np.nan])[cells.codes])
        elif (cells.kind == "date") != (self.kind == "date") and not np.isnan(cells.values).all():
            raise InputError(f"Column {self.name!r} held {self.kind}s at fit, not {cells.kind}s.")
        check_magnitude(cells.values, f"Column {self.name!r}")
        return cells.values

    def _parse(self, label: str) -> float:
        try:
            if self.kind != "date":
                return float(label)
        except ValueError:
            pass
        shown = quoted([label])
        raise InputError(f"Column {self.name!r} held {self.kind}s at fit, but now has {shown}.")


@plain("factor")
@dataclass(frozen=True, eq=False)
class Factor:
    """A column of levels. `shares` are their frequencies, which make an unknown level neutral."""

    name: str
    levels: tuple[str, ...]
    shares: Floats
    has_missing: bool

    def __post_init__(self) -> None:
        require_array(self.shares, "f", (len(self.levels),), "factor")
        require(0 < len(self.levels) <= MAX_LEVELS, "factor")
        require(self.shares.min() >= 0 and self.shares.max() <= 1, "factor")

    @cached_property
    def _lookup(self) -> "NameLookup":
        return NameLookup(self.levels)

    def commonest(self, most: int) -> Ints:
        """The positions of so many levels, the most frequent first."""
        return np.argsort(-self.shares, kind="stable")[:most]

    def encode(self, cells: Cells) -> Floats:
        """The position of each cell's level, `UNSEEN` for a new one and NaN where missing."""
        assert isinstance(cells, Labels)
        codes = [self._lookup.find(label) for label in cells.labels]
        known = [UNSEEN if code is None else code for code in codes]
        return np.array([*known, np.nan])[cells.codes]


Column = Number | Factor


def fold(name: str) -> str:
    """A name or level without its letter case and stray spaces, and in one form of Unicode."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


class NameLookup:
    """Find a name as written or, if only one fits, in another letter case or with stray spaces."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}
        folded = [fold(name) for name in names]
        counts = Counter(folded)
        self._loose = {name: position for position, name in enumerate(folded) if counts[name] == 1}

    def find(self, name: str) -> int | None:
        """The name's position, or None."""
        position = self._exact.get(name)
        return self._loose.get(fold(name)) if position is None else position


def check_magnitude(values: Floats, what: str) -> None:
    """Refuse infinite values, and finite ones so large that their squares would not be."""
    beyond = np.abs(values) > MAX_MAGNITUDE
    if beyond.any():
        row = int(beyond.argmax())
        raise InputError(
            f"{what} holds {values[row]} at row {row} (counting from 0); values must be finite, "
            f"and at most {MAX_MAGNITUDE:g} in size."
        )


def learn_column(name: str, cells: Cells, weights: Floats, is_group: bool = False) -> Column | str:
    """Describe a column from its rows of positive weight, or say why it is of no use."""
    if isinstance(cells, Numbers):
        check_magnitude(cells.values, f"Column {name!r}")
        present = ~np.isnan(cells.values)
    else:
        present = cells.codes >= 0
    counted = weights > 0
    has_missing = bool((counted & ~present).any()) and not is_group
    present &= counted
    if not present.any():
        return "empty"
    if isinstance(cells, Numbers):
        number = learn_number(
            name, cells.values[present], weights[present], cells.kind, has_missing
        )
        return number if len(number.knots) > 1 or has_missing else "constant"
    codes = cells.codes[present]
    rows = np.bincount(codes)
    seen = np.flatnonzero(rows)
    if len(seen) == 1 and not has_missing:
        return "constant"
    if len(seen) > 2 and (rows == 1).sum() > 0.9 * len(codes) and not is_group:
        return IDENTIFIER
    if len(seen) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(seen):,} levels; the limit is {MAX_LEVELS:,}. "
            "Drop it, or group its levels."
        )
    mass = np.bincount(codes, weights[present])[seen]
    return Factor(name, tuple(cells.labels[code] for code in seen), mass / mass.sum(), has_missing)


def learn_number(
    name: str, values: Floats, weights: Floats, kind: str = "number", has_missing: bool = False
) -> Number:
    """Learn the range and both axes from finite values with positive weights."""
    order = np.argsort(values)
    values = values[order]
    below = np.concatenate(([0.0], np.cumsum(weights[order])))
    quantiles = values[np.searchsorted(below[1:], _KNOT_SHARES * below[-1])]
    first, last = _tame_range(values, quantiles[_TENTH], quantiles[_NINTH])
    knots = np.unique(np.concatenate((quantiles, (values[0], first, last, values[-1]))))
    median = float(quantiles[_MEDIAN])
    if len(knots) == 1:
        return Number(name, kind, median, has_missing, knots, np.zeros(1), np.zeros(1))
    place = (np.clip(knots, first, last) - first) / (last - first)
    if values[0] < first:
        place -= _WILD_ROOM * np.maximum(first - knots, 0) / (first - values[0])
    if values[-1] > last:
        place += _WILD_ROOM * np.maximum(knots - last, 0) / (values[-1] - last)
    rank = below[np.searchsorted(values, knots)] + below[np.searchsorted(values, knots, "right")]
    range_axis = _onto_unit(place)
    rank_axis = (range_axis + _onto_unit(rank)) / 2
    return Number(name, kind, median, has_missing, knots, range_axis, rank_axis)


def _tame_range(ordered: Floats, tenth: float, ninth: float) -> tuple[float, float]:
    """The least and greatest values that are not wild."""
    if tenth == ninth:  # mostly one value, so there is no spread to judge the others by
        return ordered[0], ordered[-1]
    fence = _WILD_SPANS * (ninth - tenth) * (1 + 1e-6)
    start, stop = np.searchsorted(ordered, (tenth - fence, ninth + fence))
    return ordered[start], ordered[stop - 1]


def _onto_unit(rising: Floats) -> Floats:
    """Onto [-1, 1], and strictly rising even where rounding or a wild value leaves two alike."""
    rising = (rising - rising[0]) / (rising[-1] - rising[0]) + _LEAST_STEP * np.arange(len(rising))
    scaled: Floats = 2 * rising / rising[-1] - 1
    return scaled
