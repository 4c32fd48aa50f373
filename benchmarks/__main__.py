"""Run the benchmarks: python -m benchmarks [AREA ...] [--shared DIR]."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

AREAS = sorted(
    path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text()
)

parser = argparse.ArgumentParser(description="Time modelist beside its peers, and print ratios.")
parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
parser.add_argument("--shared", type=Path, help="a folder with accuracy/, data/ and reference/")
arguments = parser.parse_args()
if unknown := set(arguments.areas) - set(AREAS):
    parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
for area in arguments.areas or AREAS:
    print(f"\n== {area}", flush=True)
    benchmark = import_module(f"benchmarks.{area}")
    with threadpool_limits(1):
        benchmark.run(arguments.shared)
