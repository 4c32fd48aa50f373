"""What a user can say about a table, where the table does not say it itself."""

from collections.abc import Collection
from dataclasses import dataclass

from modelist.common.errors import InputError, check_choice, check_count

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_table`."""

    sheet: str | int | None = None
    separator: str | None = None
    header: int | None = None
    skip: Collection[int] = ()
    decimal: str | None = None
    dates: str | None = None
    missing: Collection[str] = ()
    units: Collection[str] = ()
    factors: Collection[str] = ()
    drop: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in ("skip", "missing", "units", "factors", "drop"):
            given = getattr(self, name)
            if isinstance(given, str) or not isinstance(given, Collection):
                raise InputError(f"{name} must be a list, such as [{given!r}].")
        for line in self.skip:
            check_count("skip", line)
        if self.header is not None:
            check_count("header", self.header)
        if self.separator not in (None, *SEPARATORS):
            check_choice("separator", self.separator, SEPARATORS.values())
        if self.decimal is not None:
            check_choice("decimal", self.decimal, DECIMAL_MARKS)
        if self.dates is not None:
            check_choice("dates", self.dates, DATE_ORDERS)
