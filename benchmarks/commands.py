"""Time the commands as a user meets them: each in a new process."""

import os
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from statistics import median

from modelist import load_concrete

METHODS = ("auto", "nested", "subsets", "sequential")
MODELIST = ["-m", "modelist"]
CONCRETE = [files("modelist.data") / "concrete.csv", "--target", "compressive_strength"]
LIBRARIES = ["-c", "import numba, pandas, pyarrow.csv, scipy.linalg, sklearn.base, typer"]
# pip compiles bytecode as it installs, which other installers may leave to the first import.
_AS_INSTALLED = {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}


def _cost(arguments: list[object], cache: Path) -> tuple[float, float]:
    """The CPU seconds of a Python process that keeps its kernels in `cache`, and its peak MB."""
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
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _fits(folder: Path) -> None:
    for method in METHODS:
        fit = [*MODELIST, "fit", *CONCRETE, "--method", method, "--out", folder / method]
        cache = folder / f"{method}.cache"
        first, _ = _cost(fit, cache)
        pairs = [(_cost(fit, cache)[0], _cost(LIBRARIES, cache)[0]) for _ in range(5)]
        print(
            f"fit --method {method} on Concrete: first {first:.1f} s, "
            f"later {median(ours for ours, _ in pairs):.2f} s, "
            f"which is {median(ours - imports for ours, imports in pairs):.2f} s over the imports"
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
        seconds, memory = _cost(predict, folder / f"{method}.cache")
        print(f"predict {count:,} rows by {method}: {seconds:.1f} s, {memory:.0f} MB")


def _assessments(folder: Path) -> None:
    commands = {
        "demo": ["demo"],
        "fit --report": ["fit", *CONCRETE, "--report", folder / "report.html"],
        "compare": ["compare", *CONCRETE],
    }
    for label, command in commands.items():
        _, later = (_cost([*MODELIST, *command], folder / "auto.cache")[0] for _ in range(2))
        print(f"{label} on Concrete, once compiled: {later:.1f} s")


def run(shared: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"--help: {median(_cost([*MODELIST, '-h'], folder)[0] for _ in range(5)):.2f} s")
        _fits(folder)
        _predictions(folder, "auto")
        _predictions(folder, "subsets")
        _assessments(folder)
