"""What a search over subsets found, in the user's order, as tables that survive saving."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import check_count, require
from modelist.common.plain import plain, require_array, require_indices
from modelist.search.subsets.coefficients import CoefficientPosterior
from modelist.terms.sparse import SparseRows

SEVERAL_TERMS = 2


@plain("subset_criteria")
@dataclass(frozen=True, eq=False)
class Criteria:
    """An information criterion of each kept model, and its weight among all the models."""

    name: str
    n_parameters: Ints
    log_likelihoods: Floats
    values: Floats
    weights: Floats

    def check(self, n_models: int) -> None:
        require_array(self.n_parameters, "i", (n_models,), "criteria")
        for values in (self.log_likelihoods, self.values, self.weights):
            require_array(values, "f", (n_models,), "criteria")

    def columns(self) -> dict[str, np.ndarray]:
        return {
            "parameters": self.n_parameters,
            "log_likelihood": self.log_likelihoods,
            self.name: self.values,
            "delta": self.values - self.values.min(),
            "bic_weight" if self.name == "bic" else "akaike_weight": self.weights,
        }


@plain("random_intercepts")
@dataclass(frozen=True, eq=False)
class RandomIntercepts:
    """The SD between groups, and the mean and SD of each group's effect, over the kept models."""

    sd: float
    means: Floats
    sds: Floats

    def __post_init__(self) -> None:
        require_array(self.means, "f", (None,), "random intercepts")
        require_array(self.sds, "f", self.means.shape, "random intercepts")


@plain("subset_results")
@dataclass(frozen=True, eq=False)
class SubsetResults:
    """By candidate, by size, and by kept model from the most probable down."""

    names: list[str]
    forced: Bools
    inclusion: Floats
    errors: Floats
    owners: Ints  # the candidate of each term
    sizes: Floats
    members: Bools
    r2: Floats
    log_evidence: Floats
    probabilities: Floats
    coefficients: CoefficientPosterior
    search: str
    n_models: int
    n_sweeps: int
    n_dropped: float
    criteria: Criteria | None = None
    intercepts: RandomIntercepts | None = None

    def __post_init__(self) -> None:
        count, what = len(self.names), "subset results"
        require(len(self.owners) == len(self.coefficients.names) - 1, what)
        require_indices(self.owners, count, what)
        require_array(self.forced, "b", (count,), what)
        require_array(self.members, "b", (None, count), what)
        require_array(self.sizes, "f", (None,), what)
        for values in (self.inclusion, self.errors):
            require_array(values, "f", (count,), what)
        for values in (self.r2, self.log_evidence, self.probabilities):
            require_array(values, "f", (len(self.members),), what)
        if self.criteria is not None:
            self.criteria.check(len(self.members))

    def candidates(self) -> pd.DataFrame:
        columns = {"inclusion": self.inclusion, "mc_error": self.errors}
        return pd.DataFrame(columns, index=pd.Index(self.names, name="candidate"), copy=True)

    def size_posterior(self) -> pd.Series:
        index = pd.RangeIndex(len(self.sizes), name="size")
        return pd.Series(self.sizes, index=index, name="probability", copy=True)

    def top_models(self, count: int) -> pd.DataFrame:
        top = slice(check_count("n", count))
        names, members = np.array(self.names, dtype=object), self.members[top]
        columns = {
            "model": [" + ".join(names[model]) or "the mean" for model in members],
            "size": (members & ~self.forced).sum(axis=1),
            "r2": self.r2[top],
            "log_evidence": self.log_evidence[top],
            "probability": self.probabilities[top],
        }
        if self.criteria is not None:
            columns |= {name: values[top] for name, values in self.criteria.columns().items()}
        return pd.DataFrame(columns, copy=True)

    def model_map(self, count: int, coefficients: SparseRows) -> pd.DataFrame:
        members = self.members[: check_count("n", count)]
        signs = np.zeros(members.shape, dtype=np.int64)
        slopes = coefficients.take(np.arange(len(members))).dense()
        signs[:, self.owners] = np.sign(slopes[:, : len(self.owners)])
        no_sign = (np.bincount(self.owners, minlength=len(self.names)) > 1) | (signs == 0)
        cells = members * np.where(no_sign, SEVERAL_TERMS, signs)
        return pd.DataFrame(cells, columns=pd.Index(self.names, name="candidate"))
