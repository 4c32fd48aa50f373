"""exp and log for kernels. Numba's own call the C library, and so stop a loop from vectorising.

Each moves a power of two through the exponent's bits, and sums a series for the rest. The relative
error is about 1e-14, or x times 1e-16 for a large exponent.
"""

import math

import numpy as np

from modelist.common.jit import inline_kernel

_LOG_2 = math.log(2)
_MANTISSA_BITS, _BIAS = 52, 1023
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(17, 0, -2))


@inline_kernel
def exp(x: float) -> float:
    """For x up to 700. Below -700 it gives exp(-700)."""
    x = max(x, -700.0)
    power = np.floor(x * (1 / _LOG_2) + 0.5)
    rest, total = x - power * _LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    bits = np.int64(np.int32(power) + _BIAS) << _MANTISSA_BITS
    return total * float(np.int64(bits).view(np.float64))


@inline_kernel
def log(x: float) -> float:
    """For a positive, finite x. With x = m 2^k and m near 1, log m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (power << _MANTISSA_BITS)).view(np.float64)
    ratio, total = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return float(total * ratio + np.int32(power) * _LOG_2)
