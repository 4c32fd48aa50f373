"""A progress bar on standard error, shown only on a terminal and only once the work is slow."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TextColumn

QUIET_SECONDS = 1.0
_terminal = threading.Lock()  # the outermost job owns the line


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function, safe to call from any thread, that advances the bar by an amount."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield lambda amount: None
        return
    plain_label = TextColumn("{task.description}", markup=False)  # it may hold a user's names
    columns = plain_label, *Progress.get_default_columns()[1:]
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=total)
    show_at = time.monotonic() + QUIET_SECONDS

    def advance(amount: float) -> None:
        bar.advance(task, amount)
        if time.monotonic() > show_at:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
        _terminal.release()
