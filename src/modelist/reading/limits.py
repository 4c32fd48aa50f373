"""How large a table may be. docs/files.md states the same figures."""

from modelist.common.errors import InputError

FILE_BYTES = 4 * 2**30
CELLS = 200_000_000
COLUMNS = 20_000
LINE_CHARACTERS = 2**21
WORKBOOK_CELLS = 20_000_000
WORKBOOK_CHARACTERS = 2**28  # a small file can repeat a huge cell
WORKBOOK_UNPACKED_BYTES = 2**30
WORKBOOK_MEMORY_BYTES = 3 * 2**30


def check_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"it is too large, with more than {limit:,} {what}.")
