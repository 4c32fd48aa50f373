"""Stop promptly and cleanly on Ctrl-C or a kill."""

import os
import signal
import sys
import threading

GRACE_SECONDS = 2.0
_SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


def stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is, in a background job
            signal.signal(number, _unwind)


def _unwind(number: int, frame: object) -> None:
    """Remove any draft file, but do not wait long for threads that are compiling or fitting."""
    deadline = threading.Timer(GRACE_SECONDS, _leave, [128 + number])
    deadline.daemon = True
    deadline.start()
    sys.exit(128 + number)


def _leave(code: int) -> None:
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    os._exit(code)
