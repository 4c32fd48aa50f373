"""Explain the wait when Numba has to compile, which it does only until its cache is filled."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from modelist.cli.output import tell

NOTICE = "Compiling for this machine. Later runs reuse the result and start sooner."


class _Announcer(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            tell(NOTICE)

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    with event.install_listener("numba:compile", _Announcer()):
        yield
