"""How `compare` and a diagnosis split the rows."""

from dataclasses import dataclass
from typing import Annotated

import typer

from modelist.cli.options import option
from modelist.common.errors import InputError


@dataclass(frozen=True)
class FoldOptions:
    folds: Annotated[int, option("N", "The number of folds.")] = 5
    group: Annotated[
        str | None, option("COL", "Keep each group in one fold. The column is not a predictor.")
    ] = None
    time: Annotated[
        str | None, option("COL", "Test on later rows than those fitted, by this column.")
    ] = None
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Test on later rows, in the table's own order.")
    ] = False

    def __post_init__(self) -> None:
        if sum(map(bool, (self.group, self.time, self.in_order))) > 1:
            raise InputError("Give only one of --group, --time and --in-order.")
