"""Time the commands as a user meets them: each in a new process."""

import os
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from modelist import load_concrete

METHODS = ("auto", "nested", "subsets", "sequential")
LIBRARIES = "import numba, pandas, pyarrow.csv, scipy.linalg, sklearn.base, typer"
# pip compiles bytecode as it installs, which other installers may leave to the first import.
_AS_INSTALLED = {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}


def _cost(arguments: list[object], repeats: int = 1, **variables: str) -> tuple[float, float]:
    """The least CPU seconds of a Python process, and its peak memory in MB."""
    costs = []
    for _ in range(repeats):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | _AS_INSTALLED | variables,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs)


def _fits(folder: Path) -> None:
    imports, _ = _cost(["-c", LIBRARIES], repeats=5)
    print(f"Importing the libraries: {imports:.2f} s")
    concrete = files("modelist.data") / "concrete.csv"
    for method in METHODS:
        fit = ["-m", "modelist", "fit", concrete, "--target", "compressive_strength"]
        fit += ["--method", method, "--out", folder / method]
        cache = str(folder / f"{method}.cache")
        first, _ = _cost(fit, NUMBA_CACHE_DIR=cache)
        second, _ = _cost(fit, repeats=5, NUMBA_CACHE_DIR=cache)
        print(
            f"fit --method {method} on Concrete: first {first:.1f} s, later {second:.2f} s, "
            f"which is {second - imports:.2f} s over the imports"
        )


def _predictions(folder: Path) -> None:
    header, *rows = load_concrete()[0].to_csv(index=False).splitlines(keepends=True)
    for count in (1, 100_000, 1_000_000):
        with (folder / "rows.csv").open("w") as stream:
            stream.write(header)
            stream.writelines(rows[row % len(rows)] for row in range(count))
        predict = ["-m", "modelist", "predict", folder / "subsets", folder / "rows.csv"]
        seconds, memory = _cost(predict, repeats=2)
        print(f"predict {count:,} rows from the subsets model: {seconds:.1f} s, {memory:.0f} MB")


def run(shared: Path | None) -> None:
    print(f"--help: {_cost(['-m', 'modelist', '--help'], repeats=5)[0]:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        _fits(Path(folder))
        _predictions(Path(folder))
