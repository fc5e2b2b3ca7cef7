"""Lloyd's rounds: give each row to its nearest centre, and move each centre to the middle of its rows.

Two things spare work without changing the result. A row is looked at again only when the centres have moved far enough
to close the gap between its two nearest (Hamerly's bound), and a cluster's sums change only when a row comes or goes.
"""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.forms.centroids.nearest import (
    CLUSTER,
    NEAREST,
    SECOND,
    TILE_ROWS,
    find_nearest,
    new_room,
    packed,
    put_level,
)
from sqlmine.forms.network.product import address, aligned_zeros, padded
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.lanes import count_of, due_rows, first_of, settle
from sqlmine.learners.clusters.points import Points

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_LEAST_WORK, _USUAL_WORK, _MOST_WORK = 1 << 23, 1 << 29, 1 << 33  # in a part: rows times axes times centres, roughly
_MOST_PARTS, _MOST_SUMS = 256, 1 << 20
_GAP = 32


class _Part(NamedTuple):
    """Some of the rows, and what is known of them."""

    tiles: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray  # -1 until the first round
    limits: np.ndarray  # a row keeps its cluster until the centres have travelled this far
    squares: np.ndarray  # to the row's centre, when it was last looked at
    sizes: np.ndarray
    sums: np.ndarray  # for each cluster: weighted numbers, then the weight of each level, each unknown number and all
    tile: np.ndarray
    answer: np.ndarray
    queue: np.ndarray  # rows that wait for a place in `tile`
    moves: np.ndarray  # rows that wait to change cluster, each with its new one


