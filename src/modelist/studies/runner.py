"""Run a study's tasks on joblib or Dask, keeping each result so that a stopped run can go on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import joblib
import numpy as np
from numpy.typing import NDArray

from modelist import __version__
from modelist.common.errors import InputError
from modelist.common.files import atomic_write
from modelist.common.progress import progress
from modelist.common.threads import serial_blas, thread_count

Task = TypeVar("Task")
Arrays = dict[str, NDArray[Any]]
Work = Callable[[Any], Arrays]

CONNECT_SECONDS = 10
MAX_REPLICATES = 10_000_000


def task_rng(seed: int, *labels: object) -> np.random.Generator:
    """A generator that depends on its arguments alone, whichever worker asks for it."""
    digest = hashlib.sha256("/".join(map(str, labels)).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def batches(replicates: int, size: int) -> list[tuple[int, int]]:
    """Cut replicates into (index, count) pairs, in a way that ignores the number of workers."""
    starts = range(0, replicates, size)
    return [(index, min(size, replicates - start)) for index, start in enumerate(starts)]


@dataclass
class Runner:
    """Where a study runs and where it keeps finished tasks.

    Parameters
    ----------
    out : the study's folder. Finished tasks are kept in its `.checkpoints` folder.
    jobs : local worker processes, -1 for one a core.
    scheduler : the address of a Dask scheduler, to run there instead.
    """

    out: Path
    jobs: int = 1
    scheduler: str | None = None
    _kept: set[Path] = field(default_factory=set, init=False, repr=False)

    def __post_init__(self) -> None:
        self.jobs = thread_count(self.jobs)

    def map(
        self, label: str, function: Callable[[Task], Arrays], tasks: Sequence[Task]
    ) -> list[Arrays]:
        """Each task's result, in order. A task must hold all that its result depends on."""
        self._folder.mkdir(parents=True, exist_ok=True)
        name = f"{__version__} {function.__module__}.{function.__qualname__}"
        paths = [self._folder / f"{joblib.hash((name, task))}.npz" for task in tasks]
        self._kept.update(paths)
        results = [_read(path) for path in paths]
        waiting = {index: task for index, task in enumerate(tasks) if not results[index]}
        run = self._on_dask if self.scheduler else self._on_joblib
        with progress(label, len(tasks)) as advance:
            advance(len(tasks) - len(waiting))
            for index, result in run(function, waiting):
                with atomic_write(paths[index]) as stream:
                    np.savez(stream, **result)  # type: ignore[arg-type]
                results[index] = result
                advance(1)
        return results

    def discard_checkpoints(self) -> None:
        """Remove this run's checkpoints, once its tables are safely written."""
        for path in self._kept:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # another, unfinished study may still have its own there
            self._folder.rmdir()

    @property
    def _folder(self) -> Path:
        return Path(self.out) / ".checkpoints"

    def _on_joblib(self, function: Work, tasks: dict[int, Any]) -> Iterator[tuple[int, Arrays]]:
        pool = joblib.Parallel(self.jobs, return_as="generator_unordered")
        yield from pool(joblib.delayed(_run)(function, *item) for item in tasks.items())

    def _on_dask(self, function: Work, tasks: dict[int, Any]) -> Iterator[tuple[int, Arrays]]:
        try:
            import distributed
        except ImportError:
            raise InputError("A Dask cluster needs: pip install 'modelist[dask]'") from None
        dask: Any = distributed  # its interface is not annotated
        try:
            client = dask.Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {self.scheduler!r}.") from error
        with client:
            futures = [client.submit(_run, function, *item, pure=False) for item in tasks.items()]
            for future in dask.as_completed(futures, loop=client.loop):
                yield future.result()


def _run(function: Work, index: int, task: object) -> tuple[int, Arrays]:
    with serial_blas():  # the rounding must not depend on a worker's threads
        return index, function(task)


def _read(path: Path) -> Arrays:
    """A checkpoint's arrays; none if it is absent or damaged, so that its task runs again."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, EOFError, BadZipFile):
        return {}
