"""Ways to damage a saved model that leave a sound zip, so that no checksum gives them away."""

import io
import json
import math
import zipfile
from copy import deepcopy
from functools import partial, reduce
from operator import getitem

import numpy as np

from modelist.saving.state import POOLS

NUMBERS = (0, -1, 1, 3, 1000, 2**31, 2**63 - 1, 10**400, 0.5, -0.5, 1e-300, 1e300, -1e300)
OTHERS = (None, True, "", "text", [], [1], {}, {"$": "tuple", "items": []}, math.nan, math.inf)
CELLS = {
    "floats": (0.0, -1.0, 0.5, 7.0, 2000.0, 1e-300, 1e300, -1e300, math.nan, math.inf),
    "integers": (0, -1, 1, 2, 3, 7, 1000, 2**14 + 1, 2**15, 2**16 + 1, 2**62, -(2**63)),
    "booleans": (False, True),
}


class Parts:
    """A saved model's JSON and pools, which may be edited and written again."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.manifest = json.loads(archive.read("model.json"))
            self.pools = {name: np.load(archive.open(f"{name}.npy")) for name in POOLS}

    def members(self):
        members = {"model.json": json.dumps(self.manifest).encode()}
        for name, pool in self.pools.items():
            np.save(buffer := io.BytesIO(), pool)
            members[f"{name}.npy"] = buffer.getvalue()
        return members

    def write(self, path, method=zipfile.ZIP_STORED, **replaced):
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in (self.members() | replaced).items():
                archive.writestr(name, content)
        return path

    def at(self, route):
        return reduce(getitem, route, self.manifest)

    def array(self, route):
        node = self.at(route)
        return self.pools[node["$"]][node["start"] :][: math.prod(node["shape"])].reshape(
            node["shape"]
        )

    def put(self, route, value):
        """Replace a node. An array is added to its pool."""
        if isinstance(value, np.ndarray):
            name = {dtype.kind: name for name, dtype in POOLS.items()}[value.dtype.kind]
            start, self.pools[name] = len(self.pools[name]), np.append(self.pools[name], value)
            value = {"$": name, "start": start, "shape": list(value.shape)}
        self.at(route[:-1])[route[-1]] = deepcopy(value)

    def drop(self, route):
        del self.at(route[:-1])[route[-1]]


def nodes(node, route=(), field=""):
    """The route to each node, the name of the field that holds it, and the node."""
    if route:
        yield route, field, node
    if isinstance(node, dict):
        tag = node.get("$")
        for key, part in node.items():
            own = f"{field}.{key}" if tag in (None, "tuple", *POOLS) else f"{tag}.{key}"
            yield from nodes(part, (*route, key), own)
    elif isinstance(node, list):
        for place, part in enumerate(node):
            yield from nodes(part, (*route, place), f"{field}[]")


def _arrays_like(values, pool):
    """Arrays of other shapes, orders and cells."""
    yield from {
        "shorter": values[:-1],
        "narrower": values[..., :-1],
        "longer": np.concatenate((values, values)),
        "empty": values[:0],
        "reversed": values[::-1],
        "transposed": values.T,
        "deeper": values[None],
        "negated": ~values if pool == "booleans" else -values,
        "retyped": values.astype(float) if pool != "floats" else np.ones(values.shape, int),
    }.items()
    for cell in CELLS[pool] if values.size else ():
        for cells in (0, values.size // 2, -1, slice(None)):
            changed = values.copy()
            changed.flat[cells] = cell
            yield f"[{cells}] = {cell}", changed


def edits(parts):
    """Each edit as (field, what is done, a function that does it to a copy of the parts)."""
    listed = list(nodes(parts.manifest))
    typed = [node for _, _, node in listed if isinstance(node, dict) and "$" in node]
    for route, field, node in listed:
        values = {repr(value)[:30]: value for value in (*NUMBERS, *OTHERS)}
        if isinstance(node, list):
            values |= {"shorter": node[:-1], "longer": node + node, "reversed": node[::-1]}
        elif isinstance(node, dict) and "$" in node:
            for number, other in enumerate(typed):
                if other.get("shape", other["$"]) == node.get("shape", node["$"]):
                    values[f"swapped {number}"] = other
                else:
                    values[f"swapped for {other['$']}"] = other
            if node["$"] in POOLS:
                values |= _arrays_like(parts.array(route), node["$"])
        yield field, "dropped", partial(Parts.drop, route=route)
        for what, value in values.items():
            yield field, what, partial(Parts.put, route=route, value=value)
