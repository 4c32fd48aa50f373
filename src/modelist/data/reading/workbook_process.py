"""Read one sheet of the workbook on standard input, and write its cells as JSON.

This runs as a script in a process of its own, with a cap on memory: calamine allocates the whole
rectangle that a sheet spans, and aborts its process if a damaged file asks for too much.
"""

import io
import json
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _read(wanted: str, most_cells: int) -> dict[str, Any]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted:
        chosen = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        chosen += [name for number, name in enumerate(names, start=1) if str(number) == wanted]
    else:
        chosen = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    for name in chosen:
        sheet = book.get_sheet_by_name(name)
        if wanted or sheet.height:
            size = sheet.height * sheet.width
            rows = _rows(sheet) if size <= most_cells else []
            top = (sheet.start or (0, 0))[0]
            return {"names": names, "name": name, "size": size, "top": top, "rows": rows}
    return {"names": names}


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """The cells, with the value of one that is merged downwards repeated in each of its rows."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


if __name__ == "__main__":
    wanted, most_cells, most_bytes = json.loads(sys.argv[1])
    with suppress(ImportError, ValueError):  # not every system has such caps
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    sys.stdout.write(json.dumps(_read(wanted, most_cells), default=str))
