"""Read one sheet of the workbook on standard input, and write its cells as JSON.

This runs as a script in a process of its own, with a cap on memory: calamine allocates the whole
rectangle that a sheet spans, and aborts its process if a damaged file asks for too much.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import timedelta
from typing import Any

import python_calamine as calamine


def _read(most_cells: int, most_characters: int, wanted: str) -> dict[str, Any]:
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    chosen = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
    if wanted:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen += [name for number, name in enumerate(names, start=1) if str(number) == wanted]
    found: list[dict[str, Any]] = []
    for name in chosen:
        try:
            merged = (
                sheet := book.get_sheet_by_name(name, load_merged_cells=True)
            ).merged_cell_ranges
        except calamine.MergedCellsNotSupported:  # in an ods file
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        size = max(sheet.height * sheet.width, sum(end[0] - start[0] for start, end in merged))
        rows = _rows(sheet, merged) if size <= most_cells else []
        characters = sum(len(cell) for _, row in rows for cell in row if type(cell) is str)
        answer = {"names": names, "name": name, "size": size, "characters": characters}
        if size > most_cells or characters > most_characters:
            return answer
        # A sheet is more than a cover or notes if two of its rows hold a number and more.
        filled = ([type(cell) for cell in row if cell != ""] for _, row in rows[:200])
        if wanted or sum(len(row) > 1 and bool({int, float} & {*row}) for row in filled) > 1:
            return answer | {"rows": rows}
        found += [answer | {"rows": rows}] if rows else []
    return found[0] if found else {"names": names}


def _rows(sheet: calamine.CalamineSheet, merged: list[Any]) -> list[tuple[int, list[Any]]]:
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
    sheet, day = _read(*request), timedelta(days=1)
    print(json.dumps(sheet, default=lambda c: c / day if isinstance(c, timedelta) else str(c)))
