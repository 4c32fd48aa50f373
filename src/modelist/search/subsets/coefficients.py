"""The posterior of each coefficient: exact moments, and intervals from the kept models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import check_choice, check_level, require
from modelist.common.plain import plain, require_array, require_indices
from modelist.fitted.mixture import Mixture
from modelist.fitted.target import TargetScale
from modelist.fitted.weights import normalise
from modelist.terms.sparse import SparseRows

AVERAGES = ("full", "conditional")
INTERCEPT = "(intercept)"


@plain("coefficient_posterior")
@dataclass(frozen=True, eq=False)
class CoefficientPosterior:
    """The intercept and then the terms, standardised: a coefficient is `origins + units × value`.

    `means` and `sds` have a row for each of `AVERAGES`. Row `sources[t]` of `locations` has an
    entry for each kept model that holds term t or an exact copy. There the value is Student-t with
    the entry's `scales`, or exactly zero where the term is aliased, which has scale zero.

    A model cannot estimate a term that is constant within a finer factor which it holds, and has
    no entry for it. `estimable` is the share of a term's weight in the other models. A term that is
    constant within the groups of a random effect is `between` them, and has the `between_dof`.
    """

    names: list[str]
    origins: Floats
    units: Floats
    inclusion: Floats
    means: Floats
    sds: Floats
    sources: Ints
    locations: SparseRows
    scales: Floats
    log_weights: Floats
    dof: Floats
    estimable: Floats | None = None
    between: Bools | None = None
    between_dof: Floats | None = None

    def __post_init__(self) -> None:
        count, what = len(self.names), "coefficient posterior"
        require(isinstance(self.locations, SparseRows), what)
        require_indices(self.sources, len(self.locations), what)
        require_array(self.sources, "i", (count,), what)
        require_array(self.scales, "f", self.locations.values.shape, what)
        for values in (self.origins, self.units, self.inclusion):
            require_array(values, "f", (count,), what)
        for values in (self.means, self.sds):
            require_array(values, "f", (len(AVERAGES), count), what)
        for values in (self.log_weights, self.dof):
            require_array(values, "f", (self.locations.width,), what)
        require((self.dof > 0).all() and (self.scales >= 0).all(), what)
        if self.estimable is not None:
            require_array(self.estimable, "f", (count,), what)
        if self.between is not None:
            require_array(self.between, "b", (count,), what)
            require_array(self.between_dof, "f", self.dof.shape, what)

    @property
    def unknown(self) -> Bools:
        """The terms that most of their models cannot estimate."""
        return np.zeros(len(self.names), bool) if self.estimable is None else self.estimable < 0.5

    @property
    def full_means(self) -> Floats:
        """The model-averaged intercept and coefficients, in the original units."""
        return np.asarray(self.origins + self.units * self.means[0])

    def table(self, average: str, level: float, scaled: bool = False) -> pd.DataFrame:
        """One row for each coefficient, with a central interval that holds `level`."""
        row = AVERAGES.index(check_choice("average", average, AVERAGES))
        level = check_level(level)
        present = self.inclusion * (1.0 if self.estimable is None else self.estimable)
        present = present if average == "full" else np.ones(len(self.names))
        tails = [self._tails(term, share, (1 - level) / 2) for term, share in enumerate(present)]
        lower, upper, positive = np.array(tails).T
        origins, units = (0.0, np.sign(self.units)) if scaled else (self.origins, self.units)
        columns = {
            "inclusion": self.inclusion,
            "mean": origins + units * self.means[row],
            "sd": np.abs(units) * self.sds[row],
            "lower": origins + np.abs(units) * lower,
            "upper": origins + np.abs(units) * upper,
            "p_positive": positive,
        }
        table = pd.DataFrame(columns, index=pd.Index(self.names, name="term")) + 0.0  # no -0
        table.loc[self.unknown, "mean":] = np.nan
        return table.iloc[1:] if scaled else table

    def _tails(self, term: int, present: float, tail: float) -> tuple[float, float, float]:
        """The interval's ends, over the size of the unit, and the chance of a positive sign."""
        source, unit = self.sources[term], self.units[term]
        models, locations = self.locations.row(source)
        if not len(models):  # no valid model holds the term, so nothing is conditional on it
            return (np.nan,) * 3 if present else (0.0,) * 3
        scales = self.scales[self.locations.starts[source] : self.locations.starts[source + 1]]
        weights = normalise(self.log_weights[models]) * (scales > 0)
        share = present * weights.sum()
        if unit == 0 or share == 0:
            return 0.0, 0.0, float(self.origins[term] > 0)
        used = weights > 0
        dofs = self.between_dof if self.between is not None and self.between[term] else self.dof
        weights, dof = weights[used] / weights.sum(), np.asarray(dofs)[models[used]]
        locations, scales = np.sign(unit) * locations[used], scales[used]
        positive = weights @ stdtr(dof, (locations + self.origins[term] / abs(unit)) / scales)
        negative = weights @ stdtr(dof, -locations / scales)
        mixture = Mixture([TargetScale()], [locations[:, None]], [scales[:, None]], weights, dof)
        # The rest of the mass is at zero, so an end lies there unless its side holds the tail.
        ends = []
        for below in (tail, 1 - tail):
            inner = below / share if below < share * negative else 1 - (1 - below) / share
            at_zero = share * negative <= below <= 1 - share * (1 - negative) and share < 1
            ends.append(0.0 if at_zero else float(mixture.quantile(inner)[0]))
        return ends[0], ends[1], float(min(share * positive, 1.0))
