"""A result for people to read: in a terminal, in a notebook or as JSON."""

import html
import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

SHOWN_ROWS = 30
_WIDTH = 100
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: repr(match.group())[1:-1], text)


def format_value(value: object) -> str:
    """A number to about four significant digits, or anything else as harmless text."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        return f"{value:,.0f}" if 1e3 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(format_value, value))
    return "" if value is None or value is pd.NA else printable(str(value))


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its index as leading columns, unless that only counts the rows."""
    counts = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    return table.reset_index(drop=counts, allow_duplicates=True)


def _columns(table: pd.DataFrame) -> list[tuple[list[str], bool]]:
    """Each column's header and first cells as text, and whether it holds numbers."""
    return [
        ([format_value(name), *map(format_value, cells)], pd.api.types.is_numeric_dtype(cells))
        for name, cells in flat(table.head(SHOWN_ROWS)).items()
    ]


def _rest(table: pd.DataFrame) -> str:
    return f"... and {len(table) - SHOWN_ROWS:,} more rows" if len(table) > SHOWN_ROWS else ""


def table_text(table: pd.DataFrame) -> str:
    """Text columns to the left and numbers to the right, indented."""
    padded = []
    for cells, numeric in _columns(table):
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    lines = ["  ".join(cells) for cells in zip(*padded, strict=True)] + [_rest(table)]
    return "\n".join(f"  {line}".rstrip() for line in lines if line)


def _escape(value: object) -> str:
    return html.escape(format_value(value))


def table_html(table: pd.DataFrame) -> str:
    """An HTML table with every cell escaped."""
    columns = _columns(table)
    rows = []
    for row, cells in enumerate(zip(*(cells for cells, _ in columns), strict=True)):
        tag = "td" if row else "th"
        sides = ("right" if numeric else "left" for _, numeric in columns)
        rows.append(
            "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
        )
    rest = f"<p>{_rest(table)}</p>" if _rest(table) else ""
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>" + rest


def _jsonable(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = flat(value).to_dict("records")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if value is None or isinstance(value, bool | int | float) else str(value)


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A title, then sentences that give the answer, facts, titled tables and closing notes."""

    title: str
    headlines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        width = max((len(printable(label)) for label in self.facts), default=0)
        facts = [f"  {printable(k):<{width}}  {format_value(v)}" for k, v in self.facts.items()]
        blocks = [
            printable(self.title),
            "\n".join(textwrap.fill(printable(line), _WIDTH) for line in self.headlines),
            "\n".join(facts),
            *(f"{printable(title)}\n{table_text(table)}" for title, table in self.tables.items()),
            "\n".join(
                textwrap.fill(printable(note), _WIDTH, initial_indent="- ", subsequent_indent="  ")
                for note in self.notes
            ),
        ]
        return "\n\n".join(block for block in blocks if block)

    def _repr_html_(self) -> str:
        facts = "".join(
            f'<tr><th style="text-align:left">{_escape(label)}</th>'
            f'<td style="text-align:left">{_escape(value)}</td></tr>'
            for label, value in self.facts.items()
        )
        parts = [
            f"<h3>{_escape(self.title)}</h3>",
            *(f"<p>{_escape(line)}</p>" for line in self.headlines),
            f"<table>{facts}</table>",
            *(f"<h4>{_escape(title)}</h4>{table_html(t)}" for title, t in self.tables.items()),
            "<ul>" + "".join(f"<li>{_escape(note)}</li>" for note in self.notes) + "</ul>",
        ]
        # The classes stop a notebook from typesetting a name such as $a_b$.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def to_dict(self) -> dict[str, Any]:
        """Everything, with whole tables, in a form that `json.dumps` accepts."""
        names = ("title", "headlines", "facts", "tables", "notes")
        return {name: _jsonable(getattr(self, name)) for name in names}
