"""Lloyd's rounds: give each row to its nearest centre, and move each centre to the middle of its rows.

Two things spare work without changing the result. A row is looked at again only when the centres have moved far enough
to close the gap between its two nearest (Hamerly's bound), and a cluster's sums change only when a row comes or goes.

What is known of each row is a memo in its page. A page that was rebuilt, as when a worker dies, has lost its memo: it
plays the round before once more, and so gives the same answer.
"""

import math
from functools import partial
from operator import add, iadd
from typing import NamedTuple

import numpy as np

from sqlmine.data.kernels import helper, kernel
from sqlmine.data.machine import address
from sqlmine.forms.centroids.nearest import CLUSTER, NEAREST, SECOND, TILE_ROWS, Packed, find_nearest, new_room
from sqlmine.forms.space import Space
from sqlmine.learners.clusters.lanes import count_of, due_rows, first_of, settle
from sqlmine.learners.clusters.points import Points
from sqlmine.learners.clusters.table import Table

_ROWS, _WEIGHT = -2, -1  # the last of a cluster's sums
_GAP = 16  # around a page's sums, or threads would fight over a cache line
_CANDIDATES_EACH = 20  # far rows for each empty cluster, since some may be equal


class _Round(NamedTuple):
    number: int  # from 1
    k: int
    centres: Packed
    travel: float  # bounds how much nearer a second centre can have come, since the start


class _Part(NamedTuple):
    """A page's rows, what is known of them, and room to work."""

    tiles: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray  # -1 until the first round
    limits: np.ndarray  # a row keeps its cluster until the centres have travelled this far
    squares: np.ndarray  # to the row's centre, when it was last looked at
    sums: np.ndarray  # the change in each cluster's weighted numbers, then weights of levels and of unknown numbers
    tile: np.ndarray
    answer: np.ndarray
    queue: np.ndarray  # rows that wait for a place in `tile`
    moves: np.ndarray  # rows that wait to change cluster, each with its new one


class Lloyd:
    def __init__(self, table: Table, places: np.ndarray, modes: bool) -> None:
        """With `modes`, a centre takes each category's commonest value, and not its shares."""
        self.table, self.places, self._modes, self._pages = table, places, modes, table.parts(len(places))
        self.moves: list[int] = []  # rows that changed cluster in each round
        self._round = _Round(1, len(places), Packed.of(table.space, places), 0.0)
        self._sums = self._pages.reduce(partial(_played, None, self._round), _merged)[1]

    @property
    def sizes(self) -> np.ndarray:
        return self._sums[:, _ROWS].astype(np.int64)

    @property
    def weights(self) -> np.ndarray:
        return self._sums[:, _WEIGHT]

    @property
    def clusters(self) -> np.ndarray:
        """Of each row, so only for a sample."""
        return np.concatenate(self._pages.reduce(partial(_listed_clusters, self._round), iadd))

    def step(self) -> int:
        """One round. Returns how many rows changed cluster."""
        before, places, self.places = self._round, self.places, self._middles()
        if len(empty := np.flatnonzero(self.sizes == 0)):
            self._repair(empty)
        centres, k = Packed.of(self.table.space, self.places), before.k
        drift = np.sqrt(np.square(self.places.astype(np.float32) - places.astype(np.float32), dtype=float).sum(axis=1))
        self._round = _Round(before.number + 1, k, centres, before.travel + np.sort(drift)[-2:].sum())
        moved, change = self._pages.reduce(partial(_played, before, self._round), _merged)
        self._sums += change
        self.moves.append(moved)
        return moved

    def sse(self) -> float:
        return self._pages.reduce(partial(_sse, self._round), add)

    def keeping(self, clusters: np.ndarray) -> Table:
        """The rows of the clusters in a mask."""
        pages = self._pages.map(partial(_kept, self._round, clusters))
        return Table(self.table.space, int(self.sizes[clusters].sum()), pages, self.table.executor)

    def _middles(self) -> np.ndarray:
        """Where none of its rows knows a value, a centre stays."""
        space, sums = self.table.space, self._sums
        numbers, levels = sums[:, : space.numbers], sums[:, space.numbers : space.axes]
        known = sums[:, _WEIGHT:] - sums[:, space.axes : _ROWS]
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
        work, merge = partial(_farthest, self._round, len(empty)), partial(_farther, len(empty))
        places = self._pages.reduce(work, merge)[1]
        self.places[empty[: len(places)]] = places


