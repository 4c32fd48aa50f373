"""Rewrite the raw tree of a format 1 file as format 2, before any class is built."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Node = dict[str, Any]


def _empty(pool: str) -> Node:
    return {"$": pool, "start": 0, "shape": [0]}


def upgrade(estimator: str, state: Node, pools: dict[str, np.ndarray]) -> Node:
    """Each new option gets the value that the model was fitted under."""
    state["options"]["weighting"] = "counts"
    if estimator == "auto":
        state["options"]["family"] = "gaussian"
        _upgrade_noise(state["fitted"]["fitted_list_"], pools)
    elif estimator == "sequential":
        state["fitted"]["formed_"] = {}  # so the list is formed anew
        state["fitted"]["stream_"]["selection_cost"] = 1.0
        _upgrade_memory(state["fitted"]["stream_"]["memory"], pools)
    else:
        del state["fitted"]["fitted_list_"]["noise_profile"]
    if estimator != "sequential":
        del state["fitted"]["fitted_list_"]["method"]
    if estimator == "subsets":  # its lines no longer level off outside the data
        group = state["fitted"]["fitted_list_"]["groups"]["items"][0]
        group["terms"], state["fitted"]["fitted_list_"]["guard"] = group["terms"]["parts"], None
    return state


def _upgrade_noise(fitted: Node, pools: dict[str, np.ndarray]) -> None:
    """The noise followed only the prediction, and its degrees of freedom were the models'."""
    if (profile := fitted.pop("noise_profile")) is None:
        return
    integers = {name: _empty("integers") for name in ("columns", "shapes", "axes")}
    atoms = {"$": "atoms", **integers, "a": _empty("floats"), "b": _empty("floats")}
    starts = add_array(pools, "integers", np.zeros(1, dtype=np.int64))
    fitted["noise"] = profile | {
        "$": "noise_model",
        "terms": {
            "$": "product_terms",
            "atoms": atoms,
            "starts": starts,
            "members": _empty("integers"),
        },
        "slopes": _empty("floats"),
        "dof": float(array_at(pools, fitted["groups"]["items"][0]["dof"])[0]),
        "skew": None,
    }


def _upgrade_memory(memory: Node, pools: dict[str, np.ndarray]) -> None:
    """A stream's settings lay beside its columns, and all its rows were equally precise."""
    dictionary, sample = memory["dictionary"], memory["sample"]
    both = dictionary.pop("vocabulary")
    settings = both["settings"] | {"weighting": "counts"}
    dictionary["inputs"] = both["inputs"] | {"settings": settings, "text_names": True}
    sample["precisions"] = add_array(pools, "floats", np.ones_like(array_at(pools, sample["y"])))


def array_at(pools: Mapping[str, np.ndarray], node: Node) -> np.ndarray:
    """The array that a node stands for."""
    return pools[node["$"]][node["start"] :][: int(np.prod(node["shape"]))].reshape(node["shape"])


def add_array(pools: dict[str, np.ndarray], pool: str, values: np.ndarray) -> Node:
    """Put a new array in a pool, and give its node."""
    node = {"$": pool, "start": len(pools[pool]), "shape": list(values.shape)}
    pools[pool] = np.concatenate((pools[pool], values.ravel()))
    return node
