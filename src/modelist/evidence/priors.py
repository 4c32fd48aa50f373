"""Priors over subsets of candidates. Forced candidates are no part of them.

A cap on size, heredity or a given list keeps the prior's ratios among the models that remain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_choice, check_count, check_number, quoted
from modelist.common.plain import plain


class PriorParts(NamedTuple):
    """log prior = by_size[size] + Σ log_odds + dilution · log det(correlations), plus a constant.

    With `n_directions`, the models' shares of that many random directions are the prior instead.
    """

    by_size: Floats
    log_odds: Floats
    dilution: float = 0.0
    n_directions: int = 0


@plain("bernoulli_prior")
@dataclass(frozen=True)
class Bernoulli:
    """Each candidate enters independently. A half for all is the uniform prior.

    Parameters
    ----------
    probability : float, or dict by candidate
        The prior probability of inclusion, strictly between 0 and 1.
    default : float
        That of the candidates that a dict does not name.

    Examples
    --------
    >>> from modelist import SubsetRegressor
    >>> model = SubsetRegressor(model_prior=Bernoulli({"dose": 0.9}, default=0.2))
    """

    probability: float | Mapping[str, float] = 0.5
    default: float = 0.5

    def parts(self, names: Sequence[str]) -> PriorParts:
        """Log odds for each of the named candidates."""
        given = self.probability
        if isinstance(given, Mapping):
            chances = [given.get(name, self.default) for name in names]
        else:
            chances = [given] * len(names)
        for chance in chances:
            if check_number("A prior inclusion probability", chance, 0, 1) in (0, 1):
                raise InputError(
                    "A prior inclusion probability must lie strictly between 0 and 1. "
                    "Force a column in with `always`, or leave it out of the table."
                )
        return PriorParts(np.zeros(len(names) + 1), logit(np.array(chances, dtype=float)))


@plain("beta_binomial_prior")
@dataclass(frozen=True)
class BetaBinomial:
    """Candidates enter with one shared probability, which is Beta(a, b).

    Parameters
    ----------
    a, b : float
        The default makes all sizes equally likely, which corrects for the number of candidates.
        The expected share of the candidates in a model is a / (a + b).
    """

    a: float = 1.0
    b: float = 1.0

    def parts(self, names: Sequence[str]) -> PriorParts:
        """A log prior for each size of a model of the named candidates."""
        a = check_number("BetaBinomial's a", self.a, 1e-6, 1e9)
        b = check_number("BetaBinomial's b", self.b, 1e-6, 1e9)
        sizes = np.arange(len(names) + 1)
        return PriorParts(betaln(a + sizes, b + len(names) - sizes), np.zeros(len(names)))


@plain("dilution_prior")
@dataclass(frozen=True)
class Dilution:
    """George's determinant prior: `base` times det(the terms' correlations) ** `power`.

    It penalises a model that holds near-duplicates together. Correlation within one candidate,
    such as a factor's indicators, does not count.

    Parameters
    ----------
    power : float
        From 0, which leaves `base` as it is, to 100.
    base : "beta_binomial", "uniform", `BetaBinomial` or `Bernoulli`
    """

    power: float = 1.0
    base: str | Bernoulli | BetaBinomial = "beta_binomial"

    def parts(self, names: Sequence[str]) -> PriorParts:
        """Those of `base`, with the power of the determinant."""
        base = as_prior(self.base)
        if not isinstance(base, Bernoulli | BetaBinomial):
            raise InputError("Dilution's base must be a uniform, Bernoulli or beta-binomial prior.")
        power = check_number("Dilution's power", self.power, 0, 100)
        return base.parts(names)._replace(dilution=power)


@plain("tessellation_prior")
@dataclass(frozen=True)
class Tessellation:
    """George's tessellation prior, under which substitutes share their mass.

    Ranks are equally likely. Within a rank, a model gets the share of `n_directions` random
    responses to which its span is nearest; one that wins none counts as winning half of one.

    Parameters
    ----------
    n_directions : int
        From 100 to 2^20. More make the shares steadier, and take longer.
    """

    n_directions: int = 2**15

    def parts(self, names: Sequence[str]) -> PriorParts:
        """Those of the uniform prior, with the number of directions."""
        count = check_count("Tessellation's n_directions", self.n_directions, 100, 2**20)
        return Bernoulli().parts(names)._replace(n_directions=count)


ModelPrior = Bernoulli | BetaBinomial | Dilution | Tessellation

NAMED: dict[str, ModelPrior] = {
    "uniform": Bernoulli(),
    "beta_binomial": BetaBinomial(),
    "dilution": Dilution(),
    "tessellation": Tessellation(),
}


def as_prior(choice: object) -> ModelPrior:
    """The prior that a name or an object stands for."""
    if isinstance(choice, ModelPrior):
        return choice
    return NAMED[check_choice("model_prior", choice, NAMED)]


def check_names(prior: ModelPrior, known: Sequence[str]) -> None:
    """Refuse a probability for something that is no candidate, such as a misspelt column."""
    base = prior.base if isinstance(prior, Dilution) else prior
    named = base.probability if isinstance(base, Bernoulli) else None
    if isinstance(named, Mapping) and (unknown := [name for name in named if name not in known]):
        raise InputError(
            f"model_prior names {quoted(unknown)}; the candidates are {quoted(known)}."
        )
