"""Check values from a file against the annotations of the fields that they are to fill."""

import math
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints

_KINDS: dict[object, str] = {Floats: "f", Ints: "i", Bools: "b"}
_INT64_STOP = 2**63


@cache
def annotations_of(cls: type) -> dict[str, Any]:
    """The annotation of each attribute of a class and of its bases."""
    return get_type_hints(cls)


def conforms(value: Any, hint: Any, finite: bool = True) -> bool:
    """Whether a value is of an annotated type. Every `int` here is a count or a position."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if hint in _KINDS:
        is_kind = isinstance(value, np.ndarray) and value.dtype.kind == _KINDS[hint]
        return is_kind and (not finite or bool(np.isfinite(value).all()))
    if hint is float and type(value) is float:
        return not finite or math.isfinite(value)
    if hint is float or hint is int:
        return type(value) is int and (0 if hint is int else -_INT64_STOP) <= value < _INT64_STOP
    if hint is bool:
        return isinstance(value, int) and value in (0, 1)
    if origin in (Union, UnionType):
        return any(conforms(value, part, finite) for part in parts)
    if not isinstance(value, origin or hint):
        return False
    if origin in (dict, Mapping):
        return all(conforms(pair, tuple[parts], finite) for pair in value.items())  # type: ignore[valid-type]
    if origin is tuple and ... not in parts:
        pairs = zip(value, parts, strict=True)
        return len(value) == len(parts) and all(conforms(v, part, finite) for v, part in pairs)
    return origin is None or all(conforms(item, parts[0], finite) for item in value)
