"""Names for the arrays that pass between the layers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

CHUNK_CELLS = 2**20


def row_chunks(
    n_rows: int, width: int, cells: int = CHUNK_CELLS, least: int = 64
) -> Iterator[slice]:
    """Cut the rows so that an array with `width` values a row stays near `cells` values."""
    step = max(least, cells // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
