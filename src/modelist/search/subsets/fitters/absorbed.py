"""Least squares with a factor of very many levels, in time linear in their number.

A model that holds the factor is fitted to the deviations from the levels' means, which gives the
same slopes and residuals (Frisch and Waugh, 1933). So the factor has no terms in the triangle.
"""

import numpy as np
from scipy.linalg import solve_triangular

from modelist.common.arrays import Bools, Floats
from modelist.search.subsets.fitters.base import Fitter
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.fitters.least_squares import fit_models

_FIXED = 1e100  # a fixed effect is a random one whose variance has no bound


class AbsorbingFitter(Fitter):
    """The Gaussian family, with `layout.absorbed` among the candidates."""

    def least_squares(self, members: Bools, centres: Floats) -> Fits:
        fits, groups, layout = super().least_squares(members, centres), self.groups, self.layout
        held = members[:, layout.positions[layout.absorbed]]
        # The intercept is then the first level's.
        inner = fit_models(
            groups.within, layout.starts, centres + groups.means[:-1, 0], members[held]
        )
        inner.slopes[:, -1] -= groups.means[-1, 0]
        inner.leverages[:, -1] += 1 / groups.sizes[0] - 1 / self.rows.count
        inner.ranks[:] += len(groups.sizes) - 1
        inner.ratios[:] = _FIXED
        for whole, part in zip(fits, inner, strict=True):
            whole[held] = part
        return fits

    def fit(self, members: Bools, centres: Floats, detailed: bool = False) -> Fits:
        fits, groups = self.least_squares(members, centres), self.groups
        if not detailed:
            return fits
        used, held = fits.leverages[:, :-1] > 0, fits.ratios > 0
        fits = fits.with_details(int(used.sum(axis=1).max()) + 1, 0)
        fits.roots[:, 0, 0] = 1 / np.sqrt(self.rows.count)
        for root, terms, within in zip(fits.roots, used, held, strict=True):
            if size := int(terms.sum()):
                columns = groups.within if within else self.layout.triangle.columns
                factor = np.linalg.qr(columns[:-1][terms].T, mode="r")
                root[1 : size + 1, 1 : size + 1] = solve_triangular(factor, np.eye(size)).T
        residuals = groups.means[-1] - fits.slopes[:, :-1] @ groups.means[:-1]
        return fits._replace(effects=residuals * held[:, None])
