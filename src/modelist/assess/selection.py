"""Where on its list a predictor picks its models: section 4.2 of the 2013 paper."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from modelist.common.arrays import Floats, Ints
from modelist.data.table import Table
from modelist.fitted import rules
from modelist.fitted.model_list import FittedList

HEALTHY, BAILING_OUT, BAILING_IN = "healthy", "bailing out", "bailing in"
INTERIOR = "interior"  # a shape alone cannot show that a list is healthy


class Ends(NamedTuple):
    """The shares of picks in each part of a list, by the size of the model."""

    tiny: float  # the first two sizes
    small: float  # the first tenth
    large: float  # the last sixth
    upper: float  # the last third


def end_shares(sizes: Ints, weights: Floats, smallest: int, largest: int) -> Ends:
    """Weigh the picks in each part.

    A part spans at least two sizes, since an odd function has no use for a last term that is even.
    """
    length = largest - smallest
    regions = (
        sizes <= smallest + 1,
        sizes <= smallest + max(length / 10, 1),
        sizes >= largest - max(length / 6, 1),
        sizes >= largest - max(length / 3, 1),
    )
    return Ends(*(float(weights @ region / weights.sum()) for region in regions))


def histogram_verdict(counts: ArrayLike) -> str:
    """Read a histogram of chosen models, smallest first, as the paper does: by its shape alone."""
    weights = np.asarray(counts, dtype=float)
    ends = end_shares(np.arange(len(weights)), weights, 0, len(weights) - 1)
    if ends.small > 0.5 and weights.argmax() == 0:  # a mode just inside the list is a nice one
        return BAILING_OUT
    at_the_top = ends.upper > 0.5 and weights.argmax() == len(weights) - 1
    return BAILING_IN if at_the_top or ends.large > 0.5 else INTERIOR


def is_blend(fitted: FittedList) -> bool:
    """Whether the models come from lists of several kinds, and so have no order of size."""
    return "bb" in fitted.unavailable and "best" in fitted.unavailable


def list_names(fitted: FittedList) -> Any:
    """The name of the list that each model of a blend belongs to."""
    return np.repeat([group.name for group in fitted.groups], list(map(len, fitted.groups)))


class Picks(NamedTuple):
    """The size, or in a blend the list, of the model that each rule picked at each row."""

    chosen: pd.DataFrame
    size_range: tuple[int, int]
    ends: Ends | None

    @classmethod
    def of(cls, fitted: FittedList, table: Table) -> "Picks":
        sizes, group = fitted.sizes, fitted.schema.group
        if group is not None and not is_blend(fitted):  # every model holds the groups' effects
            sizes = sizes - len(getattr(fitted.schema.columns[group], "levels", ()))
        span = fitted.size_range or (int(sizes.min()), int(sizes.max()))
        choosers = [rule for rule in ("pwm", "bb") if rule in rules.available_rules(fitted)]
        labels = list_names(fitted) if is_blend(fitted) else sizes
        chosen = {rule: labels[rules.chosen_models(fitted, table, rule)] for rule in choosers}
        ends = None if is_blend(fitted) else end_shares(chosen["pwm"], np.ones(table.n_rows), *span)
        return cls(pd.DataFrame(chosen), span, ends)

    @classmethod
    def joined(cls, parts: list["Picks"]) -> "Picks":
        """The picks of several fits. The ends are those of each fit's own list."""
        smallest, largest = zip(*(part.size_range for part in parts), strict=True)
        ends = None
        if shares := [part.ends for part in parts if part.ends]:
            ends = Ends(*np.average(shares, axis=0, weights=[len(part.chosen) for part in parts]))
        return cls(pd.concat([part.chosen for part in parts]), (min(smallest), max(largest)), ends)

    def histogram(self) -> pd.DataFrame:
        """The share of predictions made by models of each size, or by each list of a blend."""
        shares = pd.DataFrame(
            {r: picks.value_counts(normalize=True) for r, picks in self.chosen.items()}
        )
        return shares.fillna(0.0).sort_index().rename_axis("size" if self.ends else "list")
