"""The fitted list: what every search ends in, and all that prediction needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats, Ints, row_chunks
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.families import FAMILIES, Family
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import PREDICTION_RANGES, Guard
from modelist.fitted.noise import NoiseModel
from modelist.terms.sparse import SparseRows

POSTERIOR = "posterior"
_NEGLIGIBLE = 1e-10
_FADED = 0.1  # of a column's range, past its end


@plain("findings")
@dataclass(frozen=True, eq=False)
class Findings:
    """What a search has to tell, which `summary` shows. Keys are labels for people to read."""

    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@plain("fitted_list")
@dataclass(frozen=True, eq=False)
class FittedList:
    """One or more groups of models, numbered straight through.

    `weights` holds vectors over all the models, each summing to 1: "posterior", and any of "aic",
    "stacking" and "median_stacking". `inclusion` has a probability for each column in use, or is
    None where `fitted.importance` measures it.
    `unavailable` says why a rule has no meaning for this list. The paper's predictor has no guard.
    """

    schema: Schema
    target_name: str
    count: float
    groups: tuple[ModelGroup, ...]
    weights: dict[str, Floats]
    inclusion: Floats | None
    median_model: int | None
    guard: Guard | None
    findings: Findings = field(default_factory=Findings)
    unavailable: dict[str, str] = field(default_factory=dict)
    size_range: tuple[int, int] | None = None  # the sizes open to the search, if not all are kept
    best: int | None = None  # the most probable model, where some weights stand for many models
    noise: NoiseModel | None = None  # if given, it takes the place of each model's noise
    family: str = "gaussian"
    narrowing: float = 1.0  # of the models' doubt and disagreement, where errors show less

    def __post_init__(self) -> None:
        require(isinstance(self.schema, Schema) and POSTERIOR in self.weights, "list")
        for group in self.groups:
            require(isinstance(group, ModelGroup), "list")
            group.terms.check(self.schema)
        for weights in self.weights.values():
            require_array(weights, "f", (len(self),), "weights")
            require(weights.min() >= 0 and abs(weights.sum() - 1) < 1e-6, "weights")
        if self.inclusion is not None:
            require_array(self.inclusion, "f", (len(self.schema.columns),), "inclusion")
        if self.noise is not None:
            self.noise.terms.check(self.schema)
        require(self.family in FAMILIES, "family")
        require(0 < self.narrowing <= 1, "narrowing")
        for model in (self.median_model, self.best):
            require(
                model is None or (isinstance(model, int | np.integer) and 0 <= model < len(self)),
                "list",
            )

    def __len__(self) -> int:
        return sum(len(group) for group in self.groups)

    @property
    def posterior(self) -> Floats:
        return self.weights[POSTERIOR]

    @property
    def likelihood(self) -> Family:
        return FAMILIES[self.family]

    @property
    def models_that_count(self) -> Ints:
        return np.flatnonzero(self.posterior > _NEGLIGIBLE / len(self))

    @property
    def best_model(self) -> int:
        """The most probable model."""
        return int(self.posterior.argmax()) if self.best is None else self.best

    @property
    def sizes(self) -> Ints:
        """The number of terms in each model."""
        return np.concatenate([group.coefficients.sizes for group in self.groups])

    @cached_property
    def unbounded(self) -> bool:
        return any(group.terms.unbounded for group in self.groups)

    def spans(self) -> Iterator[tuple[ModelGroup, slice]]:
        """Each group, with the numbers of its models."""
        start = 0
        for group in self.groups:
            yield group, slice(start, start + len(group))
            start += len(group)

    def members(self, models: Ints) -> Iterator[tuple[ModelGroup, Ints]]:
        """Each group that has some of these rising model numbers, with its own numbers for them."""
        for group, span in self.spans():
            own = models[(models >= span.start) & (models < span.stop)] - span.start
            if len(own):
                yield group, own

    def describe(self, model: int, most: int = 6) -> str:
        """A model's terms by name; of more than `most`, only the first and the last few."""
        [(group, [own])] = self.members(np.array([model]))
        terms = group.coefficients.row(own)[0]
        names = [group.terms.name(term, self.schema) for term in terms[: most // 2]]
        if len(terms) > most:
            names.append("...")
        rest = terms[max(most // 2, len(terms) - (most - most // 2)) :]
        return " + ".join(names + [group.terms.name(t, self.schema) for t in rest]) or "the mean"

    def chunks(self, table: Table, width: int | None = None) -> Iterator[Table]:
        """The rows, a few at a time, so that memory stays bounded when every model predicts."""
        if width is None:
            width = sum(group.working_width for group in self.groups)
        cuts = list(row_chunks(table.n_rows, width + 4 * len(self.schema.columns)))
        return iter([table]) if len(cuts) == 1 else (table.take(rows) for rows in cuts)

    def bounded(self, values: Floats, table: Table, ranges: float = PREDICTION_RANGES) -> Floats:
        """Hold values, whose last axis is the rows, within the guard's bounds."""
        if self.guard is None:
            return values
        return np.clip(values, *self.guard.bounds(table, ranges, self.unbounded))

    def narrowing_at(self, table: Table) -> Floats:
        """No error vouches for the narrowing outside the data, so there it fades."""
        far = np.minimum(table.overshoot.max(axis=0, initial=0.0) / _FADED, 1)
        return np.asarray(self.narrowing + (1 - self.narrowing) * far)

    def predict_each(self, table: Table, models: Ints | None = None) -> Floats:
        """The predictions of all models, or of some in rising order, with shape (models, rows)."""
        chosen = self.members(np.arange(len(self)) if models is None else models)
        return np.concatenate([self._means(group, own, table) for group, own in chosen])

    def _means(self, group: ModelGroup, own: Ints, table: Table) -> Floats:
        eta = self.bounded(group.target.expected(group.locations(table, own)), table)
        if self.family == "gaussian":
            return eta
        eta += table.offset + self.mean_shift(eta, table)
        variances = group.unit_variances(table, own) * group.target.scale**2
        return table.n_trials * self.likelihood.mean(eta, variances)

    def mean_shift(self, eta: Floats, table: Table) -> Floats | float:
        """The log of the mean less the mean of the log: half the noise's variance, if lognormal."""
        if self.family != "lognormal":
            return 0.0
        if self.noise is not None:
            return self.noise.log_mean(eta, table)
        noises = np.concatenate([group.target.scale * group.noise for group in self.groups])
        return float(self.posterior @ noises**2 / 2)

    @cached_property
    def _averages(self) -> dict[str, list[tuple[ModelGroup, float, float, SparseRows]]]:
        return {}

    def group_averages(
        self, name: str, weights: Floats
    ) -> list[tuple[ModelGroup, float, float, SparseRows]]:
        """Each group that has weight, with its share, average intercept and coefficients."""
        if name not in self._averages:
            parts = []
            for group, span in self.spans():
                if (share := float(weights[span].sum())) > 0:
                    intercept, coefficients = group.average(weights[span] / share, name)
                    parts.append(
                        (group, share, intercept, SparseRows.from_dense(coefficients[None]))
                    )
            self._averages[name] = parts
        return self._averages[name]

    def predict_average(self, table: Table, name: str, weights: Floats) -> Floats:
        """The average of the models' means, under weights that `name` identifies."""
        if self.family != "gaussian":
            return self._average_of_each(table, weights)
        predictions = []
        for chunk in self.chunks(table, max(group.terms.working_width for group in self.groups)):
            total, wild = np.zeros(chunk.n_rows), np.zeros(chunk.n_rows, dtype=bool)
            for group, share, intercept, average in self.group_averages(name, weights):
                location = intercept + group.terms.combine(chunk, average)[0]
                expected = group.target.expected(location)
                bounded = self.bounded(expected, chunk)
                total += share * bounded
                wild |= bounded != expected
            if self.unbounded and wild.any():  # one line of little weight can carry the average off
                total[wild] = self._average_of_each(chunk.take(wild), weights)
            predictions.append(total)
        return np.concatenate(predictions)

    def _average_of_each(self, table: Table, weights: Floats) -> Floats:
        models = np.flatnonzero(weights)
        each = (self.predict_each(chunk, models) for chunk in self.chunks(table))
        return np.concatenate([weights[models] @ predictions for predictions in each])

    def mirrored(self) -> "FittedList":
        """The list for -η, which in the binomial family is that of the other outcome."""
        groups = tuple(
            replace(
                group,
                intercepts=-group.intercepts,
                coefficients=replace(group.coefficients, values=-group.coefficients.values),
                target=replace(group.target, centre=-group.target.centre),
                exact_averages={name: -each for name, each in group.exact_averages.items()},
            )
            for group in self.groups
        )
        guard = self.guard and replace(self.guard, mean=-self.guard.mean)
        return replace(self, groups=groups, guard=guard)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # not the caches
