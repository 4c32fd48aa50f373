"""Mark the dataclasses that a saved model may hold."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from modelist.common.errors import require

Class = TypeVar("Class", bound=type)

CLASS_OF_TAG: dict[str, type] = {}
TAG_OF_CLASS: dict[type, str] = {}


def plain(tag: str) -> Callable[[Class], Class]:
    """Let a dataclass be saved under `tag`.

    The tag and the field names are part of the file format; the class's name and home are not.
    A change to them needs an upgrade. Loading checks each field against its annotation, and
    `__post_init__` must check the shapes, and whatever a kernel indexes with. Checks that cost too
    much for every instance go in a method `verify`, which only loading calls.
    """

    def register(cls: Class) -> Class:
        CLASS_OF_TAG[tag] = cls
        TAG_OF_CLASS[cls] = tag
        return cls

    return register


def require_array(value: Any, kind: str, shape: tuple[int | None, ...], what: str) -> None:
    """Check an array's kind ("f", "i" or "b") and shape, where None allows any length."""
    require(
        isinstance(value, np.ndarray)
        and value.dtype.kind == kind
        and value.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, value.shape, strict=True)),
        what,
    )


def require_indices(value: Any, stop: int, what: str) -> None:
    """Check that `value` is a vector of integers in [0, stop)."""
    require_array(value, "i", (None,), what)
    require(value.size == 0 or (value.min() >= 0 and value.max() < stop), what)
