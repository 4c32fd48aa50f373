"""The building blocks of the method, checked once and fixed for the life of a stream."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, check_choice, check_count, check_number, require
from modelist.common.plain import plain
from modelist.data.weights import WEIGHTINGS
from modelist.search.sequential.formation import SIZES
from modelist.terms.bases import Basis
from modelist.terms.codes import MAX_FACTORS

# Each distance between two unit vectors, in [0, 2], as a function of their inner product.
DISTANCES: dict[str, Callable[[Floats], Floats]] = {
    "inner": lambda cosine: 2 * (1 - np.abs(cosine)),
    "norm": lambda cosine: np.sqrt(2 - 2 * cosine),
    # A Gaussian kernel on the gap between the vectors, taking whichever sign brings them nearer.
    "kernel": lambda cosine: -2 * np.expm1(np.abs(cosine) - 1),
}
ADMISSIONS = ("all", "best", "stochastic")
DICTIONARIES = ("auto", "listed", "grown")
MAX_WORKING = 500


@plain("stream_settings")
@dataclass(frozen=True, eq=False)
class StreamSettings:
    """See `SequentialRegressor` for the meaning of each."""

    basis: Basis
    tau: float | str
    dictionary: str
    max_order: int
    max_product: int
    max_atoms: int
    scale: bool
    distance: str
    admit: str
    term_size: int
    term_share: float
    sizes: str
    model_share: float
    max_models: int
    shrinkage: float | str
    half_life: float | str | None
    sample_size: int
    weighting: str

    def __post_init__(self) -> None:
        require(isinstance(self.basis, Basis), "basis")
        _check_auto_or_number("tau", self.tau, 0, 2)
        _check_auto_or_number("shrinkage", self.shrinkage, 1e-6, 1e6)
        check_choice("dictionary", self.dictionary, DICTIONARIES)
        check_choice("distance", self.distance, DISTANCES)
        check_choice("admit", self.admit, ADMISSIONS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("sizes", self.sizes, SIZES)
        check_count("max_order", self.max_order, 1, 200)
        check_count("max_product", self.max_product, 1, MAX_FACTORS)
        check_count("max_atoms", self.max_atoms, 1, MAX_WORKING)
        check_count("term_size", self.term_size, 1, 3)
        check_count("max_models", self.max_models, 1, 20_000)
        check_count("sample_size", self.sample_size, 50, 100_000)
        check_number("term_share", self.term_share, 0, 1)
        check_number("model_share", self.model_share, 0, 1)
        if self.half_life is not None:
            _check_auto_or_number("half_life", self.half_life, 5, np.inf)
        if self.scale not in (True, False):
            raise InputError(f"scale must be True or False; got {self.scale!r}.")

    def differences(self, other: "StreamSettings") -> list[str]:
        """The names of the settings that are not the same in both."""
        ours, theirs = ({**vars(s), "basis": s.basis.name} for s in (self, other))
        return [field.name for field in fields(self) if ours[field.name] != theirs[field.name]]

    @property
    def keeps_every_prefix(self) -> bool:
        """Whether a list is the first k atoms of its working set, for every k."""
        return self.sizes == "nested" and self.term_size == self.term_share == self.model_share == 1


def _check_auto_or_number(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, str):
        check_number(name, value, low, high)
    elif value != "auto":
        raise InputError(
            f"{name} must be 'auto' or a number from {low:g} to {high:g}; got {value!r}."
        )
