"""Recognise a combination of numbers that the training rows never came near."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.plain import plain, require_array

_MOST_COLUMNS = 256
_MARGIN = 2.0
_RIDGE = 1e-5  # on axes from -1 to 1: a sum that holds to three digits holds exactly


@plain("ellipsoid")
@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The points x of some columns' range axes at which |whitener (x - centre)| is at most 1.

    Its squared radius is twice the largest squared Mahalanobis distance of a training row from
    the others. A new row of the same kind passes even that largest one only once in n + 1 times.
    """

    columns: Ints
    centre: Floats
    whitener: Floats

    def __post_init__(self) -> None:
        require_array(self.centre, "f", self.columns.shape, "ellipsoid")
        require_array(self.whitener, "f", 2 * self.columns.shape, "ellipsoid")

    @classmethod
    def around(cls, coordinates: Floats, columns: Ints, weights: Floats) -> "Ellipsoid | None":
        """None where the rows are too few to show which combinations occur."""
        if not 2 <= len(columns) <= min(len(weights) / 2 - 1, _MOST_COLUMNS):
            return None
        shares = weights / weights.sum()
        centre = coordinates[columns] @ shares
        centred = coordinates[columns] - centre[:, None]
        covariance = centred * shares @ centred.T + _RIDGE * np.eye(len(columns))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        distances = ((whitener @ centred) ** 2).sum(axis=0)
        # A row alone in its direction would be infinitely far from the others, and hide the rest.
        left = np.maximum(1 - (1 + distances) / max(weights.sum(), len(weights)), 0.2)
        return cls(columns, centre, whitener / np.sqrt(_MARGIN * (distances / left).max() + 1))

    def excludes(self, coordinates: Floats) -> Bools:
        centred = coordinates[self.columns] - self.centre[:, None]
        return np.asarray(((self.whitener @ centred) ** 2).sum(axis=0) > 1)
