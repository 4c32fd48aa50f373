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
from modelist.common.errors import InputError
from modelist.reading.grid import Cells, RawColumn, brief, matches

_LANGUAGES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_MONTHS = {"mrz": 3, "mrt": 3, "q1": 1, "q2": 4, "q3": 7, "q4": 10} | {
    name[:length]: number
    for names in _LANGUAGES
    for number, name in enumerate(names.split(), start=1)
    for length in (3, 4, 5, None)
    if name[:length] != "jui"  # juin or juillet
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FILLER = re.compile(r" (?:of|de) |[年月년월] ?")
_BARE_CLOCK = re.compile(r"(?<=\dt)(\d\d)(\d\d)(\d\d)")
_CLOCK = re.compile(
    r"(?:,? |t|(?<=\d{4}):)(\d\d?)(?::([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?|(?= ?[ap]m))"
    r"(?: ?([ap]m))?(?: ?(?:z|utc|gmt))?(?: ?([-+])(\d\d):?(\d\d)?)?(?= \d{4}$|$)"
)
_FIGURES = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})")
_YEAR = r"(?P<y>(?:1[5-9]|2[01])\d\d)"
_MONTH = r"(?P<m>[^\W\d_]+)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?"
_ENGLISH = "|".join(each for each in _MONTHS if f" {each}" in f" {_LANGUAGES[0]}")
_UNMISTAKABLE = [
    re.compile(spelling)
    for spelling in (
        rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*(?P<y>\d{{4}}|\d\d)",  # 31 Jan 2024, 31-Jan-24
        rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+(?P<y>\d{{4}}|\d\d)",  # January 31st, 2024
        rf"{_YEAR}[-/. ]{_MONTH}(?:[-/. ]+{_DAY})?",  # 2024-Jan-31
        rf"{_MONTH}[-/., ]+{_YEAR}",  # Jan 2024
        rf"(?P<m>{_ENGLISH})-(?P<y>3[2-9]|[4-9]\d|00)",  # Oct-75, but not a code such as SET-75
        rf"{_YEAR}[-/](?P<m>\d\d)",  # 2024-01
        rf"(?P<m>\d\d?)[-/]{_YEAR}",  # 01/2024
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",  # 20240131
        rf"{_YEAR}[-/ ]?(?P<m>q[1-4])",  # 2024Q1
        rf"(?P<m>q[1-4])[-/ ]{_YEAR}",  # Q1 2024
    )
]
_MONTH_AND_YEAR = re.compile(rf"{_MONTH}[-. ']+(?P<y>\d\d)")  # Jan-24, which may be a day instead
_LOOKALIKE = re.compile(
    rf"\d\d?[-. ]+({_ENGLISH})|({_ENGLISH})[-. ']+\d\d?"  # no year
    r"|\d\d?\.? [^\W\d_]+\.? (19|20)\d\d"  # another language
    r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[ t]\d\d?[:.h]\d\d.*"  # another way to write the time
)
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


def looks_like_date(text: str) -> bool:
    """Whether a text that cannot be read as a date is plainly meant as one."""
    return _LOOKALIKE.fullmatch(text[:60].lower()) is not None


def refuse_half_converted(column: RawColumn) -> None:
    """A spreadsheet that expects the other order swaps what it can, and leaves the rest as text."""
    late = r"(1[3-9]|[23]\d)"
    left = matches(column.cells, rf"^\s*({late}[-/.]\d\d?|\d\d?[-/.]{late})[-/.]\d")
    converted = matches(column.cells, r"^\d{4}-\d\d-\d\d")
    if left.any() and converted.any() and not matches(column.cells, rf"^\d{{4}}-..-{late}").any():
        text = brief(column.cells[int(left.argmax())].as_py())
        raise InputError(
            f"{column.cite(converted.argmax())}, but the text {text} on line "
            f"{column.lines[left.argmax()]}. A spreadsheet seems to have converted only the dates "
            "whose day and month it could swap. Import the column again as text, or retype it."
        )


def _split_clock(text: str) -> tuple[str, float]:
    """The date's text, and the seconds since its midnight, in UTC where a zone is given."""
    text = _BARE_CLOCK.sub(r"\1:\2:\3", text[:60])
    if (clock := _CLOCK.search(text)) is None:
        return text, 0.0
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
    zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    since = 60 * (60 * hour + int(minutes) - zone) + float(seconds.replace(",", "."))
    return text[: clock.start()] + text[clock.end() :], since if hour <= 24 else nan


@lru_cache(maxsize=2**12)
def _days(text: str, order: str, asked: bool) -> float:
    """Days since 1970. An order that is unheard of in a spelling counts only if `asked` for."""
    text = _FILLER.sub("-", _WEEKDAY.sub("", text)).rstrip(".日일")
    if figures := _FIGURES.fullmatch(text):
        first, mark, second, third = figures.groups()
        if len(first) == 4:
            return _day_number(first, second, third)
        unheard_of = (order == "mdy" and mark == ".") or (order == "ymd" and mark != "-")
        like_a_version = mark == "." and len(first + second + third) < 6
        if (unheard_of or like_a_version) and not asked:
            return nan
        return _day_number(**dict(zip(order, (first, second, third), strict=True)))
    for spelling in [*_UNMISTAKABLE, _MONTH_AND_YEAR] if asked else _UNMISTAKABLE:
        if parts := spelling.fullmatch(text):
            return _day_number(**parts.groupdict("1"))
    return nan


def _day_number(y: str, m: str, d: str = "1") -> float:
    year = int(y) if len(y) != 2 else 1969 + (int(y) - 69) % 100  # the POSIX rule
    with suppress(ValueError):
        if len(y) in (2, 4):
            return date(year, _MONTHS.get(m) or int(m), int(d)).toordinal() - _EPOCH
    return nan
