"""The error and the warning that users see, and checks of their options."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral, Real

_LONGEST = 120
_quiet = ContextVar("quiet", default=False)


class InputError(ValueError):
    """Data, an option or a file that modelist cannot use. The message names the cause."""


class ModelistWarning(UserWarning):
    """The work went on, but the user should know something about it."""


def warn(message: str, stacklevel: int = 1) -> None:
    """Give a `ModelistWarning`, unless this thread is working `quietly`."""
    if not _quiet.get():
        warnings.warn(message, ModelistWarning, stacklevel=stacklevel + 1)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence `warn` in this thread. The filters of `warnings` are shared by all threads."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def quoted(values: Iterable[object], most: int = 12) -> str:
    """List values for a message. `repr` keeps control characters out of the terminal."""
    texts = map(repr, values)
    shown = [text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..." for text in texts]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`, or raise an error that lists them."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {quoted(choices)}; got {value!r}.")
    return value


def check_flag(name: str, value: object) -> bool:
    """Return `value` as a bool if it is Python's or NumPy's."""
    if type(value).__name__ != "bool":  # by name, so that `--help` need not import NumPy
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float if it is finite and lies in [low, high]."""
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(number := float(value)) and low <= number <= high:
                return number
    raise InputError(f"{name} must be a finite number from {low:g} to {high:g}; got {value!r}.")


def check_level(value: object, name: str = "level") -> float:
    """Return `value` as a float if it is a probability other than 0 and 1."""
    if not 0 < (level := check_number(name, value, 0, 1)) < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.9; got {value!r}.")
    return level


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int if it is whole and lies in [low, high]."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    limits = f"of at least {low}" if high == math.inf else f"from {low} to {high:.0f}"
    raise InputError(f"{name} must be a whole number {limits}; got {value!r}.")


def require(condition: object, what: str) -> None:
    """Refuse inconsistent state, as in a damaged file, before a kernel can index with it."""
    if not condition:
        raise InputError(f"inconsistent {what}")
