"""Read one sheet of the workbook on standard input, and write its cells as JSON.

This runs as a script in a process of its own, with a cap on memory: calamine allocates the whole
rectangle that a sheet spans, and aborts its process if a damaged file asks for too much.
"""

import io
import json
import sys
from contextlib import suppress
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def _read(wanted: str, most_cells: int, most_characters: int) -> dict[str, Any]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen += [name for number, name in enumerate(names, start=1) if str(number) == wanted]
    else:
        chosen = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    found: list[dict[str, Any]] = []
    for name in chosen:
        sheet, merged = _open_sheet(book, name)
        merged_cells = sum(last - first for (first, _), (last, _) in merged)
        size = max(sheet.height * sheet.width, merged_cells)
        rows = _rows(sheet, merged) if size <= most_cells else []
        characters = sum(len(cell) for _, row in rows for cell in row if type(cell) is str)
        answer = {"names": names, "name": name, "size": size, "characters": characters}
        if size > most_cells or characters > most_characters:
            return answer
        answer["rows"] = rows
        if wanted or _is_table(rows):
            return answer
        found += [answer] if rows else []
    return found[0] if found else {"names": names}


def _open_sheet(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Any]]:
    """The sheet, and the corners of its merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in an ods file
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges or []


def _is_table(rows: list[tuple[int, list[Any]]]) -> bool:
    """Whether a sheet is more than a cover or notes: two of its rows hold a number and more."""
    filled = ([cell for cell in row if cell != ""] for _, row in rows[:200])
    return sum(len(row) > 1 and any(type(c) in (int, float) for c in row) for row in filled) > 1


def _rows(sheet: CalamineSheet, merged: list[Any]) -> list[tuple[int, list[Any]]]:
    """The filled rows, by number. A cell that is merged downwards counts in each of its rows."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in merged:
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return [(line, row) for line, row in enumerate(rows, top + 1) if row.count("") < len(row)]


if __name__ == "__main__":
    most_bytes, *request = json.loads(sys.argv[1])
    with suppress(ImportError, ValueError):  # not every system has such caps
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    sys.stdout.write(json.dumps(_read(*request), default=str))
