"""The vectorising exp and log, against NumPy's."""

import numpy as np
from numpy.testing import assert_allclose

from modelist.linalg.elementary import exp, log


def test_exp(rng):
    x = np.r_[rng.uniform(-700, 700, 500), rng.normal(size=500), 0]
    assert_allclose([*map(exp, x)], np.exp(x), rtol=2e-13)
    assert 0 < exp(-np.inf) < 1e-300


def test_log(rng):
    x = np.r_[np.exp(rng.uniform(-700, 700, 500)), 1 + rng.normal(size=500) / 10, 1, 2**0.5]
    assert_allclose([*map(log, x)], np.log(x), rtol=1e-14)
