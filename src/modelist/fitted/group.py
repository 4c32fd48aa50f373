"""Linear models that share their terms."""

from dataclasses import dataclass, field, replace

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.data.table import Table
from modelist.fitted.spreads import Spread
from modelist.fitted.target import TargetScale
from modelist.terms.base import Terms
from modelist.terms.sparse import SparseRows


@plain("model_group")
@dataclass(frozen=True, eq=False)
class ModelGroup:
    """Model k predicts `intercepts[k] + coefficients[k] @ terms` on the scale of `target`.

    A new observation is Student-t about that, with `dof[k]` degrees of freedom (infinite for a
    normal) and the squared scale `noise[k]²` plus the spread's. A group without a spread holds
    posterior draws, whose disagreement is all of their uncertainty.

    In a discrete family that prediction is η, and `noise` is the family's dispersion. `group_sd`
    is each model's SD of the effect of a new group or unit.

    A list that is cut short keeps in `exact_averages` the intercept, then the coefficients, of the
    average over all its models, under the name of the weights.
    """

    name: str
    terms: Terms
    intercepts: Floats
    coefficients: SparseRows
    noise: Floats
    dof: Floats
    spread: Spread | None
    target: TargetScale = field(default_factory=TargetScale)
    exact_averages: dict[str, Floats] = field(default_factory=dict)
    group_sd: Floats | None = None

    def __post_init__(self) -> None:
        require(isinstance(self.terms, Terms) and isinstance(self.target, TargetScale), "models")
        require(isinstance(self.coefficients, SparseRows) and len(self.coefficients), "models")
        require(self.coefficients.width == len(self.terms), "models")
        for values in (self.intercepts, self.noise, self.dof):
            require_array(values, "f", (len(self),), "models")
        if self.group_sd is not None:
            require_array(self.group_sd, "f", (len(self),), "models")
        require((self.dof > 0).all(), "degrees of freedom")
        for average in self.exact_averages.values():
            require_array(average, "f", (len(self.terms) + 1,), "averages")
        if self.spread is not None:
            self.spread.check(self.coefficients)

    def __len__(self) -> int:
        return len(self.coefficients)

    @property
    def working_width(self) -> int:
        """How many values are held for each row when every model predicts it."""
        held_terms = 0 if self.spread is None else len(self.spread.centres)
        return len(self) + self.terms.working_width + held_terms

    def average(self, weights: Floats, name: str) -> tuple[float, Floats]:
        """The intercept and coefficients of the average under weights that sum to 1."""
        if name in self.exact_averages:
            return float(self.exact_averages[name][0]), self.exact_averages[name][1:]
        return float(weights @ self.intercepts), self.coefficients.weighted_sum(weights)

    def locations(self, table: Table, models: Ints) -> Floats:
        """What some models predict on their own scale, with shape (models, rows)."""
        chosen = self.coefficients if len(models) == len(self) else self.coefficients.take(models)
        locations = self.terms.combine(table, chosen)
        locations += self.intercepts[models, None]
        return locations

    def unit_variances(self, table: Table, models: Ints) -> Floats | float:
        """The variance that a new group adds to each model, with shape (models, rows)."""
        if self.group_sd is None:
            return 0.0
        return np.outer(self.group_sd[models] ** 2, self.terms.new_units(table) ** 2)

    def leverages(self, table: Table, models: Ints, count: float) -> Floats:
        """x'P⁻¹x at each row, for models fitted to `count` rows, with shape (models, rows)."""
        assert self.spread is not None
        ones = np.ones(len(self))
        hat = replace(self.spread, floors=ones / count, multipliers=ones)
        return replace(self, spread=hat).function_variances(table, models)

    def function_variances(self, table: Table, models: Ints) -> Floats:
        """The squared scale of each model's regression function, with shape (models, rows)."""
        if self.spread is None:
            variances: Floats = np.zeros((len(models), table.n_rows))
        else:
            variances = self.spread.at(self.terms, table, self.coefficients, models)
        if self.group_sd is not None:
            variances += self.unit_variances(table, models)
        return variances
