"""Results go to standard output. Progress, warnings and errors go to standard error."""

import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from modelist.cli.paths import PRINTED
from modelist.common.errors import InputError
from modelist.common.files import atomic_write

if TYPE_CHECKING:
    from modelist.estimators.base import ListEstimator
    from modelist.fitted.summary import Summary

FAILED = 2
CLOSED_PIPE = 141  # what a shell reports of any program whose reader has gone


def say(result: object = "") -> None:
    """Print a result. It is plain text: nothing in it is markup."""
    with standard_output() as stream:
        _print(result, stream)


def tell(message: object) -> None:
    """Print something that is not a result, and so is not worth failing for."""
    try:
        _print(message, sys.stderr)
    except OSError:
        _abandon(sys.stderr)


def show(summary: "Summary", as_json: bool, **parts: "Summary | None") -> None:
    """Print a summary and any further parts, as text or as one JSON object."""
    present = {name: part for name, part in parts.items() if part is not None}
    if as_json:
        whole = summary.to_dict() | {name: part.to_dict() for name, part in present.items()}
        say(json.dumps(whole, indent=2))
    else:
        say("\n\n".join(map(str, [summary, *present.values()])))


def _print(text: object, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _abandon(stream: TextIO) -> None:
    """Python flushes again as it exits, and would report the same fault a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """Standard output, for a block that ends the command if it can no longer be written."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        raise


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Name the user's file, rather than its draft or none, if writing it fails."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {_reason(error)}.") from error


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


@contextmanager
def messages_for_users() -> Iterator[None]:
    """Show each warning once, and end on a fault that the user can mend with one message."""
    shown: set[str] = set()

    def warn(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"Warning: {message}")

    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn
            yield
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Try fewer rows or columns.")
    except OSError as error:
        what = f"Cannot use {error.filename!r}" if error.filename else "Cannot go on"
        _fail(f"{what}: {_reason(error)}.")


def _fail(message: str) -> None:
    tell(f"Error: {message}")
    sys.exit(FAILED)


def write_csv(out: str, parts: Iterable[bytes]) -> None:
    from modelist.fitted.summary import printable

    if out not in PRINTED:
        with writing(out), atomic_write(out) as file:
            file.writelines(parts)
        return
    for part in parts:
        with standard_output() as stream:
            if stream.isatty():
                part = "\n".join(map(printable, part.decode().split("\n"))).encode()
            stream.buffer.write(part)


def save_model(model: "ListEstimator", path: str) -> None:
    with writing(path):
        model.save(path)
    tell(f"Saved the model to {path!r}.")
    if kept := getattr(model, "n_rows_kept_", 0):
        tell(
            f"The saved model holds {kept:,} of your rows, which it needs in order to go on "
            "learning. Share it only where you would share the data."
        )
