"""Exact Shapley values of trees (path-dependent TreeSHAP), in time linear in their nodes.

On the way to a leaf, let z be the share of the training weight that an input's splits let through, and o be 1 if they
let the row through, else 0. The leaf gives that input its value times (o - z) times the integral, for t from 0 to 1,
of the product of the other inputs' o t + z (1 - t). That is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.axes import TILE_ROWS, new_tile
from sqlmine.forms.trees.nodes import NONE, Links, Nodes

_TINY = 1e-100  # stands for a share of nothing, by which one could not divide
_OUT, _LEAVING, _THROUGH = 0.0, 1.0, 2.0


class Paths(NamedTuple):
    """For the branch that leads to each node."""

    earlier: np.ndarray  # the last branch above it on the same input
    passed: np.ndarray  # z, with this branch
    means: np.ndarray  # [nodes, width]: the outputs of the leaves below, averaged by weight
    points: np.ndarray
    point_weights: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, links: Links) -> Paths:
        count = len(nodes.parent)
        weights = np.maximum(nodes.weight / max(_TINY, nodes.weight.max()), _TINY)
        shares = weights / np.bincount(nodes.parent + 1, weights)[nodes.parent + 1]
        earlier, passed = np.full(count, NONE, np.int32), np.ones(count)
        means = np.where(links.children[:, None] > 0, 0.0, nodes.outputs)
        _trace(nodes, shares, earlier, passed, means)
        degree = min(links.depth.max(), np.count_nonzero(np.bincount(nodes.input + 1)))
        points, point_weights = np.polynomial.legendre.leggauss(degree // 2 + 1)
        return cls(earlier, passed, means, (points + 1) / 2, point_weights / 2)


@kernel
def _trace(nodes: Nodes, shares: np.ndarray, earlier: np.ndarray, passed: np.ndarray, means: np.ndarray) -> None:
    for node, parent in enumerate(nodes.parent):
        if parent != NONE:
            above = parent
            while nodes.parent[above] != NONE and nodes.input[nodes.parent[above]] != nodes.input[parent]:
                above = nodes.parent[above]
            earlier[node], passed[node] = above, max(_TINY, passed[above] * shares[node])  # a root lets all through
    for node in range(len(shares) - 1, -1, -1):
        for k in range(means.shape[1] if nodes.parent[node] != NONE else 0):
            means[nodes.parent[node], k] += shares[node] * means[node, k]


class Room(NamedTuple):
    """For each depth of the way down, a value for each row of a tile."""

    states: np.ndarray  # _OUT, _LEAVING or _THROUGH: by o before the branch and with it
    taken: np.ndarray  # the child that the row takes
    products: np.ndarray  # a line for each point: the product over all inputs
    sums: np.ndarray  # likewise: that times the value, summed over the leaves below
    owners: np.ndarray  # for each code, the child that lists it or 0; the last stands for all others

    @classmethod
    def of(cls, nodes: Nodes, links: Links, paths: Paths) -> Room:
        depths, count = links.depth.max() + 1, len(paths.points)
        states, taken, products, sums = (new_tile(depths * lines) for lines in (1, 1, count, count))
        states[0], products[:count] = _THROUGH, 1.0
        return cls(states, taken, products, sums, np.zeros(nodes.codes.max(initial=0) + 2))


@kernel
def add_contributions(
    nodes: Nodes,
    links: Links,
    paths: Paths,
    scales: np.ndarray,
    columns: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    room: Room,
    contributions: np.ndarray,
) -> None:
    """Add each tree's, for column `columns[tree]` of its outputs. A tile of rows visits each node together."""
    for first in range(0, contributions.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, contributions.shape[1] - first)
        for tree, column in enumerate(columns):
            node, entered = links.roots[tree], 0 <= column < nodes.outputs.shape[1]
            while nodes.parent[node] != NONE or (entered and links.children[node] > 0):
                if entered and links.children[node] > 0:
                    _choose(nodes, links, node, numbers, codes, first, rows, room)
                    node = np.int64(links.first_child[node])
                else:
                    parent = np.int64(nodes.parent[node])
                    _leave(links, paths, node, rows, room, contributions[nodes.input[parent], first:])
                    entered = node + 1 < links.first_child[parent] + links.children[parent]
                    node = node + 1 if entered else parent
                if entered:
                    _enter(nodes, links, paths, node, column, scales[tree], rows, room)


