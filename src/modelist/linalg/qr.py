"""The triangular factor of a tall matrix, in bounded memory."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg.lapack import dgeqrt

from modelist.common.arrays import Floats

_PANEL = 16


def chunked_qr(blocks: Iterable[Floats]) -> Floats:
    """R of the QR factorisation of a matrix that comes as blocks of shape (columns, some rows).

    R'R is the Gram matrix, which is never formed, as that would square the condition number.
    R has no negative diagonal entry, and is square unless there are fewer rows than columns.
    For weighted rows, multiply each by the root of its weight.
    """
    factor: Floats | None = None
    for block in blocks:
        stacked = (block if factor is None else np.hstack((factor.T, block))).T
        factor = np.triu(dgeqrt(min(_PANEL, *stacked.shape), stacked)[0][: len(block)])
    assert factor is not None
    return factor * np.where(factor.diagonal() < 0, -1.0, 1.0)[:, None]
