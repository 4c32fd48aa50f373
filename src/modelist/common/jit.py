"""The one way that kernels are compiled.

Kernels are serial and release the GIL, so that joblib threads can share them; Numba's own
threading layers fail under either forks or threads.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise, while NaN and infinity keep their meaning.
_VECTORISE = {"reassoc", "contract", "nsz", "arcp"}
_NO_WAY_IN = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@cache
def _fingerprint(module: str) -> str:
    """Of a module's source, and of the kernels and constants that it imports.

    Numba watches only a kernel's own file. After an upgrade it would go on running the old
    version of whatever that kernel takes from other files.
    """
    digest = hashlib.sha256(Path(inspect.getfile(sys.modules[module])).read_bytes())
    for value in list(vars(sys.modules[module]).values()):
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        elif inspect.ismodule(value) or is_jitted(value) or hasattr(value, "_fields"):
            home = value.__name__ if inspect.ismodule(value) else value.__module__
            if home.startswith("modelist.") and home != module:
                digest.update(_fingerprint(home).encode())
    return digest.hexdigest()[:8]


class _DispensableCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compilation, and never the run."""

    def load_overload(self, *arguments: object) -> object:
        return self._attempt(super().load_overload, *arguments)

    def save_overload(self, *arguments: object) -> None:
        self._attempt(super().save_overload, *arguments)

    def _attempt(self, action: Callable[..., object], *arguments: object) -> object:
        try:
            return action(*arguments)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()  # an empty index lets the next save mend the cache
            return None


def _compile(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not is_jitted(compiled):  # under NUMBA_DISABLE_JIT
        return function
    name = function.__qualname__  # which names the files of the cache
    function.__qualname__ += f"_{_fingerprint(function.__module__)}_{_fingerprint(__name__)}"
    with suppress(RuntimeError, OSError):  # no folder is writable: compile in each process instead
        compiled._cache = _DispensableCache(function)
    function.__qualname__ = name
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


def inner_kernel(function: Function) -> Function:
    """A bare kernel that only other kernels may call: a way in from Python is slow to compile."""
    return _compile(function, fastmath=_VECTORISE, _nrt=False, **_NO_WAY_IN)


def leaf_kernel(function: Function) -> Function:
    """An inner kernel that LLVM inlines, so that a call does not copy its tuples of arrays."""
    return _compile(function, fastmath=_VECTORISE, _nrt=False, forceinline=True, **_NO_WAY_IN)


def inline_kernel(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return _compile(function, fastmath=_VECTORISE, inline="always")
