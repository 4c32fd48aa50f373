"""Which thresholds a stream follows, and how far it trusts each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from modelist.common.arrays import Floats
from modelist.common.plain import plain, require_array
from modelist.fitted.weights import stacking_weights
from modelist.search.sequential.settings import DISTANCES, StreamSettings

STANDARD_ERRORS = np.array([0.0, 1.5, 2.5, 3.5])
"""By chance, a cosine over n rows is about 1/√n. Each threshold asks for a multiple of that."""
_LEAST_MEMORY = 200  # rows
_MEMORY_SHARE = 0.2
_EVEN_ROWS = 1.0  # the pull toward equal weights, as rows on which the errors were unrelated
_STEADYING_ROWS = 10
_MOST_SURPRISE = 25.0


def count_thresholds(settings: StreamSettings) -> int:
    return len(STANDARD_ERRORS) if isinstance(settings.tau, str) else 1


def thresholds(settings: StreamSettings, count: float) -> Floats:
    """The thresholds to apply after `count` rows."""
    if not isinstance(settings.tau, str):
        return np.array([float(settings.tau)])
    cosines = np.minimum(STANDARD_ERRORS / np.sqrt(max(count, 1.0)), 1.0)
    taus = DISTANCES[settings.distance](cosines)
    return np.where(STANDARD_ERRORS == 0, 2.0, taus)


@plain("stream_record")
@dataclass(frozen=True, eq=False)
class Record:
    """Fading sums over the errors that each threshold made on rows that it had not yet seen."""

    count: float
    squares: Floats  # by threshold, in the target's units
    products: Floats  # between thresholds, with each batch scaled to the size of its own errors
    surprise_count: float
    surprise: float  # the blend's squared errors, each over the variance that the lists claimed

    def verify(self) -> None:
        require_array(self.squares, "f", (None,), "record")
        require_array(self.products, "f", self.squares.shape * 2, "record")

    @classmethod
    def empty(cls, n_thresholds: int) -> "Record":
        return cls(0.0, np.zeros(n_thresholds), np.zeros((n_thresholds, n_thresholds)), 0.0, 0.0)

    @cached_property
    def blend(self) -> Floats:
        """The weights of the thresholds: those that would have erred least, if near to even."""
        sizes = self.products.diagonal()
        if len(sizes) == 1 or not sizes.any():
            return np.full(len(sizes), 1 / len(sizes))
        steadied = self.products + np.diag(sizes) * (_EVEN_ROWS / self.count)
        values, vectors, _ = lapack.dsyev(steadied)
        return stacking_weights(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T)

    @property
    def errors(self) -> Floats:
        """Each threshold's recent mean squared error."""
        return self.squares / (self.count or np.nan)

    @property
    def widening(self) -> float:
        """The factor on the lists' variances that recent errors call for.

        Atoms and priors were chosen to suit the rows seen, so residuals there understate the noise.
        """
        return max((self.surprise + _STEADYING_ROWS) / (self.surprise_count + _STEADYING_ROWS), 1.0)

    def after(
        self,
        errors: Floats,
        weights: Floats,
        claimed: Floats,
        least: float,
        seen: float,
        decay: float,
    ) -> "Record":
        """Add each threshold's errors on a batch that came after `seen` rows.

        `claimed` is the squared error that the lists expected at each row. It is infinite where
        they extrapolated, since intervals are widened there by other means. `least` is the
        least squared error to be expected.
        """
        count, inside = float(weights.sum()), np.isfinite(claimed)
        fade = decay * float(np.exp(-count / max(_LEAST_MEMORY, _MEMORY_SHARE * seen)))
        products = (errors * weights) @ errors.T
        # Unscaled, the large errors of the first batches would outweigh all that came later.
        size = products.diagonal().mean() + _STEADYING_ROWS * least
        surprises = np.minimum((self.blend @ errors) ** 2, _MOST_SURPRISE * claimed) / claimed
        # The lists of a young stream soon improve, so its surprises are soon out of date.
        recency = decay * float(np.exp(-count / (_STEADYING_ROWS + _MEMORY_SHARE * seen)))
        return Record(
            fade * self.count + count,
            fade * self.squares + products.diagonal(),
            fade * self.products + products / size * (count + _STEADYING_ROWS),
            recency * self.surprise_count + float(weights @ inside),
            recency * self.surprise + float(weights @ surprises),
        )