def _played(before: _Round | None, this: _Round, page: Points) -> tuple[int, np.ndarray]:
    """How many of the page's rows change cluster in this round, and the change in the sums."""
    if before:
        _clusters(before, page)
    else:
        _forget(page)
    return _assigned(this, page)


def _merged(one: tuple[int, np.ndarray], other: tuple[int, np.ndarray]) -> tuple[int, np.ndarray]:
    return one[0] + other[0], iadd(one[1], other[1])


def _forget(page: Points) -> None:
    page.stamp[0], page.memo[0].view(np.int32)[:], page.memo[1] = 0, -1, 0


def _clusters(after: _Round, page: Points) -> np.ndarray:
    """Brings the memo to where it stood after a round."""
    if page.stamp[0] != after.number:
        _played(None, after, page)
    return page.memo[0, : page.size].view(np.int32)


def _squares(after: _Round, page: Points) -> np.ndarray:
    """Looks at every row again, to have its present distance."""
    _clusters(after, page)
    page.memo[1] = -np.inf
    _assigned(after, page)
    return page.memo[2, : page.size]


def _assigned(this: _Round, page: Points) -> tuple[int, np.ndarray]:
    space, (clusters, limits, squares) = page.space, page.memo
    # Searching a whole tile where it lies is cheaper than gathering `crowd` of its rows.
    search, gather = this.k * (space.numbers + 8 * space.categories + 3) / 20, 2 * page.tiles.shape[1] + 12
    crowd = math.ceil(TILE_ROWS * search / (search + gather))
    sums = np.zeros(this.k * (space.axes + space.numbers + 2) + 2 * _GAP)[_GAP:-_GAP].reshape(this.k, -1)
    room = *new_room(space, this.centres), np.zeros(2 * TILE_ROWS, np.int64), np.zeros((4 * TILE_ROWS, 2), np.int64)
    part = _Part(page.tiles, page.weights, clusters.view(np.int32), limits, squares, sums, *room)
    page.stamp[0] = 0  # a copy that is taken meanwhile must not be trusted
    moved = _assign_rows(space, part, this.centres, np.float32(this.travel), crowd)
    page.stamp[0] = this.number
    return moved, sums


def _listed_clusters(after: _Round, page: Points) -> list[np.ndarray]:
    return [_clusters(after, page)]


def _sse(after: _Round, page: Points) -> float:
    return float(np.sum(_squares(after, page) * page.weights, dtype=np.float64))


def _kept(after: _Round, clusters: np.ndarray, page: Points) -> Points:
    rows = np.flatnonzero(clusters[_clusters(after, page)])
    return Points.of_rows(page.space, *page.picked(rows))._replace(first=page.first)


def _farthest(after: _Round, count: int, page: Points) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` rows at different distances from their centres, farthest first: their squares and places."""
    squares, most = _squares(after, page), _CANDIDATES_EACH * count
    rows = np.argpartition(-squares, most)[:most] if most < page.size else np.arange(page.size)
    rows = rows[np.unique(-squares[rows], return_index=True)[1][:count]]
    return squares[rows], page.places(rows)


def _farther(count: int, *both: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    squares, places = map(np.concatenate, zip(*both, strict=True))
    rows = np.unique(-squares, return_index=True)[1][:count]
    return squares[rows], places[rows]


@kernel
def _assign_rows(space: Space, part: _Part, centres: Packed, travel: float, crowd: int) -> int:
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
            moving = _search_queue(part, centres, travel, queue[queued : queued + taken], moving)
        if moving >= TILE_ROWS or last:
            _move(space, part, moving)
            moved, moving = moved + moving, 0
    return moved


@helper
def _search_queue(part: _Part, centres: Packed, travel: float, rows: np.ndarray, moving: int) -> int:
    """Gather some rows into a tile and search it. Returns the new number of moves that wait."""
    tile, answer = part.tile, part.answer
    for r, row in enumerate(rows):
        source, lane = _whereabouts(row)
        for j in range(len(tile)):
            tile[j, r] = part.tiles[source, j, lane]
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
        sums[cluster, _ROWS] += sign
        sums[cluster, _WEIGHT] += weight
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
