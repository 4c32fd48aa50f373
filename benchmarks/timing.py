"""Time work and print ratios, the same way in every benchmark."""

import shutil
import subprocess
import time
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The least CPU time, over all threads, of several runs after one that compiles."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def report(label: str, ours: float, theirs: float, peer: str) -> None:
    """Print two times in seconds, and how many times faster ours is."""
    print(
        f"{label}: modelist {ours:.4g} s, {peer} {theirs:.4g} s: {theirs / ours:.3g} times faster"
    )


def run_r(script: str, package: str) -> str | None:
    """What an R script prints, or None, with a line saying so, if R or the package is absent."""
    rscript = shutil.which("Rscript")
    probe = [str(rscript), "-e", f"library({package})"]
    if rscript is None or subprocess.run(probe, capture_output=True).returncode:
        print(f"Skipped: needs Rscript on the path, with the package {package}.")
        return None
    command = [rscript, "-e", f"suppressMessages(library({package})); {script}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
