"""Dates in their usual spellings, as microseconds since 1970, under each order of the parts."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import lru_cache
from math import nan

import numpy as np
import pyarrow as pa

from modelist.common.arrays import Floats
from modelist.data.reading.grid import Cells

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, 9)
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? |t)(\d\d?):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})")
_YEAR = r"(?P<y>(?:1[5-9]|2[01])\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_UNMISTAKABLE = [
    re.compile(spelling)
    for spelling in (
        rf"{_DAY}[-/. ]*(?P<m>[a-z]+)[-/., ]*(?P<y>\d{{4}}|\d\d)",  # 31 Jan 2024, 31-Jan-24
        rf"(?P<m>[a-z]+)[-/. ]+{_DAY}[-/., ]+(?P<y>\d{{4}}|\d\d)",  # January 31st, 2024
        rf"{_YEAR}[-/. ](?P<m>[a-z]+)(?:[-/. ]+{_DAY})?",  # 2024-Jan-31
        rf"(?P<m>[a-z]+)[-/., ]+{_YEAR}",  # Jan 2024
        rf"{_YEAR}[-/](?P<m>\d\d)",  # 2024-01
        rf"(?P<m>\d\d?)[-/]{_YEAR}",  # 01/2024
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",  # 20240131
    )
]
_EPOCH = date(1970, 1, 1).toordinal()


def plain_dates(cells: Cells) -> Floats | None:
    """Read a column of ISO 8601 dates, or of Arrow's own, or return None if it is neither."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:10].cast(pa.timestamp("us", zone), safe=False)  # a cast is slowest when it fails
            stamps = cells.cast(pa.timestamp("us", zone), safe=False)
            return np.asarray(stamps.cast(pa.int64()).cast(pa.float64(), safe=False))
    return None


def date_readings(texts: Cells, orders: Collection[str]) -> dict[str, Floats]:
    """The time of each trimmed text under each order, or NaN where it has none."""
    asked = len(orders) == 1
    moments = [_split_clock(text.lower()) for text in texts.to_pylist()]
    return {
        order: 1e6 * np.array([86_400 * _days(day, order, asked) + clock for day, clock in moments])
        for order in orders
    }


def _split_clock(text: str) -> tuple[str, float]:
    """The date's text, and the seconds since its midnight, in UTC where a zone is given."""
    clock = _CLOCK.search(text) if len(text) < 60 else None
    if clock is None:
        return text[:60], 0.0
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
    zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    since = 60 * (60 * hour + int(minutes) - zone) + float(seconds.replace(",", "."))
    return text[: clock.start()], since if hour <= 24 else nan


@lru_cache(maxsize=2**12)
def _days(text: str, order: str, asked: bool) -> float:
    """Days since 1970. An order that is unheard of in a spelling counts only if `asked` for."""
    text = _WEEKDAY.sub("", text)
    if figures := _FIGURES.fullmatch(text):
        first, mark, second, third = figures.groups()
        if len(first) == 4:
            return _day_number(first, second, third)
        unheard_of = (order == "mdy" and mark == ".") or (order == "ymd" and mark != "-")
        like_a_version = mark == "." and len(first + second + third) < 6
        if (unheard_of or like_a_version) and not asked:
            return nan
        return _day_number(**dict(zip(order, (first, second, third), strict=True)))
    for spelling in _UNMISTAKABLE:
        if parts := spelling.fullmatch(text):
            return _day_number(**parts.groupdict("1"))
    return nan


def _day_number(y: str, m: str, d: str = "1") -> float:
    year = int(y)
    if len(y) == 2:
        year += 1900 if year >= 69 else 2000  # the POSIX rule
    with suppress(ValueError):
        if len(y) in (2, 4):
            return date(year, _MONTHS.get(m) or int(m), int(d)).toordinal() - _EPOCH
    return nan
