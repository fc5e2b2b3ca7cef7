"""The nodes of trees as plain arrays, what follows from them, and the plain way down a tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel

NONE = -1  # the parent of a root, and the input of a leaf


class Nodes(NamedTuple):
    """Each tree's nodes stand together, root first. Siblings stand together, somewhere after their parent."""

    parent: np.ndarray  # int32
    at_most: np.ndarray  # float64: a number goes to the first sibling whose bound it does not pass; the last's is inf
    takes_unknown: np.ndarray  # bool: true for exactly one of each set of siblings
    input: np.ndarray  # int32: what the node splits on, counting numbers first and then categories
    gain: np.ndarray  # float32: the split's part in its input's importance
    rows: np.ndarray  # int64: training rows
    weight: np.ndarray  # float64: their total weight
    outputs: np.ndarray  # float64 [nodes, width]; only those of leaves are scored
    code_counts: np.ndarray  # int32: how many of `codes` lead to each node
    codes: np.ndarray  # int32, rising for each node

    @classmethod
    def joined(cls, trees: Sequence[Nodes]) -> Nodes:
        """Put together trees that each number their nodes from 0."""
        nodes, sizes = cls(*map(np.concatenate, zip(*trees, strict=True))), [len(tree.parent) for tree in trees]
        starts = np.repeat(np.cumsum([0, *sizes[:-1]], dtype=np.int32), sizes)
        np.add(nodes.parent, starts, out=nodes.parent, where=nodes.parent != NONE)
        return nodes


class Links(NamedTuple):
    roots: np.ndarray  # each tree's first node, and then the number of nodes
    first_child: np.ndarray
    children: np.ndarray
    depth: np.ndarray
    code_starts: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes) -> Links:
        roots = np.append(np.flatnonzero(nodes.parent == NONE), len(nodes.parent))
        code_starts = np.zeros(len(nodes.parent) + 1, np.int64)
        np.cumsum(nodes.code_counts, out=code_starts[1:])
        first_child, children, depth = np.zeros((3, len(nodes.parent)), np.int32)
        _link(nodes.parent, first_child, children, depth)
        return cls(roots, first_child, children, depth, code_starts)


@kernel
def _link(parents: np.ndarray, first_child: np.ndarray, children: np.ndarray, depth: np.ndarray) -> None:
    for node, parent in enumerate(parents):
        if parent != NONE:
            if not children[parent]:
                first_child[parent] = node
            children[parent] += 1
            depth[node] = depth[parent] + 1


@helper
def _lists(nodes: Nodes, links: Links, node: int, code: int) -> bool:
    low, high = links.code_starts[node], links.code_starts[node + 1]
    while low < high:
        middle = (low + high) // 2
        if nodes.codes[middle] == code:
            return True
        low, high = (middle + 1, high) if nodes.codes[middle] < code else (low, middle)
    return False


@helper
def child_of(nodes: Nodes, links: Links, node: int, numbers: np.ndarray, codes: np.ndarray, row: int) -> int:
    """Where a split sends a row. This defines what a tree means; every faster way must agree with it."""
    slot, unknown = nodes.input[node], 0
    for child in range(links.first_child[node], links.first_child[node] + links.children[node]):
        if slot < len(numbers):
            if numbers[slot, row] <= nodes.at_most[child]:
                return child
        elif _lists(nodes, links, child, codes[slot - len(numbers), row]):
            return child
        if nodes.takes_unknown[child]:
            unknown = child
    return unknown


@helper
def descend(nodes: Nodes, links: Links, node: int, depth: int, numbers: np.ndarray, codes: np.ndarray, row: int) -> int:
    """The row's node at a depth, or its leaf if that comes first."""
    while links.children[node] and links.depth[node] < depth:
        node = child_of(nodes, links, node, numbers, codes, row)
    return node


@kernel
def descend_rows(
    nodes: Nodes, links: Links, root: int, depth: int, numbers: np.ndarray, codes: np.ndarray, reached: np.ndarray
) -> None:
    for row in range(len(reached)):
        reached[row] = descend(nodes, links, root, depth, numbers, codes, row)
