"""Terms that are sums of trees. A tree is itself a sum of products of steps, one for each leaf."""

from dataclasses import dataclass

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import require
from modelist.common.jit import fast_kernel
from modelist.common.plain import plain, require_array, require_indices
from modelist.data.schema import Schema
from modelist.data.table import Table
from modelist.terms.atoms import Atoms
from modelist.terms.base import Terms
from modelist.terms.sparse import require_starts

MAX_DEPTH = 12
_BLOCK = 128  # rows, which go down a tree together so that their loads overlap


@fast_kernel
def _sum_trees(
    inputs: Floats, starts: Ints, roots: Ints, splits: Ints, children: Ints, values: Floats
) -> Floats:
    """`inputs` has shape (rows, inputs). Unsigned indices spare a test for negative ones."""
    sums, nodes = np.zeros((len(starts) - 1, len(inputs))), np.empty(_BLOCK, dtype=np.uint64)
    for first in range(0, len(inputs), _BLOCK):
        block = inputs[first : first + _BLOCK]
        for term in range(len(sums)):
            for tree in range(starts[term], starts[term + 1]):
                for row in range(len(block)):
                    nodes[row] = roots[tree]
                for _ in range(MAX_DEPTH):
                    moves = np.uint64(0)
                    for row in range(len(block)):
                        node = nodes[row]
                        child = np.uint64(children[node])
                        above = block[row, np.uint64(splits[node])] > values[node]
                        nodes[row] = child + np.uint64(above & (child != node))
                        moves |= child ^ node
                    if not moves:
                        break
                for row in range(len(block)):
                    sums[term, first + row] += values[nodes[row]]
    return sums


@plain("tree_terms")
@dataclass(frozen=True, eq=False)
class TreeTerms(Terms):
    """Term t is the sum of the trees that begin at the nodes `roots[starts[t] : starts[t + 1]]`.

    From node k a row goes to `children[k]`, or to the node after that if input `splits[k]` is above
    `values[k]`. A leaf is its own child, and `values` holds what it adds.
    """

    inputs: Atoms
    starts: Ints
    roots: Ints
    splits: Ints
    children: Ints
    values: Floats

    def __post_init__(self) -> None:
        require(isinstance(self.inputs, Atoms), "trees")
        require_indices(self.splits, len(self.inputs), "trees")
        require_array(self.values, "f", self.splits.shape, "trees")
        require_array(self.children, "i", self.splits.shape, "trees")
        nodes = np.arange(len(self.splits))
        require_indices(self.children[self.children != nodes], len(nodes) - 1, "trees")
        require_indices(self.roots, len(nodes), "trees")
        require_starts(self.starts, len(self.roots), "trees")

    def __len__(self) -> int:
        return len(self.starts) - 1

    def evaluate(self, table: Table) -> Floats:
        inputs = np.ascontiguousarray(self.inputs.evaluate(table).T)
        return _sum_trees(inputs, self.starts, self.roots, self.splits, self.children, self.values)

    def name(self, term: int, schema: Schema) -> str:
        return f"trees {term + 1}"

    def check(self, schema: Schema) -> None:
        self.inputs.check(schema)

    @property
    def working_width(self) -> int:
        return len(self) + len(self.inputs)