class Lloyd:
    def __init__(self, points: Points, places: np.ndarray, modes: bool, mapper: Mapper = map) -> None:
        """With `modes`, a centre takes each category's commonest value, and not its shares."""
        self.points, self.places, self._modes, self._map = points, places, modes, mapper
        self.moves: list[int] = []  # rows that changed cluster in each round
        space, k, rows = points.space, len(places), points.size
        clusters = np.full(padded(rows, TILE_ROWS), -1, np.int32)
        self._limits, squares = aligned_zeros(2 * len(clusters)).reshape(2, -1)
        self.clusters, self._squares, self._travel = clusters[:rows], squares[:rows], 0.0
        # Searching a whole tile where it lies is cheaper than gathering this many of its rows.
        search, gather = k * (space.axes + 3) / 20, 2 * space.axes + 12
        self._crowd = TILE_ROWS + 1 if space.categories else math.ceil(TILE_ROWS * search / (search + gather))

        width = space.axes + space.numbers + 1
        count = _part_count(rows * (space.axes + 4) * (k + 32), k * width)
        # Each part's sizes and sums are followed by a gap, or threads would fight over a cache line.
        self._sizes = np.zeros((count, k + _GAP), np.int64)[:, :k]
        self._sums = np.zeros((count, k + -(-_GAP // width), width))[:, :k]
        self._parts, by_row = [], (points.weights, clusters, self._limits, squares)
        for part, (first, last) in enumerate(pairwise(np.arange(count + 1) * len(points.tiles) // count)):
            own = [array[first * TILE_ROWS : last * TILE_ROWS] for array in by_row]
            room = *new_room(space), np.zeros(2 * TILE_ROWS, np.int64), np.zeros((4 * TILE_ROWS, 2), np.int64)
            self._parts.append(
                _Part._make([points.tiles[first:last], *own, self._sizes[part], self._sums[part], *room])
            )
        self._assign()

    @property
    def sizes(self) -> np.ndarray:
        return self._sizes.sum(axis=0)

    def step(self) -> int:
        """One round. Returns how many rows changed cluster."""
        before, self.places = self.places, self._middles()
        if len(empty := np.flatnonzero(self.sizes == 0)):
            self._repair(empty)
        drift = np.sqrt(np.square(self.places.astype(np.float32) - before.astype(np.float32), dtype=float).sum(axis=1))
        self._travel += np.sort(drift)[-2:].sum()
        self.moves.append(self._assign())
        return self.moves[-1]

    def sse(self) -> float:
        self._limits[:] = -np.inf
        self._assign()
        return float(np.sum(self._squares * self.points.weights, dtype=np.float64))

    def _assign(self) -> int:
        space, centres, travel = self.points.space, packed(self.places), np.float32(self._travel)
        return sum(self._map(lambda part: _assign_rows(space, part, centres, travel, self._crowd), self._parts))

    def _middles(self) -> np.ndarray:
        """Where none of its rows knows a value, a centre stays."""
        space, sums = self.points.space, self._sums.sum(axis=0)
        numbers, levels = sums[:, : space.numbers], sums[:, space.numbers : space.axes]
        known = sums[:, -1:] - sums[:, space.axes : -1]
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


def _part_count(work: int, sums: int) -> int:
    """It depends on the sizes alone, so that the sums do not depend on the thread count."""
    for_threads = min(work // _LEAST_WORK, max(4, work // _USUAL_WORK), max(4, _MOST_SUMS // sums), _MOST_PARTS)
    return max(1, for_threads, work // _MOST_WORK)


@kernel
def _assign_rows(space: Space, part: _Part, centres: np.ndarray, travel: float, crowd: int) -> int:
    """Returns how many rows changed cluster."""
    tiles, queue, answer, moves = part.tiles, part.queue, part.answer, part.moves
    queued = moving = moved = 0
    for t in range(len(tiles)):
        first, last = t * TILE_ROWS, t == len(tiles) - 1
        limits, real = address(part.limits, first), (1 << min(TILE_ROWS, len(part.weights) - first)) - 1
        due = due_rows(limits, travel) & real
        if count_of(due) >= crowd:
            find_nearest(tiles[t], centres, answer)
            squares, clusters = address(part.squares, first), address(part.clusters, first)
            due, changed = 0, settle(address(answer, 0), travel, limits, squares, clusters) & real
            while changed:
                moves[moving, 0], moves[moving, 1] = first + first_of(changed), answer[CLUSTER, first_of(changed)]
                moving, changed = moving + 1, changed & (changed - 1)
        while due:
            queue[queued] = first + first_of(due)
            queued, due = queued + 1, due & (due - 1)
        while queued >= TILE_ROWS or (queued and last):
            taken = min(queued, TILE_ROWS)
            queued -= taken
            moving = _search_queue(space, part, centres, travel, queue[queued : queued + taken], moving)
        if moving >= TILE_ROWS or last:
            _move(space, part, moving)
            moved, moving = moved + moving, 0
    return moved


@helper
def _search_queue(space: Space, part: _Part, centres: np.ndarray, travel: float, rows: np.ndarray, moving: int) -> int:
    """Gather some rows into a tile and search it. Returns the new number of moves that wait."""
    numbers, tile, answer = len(space.origins), part.tile, part.answer
    for r, row in enumerate(rows):
        source, lane = _whereabouts(row)
        for j in range(numbers):
            tile[j, r] = part.tiles[source, j, lane]
        for c in range(len(space.starts) - 1):
            level = part.tiles[source, numbers + c, lane]
            put_level(space, c, int(level) if level == level else -1, tile, r)
    find_nearest(tile, centres, answer)
    settle(address(answer, 0), travel, address(answer[SECOND], 0), address(answer[NEAREST], 0), address(answer, 0))
    for r, row in enumerate(rows):
        part.limits[row], part.squares[row] = answer[SECOND, r], answer[NEAREST, r]
        part.moves[moving, 0], part.moves[moving, 1] = row, answer[CLUSTER, r]
        moving += part.clusters[row] != part.moves[moving, 1]
    return moving


@helper
def _whereabouts(row: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(row) // np.uint64(TILE_ROWS), np.uint64(row) % np.uint64(TILE_ROWS)


@helper
def _move(space: Space, part: _Part, moving: int) -> None:
    numbers, axes, tiles, sums = len(space.origins), len(space.origins) + len(space.heights), part.tiles, part.sums
    for move in range(2 * moving):  # out of the old cluster, then into the new
        row, sign = part.moves[move // 2, 0], move % 2 * 2 - 1
        if sign > 0:
            part.clusters[row] = part.moves[move // 2, 1]
        if part.clusters[row] < 0:
            continue
        (tile, lane), cluster, weight = (
            _whereabouts(row),
            np.uint32(part.clusters[row]),
            sign * np.float64(part.weights[row]),
        )
        part.sizes[cluster] += sign
        sums[cluster, -1] += weight
        for j in range(numbers):
            value = tiles[tile, j, lane]
            if value == value:
                sums[cluster, j] += weight * value
            else:
                sums[cluster, axes + j] += weight
        for j in range(numbers, tiles.shape[1]):
            level = tiles[tile, j, lane]
            if level == level:
                sums[cluster, numbers + int(level)] += weight
