"""Turn a model into JSON and arrays, and back, without running any code from the file.

JSON's own values stand for themselves. Anything else is an object whose "$" names its type. The
cells of all arrays lie end to end in three pools, one for each kind of cell.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelist.common.annotations import annotations_of, conforms
from modelist.common.errors import InputError, require
from modelist.common.plain import CLASS_OF_TAG, TAG_OF_CLASS
from modelist.fitted.model_list import FittedList
from modelist.saving.fingerprint import Fingerprint
from modelist.terms.bases import BASES, Basis, is_basis, resolve_basis

POOLS = {"floats": np.dtype("<f8"), "integers": np.dtype("<i8"), "booleans": np.dtype("?")}
_POOL_OF_KIND = {"f": "floats", "i": "integers", "u": "integers", "b": "booleans"}
_MAX_DEPTH = 24
_MAX_EMPTY_SIDE = 2**16  # an array without cells takes no room in a file, whatever its other sides

# The only typed fields that may hold NaN or infinity.
_NOT_FINITE = {
    "coefficient_posterior": {"means", "sds", "scales", "dof"},
    "model_group": {"dof"},
    "stream": {"history"},
    "stream_sample": {"values"},
    "subset_results": {"errors", "log_evidence"},
}

Cell = str | bool | int | float | None


class Encoder:
    """Gathers the arrays of the values that it encodes. `fitted` shows how they use a basis."""

    def __init__(self, fitted: FittedList) -> None:
        self.own_bases: list[Basis] = []
        self._fitted = fitted
        self._parts = {name: [np.zeros(0, dtype)] for name, dtype in POOLS.items()}
        self._sizes = dict.fromkeys(POOLS, 0)

    def pools(self) -> dict[str, np.ndarray]:
        """The cells of every array so far."""
        return {name: np.concatenate(self._parts[name], dtype=POOLS[name]) for name in POOLS}

    def encode(self, value: Any) -> Any:
        """A tree that `json.dumps` accepts."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": str(value)}
        if isinstance(value, Cell):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        return {key: self.encode(part) for key, part in self._take_apart(value).items()}

    def _take_apart(self, value: Any) -> Mapping[str, Any]:
        if type(value) in TAG_OF_CLASS:
            held = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
            return {"$": TAG_OF_CLASS[type(value)], **held}
        if _is_symmetric(value):
            return {"$": "symmetric", "lower": value[np.tril_indices(len(value))]}
        if isinstance(value, np.ndarray) and value.dtype.kind in _POOL_OF_KIND:
            pool = _POOL_OF_KIND[value.dtype.kind]
            start = self._sizes[pool]
            self._parts[pool].append(value.ravel())
            self._sizes[pool] += value.size
            return {"$": pool, "start": start, "shape": list(value.shape)}
        if is_basis(value):
            basis = resolve_basis(value)
            if type(basis) is type(BASES.get(basis.name)) and not vars(basis):
                return {"$": "basis", "name": basis.name}
            self.own_bases.append(basis)
            return self._take_apart(Fingerprint.of(basis, self._fitted))
        if isinstance(value, pd.DataFrame):
            index = {"index_name": value.index.name, "index": value.index.tolist()}
            return {"$": "table", **index, "columns": value.to_dict("list")}
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != "$" for key in value):
                return value
            return {"$": "dict", "items": [[key, item] for key, item in value.items()]}
        if isinstance(value, Collection):
            return {"$": "tuple", "items": list(value)}
        raise InputError(
            f"A value of type {type(value).__name__} cannot be saved with a model. If it is a "
            "label or a level, convert its column to text and fit again."
        )


class Decoder:
    """Rebuilds what `Encoder` took apart. Only classes marked as plain can be built."""

    def __init__(self, pools: Mapping[str, np.ndarray], bases: Sequence[Basis]) -> None:
        self._pools, self._bases = pools, bases
        self._unread = {name: len(pool) for name, pool in pools.items()}
        self._builders: dict[str, Callable[..., Any]] = {
            **{tag: partial(_plain, tag) for tag in CLASS_OF_TAG},
            **{name: partial(self._array, name) for name in POOLS},
            "basis": lambda name: BASES[name],
            "dict": lambda items: dict(items),
            "float": lambda value: float(value),
            "symmetric": _symmetric,
            "table": _table,
            "tuple": lambda items: tuple(items),
        }

    def decode(self, node: Any, depth: int = 0) -> Any:
        """The value that a tree stands for."""
        if not isinstance(node, list | dict):
            return node
        require(depth < _MAX_DEPTH, "nesting")
        if isinstance(node, list):
            return [self.decode(item, depth + 1) for item in node]
        parts = {key: self.decode(part, depth + 1) for key, part in node.items()}
        if "$" not in parts:
            return parts
        value = self._builders[parts.pop("$")](**parts)
        return value.find(self._bases) if isinstance(value, Fingerprint) else value

    def _array(self, pool: str, start: int, shape: list[int]) -> np.ndarray:
        require(conforms(shape, list[int]) and conforms(start, int) and len(shape) <= 8, "array")
        size = math.prod(shape)
        # Counted, or a small file could have one large array checked again and again.
        self._unread[pool] -= size
        require(self._unread[pool] >= 0 and (size or max(shape) <= _MAX_EMPTY_SIDE), "array")
        return self._pools[pool][start : start + size].reshape(shape)


def _plain(tag: str, /, **held: Any) -> Any:
    cls = CLASS_OF_TAG[tag]
    for name, value in held.items():
        finite = name not in _NOT_FINITE.get(tag, ())
        require(conforms(value, annotations_of(cls)[name], finite), f"{name} in {tag}")
    part = cls(**held)
    if hasattr(part, "verify"):
        part.verify()
    return part


def _is_symmetric(value: Any) -> bool:
    large = isinstance(value, np.ndarray) and value.ndim == 2 and len(value) > 16
    return large and value.dtype.kind == "f" and np.array_equal(value, value.T)


def _symmetric(lower: np.ndarray) -> np.ndarray:
    matrix = np.zeros(2 * [math.isqrt(2 * len(lower))])
    cells = np.tril_indices(len(matrix))
    matrix[cells] = matrix.T[cells] = lower
    return matrix


def _table(index_name: str | None, index: list[Cell], columns: dict[str, Any]) -> pd.DataFrame:
    lists: list[list[Any]] = [[index_name, *columns], index, *columns.values()]
    require(all(type(part) is list for part in lists), "table")
    require(all(isinstance(cell, Cell) for part in lists for cell in part), "table")
    return pd.DataFrame(columns, pd.Index(index, name=index_name))
