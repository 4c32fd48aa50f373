"""An equation as a spreadsheet: input cells on the first sheet, and the working on the second."""

from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from modelist.data.columns import Column, Factor
from modelist.fitted.summary import printable
from modelist.questions.arithmetic import Arithmetic

_EPOCH = 25_569  # 1970-01-01, as spreadsheets count days
_FIRST_INPUT = 4
_HEADER = ("Input", "Value", "Least in the data", "Greatest in the data")


def _write_text(cell: Any, text: str) -> None:
    """The type is set last: openpyxl takes any text that starts with = for a formula."""
    cell.value = printable(text).replace("\ufffe", "?").replace("\uffff", "?")
    cell.data_type, cell.number_format = "s", "@"


def workbook(arithmetic: Arithmetic) -> bytes:
    """The bytes of an .xlsx file. An input that is not a number or a known level gives #N/A."""
    book, quantities = Workbook(), arithmetic.quantities
    book.remove(book["Sheet"])
    front, working, levels = map(book.create_sheet, ("Model", "Working", "Levels"))
    cells = [f"B{k + 1}" for k in range(len(quantities))]
    for k, (label, formula, _) in enumerate(quantities):
        _write_text(working.cell(k + 1, 1), label)
        if formula is not None:
            working[cells[k]] = "=" + "".join(formula.format(*cells).upper().split()).replace(
                "==", "="
            )
    _write_text(front["A1"], quantities[-1].label)
    front["B1"] = f"=Working!{cells[-1]}"
    for place, title in enumerate(_HEADER, 1):
        front.cell(_FIRST_INPUT - 1, place, title)
    for row, k in enumerate(arithmetic.inputs, _FIRST_INPUT):
        label, _, column = quantities[k]
        _write_text(front.cell(row, 1), label)
        front.cell(row, 2).fill = PatternFill("solid", fgColor="FFF6D5")
        if isinstance(column, Factor):
            position = _level_input(front, row, column, levels)
            known = (
                position
                if arithmetic.takes_new_levels(column)
                else f"IF({position},{position},NA())"
            )
            working[cells[k]] = f"={known}"
        else:
            working[cells[k]] = _number_input(front, row, column)
    for cell in (*front[1], *front[_FIRST_INPUT - 1]):
        cell.font = Font(bold=True)
    for sheet, letters in ((front, "ABCDE"), (working, "AB")):
        for letter in letters:
            sheet.column_dimensions[letter].width = 32 if letter == "A" else 20
    book.save(stream := BytesIO())
    return stream.getvalue()


def _number_input(front: Any, row: int, column: Column | None) -> str:
    """Fill an input's row, and give the formula that reads it. An exposure has no column."""
    assert not isinstance(column, Factor)
    epoch = _EPOCH if column and column.kind == "date" else 0
    values = (column.median, column.low, column.high) if column else (1,)
    for place, value in enumerate(values, 2):
        front.cell(row, place, value + epoch).number_format = "yyyy-mm-dd" if epoch else "General"
    if column:
        front.cell(row, 5, f'=IF(OR(B{row}<C{row},B{row}>D{row}),"outside the data","")')
    given = f"Model!B{row}"
    return f"=IF(OR(ISNUMBER({given}),ISLOGICAL({given})),{given}-{epoch},NA())"


def _level_input(front: Any, row: int, factor: Factor, levels: Any) -> str:
    """Fill an input's row, and give the formula of its level's position, or of 0."""
    place = levels.max_column + (levels["A1"].value is not None)
    for position, level in enumerate(factor.levels, 1):
        _write_text(levels.cell(position, place), level)
    _write_text(front.cell(row, 2), factor.levels[int(factor.shares.argmax())])
    letter = get_column_letter(place)
    listed = f"Levels!${letter}$1:${letter}${len(factor.levels)}"
    front.add_data_validation(DataValidation("list", listed, sqref=f"B{row}"))
    # MATCH would ignore letter case, and take * and ? for wildcards.
    return f"SUMPRODUCT(EXACT({listed},Model!B{row})*ROW({listed}))"