@helper
def _choose(
    nodes: Nodes, links: Links, node: int, numbers: np.ndarray, codes: np.ndarray, first: int, rows: int, room: Room
) -> None:
    """`child_of` for a tile. Children are met last first, so that the first that fits wins."""
    taken, slot, eldest, owners = room.taken[links.depth[node]], nodes.input[node], links.first_child[node], room.owners
    children = range(eldest + links.children[node] - 1, eldest - 1, -1)
    for child in children:
        for r in range(rows if nodes.takes_unknown[child] else 0):
            taken[r] = child
    if slot < len(numbers):
        values = numbers[slot][first:]
        for child in children:
            bound = nodes.at_most[child]
            for r in range(rows):
                taken[r] = child if values[r] <= bound else taken[r]
        return
    for child in children:
        for code in nodes.codes[links.code_starts[child] : links.code_starts[child + 1]]:
            owners[code] = child
    given, others = codes[slot - len(numbers)][first:], np.uint32(len(owners) - 1)
    for r in range(rows):
        owner = owners[min(np.uint32(given[r]), others)]
        taken[r] = owner + (owner == 0) * taken[r]
    for code in nodes.codes[links.code_starts[eldest] : links.code_starts[eldest + links.children[node]]]:
        owners[code] = 0


@helper
def _enter(
    nodes: Nodes, links: Links, paths: Paths, node: int, column: int, scale: float, rows: int, room: Room
) -> None:
    """Trade the earlier factor of the branch's input for its own."""
    depth, earlier, count = links.depth[node], paths.earlier[node], len(paths.points)
    states, before, taken = room.states[depth], room.states[links.depth[earlier]], room.taken[depth - 1]
    for r in range(rows):
        states[r] = (_THROUGH if taken[r] == node else _LEAVING) if before[r] == _THROUGH else _OUT
    z, z_before = paths.passed[node], paths.passed[earlier]
    value = 0.0 if links.children[node] else scale * nodes.outputs[node, column]
    for q, t in enumerate(paths.points):
        line, inverse = depth * count + q, 1 / (z_before + (1 - z_before) * t)
        above, products, sums = room.products[line - count], room.products[line], room.sums[line]
        through, leaving, out = (z + (1 - z) * t) * inverse, z * (1 - t) * inverse, z / z_before
        for r in range(rows):
            product = above[r] * (through if states[r] == _THROUGH else leaving if states[r] == _LEAVING else out)
            products[r], sums[r] = product, product * value


@helper
def _leave(links: Links, paths: Paths, node: int, rows: int, room: Room, contributions: np.ndarray) -> None:
    """Credit the branch's input with the leaves below, less what the earlier branch on it will credit for them."""
    depth, count, z, z_before = (
        links.depth[node],
        len(paths.points),
        paths.passed[node],
        paths.passed[paths.earlier[node]],
    )
    states = room.states[depth]
    for q, t in enumerate(paths.points):
        sums, above, weight = room.sums[depth * count + q], room.sums[(depth - 1) * count + q], paths.point_weights[q]
        before = (1 - z_before) / (z_before + (1 - z_before) * t)
        through, leaving = weight * ((1 - z) / (z + (1 - z) * t) - before), weight * (-1 / (1 - t) - before)
        for r in range(rows):
            contributions[r] += sums[r] * (
                through if states[r] == _THROUGH else leaving if states[r] == _LEAVING else 0.0
            )
            above[r] += sums[r]
