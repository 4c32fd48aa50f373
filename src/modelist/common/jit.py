"""The one way that kernels are compiled.

Kernels are serial and release the GIL, so that joblib threads can share them; Numba's own
threading layers fail under either forks or threads. A cached kernel goes stale when a kernel
that it calls changes in another file, so kernels that call each other share a file where they can.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise, while NaN and infinity keep their meaning.
_VECTORISE = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function with exact floating-point order."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath=_VECTORISE)


def bare_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, without the cost of counting references."""
    return _compile(function, fastmath=_VECTORISE, _nrt=False)


def leaf_kernel(function: Function) -> Function:
    """A bare kernel that LLVM inlines, so that a call does not copy its tuples of arrays."""
    return _compile(function, fastmath=_VECTORISE, _nrt=False, forceinline=True)


def inline_kernel(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return _compile(function, fastmath=_VECTORISE, inline="always")
