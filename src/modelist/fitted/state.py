"""Turn a model into JSON and arrays, and back, without running any code from the file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from modelist.common.errors import InputError, require
from modelist.common.plain import CLASS_OF_TAG, TAG_OF_CLASS
from modelist.terms.bases import BASES, Basis, is_basis, resolve_basis

_ARRAY_TYPES = ("float64", "float32", "int64", "int32", "int16", "int8", "uint64", "uint8", "bool")


class MissingBasisError(InputError):
    """The file is sound, but needs a basis of the user's that was not given."""


def _fingerprint(basis: Basis) -> list[float]:
    """A few of a basis's values, to tell it from another of the same name."""
    low, high = basis.domain
    return [float(v) for v in basis.expand(low + (high - low) * np.array([0.21, 0.83]), 2).flat]


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """A tree for JSON. Arrays are appended to `arrays`, and the tree holds their positions."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"$": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    tag, content = _take_apart(value, arrays)
    return {"$": tag, **{name: encode(part, arrays) for name, part in content.items()}}


def _take_apart(value: Any, arrays: list[np.ndarray]) -> tuple[str, dict[str, Any]]:
    if type(value) in TAG_OF_CLASS:
        saved = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        return TAG_OF_CLASS[type(value)], saved
    if isinstance(value, np.ndarray) and value.dtype.name in _ARRAY_TYPES:
        arrays.append(value)
        return "array", {"number": len(arrays) - 1}
    if isinstance(value, pd.DataFrame):
        return "frame", {"parts": value.to_dict("tight")}
    if isinstance(value, Mapping | pd.Series):
        return "dict", {"items": [[key, item] for key, item in value.items()]}
    if isinstance(value, tuple | set | frozenset | range | np.ndarray | pd.Index):
        return "tuple", {"items": list(value)}
    if is_basis(value):
        basis = resolve_basis(value)
        if type(basis) is type(BASES.get(basis.name)):
            return "basis", {"name": basis.name}
        return "own_basis", {"name": basis.name, "fingerprint": _fingerprint(basis)}
    raise InputError(f"A {type(value).__name__} cannot be saved with a model.")


def decode(tree: Any, read_array: Callable[[int], np.ndarray], bases: Iterable[object]) -> Any:
    """Rebuild what `encode` took apart. Only classes marked as plain can be built."""
    given = [resolve_basis(basis) for basis in bases]

    def array(number: int) -> np.ndarray:
        values = read_array(number)
        require(values.dtype.name in _ARRAY_TYPES and values.dtype.isnative, "array")
        return np.array(values, order="C", copy=None)

    def own_basis(name: str, fingerprint: list[float]) -> Basis:
        for basis in given:
            if basis.name == name and np.allclose(_fingerprint(basis), fingerprint, 1e-9, 1e-12):
                return basis
        raise MissingBasisError(
            f"This model uses your own basis {name!r}, which a saved file cannot hold. Pass the "
            "same basis, with the same settings: load(path, bases=[...])."
        )

    builders: dict[str, Callable[..., Any]] = {
        **CLASS_OF_TAG,
        "array": array,
        "basis": lambda name: BASES[name],
        "dict": lambda items: dict(items),
        "float": lambda value: float(value),
        "frame": lambda parts: pd.DataFrame.from_dict(parts, orient="tight"),
        "own_basis": own_basis,
        "tuple": lambda items: tuple(items),
    }

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return [build(item) for item in node]
        if isinstance(node, dict):
            return builders[node["$"]](**{k: build(part) for k, part in node.items() if k != "$"})
        return node

    return build(tree)
