"""One small table, and the ways in which people save it."""

import csv
import io
from datetime import date

import numpy as np
import openpyxl
import pandas as pd

NAMES = ["day", "region", "dose", "mass", "count", "ok", "y"]
ROWS = [
    [date(2024, 1, 5), "North", 0.5, 1234.5, 12000, True, 3.25],
    [date(2024, 2, 17), "NA", 1.25, 987.25, 8, False, -4.5],
    [date(2024, 3, 21), "Süd, Ost", 2.0, 1215000.75, 1500, True, 5.125],
    [date(2024, 11, 30), "North", None, 20.5, 3, False, 6.75],
    [date(2024, 12, 1), None, 3.5, 33.1, 45, True, 37.005],
]
CLEAN = pd.DataFrame(ROWS, columns=NAMES).astype(
    {"day": "datetime64[us]", "region": "category", "count": float, "ok": "boolean"}
)


def text(rows=None, separator=",", number=str, day=str, gap="", **dialect):
    def spell(cell):
        if type(cell) in (int, float):
            return number(cell)
        return day(cell) if isinstance(cell, date) else cell

    rows = [[spell(cell) for cell in row] for row in rows or [NAMES, *ROWS]]
    if gap:
        rows[4][2] = gap
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return stream.getvalue()


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate(str.maketrans({",": thousands, ".": decimal}))


