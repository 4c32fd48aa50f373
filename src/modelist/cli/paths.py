"""Check where a command will write before it does any work."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TextIO

from modelist.common.errors import InputError

STANDARD = "-"
PRINTED = (STANDARD, "/dev/stdout")
BINARY_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")


def refuse_table_names(outputs: Iterable[str | None]) -> None:
    """A model or a report under a table's name is a slip, and may replace someone's data."""
    for path in outputs:
        if path and path.lower().endswith((".csv", ".tsv", *BINARY_TABLES)):
            raise InputError(
                f"Cannot write {path!r}: that is the name of a table. Name a model .modelist, and "
                "a report .html."
            )


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse an output that cannot be made, or that is an input or another output by any name."""
    sources = {_identity(path, sys.stdin) for path in inputs} - {None}
    printed = _identity(STANDARD, sys.stdout)
    if printed in sources:
        raise InputError("Standard output goes to one of the input files. Send it elsewhere.")
    targets: set[str] = set()
    for path in outputs:
        if path is None:
            continue
        target = os.path.realpath(path)
        if path == STANDARD or os.path.isdir(target):
            raise InputError(f"Cannot write {path!r}: give the name of a file.")
        if not Path(target).parent.is_dir():
            raise InputError(f"Cannot write {path!r}: its folder does not exist.")
        if _identity(path, sys.stdout) in sources:
            raise InputError(
                f"{path!r} is an input, and would be overwritten. Choose another name."
            )
        if target in targets or (printed and _identity(path, sys.stdout) == printed):
            raise InputError(f"{path!r} is named for two outputs. Give each a name of its own.")
        targets.add(target)


def _identity(path: str, standard: TextIO) -> tuple[int, int] | None:
    """What tells an ordinary file from all others, whatever links lead to it."""
    with suppress(OSError, ValueError):
        status = os.stat(standard.fileno() if path == STANDARD else path)
        if S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def check_csv_output(out: str, inputs: list[str]) -> None:
    if out.lower().endswith(BINARY_TABLES):
        raise InputError(f"Cannot write {out!r}: the result is CSV, so name the file .csv.")
    check_outputs([] if out in PRINTED else [out], inputs)
