"""The command line: one file a command.

Commands import the library inside their functions, so that `--help` does not wait for it.
"""

import atexit
import gc
import sys
from collections.abc import Sequence

from modelist.cli.app import app
from modelist.cli.output import messages_for_users
from modelist.cli.stopping import stop_on_signals


def main() -> None:
    """Run as a program."""
    stop_on_signals()
    # The libraries make a great many objects that never become garbage; do not keep searching them.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    run(sys.argv[1:])


def run(arguments: Sequence[str]) -> None:
    """Run one command. This always ends by raising `SystemExit`."""
    with messages_for_users():
        app(args=arguments or ["--help"], prog_name="modelist")
