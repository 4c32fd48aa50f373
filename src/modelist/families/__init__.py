"""How a target depends on a linear predictor. A new family is one file, and one entry here."""

from modelist.common.errors import InputError
from modelist.data.rows import Rows
from modelist.families.base import DiscreteFamily, Family
from modelist.families.binomial import Binomial
from modelist.families.gaussian import Gaussian, Lognormal
from modelist.families.negative_binomial import NegativeBinomial
from modelist.families.poisson import Poisson

__all__ = ["FAMILIES", "DiscreteFamily", "Family", "check_family", "implied_family"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Gaussian(), Lognormal(), Poisson(), NegativeBinomial(), Binomial())
}


def implied_family(exposure: object, trials: object) -> str | None:
    """The family that a column of either role calls for, if one is named."""
    if trials is not None:
        return "binomial"
    return None if exposure is None else "negative_binomial"


def check_family(name: str, rows: Rows) -> None:
    """Raise unless the family can give the rows' targets, and has a use for their sizes."""
    for role in ("exposure", "trials"):
        if getattr(rows.schema, role) is not None and FAMILIES[name].size != role:
            takers = " or ".join(repr(each.name) for each in FAMILIES.values() if each.size == role)
            raise InputError(f"{role} needs a family of counts: {takers}, not {name!r}.")
    FAMILIES[name].check(rows.y, rows.table.n_trials, f"The target {rows.target_name!r}")
