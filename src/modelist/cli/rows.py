"""The options of `fit` and `compare` that say what the rows are, and how to split them."""

from dataclasses import dataclass
from typing import Annotated

from modelist.cli.options import flag, option
from modelist.common.errors import InputError


@dataclass(frozen=True)
class RowOptions:
    family: Annotated[
        str | None,
        option("NAME", "gaussian, lognormal, poisson, negative_binomial, binomial or classes."),
    ] = None
    exposure: Annotated[str | None, option("COL", "The time or size that a count is over.")] = None
    trials: Annotated[str | None, option("COL", "The trials that a count is out of.")] = None
    weights: Annotated[str | None, option("COL", "Each row's weight.")] = None
    weighting: Annotated[
        str, option("NAME", "What the weights are: relative, precision or counts.")
    ] = "relative"
    group: Annotated[
        str | None, option("COL", "The subject, site or batch: a random effect, and the folds.")
    ] = None
    folds: Annotated[int | None, option("N", "The number of folds.  [default: 5]")] = None
    time: Annotated[
        str | None, option("COL", "Test on later rows than those fitted, by this column.")
    ] = None
    in_order: Annotated[
        bool, flag("--in-order", "Test on later rows, in the table's own order.")
    ] = False

    def __post_init__(self) -> None:
        if sum(map(bool, (self.group, self.time, self.in_order))) > 1:
            raise InputError("Give only one of --group, --time and --in-order.")

    @property
    def sets_folds(self) -> bool:
        return self.folds is not None or any((self.group, self.time, self.in_order))
