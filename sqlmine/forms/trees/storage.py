"""Nodes into tables, and back again with every check that makes them safe to walk."""

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import Shape
from sqlmine.forms.stored import StoredRows, Tables, lists_of
from sqlmine.forms.trees.nodes import NONE, Links, Nodes
from sqlmine.forms.trees.tables import CODES, MAX_DEPTH, NODES

_PLAIN_COLUMNS = ("parent", "at_most", "takes_unknown", "input", "gain", "rows", "weight")


def node_tables(nodes: Nodes) -> Tables:
    listing = np.flatnonzero(nodes.code_counts)
    starts = np.append(0, np.cumsum(nodes.code_counts[listing]))
    return NODES.of(
        node=np.arange(len(nodes.parent), dtype=np.int32),
        **{name: getattr(nodes, name) for name in _PLAIN_COLUMNS},
        outputs=lists_of(nodes.outputs),
    ) | CODES.of(node=listing, codes=pa.ListArray.from_arrays(starts, nodes.codes))


def read_nodes(tables: Tables, shape: Shape) -> Nodes:
    stored, listed = NODES.read(tables).counted("node"), CODES.read(tables)
    stored.require(len(stored), "node")
    columns = {name: stored.numbers(name) for name in _PLAIN_COLUMNS if name != "at_most"}
    at_most = stored.array("at_most").to_numpy(zero_copy_only=False, writable=True)
    outputs = stored.matrix("outputs", int(stored.lists("outputs")[1][1]))

    listing, (codes, starts) = listed.numbers("node"), listed.lists("codes")
    listed.require((np.diff(listing, prepend=0) > 0) & (listing < len(stored)), "node")
    listed.require(np.diff(starts) > 0, "codes")
    code_counts = np.zeros(len(stored), np.int32)
    code_counts[listing] = np.diff(starts)
    nodes = Nodes(**columns, at_most=at_most, outputs=outputs, code_counts=code_counts, codes=codes)
    _check_splits(stored, nodes, shape)

    sizes = np.array([0] * shape.numbers + [*shape.categories, 0])  # the last is for a root's NONE
    split_on = np.where(nodes.parent == NONE, NONE, nodes.input[nodes.parent])
    listed.require((codes >= 0) & (codes < np.repeat(sizes[split_on], code_counts)), "codes")
    listed.require(np.delete(codes[1:] > codes[:-1], starts[1:-1] - 1), "codes")
    listed.require((code_counts > 0) | nodes.takes_unknown | (split_on < shape.numbers), "node")
    return nodes


def _check_splits(stored: StoredRows, nodes: Nodes, shape: Shape) -> None:
    parent, numbers = nodes.parent, np.arange(len(nodes.parent))
    is_root = parent == NONE
    own_root = np.maximum.accumulate(np.where(is_root, numbers, 0))
    stored.require(is_root | ((own_root <= parent) & (parent < numbers)), "parent")
    links = Links.of(nodes)
    stored.require(is_root | (numbers < (links.first_child + links.children)[parent]), "parent")
    stored.require((links.children != 1) & (links.depth <= MAX_DEPTH), "parent")

    splits = links.children > 0
    inputs = shape.numbers + len(shape.categories)
    stored.require(np.where(splits, (nodes.input >= 0) & (nodes.input < inputs), nodes.input == NONE), "input")
    takers = np.bincount(parent[nodes.takes_unknown & ~is_root], minlength=len(parent))
    stored.require(takers == splits, "takes_unknown")
    has_next = np.append(parent[1:] == parent[:-1], False) & ~is_root
    stored.require(nodes.at_most <= np.where(has_next, np.roll(nodes.at_most, -1), np.inf), "at_most")
    stored.require(np.where(has_next, nodes.at_most > -np.inf, nodes.at_most == np.inf), "at_most")
    for column in ("gain", "rows", "weight"):
        stored.require(getattr(nodes, column) >= 0, column)
