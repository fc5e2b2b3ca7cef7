"""An exact search for a row's nearest points.

Points lie in leaves. A leaf is skipped if its bounding box is too far, which in few dimensions is nearly always. In
many, a float32 matrix product rules out nearly all points of a leaf, and only the others are measured in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sqlmine.data.inputs import Inputs
from sqlmine.data.kernels import helper, kernel, scramble
from sqlmine.data.machine import address, aligned_zeros
from sqlmine.data.scratch import Scratch
from sqlmine.forms.axes import TILE_ROWS, fill_tile, new_tile
from sqlmine.forms.network.product import multiply
from sqlmine.forms.space import Space

_LEAF = 224  # points: a multiple of the product's widest tile, and no power of two, which would crowd one cache set
_GLANCE = 64  # points that decide along which axis to halve a part


def leaf_order(points: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """An order in which each leaf's points are near each other, as in a k-d tree. In any other, search is slower.

    It starts from `order`, and overwrites it.
    """
    order = np.arange(len(points)) if order is None else order
    _arrange(np.ascontiguousarray(points, np.float64), order, np.empty(len(points)), np.empty((64, 2), np.int64))
    return order


@kernel
def _arrange(points: np.ndarray, order: np.ndarray, keys: np.ndarray, parts: np.ndarray) -> None:
    parts[0, 0], parts[0, 1], waiting = 0, len(order), 1
    while waiting:
        waiting -= 1
        start, stop = parts[waiting, 0], parts[waiting, 1]
        if stop - start > _LEAF:
            rows, half = order[start:stop], (stop - start + _LEAF - 1) // _LEAF // 2 * _LEAF
            axis = _widest_axis(points, rows)
            for r in range(len(rows)):
                keys[r] = points[np.uint64(rows[r]), axis]
            _select(keys, rows, half)
            parts[waiting, 1], parts[waiting + 1, 0], parts[waiting + 1, 1] = start + half, start + half, stop
            waiting += 2


@helper
def _widest_axis(points: np.ndarray, rows: np.ndarray) -> np.uint64:
    widest, most, step = 0, -1.0, len(rows) // _GLANCE
    for axis in range(points.shape[1]):
        origin, total, squares = points[rows[0], axis], 0.0, 0.0
        for i in range(_GLANCE):
            gap = points[np.uint64(rows[i * step]), axis] - origin
            total, squares = total + gap, squares + gap * gap
        if _GLANCE * squares - total * total > most:
            widest, most = axis, _GLANCE * squares - total * total
    return np.uint64(widest)


@helper
def _select(keys: np.ndarray, rows: np.ndarray, count: int) -> None:
    """Move the rows with the `count` least keys to the front: quickselect, with no branch on a key."""
    low, high = 0, len(rows)
    while low < count < high:
        pivot = keys[low + np.int64(scramble(np.uint64(low + high)) % np.uint64(high - low))]
        cut = _partition(keys, rows, low, high, pivot)
        if cut == low:  # the pivot is the least key, so those that equal it come next
            low = _partition(keys, rows, low, high, np.nextafter(pivot, np.inf))
            low += low == cut
        elif cut < count:
            low = cut
        else:
            high = cut


@helper
def _partition(keys: np.ndarray, rows: np.ndarray, low: int, high: int, pivot: float) -> Any:
    cut = np.uint64(low)
    for r in range(np.uint64(low), np.uint64(high)):
        key, row = keys[r], rows[r]
        keys[r], rows[r] = keys[cut], rows[cut]
        keys[cut], rows[cut] = key, row
        cut += np.uint64(key < pivot)
    return np.int64(cut)


class _Leaves(NamedTuple):
    points: np.ndarray  # [points, axes]
    narrow: np.ndarray  # float32 [leaves, axes, _LEAF], flat
    squares: np.ndarray  # float32 [leaves, _LEAF], flat: a little under each point's squared length; then infinite
    lows: np.ndarray  # [leaves, axes]
    highs: np.ndarray
    slack: float  # bounds the product's rounding, as a share of the two squared lengths


class _Room(NamedTuple):
    tile: np.ndarray
    gaps: np.ndarray  # [leaves, rows]: the squared distance to each box
    notes: np.ndarray  # for each row: its squared length, its gap to the nearest box, that leaf, and its limit
    places: np.ndarray  # [rows, axes]
    doubled: np.ndarray  # float32: the places times -2
    visitors: np.ndarray  # the rows that meet one leaf
    factors: np.ndarray  # and their part of `doubled`
    products: np.ndarray


class Index:
    def __init__(self, points: np.ndarray) -> None:
        """`points` are [points, axes], best in `leaf_order`."""
        count, axes = -(-len(points) // _LEAF), points.shape[1]
        narrow, squares = aligned_zeros(count * axes * _LEAF), np.full(count * _LEAF, np.inf, np.float32)
        lows, slack = np.full((count, axes), np.inf), (axes + 8) * 2.0**-22
        self._leaves = _Leaves(np.ascontiguousarray(points), narrow, squares, lows, -lows, slack)
        self._scratch = Scratch()
        _fill_leaves(self._leaves)

    def nearest(self, space: Space, inputs: Inputs, k: int) -> tuple[np.ndarray, np.ndarray]:
        """[rows, k]: each row's nearest points and their squared distances, nearest first."""
        found, squares = np.zeros((inputs.rows, k), np.int64), np.empty((inputs.rows, k))
        with self._scratch.borrowed(self._new_room) as room:
            _search(space, self._leaves, *inputs, room, found, squares)
        return found, squares

    def nearest_to(self, places: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Likewise for rows that are already [rows, axes]."""
        zeros, nothing = np.zeros(places.shape[1]), np.empty(0)
        space = Space(zeros, zeros + 1, zeros, np.zeros(1, np.int64), nothing, nothing)
        return self.nearest(space, Inputs(np.ascontiguousarray(places.T), np.empty((0, len(places)), np.int32)), k)

    def _new_room(self) -> _Room:
        leaves, axes = self._leaves.lows.shape
        doubled, factors, products = (aligned_zeros(TILE_ROWS * width) for width in (axes, axes, _LEAF))
        places, visitors = np.zeros((TILE_ROWS, axes)), np.zeros(TILE_ROWS, np.int64)
        return _Room(new_tile(axes), new_tile(leaves), new_tile(4), places, doubled, visitors, factors, products)


@kernel
def _fill_leaves(leaves: _Leaves) -> None:
    axes = leaves.points.shape[1]
    for p, point in enumerate(leaves.points):
        leaf, square = p // _LEAF, 0.0
        lows, highs, narrow = leaves.lows[leaf], leaves.highs[leaf], leaves.narrow[leaf * axes * _LEAF + p % _LEAF :]
        for axis in range(axes):
            narrow[axis * _LEAF], square = point[axis], square + point[axis] * point[axis]
            lows[axis], highs[axis] = min(lows[axis], point[axis]), max(highs[axis], point[axis])
        leaves.squares[p] = (1 - leaves.slack) * square


@kernel
def _search(
    space: Space,
    leaves: _Leaves,
    numbers: np.ndarray,
    codes: np.ndarray,
    room: _Room,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    homes, limits = room.notes[2], room.notes[3]
    for first in range(0, len(found), TILE_ROWS):
        rows = min(TILE_ROWS, len(found) - first)
        fill_tile(space, numbers, codes, first, rows, room.tile)
        _prepare(leaves, room, rows, squares[first:])
        for at_home in (True, False):  # the nearest leaf comes first, since it rules out most others
            for leaf in range(len(leaves.lows)):
                gaps, count = room.gaps[leaf], 0
                for r in range(rows):
                    count += ((homes[r] == leaf) == at_home) & (gaps[r] < limits[r])
                if count:
                    count = 0
                    for r in range(rows):
                        room.visitors[count] = r
                        count += ((homes[r] == leaf) == at_home) & (gaps[r] < limits[r])
                    _visit(leaves, leaf, room, count, found[first:], squares[first:])


@helper
def insert(found: np.ndarray, squares: np.ndarray, row: int, square: float) -> None:
    at = len(found) - 1
    while at and squares[at - 1] > square:
        found[at], squares[at] = found[at - 1], squares[at - 1]
        at -= 1
    found[at], squares[at] = row, square


@helper
def _prepare(leaves: _Leaves, room: _Room, rows: int, squares: np.ndarray) -> None:
    lengths, least, homes, limits, axes = room.notes[0], room.notes[1], room.notes[2], room.notes[3], len(room.tile)
    for r in range(rows):
        lengths[r], least[r], homes[r], limits[r] = 0.0, math.inf, 0.0, math.inf
        for i in range(squares.shape[1]):
            squares[r, i] = math.inf
        for axis in range(axes):
            value = room.places[r, axis] = room.tile[axis, r]
            room.doubled[r * axes + axis] = -2 * value
            lengths[r] += value * value
    for leaf in range(len(leaves.lows)):
        gaps = room.gaps[leaf]
        for r in range(rows):
            gaps[r] = 0.0
        for axis in range(axes):
            low, high, values = leaves.lows[leaf, axis], leaves.highs[leaf, axis], room.tile[axis]
            for r in range(rows):
                gap = values[r] - (low if values[r] < low else high if values[r] > high else values[r])
                gaps[r] += gap * gap
        for r in range(rows):
            homes[r] = leaf if gaps[r] < least[r] else homes[r]
        for r in range(rows):
            least[r] = gaps[r] if gaps[r] < least[r] else least[r]


@helper
def _visit(leaves: _Leaves, leaf: int, room: _Room, count: int, found: np.ndarray, squares: np.ndarray) -> None:
    lengths, limits, axes, start = room.notes[0], room.notes[3], len(room.tile), leaf * _LEAF
    for i in range(count):
        factors, doubled = room.factors[i * axes :], room.doubled[room.visitors[i] * axes :]
        for axis in range(axes):
            factors[axis] = doubled[axis]
    left, right, out = address(room.factors, 0), address(leaves.narrow, start * axes), address(room.products, 0)
    multiply(left, count, axes, np.int64(1), axes, right, np.int64(_LEAF), address(leaves.squares, start), out)
    for i in range(count):
        r, products, beyond = room.visitors[i], room.products[i * _LEAF :], np.int32(0)
        length = (1 - leaves.slack) * lengths[r]
        bound = np.float32((1 + leaves.slack) * limits[r] - length)
        for p in range(_LEAF):
            beyond = np.int32(beyond + (products[p] > bound))
        for p in range(min(_LEAF, len(leaves.points) - start) if beyond < _LEAF else 0):
            if products[p] > bound:
                continue
            square, point, place = 0.0, leaves.points[start + p], room.places[r]
            for axis in range(axes):
                square += (point[axis] - place[axis]) * (point[axis] - place[axis])
            if square < limits[r]:
                insert(found[r], squares[r], start + p, square)
                limits[r] = squares[r, -1]
                bound = np.float32((1 + leaves.slack) * limits[r] - length)
