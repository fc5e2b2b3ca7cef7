"""Lloyd's rounds: give each row to its nearest centre, and move each centre to the middle of its rows.

Two things spare work without changing the result. A row is looked at again only when the centres have moved far enough
to close the gap between its two nearest (Hamerly's bound), and a cluster's sums change only when a row comes or goes.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.centroids.nearest import (
    CLUSTER,
    NEAREST,
    SECOND,
    TILE_ROWS,
    find_nearest,
    new_tile,
    packed,
    put_level,
)
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.points import Points

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_PART_WORK, _MOST_PARTS, _MOST_SUMS = 1 << 23, 256, 1 << 20
_ROUNDING = np.float32(1e-5)  # the share by which a float32 distance may be off


class _Part(NamedTuple):
    """Some of the rows, and what is known of them. Until the first round they are all in a spare last cluster."""

    rows: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    limits: np.ndarray  # a row keeps its cluster while that cluster's `travel` stays below this
    squares: np.ndarray  # to the row's centre, when it was last looked at
    sizes: np.ndarray
    sums: np.ndarray  # [clusters + 1, axes + numbers]: weighted values, levels' weights, known numbers' weights
    tile: np.ndarray
    queue: np.ndarray


class Lloyd:
    def __init__(self, points: Points, places: np.ndarray, modes: bool, mapper: Mapper = map) -> None:
        """With `modes`, a centre takes each category's commonest value, and not its shares."""
        self.points, self.places, self._modes, self._map = points, places, modes, mapper
        self.moves: list[int] = []  # rows that changed cluster in each round
        space, k, rows = points.space, len(places), points.size
        self.clusters, self._squares = np.full(rows, k, np.int32), np.zeros(rows, np.float32)
        self._travel = np.zeros(k + 1, np.float32)
        self._limits = np.zeros(rows, np.float32)

        # Parts depend on the sizes alone, so that their sums do not depend on the thread count.
        width, work = space.axes + space.numbers, rows * (space.axes + 4) * (k + 32)
        count = max(1, min(work // _PART_WORK, max(4, work // _PART_WORK // 64), _MOST_PARTS))
        count = min(count, max(4, _MOST_SUMS // (k * width), work >> 33))
        self._sizes, self._sums = np.zeros((count, k + 1), np.int64), np.zeros((count, k + 1, width))
        by_row = points.rows, points.weights, self.clusters, self._limits, self._squares
        self._parts = [
            _Part._make([*arrays, new_tile(space), np.zeros(TILE_ROWS, np.uint64)])
            for arrays in zip(*(np.array_split(a, count) for a in by_row), self._sizes, self._sums, strict=True)
        ]
        self._assign()

    @property
    def sizes(self) -> np.ndarray:
        return self._sizes.sum(axis=0)[:-1]

    def step(self) -> int:
        """One round. Returns how many rows changed cluster."""
        before, self.places = self.places, self._middles()
        if len(empty := np.flatnonzero(self.sizes == 0)):
            self._repair(empty)
        drift = np.sqrt(np.square(self.places.astype(np.float32) - before.astype(np.float32), dtype=float).sum(axis=1))
        second, most = np.sort(np.append(drift, 0))[-2:]
        self._travel[:-1] += drift + np.where(drift == most, second, most)
        self.moves.append(self._assign())
        return self.moves[-1]

    def sse(self) -> float:
        self._limits[:] = -np.inf
        self._assign()
        return float(np.sum(self._squares * self.points.weights, dtype=np.float64))

    def _assign(self) -> int:
        space, centres = self.points.space, packed(self.places)
        return sum(self._map(lambda part: _assign_rows(space, part, centres, self._travel), self._parts))

    def _middles(self) -> np.ndarray:
        """Where none of its rows knows a value, a centre stays."""
        space = self.points.space
        numbers, levels, known = np.hsplit(self._sums.sum(axis=0)[:-1], [space.numbers, space.axes])
        if space.categories:
            totals = np.repeat(space.by_category(levels), np.diff(space.starts), axis=1)
            if self._modes:
                commonest = [part.argmax(axis=1) for part in np.hsplit(levels, space.starts[1:-1])]
                levels = np.zeros_like(levels)
                np.put_along_axis(levels, np.transpose(commonest) + space.starts[:-1], 1, axis=1)
                levels *= totals
            numbers, known = np.hstack([numbers, np.maximum(levels, 0) * space.heights]), np.hstack([known, totals])
        return np.divide(numbers, known, out=self.places.copy(), where=known > 1e-9)

    def _repair(self, empty: np.ndarray) -> None:
        """Move the centres of empty clusters to the rows that are farthest from their own."""
        count = min(self.points.size, 20 * len(empty))
        rows = np.argpartition(-self._squares, count - 1)[:count]
        _, different = np.unique(-self._squares[rows], return_index=True)
        rows = rows[different[: len(empty)]]
        self.places[empty[: len(rows)]] = self.points.places(rows)


@kernel
def _assign_rows(space: Space, part: _Part, centres: np.ndarray, travel: np.ndarray) -> int:
    clusters, limits, queue, queued, moved = part.clusters, part.limits, part.queue, np.uint64(0), 0
    for row in range(np.uint64(len(clusters))):
        queue[queued] = row
        queued += np.uint64(not limits[row] > travel[np.uint32(clusters[row])])
        if queued == TILE_ROWS:
            moved += _assign_queue(space, part, centres, travel, np.int64(queued))
            queued = np.uint64(0)
    return moved + _assign_queue(space, part, centres, travel, np.int64(queued))


@helper
def _assign_queue(space: Space, part: _Part, centres: np.ndarray, travel: np.ndarray, queued: int) -> int:
    numbers, tile, moved = len(space.origins), part.tile, 0
    for r in range(queued):
        point = part.rows[part.queue[r]]
        for j in range(numbers):
            tile[j, r] = point[j]
        for c in range(len(point) - numbers):
            put_level(space, c, -1 if math.isnan(point[numbers + c]) else int(point[numbers + c]), tile, r)
    find_nearest(tile, centres)
    found, nearest, gaps, keep = tile[CLUSTER], tile[NEAREST], tile[SECOND], np.float32(1) - _ROUNDING
    for r in range(TILE_ROWS):
        gaps[r] = math.sqrt(gaps[r]) * keep - math.sqrt(nearest[r])
    for r in range(queued):
        row, cluster = part.queue[r], np.uint32(found[r])
        part.limits[row], part.squares[row] = gaps[r] + travel[cluster] * keep, nearest[r]
        before = np.uint32(part.clusters[row])
        if before != cluster:
            _move(space, part.rows[row], np.float64(part.weights[row]), part.sums[before], part.sums[cluster])
            part.sizes[before] -= 1
            part.sizes[cluster] += 1
            part.clusters[row] = cluster
            moved += 1
    return moved


@helper
def _move(space: Space, point: np.ndarray, weight: float, source: np.ndarray, target: np.ndarray) -> None:
    numbers = len(space.origins)
    for sums, change in ((source, -weight), (target, weight)):
        known = sums[numbers + len(space.heights) :]
        for j in range(numbers):
            sums[j] += change * point[j] if point[j] == point[j] else 0.0
            known[j] += change if point[j] == point[j] else 0.0
        for level in point[numbers:]:
            if level == level:
                sums[numbers + int(level)] += change
