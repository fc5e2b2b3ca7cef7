"""Which points lie near which. Points are [points, axes]."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sqlmine.data.executor import Executor
from sqlmine.forms.knn.index import Index, leaf_order

_PIECE_ROWS = 2048


class Graph(NamedTuple):
    """Each row's nearest points, nearest first. Both are [rows, k]."""

    found: np.ndarray
    distances: np.ndarray

    def matrix(self, values: np.ndarray, kept: np.ndarray | None = None) -> csr_array:
        """For rows that are the points themselves: the value of each link, or of those that a mask keeps."""
        kept = np.ones(values.shape, bool) if kept is None else kept
        starts, columns = np.append(0, kept.sum(axis=1).cumsum()), self.found[kept]
        return csr_array((values[kept], columns.astype(np.int32), starts.astype(np.int32)), (len(kept),) * 2)


def distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different points in order of appearance, and which of them each point is."""
    items = np.ascontiguousarray(points + 0.0)  # -0 must not count as different
    coded = pa.Array.from_buffers(pa.binary(items[0].nbytes), len(items), [None, pa.py_buffer(items)])
    which = coded.dictionary_encode().indices.to_numpy()
    return items[np.diff(np.maximum.accumulate(which), prepend=-1) > 0], which


def nearest(points: np.ndarray, rows: np.ndarray, k: int, executor: Executor) -> Graph:
    """A point that equals a row is among its nearest. `k` is cut to the number of points."""
    order, k = leaf_order(points), min(k, len(points))
    index, turns = Index(points[order]), order if rows is points else np.arange(len(rows))
    graph = Graph(np.empty((len(rows), k), np.int64), np.empty((len(rows), k)))

    def search(first: int) -> None:
        executor.report(first / len(rows), "finding neighbours")
        part = turns[first : first + _PIECE_ROWS]
        found, squares = index.nearest_to(rows[part], k)
        graph.found[part], graph.distances[part] = order[found], np.sqrt(squares)

    executor.map(search, range(0, len(rows), _PIECE_ROWS))
    return graph


def pieces_of(links: csr_array) -> np.ndarray:
    """Each point's connected piece, from 0."""
    return connected_components(links, directed=False)[1]


def chained(points: np.ndarray, graph: Graph, kept: np.ndarray, radius: float, executor: Executor) -> np.ndarray:
    """The pieces in which the kept points fall, when all within `radius` of each other are joined.

    Listing those pairs could take the square of the points' memory. A pair that the graph lacks joins two points whose
    lists are full, and their pieces differ in some bit, so searching from one side of each bit to the other finds it.
    """
    pieces = pieces_of(graph.matrix(graph.found >= 0, (graph.distances <= radius) & kept[:, None] & kept[graph.found]))
    crowded = np.flatnonzero(kept & (graph.distances[:, -1] <= radius))
    while len(crowded):
        ranks, joins = np.unique(pieces[crowded], return_inverse=True)[1], [np.empty((2, 0), np.int32)]
        for bit in range(int(ranks.max()).bit_length()):
            ones, zeros = (crowded[ranks >> bit & 1 == side] for side in (1, 0))
            found, distances = nearest(points[zeros], points[ones], 1, executor)
            joins.append(pieces[np.stack([ones, zeros[found[:, 0]]])[:, distances[:, 0] <= radius]])
        if not (pairs := np.hstack(joins)).size:
            break
        pieces = pieces_of(csr_array((np.ones(pairs.shape[1]), pairs), (len(points),) * 2))[pieces]
    return np.unique(pieces[kept], return_inverse=True)[1]


def shortest_links(points: np.ndarray, pieces: np.ndarray, executor: Executor) -> tuple[np.ndarray, ...]:
    """[pieces, pieces]: the two ends of the shortest link from each piece to each other, and its length."""
    starts, links = np.append(0, np.bincount(pieces).cumsum()[:-1]), []
    for piece in range(len(starts)):
        own = np.flatnonzero(pieces == piece)
        found, distances = (part[:, 0] for part in nearest(points[own], points, 1, executor))
        ends = np.lexsort([distances, pieces])[starts]
        links.append((own[found[ends]], ends, distances[ends]))
    return tuple(map(np.array, zip(*links, strict=True)))
