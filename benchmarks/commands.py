"""Time the commands as a user meets them: each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modelist import load_concrete

METHODS = ("auto", "nested", "subsets", "sequential")
MODELIST = ["-m", "modelist"]
CONCRETE = [files("modelist.data") / "concrete.csv", "--target", "compressive_strength"]
LIBRARIES = ["-c", "import numba, pandas, pyarrow.csv, scipy.linalg, sklearn.base, typer"]
# pip compiles bytecode as it installs, which other installers may leave to the first import.
_AS_INSTALLED = {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def _cost(arguments: list[object], cache: Path) -> Cost:
    """Run a Python process that keeps its compiled kernels in `cache`."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | _AS_INSTALLED | {"NUMBA_CACHE_DIR": str(cache)},
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024
    )


def _fits(folder: Path) -> None:
    for method in METHODS:
        fit = [*MODELIST, "fit", *CONCRETE, "--method", method, "--out", folder / method]
        cache = folder / f"{method}.cache"
        first = _cost(fit, cache)
        turns = [[_cost(each, cache) for each in (fit, LIBRARIES)] for _ in range(5)]
        later, imports = (Cost(*figures) for figures in np.min(turns, axis=0))
        print(
            f"fit --method {method} on Concrete: first {first.cpu:.1f} s, later {later.cpu:.2f} s; "
            f"over the imports, {later.cpu - imports.cpu:.2f} s of CPU and "
            f"{later.wall - imports.wall:.2f} s on the clock"
        )


def _predictions(folder: Path, method: str) -> None:
    header, *rows = load_concrete()[0].to_csv(index=False).splitlines(keepends=True)
    predict = [*MODELIST, "predict", folder / method, folder / "rows.csv"]
    for count in (1, 100_000, 1_000_000):
        with (folder / "rows.csv").open("w") as stream:
            stream.write(header)
            stream.writelines(rows[row % len(rows)] for row in range(count))
        if count == 1:
            _cost(predict, folder / f"{method}.cache")  # compiles
        cost = _cost(predict, folder / f"{method}.cache")
        print(f"predict {count:,} rows by {method}: {cost.cpu:.1f} s, {cost.megabytes:.0f} MB")


def _assessments(folder: Path) -> None:
    cache = folder / "demo.cache"
    first, later = (_cost([*MODELIST, "demo"], cache).cpu for _ in range(2))
    print(f"demo: first {first:.1f} s, later {later:.1f} s")
    commands = {
        "fit --report": ["fit", *CONCRETE, "--report", folder / "report.html"],
        "compare": ["compare", *CONCRETE],
    }
    for label, command in commands.items():
        _, later = (_cost([*MODELIST, *command], cache).cpu for _ in range(2))
        print(f"{label} on Concrete, once compiled: {later:.1f} s")


def run(shared: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"--help: {min(_cost([*MODELIST, '-h'], folder).cpu for _ in range(5)):.2f} s")
        _fits(folder)
        _predictions(folder, "auto")
        _predictions(folder, "subsets")
        _assessments(folder)
