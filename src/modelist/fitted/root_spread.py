"""The spread of models that each have a covariance of their own, as generalised linear ones do.

Model k has a lower triangular root R, with R'R the covariance of its intercept and slopes over
`multipliers[k]`. Its leverage at a row is |R z|², where z = (1, t) and t is the centred terms.

With groups of the sizes n_g and the means m_g, let κ = λ n_g / (1 + λ n_g). A group's effect is κ
times its mean residual, with the further variance κ / n_g (Henderson, 1975). So at a known group
z = (1 - κ, t - κ m_g), and the leverage is |R z|² + κ / n_g.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.jit import fast_kernel
from modelist.common.plain import plain, require_array
from modelist.data.table import Table
from modelist.fitted.spreads import Spread
from modelist.terms.base import Terms
from modelist.terms.levels import TermsWithLevels
from modelist.terms.sparse import SparseRows, starts_of


@plain("root_spread")
@dataclass(frozen=True, eq=False)
class RootSpread(Spread):
    """`centres` leaves out the groups' indicators, in which a `TermsWithLevels` ends."""

    roots: Floats  # each model's triangle in turn, in the order of its coefficients
    ratios: Floats  # each model's λ
    sizes: Floats
    means: Floats  # (terms, groups), less `centres`

    def check(self, coefficients: SparseRows) -> None:
        width = coefficients.width - len(self.sizes)
        require_array(self.centres, "f", (width,), "spread")
        require_array(self.sizes, "f", (None,), "spread")
        require_array(self.means, "f", (width, len(self.sizes)), "spread")
        require_array(self.roots, "f", (int(self._layout(coefficients)[1][-1]),), "spread")
        for values in (self.floors, self.multipliers, self.ratios):
            require_array(values, "f", (len(coefficients),), "spread")
            require(values.min() >= 0, "spread")
        require((self.sizes > 0).all(), "spread")

    def at(self, terms: Terms, table: Table, coefficients: SparseRows, models: Ints) -> Floats:
        if not isinstance(terms, TermsWithLevels):
            return self.variances(terms.evaluate(table), coefficients, models)
        require(terms.n_levels == len(self.sizes), "spread")
        return self.variances(
            terms.leading.evaluate(table), coefficients, models, terms.codes(table)
        )

    def variances(
        self, terms: Floats, coefficients: SparseRows, models: Ints, codes: Ints | None = None
    ) -> Floats:
        """`codes` has each row's group, or -1 for none."""
        codes = np.full(terms.shape[1], -1) if codes is None else codes
        sizes, centred = np.append(self.sizes, 0.0)[codes], terms - self.centres[:, None]
        means = self.means.take(codes, axis=1) if len(self.sizes) else centred
        leverages = _root_leverages(1.0, centred, means, sizes, *self._parts(coefficients, models))
        return np.asarray(leverages * self.multipliers[models, None] + self.floors[models, None])

    def _leverages(self, centred: Floats, coefficients: SparseRows, models: Ints) -> Floats:
        """Of a difference between rows, in which the intercept cancels."""
        changes, moves = np.split(np.ascontiguousarray(centred), [len(self.centres)])
        if not len(groups := np.flatnonzero(moves.any(axis=1))):
            alone = np.zeros(centred.shape[1])
            return _root_leverages(0.0, changes, changes, alone, *self._parts(coefficients, models))
        leverages, sizes, moves = [], self.sizes[groups], moves[groups]
        for model, terms, root in self._roots(coefficients, models):
            taken = moves * (1 - 1 / (1 + self.ratios[model] * sizes))[:, None]
            z = np.vstack((-taken.sum(axis=0), changes - self.means[:, groups] @ taken))
            leverages.append(((root @ z[terms]) ** 2).sum(axis=0) + 1 / sizes @ (taken * moves))
        return np.array(leverages)

    def draw(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        errors = self._deviations(coefficients, models, rng)
        reliabilities = 1 - 1 / (1 + np.outer(self.ratios[models], self.sizes))
        effects = np.sqrt(reliabilities / self.sizes) * rng.standard_normal(reliabilities.shape)
        effects -= reliabilities * (errors[:, :1] + errors[:, 1:] @ self.means)
        scales = np.sqrt(self.multipliers[models])
        shifts = scales * (errors[:, 0] - errors[:, 1:] @ self.centres)
        shifts += np.sqrt(self.floors[models]) * rng.standard_normal(len(models))
        return shifts, scales[:, None] * np.hstack((errors[:, 1:], effects))

    def _deviations(
        self, coefficients: SparseRows, models: Ints, rng: np.random.Generator
    ) -> Floats:
        """Here the intercept's comes first, and the groups' are left out."""
        deviations = np.zeros((len(models), 1 + len(self.centres)))
        for model, terms, root in self._roots(coefficients, np.unique(models)):
            draws = np.flatnonzero(models == model)
            deviations[np.ix_(draws, terms)] = rng.standard_normal((len(draws), len(terms))) @ root
        return deviations

    def _layout(self, coefficients: SparseRows) -> tuple[SparseRows, Ints]:
        """The terms of each model's root, and where that starts."""
        held = coefficients.first_columns(len(self.centres))
        return held, starts_of((held.sizes + 1) * (held.sizes + 2) // 2)

    def _parts(
        self, coefficients: SparseRows, models: Ints
    ) -> tuple[Ints, Ints, Floats, Ints, Floats]:
        held, starts = self._layout(coefficients)
        held = held.take(models)
        return held.starts, held.indices, self.roots, starts[models], self.ratios[models]

    def _roots(self, coefficients: SparseRows, models: Ints) -> Iterator[tuple[int, Ints, Floats]]:
        """Each model, with its places in z and its root."""
        held, starts = self._layout(coefficients)
        for model in models:
            terms = np.append(0, 1 + held.row(model)[0])
            root = np.zeros((len(terms), len(terms)))
            root[np.tri(len(terms), dtype=bool)] = self.roots[starts[model] : starts[model + 1]]
            yield model, terms, root


@fast_kernel
def _root_leverages(
    constant: float,
    centred: Floats,
    means: Floats,
    sizes: Floats,
    starts: Ints,
    indices: Ints,
    roots: Floats,
    root_starts: Ints,
    ratios: Floats,
) -> Floats:
    n_rows = len(sizes)
    leverages, white = np.zeros((len(ratios), n_rows)), np.empty(n_rows)
    own = np.empty((len(centred) + 1, n_rows))  # 1 - κ, then z by term
    for model in range(len(ratios)):
        terms, cell = indices[starts[model] : starts[model + 1]], root_starts[model]
        for row in range(n_rows):
            own[0, row] = constant / (1 + ratios[model] * sizes[row])
            leverages[model, row] = ratios[model] * own[0, row] if sizes[row] else 0.0
        for term in terms:
            for row in range(n_rows):
                own[term + 1, row] = (
                    centred[term, row] - (constant - own[0, row]) * means[term, row]
                )
        for i in range(len(terms) + 1):
            for j in range(i + 1):
                entry, source = roots[cell + j], terms[j - 1] + 1 if j else 0
                for row in range(n_rows):
                    white[row] = entry * own[source, row] + (white[row] if j else 0.0)
            cell += i + 1
            for row in range(n_rows):
                leverages[model, row] += white[row] * white[row]
    return leverages
