"""How unsure each model is of its own regression function at a row.

With t the terms' values less their `centres`, model k's squared scale is
`floors[k] + multipliers[k] * t' P_k^-1 t`, where P_k is its block of a shared precision matrix.
Usually the floor is noise² / n, for the intercept, and the multiplier is noise².
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.plain import plain, require_array
from modelist.data.table import Table
from modelist.linalg.cholesky import subset_leverages
from modelist.terms.base import Terms
from modelist.terms.sparse import SparseRows

ALIASED = 1e-12
"""A term adds nothing to a model's spread if the terms before it leave less of its precision."""


@dataclass(frozen=True, eq=False)
class Spread(ABC):
    """Shapes: `centres` (terms,); `floors` and `multipliers` (models,)."""

    centres: Floats
    floors: Floats
    multipliers: Floats

    def check(self, coefficients: SparseRows) -> None:
        """Raise unless the spread fits the models."""
        require_array(self.centres, "f", (coefficients.width,), "spread")
        require_array(self.floors, "f", (len(coefficients),), "spread")
        require_array(self.multipliers, "f", (len(coefficients),), "spread")
        require(self.floors.min() >= 0 and self.multipliers.min() >= 0, "spread")

    def at(self, terms: Terms, table: Table, coefficients: SparseRows, models: Ints) -> Floats:
        """`variances` at some rows."""
        return self.variances(terms.evaluate(table), coefficients, models)

    def variances(self, terms: Floats, coefficients: SparseRows, models: Ints) -> Floats:
        """The squared scales of some models, with shape (models, rows), from (terms, rows)."""
        variances = self.slope_variances(terms - self.centres[:, None], coefficients, models)
        variances += self.floors[models, None]
        return variances

    def slope_variances(self, changes: Floats, coefficients: SparseRows, models: Ints) -> Floats:
        """Those of a difference between rows, given its terms'. The intercept cancels."""
        leverages = self._leverages(changes, coefficients, models)
        leverages *= self.multipliers[models, None]
        return leverages

    def draw(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """For each of `models`, a normal error of its intercept, and a row of its coefficients'."""
        errors = self._deviations(coefficients, models, rng)
        errors *= np.sqrt(self.multipliers[models, None])
        shifts = np.sqrt(self.floors[models]) * rng.standard_normal(len(models))
        return shifts - errors @ self.centres, errors

    @abstractmethod
    def _leverages(self, centred: Floats, coefficients: SparseRows, models: Ints) -> Floats: ...

    @abstractmethod
    def _deviations(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> Floats:
        """A draw from N(0, P_k^-1) for each of the models, with shape (models, terms)."""


@plain("nested_spread")
@dataclass(frozen=True, eq=False)
class NestedSpread(Spread):
    """Model k holds the first `sizes[k]` terms. `whitener` is L^-1, where P = L L', L lower."""

    whitener: Floats
    sizes: Ints

    def check(self, coefficients: SparseRows) -> None:
        super().check(coefficients)
        require_array(self.whitener, "f", (None, coefficients.width), "spread")
        require_array(self.sizes, "i", (len(coefficients),), "spread")
        require(((self.sizes >= 0) & (self.sizes <= len(self.whitener))).all(), "spread")

    def _leverages(self, centred: Floats, coefficients: SparseRows, models: Ints) -> Floats:
        sizes = self.sizes[models]
        white = self.whitener[: sizes.max()] @ centred
        if len(sizes) == 1:
            return np.asarray(np.einsum("ij,ij->j", white, white)[None])
        running = np.zeros((sizes.max() + 1, centred.shape[1]))
        np.cumsum(white**2, axis=0, out=running[1:])
        return running[sizes]

    def _deviations(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> Floats:
        normals = rng.standard_normal((len(models), len(self.whitener)))
        return (
            normals * (np.arange(len(self.whitener)) < self.sizes[models, None])
        ) @ self.whitener


@plain("gram_spread")
@dataclass(frozen=True, eq=False)
class GramSpread(Spread):
    """Model k's P_k is the block of `precision` at the terms that its coefficients list."""

    precision: Floats

    def check(self, coefficients: SparseRows) -> None:
        super().check(coefficients)
        require_array(self.precision, "f", (coefficients.width, coefficients.width), "spread")
        require((coefficients.sizes <= coefficients.width).all(), "spread")

    def _leverages(self, centred: Floats, coefficients: SparseRows, models: Ints) -> Floats:
        chosen = coefficients.take(models)
        largest = int(chosen.sizes.max())
        return subset_leverages(
            self.precision, centred, chosen.starts, chosen.indices, largest, ALIASED
        )

    def _deviations(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> Floats:
        deviations = np.zeros((len(models), coefficients.width))
        for model in np.unique(models):
            draws, terms = np.flatnonzero(models == model), coefficients.row(model)[0]
            block = self.precision[np.ix_(terms, terms)]
            sds = np.sqrt(np.maximum(block.diagonal(), 1e-300))
            strengths, axes = np.linalg.eigh(block / np.outer(sds, sds))
            root = axes / np.sqrt(np.where(strengths > ALIASED, strengths, np.inf))
            normals = rng.standard_normal((len(draws), len(terms)))
            deviations[np.ix_(draws, terms)] = normals @ root.T / sds
        return deviations
