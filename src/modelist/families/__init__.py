"""How a target depends on a linear predictor. A new family is one file, and one entry here."""

from modelist.families.base import DiscreteFamily, Family
from modelist.families.binomial import Binomial
from modelist.families.gaussian import Gaussian, Lognormal
from modelist.families.negative_binomial import NegativeBinomial
from modelist.families.poisson import Poisson

__all__ = ["FAMILIES", "DiscreteFamily", "Family"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Gaussian(), Lognormal(), Poisson(), NegativeBinomial(), Binomial())
}
