"""Run kernels side by side, with results that do not depend on the number of threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeVar

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import get_config, set_config
from threadpoolctl import OpenBLASController, ThreadpoolController

from modelist.common.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: object) -> int:
    """The threads that `n_jobs` asks for, by scikit-learn's convention."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    if n_jobs is None:
        return int(effective_n_jobs(None))
    # joblib's own count is of processes, and it warns in a worker that may not start any.
    return int(n_jobs) if int(n_jobs) > 0 else max(_own_cores() + 1 + int(n_jobs), 1)


def _own_cores() -> int:
    """All cores, or in one of joblib's workers the share that joblib gave it."""
    if get_active_backend()[0].nesting_level:
        return int(os.environ.get("NUMBA_NUM_THREADS", 1))
    return int(cpu_count())


def map_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    stop: threading.Event | None = None,
) -> list[Result]:
    """Map in order.

    Ctrl-C or an error drops the items that have not begun, and waits for the others. An item
    that runs long should watch `stop`, which is set before that wait.
    """
    threads = thread_count(n_jobs)
    if threads == 1:
        return [function(item) for item in items]
    configure = partial(set_config, **get_config())  # scikit-learn keeps one for each thread
    errors: list[BaseException] = []

    def attempt(item: Item) -> Result:
        if errors:  # the caller may still be waiting for an earlier item
            raise errors[0]
        try:
            return function(item)
        except BaseException as error:
            errors.append(error)
            raise

    # joblib.Parallel polls every 10 ms, which is longer than many of these items take.
    with ThreadPoolExecutor(threads, initializer=configure) as pool:
        try:
            return list(pool.map(attempt, items))
        except BaseException:
            if stop is not None:
                stop.set()
            raise


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own, which must be loaded first

    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl ignores all threads but the first to set a limit, until that is cleared."""
    with _lock:
        OpenBLASController.clear_controlling_thread(force=True)
        yield
        OpenBLASController.clear_controlling_thread()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: on small matrices more cost time, and they change the rounding.

    The limit is process-wide, so overlapping fits share it and the last to end restores it.
    """
    with _in_control():
        _holders.append(_holders[0] if _holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _in_control():
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()
