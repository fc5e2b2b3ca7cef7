"""Exact Shapley values of trees (path-dependent TreeSHAP), in time linear in their nodes.

On the way to a leaf, let z be the share of the training weight that an input's splits let through, and o be 1 if they
let the row through, else 0. The leaf gives that input its value times (o - z) times the integral, for t from 0 to 1,
of the product of the other inputs' o t + z (1 - t). That is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import kernel
from sqlmine.forms.trees.nodes import NONE, Links, Nodes, child_of

_TINY = 1e-100  # stands for a share of nothing, by which one could not divide


class Paths(NamedTuple):
    """For the branch that leads to each node."""

    earlier: np.ndarray  # the last branch above it on the same input
    passed: np.ndarray  # z, with this branch
    means: np.ndarray  # [nodes, width]: the outputs of the leaves below, averaged by weight
    points: np.ndarray
    point_weights: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, links: Links) -> "Paths":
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


@kernel
def add_contributions(
    nodes: Nodes,
    links: Links,
    paths: Paths,
    tree: int,
    scale: float,
    numbers: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    contributions: np.ndarray,
) -> None:
    """Add one tree's, for column `columns[r]` of its outputs. `room` holds [nodes], and twice [nodes, points]."""
    root, end, points = links.roots[tree], links.roots[tree + 1], paths.points
    through, sums, inverses = room
    for row, column in enumerate(columns):
        if not 0 <= column < nodes.outputs.shape[1]:
            continue
        through[0] = 1.0
        for q in range(len(points)):
            sums[0, q], inverses[0, q] = 1.0, 1.0
        for node in range(root, end):  # downwards, `sums` gets the product over all inputs
            here = sums[node - root]
            taken = child_of(nodes, links, node, numbers, codes, row) if links.children[node] else NONE
            for child in range(links.first_child[node], links.first_child[node] + links.children[node]):
                at, before = child - root, paths.earlier[child] - root
                o, z = through[before] * (child == taken), paths.passed[child]
                through[at] = o
                for q in range(len(points)):
                    factor = z + (o - z) * points[q]
                    sums[at, q], inverses[at, q] = here[q] * inverses[before, q] * factor, 1 / factor
            value = 0.0 if links.children[node] else scale * nodes.outputs[node, column]
            for q in range(len(points)):
                here[q] *= value
        for node in range(end - 1, root, -1):  # upwards, its sum over the leaves below
            at, before, parent = node - root, paths.earlier[node] - root, nodes.parent[node]
            step, step_before = through[at] - paths.passed[node], through[before] - paths.passed[root + before]
            total = 0.0
            for q in range(len(points)):
                total += (
                    paths.point_weights[q] * sums[at, q] * (step * inverses[at, q] - step_before * inverses[before, q])
                )
                sums[parent - root, q] += sums[at, q]
            contributions[nodes.input[parent], row] += total
