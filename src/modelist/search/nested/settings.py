"""The checked options of a nested list."""

from dataclasses import dataclass

from modelist.terms.bases import Basis

N_FOLDS = 5
MAX_TERMS = 1_000
ORDERS = ("natural", "greedy")


@dataclass(frozen=True)
class NestedSettings:
    """The bases and orders to choose among. `None` leaves a value to the data."""

    bases: tuple[Basis, ...]
    orders: tuple[str, ...]
    n_terms: int | None
    prior_exponent: float
    noise_sd: float | None
    intercept: bool
    rule: str