def workbook(rows=None, first_cell=(1, 1), before=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in [*before, ("Data", rows or [NAMES, *ROWS])]:
        sheet = book.create_sheet(name)
        for i, row in enumerate(content):
            for j, value in enumerate(row):
                sheet.cell(first_cell[0] + i, first_cell[1] + j, value)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(frame=CLEAN):
    frame.to_parquet(stream := io.BytesIO())
    return stream.getvalue()


def _around(above=(), below=(), under_names=(), **options):
    return text([*above, NAMES, *under_names, *ROWS, *below], **options)


def _dated(spelling):
    return text(day=lambda day: day.strftime(spelling))


def _named_months(names, spelling):
    months = dict(zip([1, 2, 3, 11, 12], names.split(), strict=True))
    return text(day=lambda day: spelling.format(day, months[day.month]))


def _row_labels(labels, name=""):
    rows = [[label, *row] for label, row in zip(labels, ROWS, strict=True)]
    return [[name, *NAMES] if name is not None else NAMES, *rows]


_BLANK = [""] * len(NAMES)
_AT_B3 = [["", *_BLANK]] * 2 + [["", *row] for row in [NAMES, *ROWS]]
_TOTAL = ["Total", None, 7.25, 1217276.1, 13556, None, 47.63]

FORMS = {
    "clean": text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "spaces": text(separator=" ", quoting=csv.QUOTE_ALL),
    "separator hint": "sep=;\n" + text(separator=";"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(separator=";", number=grouped("", ",")),
    "quoted decimal commas": text(number=grouped("", ",")),
    "decimal commas and tabs": text(separator="\t", number=grouped("", ",")),
    "thousands commas": text(number=grouped(",", ".")),
    "thousands points": text(separator=";", number=grouped(".", ",")),
    "thousands spaces": text(separator=";", number=grouped("\u202f", ",")),
    "thousands apostrophes": text(number=grouped("'", ".")),
    "exponents": text(number="{:.9E}".format),
    "minus sign": text(number=lambda value: str(value).replace("-", "−")),
    "accountants": text(number=lambda value: f"${value:,}" if value > 0 else f"(${-value})"),
    "spaces round values": text(separator=";").replace(";", " ; "),
    "space before quotes": text(separator="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "windows line ends": text(lineterminator="\r\n"),
    "old mac line ends": text(lineterminator="\r"),
    "no last line end": text().rstrip(),
    "utf-8 mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "windows-1252": text().encode("cp1252"),
    "split accents": text().replace("ü", "u\u0308"),
    "title": _around([["Trial 7, spring"], []]),
    "title with a comma": "Trial 7, spring, by plot\n" + text(separator=";"),
    "padded title": _around([["Trial 7", *_BLANK[1:]], _BLANK]),
    "details": _around([["Operator", "Lab 2"], ["Samples", 5]]),
    "comments": "# Exported 2024-12-02\n" + text() + "# end\n",
    "code fence": f"```csv\n{text()}```\n",
    "group names": _around([["When", "Where", "Inputs", "", "Size", "", "Result"]]),
    "units": _around(under_names=[["", "", "mg", "kg", "", "", "MPa"]]),
    "dashes for units": _around(under_names=[["", "", "-", "-", "-", "", "-"]]),
    "total": _around(below=[_TOTAL]),
    "remark": _around(below=[[], ["Source: the lab"]]),
    "starts at B3": text(_AT_B3),
    "empty rows": text([NAMES, [], *ROWS[:2], _BLANK, ["  "], *ROWS[2:], _BLANK, []]),
    "empty columns": text([[*row[:2], "", *row[2:], "", ""] for row in [NAMES, *ROWS]]),
    "separator ends each row": text([NAMES, *[[*row, ""] for row in ROWS]]),
    "row numbers": text(_row_labels([7, 3, 0, 1, 2])),
    "row numbers saved twice": text(_row_labels(range(5), "Unnamed: 0")),
    "row names": text(_row_labels("abcde")),
    "row numbers without a header cell": text(_row_labels(range(1, 6), None), separator="\t"),
    "spaces round names": text([[f" {name}\xa0" for name in NAMES], *ROWS]),
    "level in another case": text().replace("30,North", "30, north"),
    **{
        f"missing as {gap}": text(gap=gap) for gap in ["NA", "n/a", "NaN", "#N/A", "null", ".", "-"]
    },
    **{
        f"dates as {spelling}": _dated(spelling)
        for spelling in [
            *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d/%m/%y", "%Y%m%d", "%d %b %Y"],
            *["%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT00:00:00Z", "%m/%d/%Y 12:00 AM"],
            *["%Y-%m-%d 02:00+02:00", "%d.%m.%Y 01:30 +0130"],
            *["%Y%m%dT000000", "%d%b%Y:00:00:00", "%Y. %m. %d.", "%m/%d/%Y 12 am"],
        ]
    },
    "dates as C writes them": text(day=date.ctime),
    "dates in German": _named_months("Januar Februar März Nov. Dez.", "{0.day}. {1} {0.year}"),
    "dates in Spanish": _named_months("enero feb marzo nov dic", "{0.day} de {1} de {0.year}"),
    "dates in Japanese": text(day="{0.year}年{0.month}月{0.day}日".format),
    "statistics": _around(
        below=[["Min", None, 0.5, 20.5, 3, None, -4.5], ["N", 4, 4, 5, 5, 5, 5], _TOTAL]
    ),
    "workbook": workbook(),
    "workbook at B3": workbook([["Trial 7"], [], NAMES, *ROWS, _TOTAL], first_cell=(3, 2)),
    "workbook after an empty sheet": workbook(before=[("Sheet1", [])]),
    "workbook after a cover": workbook(before=[("Read me", [["Trial"], ["Year", 2024]])]),
    "workbook of text": workbook(list(csv.reader(io.StringIO(text(number=grouped(".", ",")))))),
    "parquet": parquet(),
    "parquet with an index": parquet(CLEAN.set_index(np.array([9, 4, 2, 7, 1]))),
    "parquet of plain types": parquet(pd.DataFrame(ROWS, columns=NAMES)),
}
FORMS = {name: form if isinstance(form, bytes) else form.encode() for name, form in FORMS.items()}

PIECES = [b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"1e999", b" ", b"-", b"/", b"\xc2\xb2"]


def damaged(content, rng):
    data = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(len(data) + 1)
        match rng.integers(4):
            case 0:
                data[at : at + 1] = rng.bytes(1)
            case 1:
                data[at:at] = PIECES[rng.integers(len(PIECES))]
            case 2:
                del data[at : at + rng.integers(1, 40)]
            case 3 if rng.random() < 0.3:
                del data[at:]
    return bytes(data)
